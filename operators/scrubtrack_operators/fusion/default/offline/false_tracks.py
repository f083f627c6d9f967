"""Tracks that are not people, told by evidence that only the whole recording gives."""

import numpy as np
from scipy.spatial import KDTree

from scrubtrack_operators.fusion.default.offline.activity_hull import ActivityHull
from scrubtrack_operators.fusion.default.offline.coverage import Frames
from scrubtrack_operators.fusion.default.offline.track_stats import TrackStats, spread
from scrubtrack_operators.fusion.default.offline.tracklets import level
from scrubtrack_operators.model.arrays import Bools, Floats, Ints

_PLACE_M = 0.4  # wide, since a thing on a wall is often seen from one side only
_FROZEN, _FROZEN_IF_FAINT = 3.0, 10.0  # the most that resting hands vary, against their noise
# Shares of the recording's usual confidence: over all chances of a detection, and over those made.
_SELDOM, _VERY_FAINT, _FAINT, _SUBDUED = 0.6, 0.6, 0.75, 0.9
# What one camera alone sees is a thing if its hands and its place vary no more than this.
_FROZEN_IF_ALONE, _FIXED_M = 0.4, 0.15
_SELDOM_LYING = 0.15  # seen from head or foot, a patient passes for seated much of the time
_LASTING = 0.2  # the share of the recording from which a still place is not just somebody's pause
_MIN_FRAMES = 5  # fewer say nothing of how still, or how faint, something is
_MIN_BACKING_WITHIN, _MIN_BACKING_AROUND = 0.1, 0.45  # needed for each frame in, and round, a track
_ALONE_BACKING = 0.4  # what a frame is worth in which one camera had to do
_MIN_SHARE_OF_VIEWS = 0.25  # of the cameras that had it in the picture; fewer meet by chance
_BEYOND_WALL_M = 1.0  # outside the cameras and the confirmed people by this much
_MISSED_ELSEWHERE = 1.3  # chances for each view, from which other cameras should have seen it
_NEAREST_WALL_M = 4.5  # from a camera; a picture is smaller than life, and so seems further yet
_FURTHEST_M = 8.0  # rooms are smaller
_IN_FRAME_M, _AT_WALL_M = 0.15, 0.3  # how far a picture moves sideways, and lies outside at least
_SURROUNDING = 3  # fewer cameras say little of where the walls are


def find_static_objects(stats: TrackStats, frames: int) -> Bools:
    """(T,) the tracks of things like a coat on a hook, each judged with all others at its place."""
    still = np.flatnonzero(_is_still(stats))
    centre, _, _ = spread(stats.centre[still])
    # Telling places apart by confidence and views too keeps passers-by out of a thing's evidence.
    faint = _is_faint(stats[still], stats)
    kind = 2 * _PLACE_M * (faint + 2 * stats.is_single_view[still])
    place, places = _places(np.column_stack([centre, kind]), stats.frames[still])
    pooled = stats[still].pooled(place, places)
    is_lasting = ~pooled.is_single_view | (pooled.frames > _LASTING * frames)
    is_static = np.zeros(len(stats), bool)
    is_static[still] = (is_static_object(pooled, stats) & is_lasting)[place]
    return is_static


def is_static_object(stats: TrackStats, everybody: TrackStats) -> Bools:
    """(T,) which are upright in one place, never move their hands, and are detected half-heartedly.

    A coat triangulates as well as anybody, and it takes all of these to tell. The patient is as
    still, and so for a while is somebody who watches. Being seldom detected is not enough either:
    somebody behind a colleague is missed by one camera, but the others are as sure as ever.
    Where one camera alone ever sees it, though, it is enough that nothing about it moves.
    """
    measured, lifted = stats.hands[:, 0], stats.alone_hands[:, 0]
    is_measured = measured >= np.minimum(lifted, _MIN_FRAMES)
    hands = np.where(is_measured[:, None], stats.hands, stats.alone_hands)
    _, variance, noise = spread(hands)
    movement = variance / (noise * stats.mean_scatter + 1e-12)
    is_seldom = stats.confidence < _SELDOM * _usual_confidence(everybody) * stats.chances
    is_thing = is_seldom & _is_faint(stats, everybody, _SUBDUED) & (movement < _FROZEN)
    is_thing |= _is_faint(stats, everybody) & (movement < _FROZEN_IF_FAINT)
    has_hands = measured + lifted >= _MIN_FRAMES
    is_frozen = np.where(has_hands, movement < _FROZEN_IF_ALONE, stats.frames >= _MIN_FRAMES)
    is_fixed = stats.is_single_view & is_frozen & _is_still(stats, _FIXED_M / (2 - has_hands))
    is_static: Bools = (is_thing & has_hands & _is_still(stats)) | is_fixed
    return is_static


def backing_needed(
    stats: TrackStats, first: Ints, last: Ints, frames: Frames, span_s: float
) -> Floats:
    """(T,) by those seen from frame `first` to `last`.

    The frames within `span_s` around count against them. So a moment's agreement is not enough in
    a video, yet is in a frame that has no neighbours.
    """
    before = np.searchsorted(frames.time_s, frames.time_s[first] - span_s)
    after = np.searchsorted(frames.time_s, frames.time_s[last] + span_s, "right")
    covered = frames.covered
    around = covered[first] - covered[before] + covered[after] - covered[last + 1]
    needed: Floats = _MIN_BACKING_WITHIN * stats.frames + _MIN_BACKING_AROUND * around
    return needed


def has_multiview_support(stats: TrackStats, everybody: TrackStats, needed: Floats) -> Bools:
    """(T,) which enough cameras agreed on, for long enough."""
    is_seen = stats.views + stats.ranged > _MIN_SHARE_OF_VIEWS * stats.chances
    is_seen &= ~(stats.is_single_view & _is_faint(stats, everybody))
    is_supported: Bools = is_seen & (stats.backing > needed)
    return is_supported


def has_single_view_support(
    stats: TrackStats, everybody: TrackStats, needed: Floats, room: ActivityHull, cameras: int
) -> Bools:
    """(T,) which one camera saw for long enough, at a place where somebody can be.

    A mirror image, a picture on a screen and a passer-by at a window all seem to stand far
    off, beyond the walls, and where other cameras see nobody. A picture also stays in its frame,
    and a coat is detected faintly throughout, or equipment very faintly. Somebody who is merely
    hidden shows one of these signs at most.
    """
    place = level(stats.alone_at) / np.maximum(stats.alone, 1)
    is_far, is_watched = stats.mean_range_m > _NEAREST_WALL_M, stats.frames >= _MIN_FRAMES
    is_framed = is_watched & (stats.sideways_m < _IN_FRAME_M) & (cameras >= _SURROUNDING)
    is_faint = is_watched & _is_faint(stats, everybody) & _is_upright(stats)
    doubts = np.count_nonzero(
        [
            is_far & room.excludes(place, _BEYOND_WALL_M),
            is_far & room.excludes(place, _AT_WALL_M) & is_framed,
            stats.chances > _MISSED_ELSEWHERE * stats.views,
            stats.mean_range_m > _FURTHEST_M,
            is_faint | _is_faint(stats, everybody, _VERY_FAINT),
        ],
        axis=0,
    )
    is_lasting = stats.backing + _ALONE_BACKING * stats.alone > needed
    is_supported: Bools = (stats.alone > stats.frames / 2) & is_lasting & (doubts < 2)
    return is_supported


def _usual_confidence(everybody: TrackStats) -> float:
    return float(everybody.confidence.sum() / max(everybody.views.sum(), 1))


def _is_faint(stats: TrackStats, everybody: TrackStats, share: float = _FAINT) -> Bools:
    return stats.confidence < share * _usual_confidence(everybody) * stats.views


def _is_still(stats: TrackStats, within_m: Floats | float = _PLACE_M) -> Bools:
    _, variance, _ = spread(stats.centre)
    return (3 * variance < within_m**2) & _is_upright(stats)


def _is_upright(stats: TrackStats) -> Bools:
    return stats.lying <= _SELDOM_LYING * stats.frames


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
