"""Tracks cut wherever they may have changed hands, with what each fragment shows of its person."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from scrubtrack_operators.fusion.identity.body import (
    BIAS_M,
    HEIGHT,
    MEASURES,
    could_hang,
    is_lying,
    joint,
    measure_bodies,
)
from scrubtrack_operators.fusion.identity.medians import Medians, medians
from scrubtrack_operators.fusion.identity.minute import MINUTE_S, Minute
from scrubtrack_operators.model.arrays import Bools, Floats, Ints, Rows

NO_FRAGMENT = -1

_TAIL_S = 3.0  # so little at the end of a track tells nothing by itself
_WALK_M, _WALK_S = 0.7, 2.0  # a walker gets this far in this long
_ERROR_MEMORY_S = 1.5
_NOISE_M = 0.02  # of a length in one frame, until a fragment's own scatter tells better
_SCATTER_BIAS = 0.25  # joints that scatter are guessed, and are off by this share of it for good
_SURE_M = 0.07  # with depth, a joint that one camera saw counts if it is this sure
_FROZEN_M, _FROZEN_NOISES = 0.03, 1.6  # hands are still if they vary less than either
_STANDING = 0.25  # somebody who stands for less of the time may be a sitter, badly measured
_TRUNK = list(MEASURES).index("trunk")
_ARM = [list(MEASURES).index(name) for name in ("upper_arm", "forearm")]
_OUTLIER = 3.0  # standard errors from its track, beyond which a measure counts for less


@dataclass(frozen=True, eq=False)
class Fragments(Rows):
    """Stretches of one track each. Places are (N, 3) metres in the floor frame.

    Attributes:
        track: the method's.
        subtrack: the same, until `keep_doubtful_cuts` gives a new number wherever the body changes.
        first_frame, last_frame, start_s, end_s: of its poses, measured or filled in.
        seen_until_s: when a camera last saw it.
        sample_s: the time for which one of its frames stands.
        is_cut: whether it begins at a possible change of hands, and not merely with a minute.
        start, end, place: where it began, was last seen, and mostly was.
        walks_in, walks_out: whether it began, and ended, on the move.
        lying: the share of the time for which it lay.
        confirmed: the share for which its trunk was measured.
        hanging: the share for which it `could_hang`.
        reach_m: the furthest that it was from `place`.
        is_frozen: whether its hands moved no more than their errors do.
        body_m, precision: (N, len(MEASURES)) its measures, and the inverse of their variance.
    """

    track: Ints
    subtrack: Ints
    first_frame: Ints
    last_frame: Ints
    start_s: Floats
    end_s: Floats
    seen_until_s: Floats
    sample_s: Floats
    is_cut: Bools
    start: Floats
    end: Floats
    place: Floats
    walks_in: Bools
    walks_out: Bools
    lying: Floats
    confirmed: Floats
    hanging: Floats
    reach_m: Floats
    is_frozen: Bools
    body_m: Floats
    precision: Floats

    @property
    def duration_s(self) -> Floats:
        """Even a single frame stands for some time."""
        return self.end_s - self.start_s + self.sample_s

    def track_end_s(self) -> Floats:
        """(N,) when each one's track ends."""
        end_s = np.full(self.track.max() + 1, -np.inf)
        np.maximum.at(end_s, self.track, self.end_s)
        return end_s[self.track]


def successors(group: Ints) -> Ints:
    """(N,) the next position that has the same value of `group`, or `NO_FRAGMENT`."""
    order = np.argsort(group, kind="stable")
    goes_on = np.diff(group[order]) == 0
    successor = np.full(len(group), NO_FRAGMENT)
    successor[order[:-1][goes_on]] = order[1:][goes_on]
    return successor


def cut_into_parts(minute: Minute, is_cut: Bools) -> tuple[Fragments, Ints]:
    """The minute's fragments, by track and then by time, and (N,) each pose's.

    These are called parts, until `join_uncut` joins them across minutes.
    """
    poses, by_track, seen = minute.poses, minute.by_track, minute.seen_by_track
    begins = is_cut[by_track] | (np.diff(poses.person[by_track], prepend=-1) != 0)
    part = np.empty(len(poses), np.int32)
    part[by_track] = np.cumsum(begins) - 1
    first, last = by_track[begins], by_track[np.roll(begins, -1)]
    last_seen = first.copy()
    np.maximum.at(last_seen, part[seen], seen)
    # On this clock, which follows `by_track`, each part begins long after the one before.
    clock_s = poses.time_s + 2 * MINUTE_S * part

    def walked(rows: Ints, onward_s: float) -> Bools:
        then_s = (clock_s[rows] + onward_s).clip(clock_s[first], clock_s[last])
        then = by_track[np.searchsorted(clock_s[by_track], then_s)]
        return np.abs(minute.place[then] - minute.place[rows]) > _WALK_M

    parts = Fragments(
        track=poses.person[first],
        subtrack=poses.person[first],
        first_frame=poses.frame[first],
        last_frame=poses.frame[last],
        start_s=poses.time_s[first],
        end_s=poses.time_s[last],
        seen_until_s=poses.time_s[last_seen],
        sample_s=np.full(len(first), minute.sample_s),
        is_cut=is_cut[first],
        start=minute.centre[first],
        end=minute.centre[last_seen],
        walks_in=walked(first, _WALK_S),
        walks_out=walked(last_seen, -_WALK_S),
        **_describe(minute, part[minute.sample], first),
    )
    return parts, part


def join_uncut(fragments: Fragments) -> tuple[Fragments, Ints]:
    """Join what only the minutes divided; the result by start, and where each fragment went."""
    order = np.argsort(fragments.track, kind="stable")
    parts = fragments[order]
    follows_on = parts.start_s - np.roll(parts.end_s, 1) < _TAIL_S
    is_tail = follows_on & (parts.start_s > parts.track_end_s() - _TAIL_S)
    begins = (parts.is_cut & ~is_tail) | (np.diff(parts.track, prepend=-1) != 0)
    first, last, whole = np.flatnonzero(begins), np.roll(begins, -1), np.cumsum(begins) - 1

    is_brief = parts.end_s - parts.start_s < _WALK_S  # to show a walk, so its neighbour tells
    walks_in = parts.walks_in | (is_brief & ~last & np.roll(parts.walks_in, -1))
    walks_out = parts.walks_out | (is_brief & ~begins & np.roll(parts.walks_out, 1))

    def mean(values: Floats, weight: Floats) -> Floats:
        sums: Floats = np.add.reduceat(values * weight, first)
        sums /= np.add.reduceat(weight, first).clip(min=1e-9)
        return sums

    joined = replace(
        parts[first],
        last_frame=parts.last_frame[last],
        end_s=parts.end_s[last],
        seen_until_s=parts.seen_until_s[last],
        end=parts.end[last],
        walks_in=walks_in[first],
        walks_out=walks_out[last],
        place=mean(parts.place, parts.duration_s[:, None]),
        lying=mean(parts.lying, parts.duration_s),
        confirmed=mean(parts.confirmed, parts.duration_s),
        body_m=mean(parts.body_m, parts.precision),
        precision=np.add.reduceat(parts.precision, first),
    )
    by_start = np.argsort(joined.first_frame, kind="stable")
    return joined[by_start], np.argsort(by_start)[whole][np.argsort(order)]


def pool(values: Floats, precision: Floats, group: Ints) -> tuple[Floats, Floats]:
    """The weighted mean of each group, and its precision."""
    sums = np.zeros((group.max() + 1, 2, values.shape[1]))
    np.add.at(sums, group, np.stack([values * precision, precision], axis=1))
    return sums[:, 0] / sums[:, 1].clip(min=1e-9), sums[:, 1]


def without_outliers(parts: Fragments) -> Fragments:
    """So that a minute on a step stool, say, does not make somebody else of a person."""
    measured_m = np.where(parts.precision > 0, parts.body_m, np.nan)
    usual_m = medians(measured_m, parts.subtrack, parts.subtrack.max() + 1).median
    squared = (parts.body_m - usual_m[parts.subtrack]) ** 2 * parts.precision
    return replace(parts, precision=parts.precision / np.maximum(squared / _OUTLIER**2, 1))


def _describe(minute: Minute, fragment: Ints, first: Ints) -> dict[str, Any]:
    """What the minute's sample, whose rows are of these fragments, shows of each.

    `first` has each fragment's first row in the minute.
    """
    poses, rows, skeleton, count = minute.poses, minute.sample, minute.skeleton, len(first)
    xyz, centre = minute.sample_xyz, minute.centre[rows]
    # A pose from one camera is scaled to a size that is taken for granted.
    views = poses.views[rows]
    is_measured = (views > 1) | (minute.has_depth & (views > 0) & (poses.sigma_m[rows] < _SURE_M))
    measured = np.where(is_measured[..., None], xyz, np.nan)
    body = medians(measure_bodies(measured, skeleton, minute.floor.measured), fragment, count)
    body.count[body.count[:, HEIGHT] < _STANDING * body.count[:, _TRUNK], HEIGHT] = 0
    place = medians(centre, fragment, count)
    place_m = np.where(place.count > 0, place.median, minute.centre[first])
    hands = medians(joint(measured, skeleton, "hands") - centre, fragment, count)
    frozen_m = np.maximum(_FROZEN_NOISES * body.spread[:, _ARM].mean(axis=1), _FROZEN_M)
    reach_m = np.zeros(count)
    np.maximum.at(reach_m, fragment, np.hypot(*(centre - place_m[fragment]).T[:2]))

    def share(holds: Bools) -> Floats:
        return np.asarray(np.bincount(fragment, holds, count) / place.count[:, 0].clip(min=1))

    return {
        "place": place_m,
        "lying": share(is_lying(xyz, skeleton)),
        "confirmed": body.count[:, _TRUNK] / place.count[:, 0].clip(min=1),
        "hanging": share(could_hang(xyz, skeleton)),
        "reach_m": reach_m,
        "is_frozen": (hands.spread**2).mean(axis=1) < frozen_m**2,
        "body_m": body.median,
        "precision": _precision(body, poses.person[first], minute.sample_s),
    }


def _precision(body: Medians, track: Ints, sample_s: float) -> Floats:
    """Noise averages out, but a detector's bias is common to a track's fragments of one minute."""
    novelty = min(sample_s / _ERROR_MEMORY_S, 1)
    independent = np.where(body.count > 0, 1 + (body.count - 1) * novelty, 0)
    noise = (independent * body.spread**2 + 3 * _NOISE_M**2) / (independent + 2)
    own = independent / noise
    begins = np.diff(track, prepend=-1) != 0
    total = np.add.reduceat(own, np.flatnonzero(begins))[np.cumsum(begins) - 1]
    precision: Floats = own / (1 + total * (BIAS_M**2 + _SCATTER_BIAS**2 * noise))
    return precision
