"""Whether a table's times and tracks can be what they claim, by how its people move."""

import numpy as np

from scrubtrack_operators.model.arrays import Floats, Ints
from scrubtrack_operators.model.detections import NO_TRACK, Detections

# Displacements are in sizes of the body. From one picture of a video to the next, nobody moves by
# the first, and most move by less than the second.
_JUMP, _SMALL_STEP = 0.5, 0.1
# A tracker may slip in this share of its steps.
_SLIPS = 0.02
_VIDEO_PERIOD_S = 0.25
# The shares of people who take more than a small step, at 25 and at 5 pictures a second.
_FEW, _SOME = 0.04, 0.15
_FEWEST_PICTURES, _MOST_PICTURES, _LATER_PICTURES = 20, 200, 25


def has_false_tracks(found: Detections, period_s: float) -> bool:
    """Whether one camera's `track` is no identity: it is in two places at once, or leaps about."""
    tracked = found[found.track != NO_TRACK]
    tracked = tracked[np.lexsort((tracked.frame, tracked.track))]
    steps = np.diff(tracked.frame)
    follows = (np.diff(tracked.track) == 0) & (steps * period_s <= _VIDEO_PERIOD_S)
    moved = _displacement(tracked.xy[:-1][follows], tracked.xy[1:][follows])
    return bool(np.sum((steps[follows] == 0) | (moved > _JUMP)) > _SLIPS * follows.sum())


def moves_as_video(found: Detections) -> bool:
    """Whether one camera's people barely move from one picture to the next.

    In pictures that are seconds apart, whoever moves at all is somewhere else in the next.
    """
    frames = np.unique(found.frame)
    if len(frames) < _FEWEST_PICTURES:
        return False
    later = min(_LATER_PICTURES, len(frames) // 2)
    firsts = np.unique(np.linspace(0, len(frames) - later - 1, _MOST_PICTURES).astype(int))
    by_next, by_later = (
        np.mean(_to_nearest(found, frames[firsts], frames[firsts + lag]) > _SMALL_STEP)
        for lag in (1, later)
    )
    return bool(by_next < _FEW or by_next < min(_SOME, by_later / 3))


def _to_nearest(found: Detections, frames: Ints, later_frames: Ints) -> Floats:
    """How far each person at `frames` is from the nearest at the frame that goes with it."""
    nearest = []
    for frame, later in zip(frames, later_frames, strict=True):
        before, after = found.xy[found.frame == frame], found.xy[found.frame == later]
        nearest.append(np.fmin.reduce(_displacement(before[:, None], after[None]), axis=1))
    return np.concatenate(nearest)


def _displacement(before: Floats, after: Floats) -> Floats:
    """(...) from (..., J, 2): the mean over the joints that both have; NaN if there are none."""
    apart = np.linalg.norm(after - before, axis=-1)
    size = np.linalg.norm(np.fmax.reduce(before, -2) - np.fmin.reduce(before, -2), axis=-1)
    with np.errstate(invalid="ignore", divide="ignore"):
        return np.asarray(np.nansum(apart, axis=-1) / np.isfinite(apart).sum(axis=-1) / size)
