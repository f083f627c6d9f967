"""Join the cameras' clocks into the one timeline of a recording."""

from collections.abc import Sequence

import numpy as np

from scrubtrack_operators.model.arrays import Floats, Ints
from scrubtrack_operators.model.errors import UserError
from scrubtrack_operators.model.limits import MAX_FRAMES
from scrubtrack_operators.model.timeline import NO_PICTURE, Clock, Timeline

# Cameras whose periods differ by less than this share have the same rate.
_SAME_RATE = 0.02


def join_clocks(clocks: Sequence[Clock]) -> Timeline:
    """The timeline of sources that may leave frames out, such as tables of keypoints.

    Where the cameras share frame numbers and times, it keeps them. Otherwise it follows the
    fastest camera. A view that no clock speaks of is unknown.
    """
    frame, time_s = _shared_frames(clocks) or _frames_of_fastest(clocks)
    return timeline_on(frame, time_s, clocks, known=False)


def join_videos(clocks: Sequence[Clock], origin_s: float = 0) -> Timeline:
    """The timeline of cameras whose clocks list every picture.

    It follows the fastest camera, and carries on through gaps, even those of all cameras. A view
    with no picture is missing video. Frames count from `origin_s`, even if none is that early.
    """
    return timeline_on(*_frames_of_fastest(clocks, origin_s), clocks, known=True)


def timeline_on(frame: Ints, time_s: Floats, clocks: Sequence[Clock], *, known: bool) -> Timeline:
    """The cameras' pictures on given frames. A view that no clock speaks of is `known` or not."""
    camera_frame = np.full((len(frame), len(clocks)), NO_PICTURE)
    is_known = np.full(camera_frame.shape, known)
    has_depth = np.zeros(camera_frame.shape, bool)
    offset_s = np.zeros(camera_frame.shape, np.float32)
    for camera, clock in enumerate(clocks):
        indices, rows = _pair(time_s, clock.time_s)
        camera_frame[indices, camera] = np.where(clock.has_picture, clock.frame, NO_PICTURE)[rows]
        is_known[indices, camera], has_depth[indices, camera] = True, clock.has_depth[rows]
        offset_s[indices, camera] = clock.time_s[rows] - time_s[indices]
    return Timeline(frame, time_s, camera_frame, is_known, has_depth, offset_s)


def _shared_frames(clocks: Sequence[Clock]) -> tuple[Ints, Floats] | None:
    """Every frame number with its time, if the cameras agree on those to within half a frame."""
    pictures = Clock.concatenate(clocks)
    frame, first, index = np.unique(pictures.frame, return_index=True, return_inverse=True)
    time_s = pictures.time_s[first]
    slack_s = min(_briefest_frame_s(clock.frame, clock.time_s) for clock in clocks) / 2
    if np.isinf(slack_s):
        slack_s = 1e-3
    agreed = np.all(np.abs(pictures.time_s - time_s[index]) < slack_s)
    return (frame, time_s) if agreed and _briefest_frame_s(frame, time_s) > slack_s else None


def _briefest_frame_s(frame: Ints, time_s: Floats) -> float:
    return float(np.min(np.diff(time_s) / np.diff(frame), initial=np.inf))


def _frames_of_fastest(clocks: Sequence[Clock], origin_s: float = np.inf) -> tuple[Ints, Floats]:
    """The fastest camera's times, carried on at its rate through its gaps and beyond its ends.

    Frames count from `origin_s`, or from the first picture if that is earlier.
    """
    pictures_s = Clock.concatenate(clocks).time_s
    if max(map(len, clocks)) < 2:
        time_s = np.unique(pictures_s.round(3))
        return np.arange(len(time_s)), time_s
    leader_s = _fastest([clock for clock in clocks if len(clock) > 1]).time_s
    period_s = _period_s(np.diff(leader_s))
    start_s, end_s = pictures_s.min(), pictures_s.max()
    if (end_s - start_s) / period_s > MAX_FRAMES:
        raise UserError(
            f"The cameras' times run from {start_s:g} s to {end_s:g} s, which makes more than "
            f"{MAX_FRAMES:,} frames. Put all cameras on one clock, in seconds."
        )
    before = round((leader_s[0] - start_s) / period_s)
    after = round((end_s - leader_s[-1]) / period_s)
    steps = np.maximum(1, np.rint(np.diff(leader_s) / period_s)).astype(np.int64)
    anchors = before + np.r_[0, np.cumsum(steps)]
    index = np.arange(anchors[-1] + after + 1)
    beyond = index - np.clip(index, anchors[0], anchors[-1])
    time_s = np.interp(index, anchors, leader_s) + beyond * period_s
    first = round(max(0, time_s[0] - origin_s) / period_s)
    # Adding zero turns -0.0 into 0.0.
    return first + index, time_s.round(9) + 0.0


def _fastest(clocks: Sequence[Clock]) -> Clock:
    """The camera whose pictures come most often.

    Cameras that were thinned to one rate tie. The one that filmed fastest then wins, since only
    its steps are even, and next the one with most pictures, which needs least extrapolation.
    """
    count = np.array([len(clock) for clock in clocks])
    frame_s = np.array([_period_s(np.diff(c.time_s) / np.diff(c.frame)) for c in clocks])
    picture_s = frame_s * [_frames_a_picture(np.diff(clock.frame)) for clock in clocks]
    best = picture_s <= np.min(picture_s * (1 + _SAME_RATE + 1 / count))
    best &= frame_s <= frame_s[best].min() * (1 + _SAME_RATE)
    return clocks[int(np.argmax(best * count))]


def _frames_a_picture(strides: Ints) -> float:
    """The mean, without gaps. Thinning to another camera's rate gives strides that differ by 1."""
    return float(strides[strides <= np.median(strides) + 1].mean())


def _period_s(steps_s: Floats) -> float:
    """The usual step: a mean, since containers round stamps, but one that leaves out the gaps."""
    steps_s = np.sort(steps_s)
    return round(float(steps_s[steps_s < 1.5 * steps_s[(len(steps_s) - 1) // 2]].mean()), 9)


def _pair(frames_s: Floats, pictures_s: Floats) -> tuple[Ints, Ints]:
    """The positions of frames, and of the picture that each gets.

    A camera that is half a frame out of phase would have jitter throw its pictures now to the
    frame before and now to the one after, and lose those that collide. So its pictures all lean
    one way, if that saves many.
    """
    nearest = _nearest(frames_s, pictures_s, 0.5)
    if len(nearest[0]) >= 0.99 * len(pictures_s):
        return nearest
    leaning = [_nearest(frames_s, pictures_s, divide) for divide in (0.4, 0.6)]
    return max([nearest, *leaning], key=lambda pairs: len(pairs[0]))


def _nearest(frames_s: Floats, pictures_s: Floats, divide: float) -> tuple[Ints, Ints]:
    """A picture goes to the frame before it up to `divide` of the step. The nearer of two wins."""
    index = np.searchsorted(frames_s[:-1] + divide * np.diff(frames_s), pictures_s)
    nearest_first = np.argsort(np.abs(frames_s[index] - pictures_s), kind="stable")
    indices, first = np.unique(index[nearest_first], return_index=True)
    return indices, nearest_first[first]
