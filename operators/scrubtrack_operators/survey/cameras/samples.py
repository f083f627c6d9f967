"""The survey's sample: the people whom each camera saw at some moments."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from scrubtrack_operators.model.arrays import Bools, Floats, Ints, Rows
from scrubtrack_operators.model.detections import Views
from scrubtrack_operators.model.skeleton import Skeleton
from scrubtrack_operators.model.timeline import Timeline
from scrubtrack_operators.sources.keypoints.aligned import AlignedRecording
from scrubtrack_operators.survey.cameras.corrections import Correction, mirrored
from scrubtrack_operators.survey.cameras.retiming import nearest_frame, retime, usual_step_s
from scrubtrack_operators.survey.room.masks import Masks

MOMENTS = 120
MIN_JOINTS = 4
MIN_PLACES = 8  # in which a camera must see people pass, to be judged
STEP_S = 0.2  # a network repeats its errors, so nearer moments tell nothing new

_BURST, _BURST_STEP_S = 3, 4.0  # moments that lie together are read from disk together
_MAX_NUDGE_S = 0.5
_MAX_VELOCITY_STEP_S = 0.55  # over longer steps, nobody keeps a speed or can be followed
_MAX_SPEED = 3.0  # body sizes a second, by which a person is found again in the next picture
_MIN_CONFIDENCE = 0.3
_MAX_PEOPLE = 16
_MAX_JOINTS = 17
_PLACES_ACROSS = 32  # a picture's longer side, in places of about 3° each
_BODY = ("nose", "head", "torso", "stomach", "shoulder", "elbow", "wrist", "hip", "knee", "ankle")


@dataclass(frozen=True, eq=False)
class SampledPeople(Rows):
    """One row for each person whom one camera saw at each moment.

    Attributes:
        moment: (N,) increasing index into the times that were asked for.
        stamp_s: (N,) the picture's time by the camera's own clock.
        xy: (N, J, 2) float32 pixels; NaN where not well seen.
        velocity: (N, J, 2) float32 pixels a second of that clock; 0 where unknown.
        weight: (N,) up to 1. Whoever stays in one place, as a patient or a coat does, weighs
            about 1 in all, so a sum of weights counts places.
    """

    moment: Ints
    stamp_s: Floats
    xy: Floats
    velocity: Floats
    weight: Floats

    def at(self, stamp_s: Floats) -> "SampledPeople":
        """Carried on to the (T,) times of their moments, which may lie between two pictures."""
        wanted_s = stamp_s[self.moment]
        ahead_s = (wanted_s - self.stamp_s).astype(np.float32)[:, None, None]
        return replace(self, stamp_s=wanted_s, xy=self.xy + self.velocity * ahead_s)


class Sampler:
    """Reads any few moments of a recording, without what lies under `masks`.

    Attributes:
        skeleton: the joints of the sample, which leave out the face, fingers and toes.
        frame_s: the usual time between two frames.
        stamps_s: the times of each camera's pictures, by its own clock.
    """

    def __init__(self, recording: AlignedRecording, masks: Masks) -> None:
        self._recording, self._masks = recording, masks
        names, timeline = recording.skeleton.joints, recording.timeline
        body = tuple(name for name in names if name.rpartition("_")[2] in _BODY)
        self.skeleton = Skeleton((body if len(body) >= MIN_JOINTS else names)[:_MAX_JOINTS])
        self._joints = recording.skeleton.index(*self.skeleton.joints)
        self.frame_s = usual_step_s(timeline.time_s)
        self._frames = [np.flatnonzero(own) for own in timeline.has_picture.T]
        self.stamps_s = [
            timeline.time_s[own] + timeline.offset_s[own, index]
            for index, own in enumerate(self._frames)
        ]
        self._periods_s = [usual_step_s(own) for own in self.stamps_s]

    @property
    def timeline(self) -> Timeline:
        return self._recording.timeline

    def moments(self, corrections: Sequence[Correction], count: int) -> Floats:
        """Up to `count` true times, spread over those at which cameras can be compared."""
        timeline = retime(self.timeline, [each.lag for each in corrections])
        time_s = timeline.time_s[_comparable(timeline.has_picture)]
        step = max(len(time_s) / count, round(STEP_S / self.frame_s), 1)
        burst, place = np.divmod(np.arange(int(len(time_s) / step + 0.5)), _BURST)
        near = min(step, max(_BURST_STEP_S / self.frame_s, 1))
        indices = (_BURST * burst + 1) * step + (place - 1) * near + (step - 1) / 2
        chosen_s = time_s[np.minimum(indices.astype(np.int64), len(time_s) - 1)]
        return self._nudged(corrections, chosen_s)

    def _nudged(self, corrections: Sequence[Correction], time_s: Floats) -> Floats:
        """Even moments might all miss a slow camera's pictures, so those take turns to set them."""
        slow = np.flatnonzero(np.greater(self._periods_s, 1.2 * max(STEP_S, self.frame_s)))
        for turn, index in enumerate(slow.tolist()):
            pictures_s = corrections[index].lag.true_s(self.stamps_s[index])
            own_s = time_s[turn :: len(slow)]
            nearest = nearest_frame(pictures_s, own_s, _MAX_NUDGE_S)
            own_s[nearest >= 0] = pictures_s[nearest[nearest >= 0]]
        return np.unique(time_s)

    def read(
        self, corrections: Sequence[Correction], time_s: Floats, *, moving: bool = True
    ) -> tuple[SampledPeople, ...]:
        """What each camera saw at `time_s` by its corrected clock, with velocities if `moving`."""
        wanted = [
            self._pictures(index, each.lag.stamp_s(time_s), moving)
            for index, each in enumerate(corrections)
        ]
        frames = np.unique(np.concatenate([own[own >= 0] for own in wanted]))
        views = self._masks.apply(self._recording.select(frames))
        people = []
        for index, (own, correction) in enumerate(zip(wanted, corrections, strict=True)):
            pictures = np.where(own < 0, -1, frames.searchsorted(own))
            now, *around = self._people(views, index, correction, pictures)
            people.append(_with_velocity(now, *around) if around else now)
        return tuple(people)

    def _pictures(self, index: int, stamp_s: Floats, moving: bool) -> Ints:
        """(1 or 3, T) the frames with a camera's pictures at, before and after these times."""
        period_s, frames = self._periods_s[index], np.r_[self._frames[index], -1]
        reach_s = 0.6 * min(period_s, max(self.frame_s, STEP_S))
        now = nearest_frame(self.stamps_s[index], stamp_s, reach_s)
        if not moving or period_s > _MAX_VELOCITY_STEP_S:
            return np.asarray(frames[now][None])
        step_s = period_s * max(1, round(0.75 * STEP_S / period_s))
        around = (
            nearest_frame(self.stamps_s[index], stamp_s + each_s, 0.6 * period_s)
            for each_s in (-step_s, step_s)
        )
        return np.asarray(frames[np.array([now, *around])])

    def _people(
        self, views: Views, index: int, correction: Correction, pictures: Ints
    ) -> list[SampledPeople]:
        """One camera's people in each row of `pictures`: positions in `views`, or -1 for none."""
        own = np.flatnonzero(views.detections.camera == index)
        own = own[np.isin(views.frame_index[own], pictures)]
        sure = views.detections.confidence[own][:, self._joints, None] >= _MIN_CONFIDENCE
        xy = np.where(sure, views.detections.xy[own][:, self._joints], np.nan)
        if correction.is_mirrored:
            xy = mirrored(xy, correction.camera)[:, self.skeleton.mirror]
        joints = np.isfinite(xy[..., 0]).sum(axis=1)
        order = np.lexsort((-joints, views.frame_index[own]))
        picture = views.frame_index[own][order]
        rank = np.arange(len(picture)) - picture.searchsorted(picture)
        kept = (joints[order] >= MIN_JOINTS) & (rank < _MAX_PEOPLE)
        xy, picture = xy[order[kept]], picture[kept]
        stamp_s = views.time_s[picture] + views.offset_s[picture, index]
        found = [pair_up(each, picture) for each in pictures]
        now, *around = (
            SampledPeople(moment, stamp_s[row], xy[row], np.zeros_like(xy[row]), np.ones(len(row)))
            for moment, row in found
        )
        stay = _stay(now.xy, max(correction.camera.size) / _PLACES_ACROSS)
        stay *= min(1, MOMENTS / max(pictures.shape[1], 1))
        return [replace(now, weight=1 / np.maximum(stay, 1)), *around]


def pair_up(keys: Ints, ordered: Ints) -> tuple[Ints, Ints]:
    """The indices of every pair of equal values, one in `keys` and one in `ordered`."""
    return pair_within(keys, ordered, 0)


def pair_within(keys: Ints | Floats, ordered: Ints | Floats, reach: float) -> tuple[Ints, Ints]:
    """The indices of every pair of values, from `keys` and `ordered`, at most `reach` apart."""
    start = ordered.searchsorted(keys - reach)
    count = ordered.searchsorted(keys + reach, "right") - start
    left = np.repeat(np.arange(len(keys)), count)
    return left, np.arange(len(left)) + (start - np.cumsum(count) + count)[left]


def is_best(row: Ints, score: Floats) -> Bools:
    """Which entries have the highest `score` of those with the same `row`. None is below 0."""
    best = np.zeros(row.max(initial=0) + 1, score.dtype)
    np.maximum.at(best, row, score)
    return np.asarray(score == best[row])


def thinned(weight: Floats, count: int) -> tuple[Ints, Floats]:
    """At most `count` rows, evenly spread by `weight`, and the weight that each then stands for."""
    step = weight.sum() / count
    marks = np.cumsum(weight).searchsorted(step * np.arange(0.5, count)) if step else np.arange(0)
    rows, times = np.unique(marks, return_counts=True)
    return rows, step * times


def distances(one: Floats, other: Floats) -> Floats:
    """(N,) between pairs of (N, J, 2) poses, in sizes of the first; infinite with few joints."""
    apart = np.linalg.norm(one - other, axis=2)
    joints = np.isfinite(apart).sum(axis=1)
    size = np.linalg.norm(np.fmax.reduce(one, axis=1) - np.fmin.reduce(one, axis=1), axis=1)
    mean = np.nansum(apart, axis=1) / np.maximum(joints * size, 1)
    return np.where(joints >= MIN_JOINTS, mean, np.inf)


def _comparable(has_picture: Bools) -> Ints:
    """The frames that two cameras have; and some of a camera that has few such, by its clock."""
    is_shared = has_picture.sum(axis=1) > 1
    is_apart = 2 * has_picture[is_shared].sum(axis=0) < has_picture.sum(axis=0)
    shared, lone = (
        np.flatnonzero(is_shared),
        np.flatnonzero(has_picture[:, is_apart].any(axis=1) & ~is_shared),
    )
    return np.union1d(shared, lone[:: 1 + len(lone) // max(len(shared), 10 * MOMENTS)])


def _with_velocity(
    now: SampledPeople, before: SampledPeople, after: SampledPeople
) -> SampledPeople:
    """From both sides alone: with the picture itself, its noise would pass for a clock's error."""
    (start, start_s), (end, end_s) = _follow(now, before), _follow(now, after)
    velocity = (end - start) / (end_s - start_s)[:, None, None]
    return replace(now, velocity=np.nan_to_num(velocity).astype(np.float32))


def _follow(now: SampledPeople, then: SampledPeople) -> tuple[Floats, Floats]:
    """Each person's joints in another picture, and its time. NaN for those not found in it."""
    left, right = pair_up(now.moment, then.moment)
    apart, elapsed_s = (
        distances(now.xy[left], then.xy[right]),
        then.stamp_s[right] - now.stamp_s[left],
    )
    closeness = 1 / (1 + apart)
    same = is_best(left, closeness) & is_best(right, closeness)
    same &= apart < _MAX_SPEED * np.abs(elapsed_s)
    xy, stamp_s = np.full_like(now.xy, np.nan), np.full(len(now), np.nan)
    xy[left[same]], stamp_s[left[same]] = then.xy[right[same]], then.stamp_s[right[same]]
    return xy, stamp_s


def _stay(xy: Floats, place_px: float) -> Floats:
    """(N,) how many of the rows have their joints where this one has, on average."""
    row, joint = np.nonzero(np.isfinite(xy[..., 0]))
    side = 3 * _PLACES_ACROSS
    x, y = np.clip(xy[row, joint].T / place_px + _PLACES_ACROSS, 0, side - 1).astype(np.int64)
    cell = (joint * side + x) * side + y
    return np.bincount(row, np.bincount(cell)[cell], len(xy)) / np.bincount(row, None, len(xy))
