"""Tracks that are not people, told by evidence that only the whole recording gives."""

import numpy as np
from scipy.spatial import KDTree

from scrubtrack_operators.fusion.default.offline.coverage import Frames
from scrubtrack_operators.fusion.default.offline.track_stats import TrackStats, spread
from scrubtrack_operators.model.arrays import Bools, Floats, Ints

_PLACE_M = 0.4  # wide, since a thing on a wall is often seen from one side only
_FROZEN, _FROZEN_IF_FAINT = 3.0, 10.0  # the most that resting hands vary, against their noise
# Shares of the recording's usual confidence: over all chances of a detection, and over those made.
_SELDOM, _FAINT, _SUBDUED = 0.6, 0.75, 0.9
_MIN_HAND_FRAMES = 5
_MIN_BACKING_WITHIN, _MIN_BACKING_AROUND = 0.1, 0.45  # a frame
_MIN_SHARE_OF_VIEWS = 0.25


def find_static_objects(stats: TrackStats) -> Bools:
    """(T,) the tracks of things like a coat on a hook, each judged with all others at its place."""
    still = np.flatnonzero(_is_still(stats))
    centre, _, _ = spread(stats.centre[still])
    # Telling places apart by confidence too keeps passers-by out of a thing's evidence.
    faint = _is_faint(stats[still], stats)
    place, places = _places(np.column_stack([centre, 2 * _PLACE_M * faint]), stats.frames[still])
    is_static = np.zeros(len(stats), bool)
    is_static[still] = is_static_object(stats[still].pooled(place, places), stats)[place]
    return is_static


def is_static_object(stats: TrackStats, everybody: TrackStats) -> Bools:
    """(T,) which are upright in one place, never move their hands, and are detected half-heartedly.

    A coat triangulates as well as anybody, and it takes all of these to tell. The patient is as
    still, and so for a while is somebody who watches. Being seldom detected is not enough either:
    somebody behind a colleague is missed by one camera, but the others are as sure as ever.
    """
    _, variance, noise = spread(stats.hands)
    movement = variance / (noise * stats.mean_scatter + 1e-12)
    is_seldom = stats.confidence < _SELDOM * _usual_confidence(everybody) * stats.chances
    is_thing = is_seldom & _is_faint(stats, everybody, _SUBDUED) & (movement < _FROZEN)
    is_thing |= _is_faint(stats, everybody) & (movement < _FROZEN_IF_FAINT)
    is_static: Bools = is_thing & _is_still(stats) & (stats.hands[:, 0] >= _MIN_HAND_FRAMES)
    return is_static


def has_multiview_support(
    stats: TrackStats, first: Ints, last: Ints, frames: Frames, span_s: float
) -> Bools:
    """(T,) which of those seen from frame `first` to `last` enough cameras agreed on, long enough.

    The frames within `span_s` around count against them. So a moment's agreement is not enough in
    a video, yet is in a frame that has no neighbours.
    """
    before = np.searchsorted(frames.time_s, frames.time_s[first] - span_s)
    after = np.searchsorted(frames.time_s, frames.time_s[last] + span_s, "right")
    covered = frames.covered
    around = covered[first] - covered[before] + covered[after] - covered[last + 1]
    needed = _MIN_BACKING_WITHIN * stats.frames + _MIN_BACKING_AROUND * around
    is_seen = stats.views + stats.ranged > _MIN_SHARE_OF_VIEWS * stats.chances
    is_supported: Bools = is_seen & (stats.backing > needed)
    return is_supported


def _usual_confidence(everybody: TrackStats) -> float:
    return float(everybody.confidence.sum() / max(everybody.views.sum(), 1))


def _is_faint(stats: TrackStats, everybody: TrackStats, share: float = _FAINT) -> Bools:
    return stats.confidence < share * _usual_confidence(everybody) * stats.views


def _is_still(stats: TrackStats) -> Bools:
    _, variance, _ = spread(stats.centre)
    return (3 * variance < _PLACE_M**2) & ~stats.is_lying


def _places(points: Floats, frames: Floats) -> tuple[Ints, int]:
    """Gather points round those of the longest tracks; each point's place, and their number."""
    place, places = np.full(len(points), -1), 0
    tree = KDTree(points)
    for seed in np.argsort(-frames, kind="stable"):
        if place[seed] < 0:
            near = np.array(tree.query_ball_point(points[seed], _PLACE_M))
            place[near[place[near] < 0]] = places
            places += 1
    return place, places
