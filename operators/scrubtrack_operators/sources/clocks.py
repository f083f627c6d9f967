"""Join the cameras' clocks into the one timeline of a recording."""

from collections.abc import Sequence

import numpy as np

from scrubtrack_operators.model.arrays import Floats, Ints
from scrubtrack_operators.model.errors import UserError
from scrubtrack_operators.model.limits import MAX_FRAMES
from scrubtrack_operators.model.timeline import NO_PICTURE, Clock, Timeline


def join_clocks(clocks: Sequence[Clock], *, complete: bool) -> Timeline:
    """The timeline of cameras with these `clocks`.

    Where the cameras share frame numbers and times, it keeps them. Otherwise it follows the
    fastest camera, carried on through that camera's gaps, and every other picture goes to the
    nearest frame.

    Args:
        complete: whether the clocks list every picture, so that a frame they lack is missing
            video and not merely unknown.
    """
    frame, time_s = _shared_frames(clocks) or _frames_of_fastest(clocks)
    camera_frame = np.full((len(frame), len(clocks)), NO_PICTURE)
    known = np.full(camera_frame.shape, complete)
    for camera, clock in enumerate(clocks):
        slots, rows = _nearest(time_s, clock.time_s)
        camera_frame[slots, camera] = np.where(clock.has_picture, clock.frame, NO_PICTURE)[rows]
        known[slots, camera] = True
    return Timeline(frame, time_s, camera_frame, known)


def _shared_frames(clocks: Sequence[Clock]) -> tuple[Ints, Floats] | None:
    """Every frame number with its time, if the cameras agree on those to within half a frame."""
    pictures = Clock.concatenate(clocks)
    frame, first, slot = np.unique(pictures.frame, return_index=True, return_inverse=True)
    time_s = pictures.time_s[first]
    slack_s = min(_briefest_frame_s(clock.frame, clock.time_s) for clock in clocks) / 2
    if np.isinf(slack_s):
        slack_s = 1e-3
    agreed = np.all(np.abs(pictures.time_s - time_s[slot]) < slack_s)
    return (frame, time_s) if agreed and _briefest_frame_s(frame, time_s) > slack_s else None


def _briefest_frame_s(frame: Ints, time_s: Floats) -> float:
    return float(np.min(np.diff(time_s) / np.diff(frame), initial=np.inf))


def _frames_of_fastest(clocks: Sequence[Clock]) -> tuple[Ints, Floats]:
    periods_s = [_period_s(clock.time_s) for clock in clocks]
    period_s = min(periods_s)
    pictures_s = Clock.concatenate(clocks).time_s
    start_s, end_s = pictures_s.min(), pictures_s.max()
    if np.isinf(period_s):
        return np.array([0]), np.array([start_s])
    if (end_s - start_s) / period_s > MAX_FRAMES:
        raise UserError(
            f"The cameras' times run from {start_s:g} s to {end_s:g} s, which makes more than "
            f"{MAX_FRAMES:,} frames. Put all cameras on one clock, in seconds."
        )
    fastest_s = clocks[periods_s.index(period_s)].time_s
    before = round((fastest_s[0] - start_s) / period_s)
    after = round((end_s - fastest_s[-1]) / period_s)
    steps = np.maximum(1, np.rint(np.diff(fastest_s) / period_s)).astype(np.int64)
    anchors = before + np.r_[0, np.cumsum(steps)]
    frame = np.arange(anchors[-1] + after + 1)
    beyond = frame - np.clip(frame, anchors[0], anchors[-1])
    return frame, np.interp(frame, anchors, fastest_s) + beyond * period_s


def _period_s(time_s: Floats) -> float:
    """The usual step: a mean, since containers round stamps, but one that leaves out the gaps."""
    steps_s = np.diff(time_s)
    if not len(steps_s):
        return np.inf
    return round(float(steps_s[steps_s < 1.5 * np.median(steps_s)].mean()), 9)


def _nearest(frames_s: Floats, pictures_s: Floats) -> tuple[Ints, Ints]:
    """Pair frames with pictures: a picture goes to its nearest frame, unless another is nearer."""
    slot = np.searchsorted((frames_s[1:] + frames_s[:-1]) / 2, pictures_s)
    nearest_first = np.argsort(np.abs(frames_s[slot] - pictures_s), kind="stable")
    slots, first = np.unique(slot[nearest_first], return_index=True)
    return slots, nearest_first[first]
