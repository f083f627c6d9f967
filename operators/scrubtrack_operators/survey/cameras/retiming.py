"""A recording's frames under corrected clocks. Frames are added, so that no picture falls off."""

from collections.abc import Sequence

import numpy as np

from scrubtrack_operators.model.arrays import Floats, Ints
from scrubtrack_operators.model.timeline import NO_PICTURE, Clock, Timeline
from scrubtrack_operators.sources.sync.clocks import timeline_on
from scrubtrack_operators.survey.cameras.corrections import NO_LAG, Lag


def retime(timeline: Timeline, lags: Sequence[Lag]) -> Timeline:
    """`timeline` with each picture at its true time. Its frames keep their numbers and times."""
    if all(lag == NO_LAG for lag in lags):
        return timeline
    clocks = [_clock(timeline, camera, lag) for camera, lag in enumerate(lags)]
    frame, time_s = _frames(timeline, Clock.concatenate(clocks).time_s)
    retimed = timeline_on(frame, time_s, clocks, known=False)
    for camera, lag in enumerate(lags):
        first_s, last_s = lag.true_s(timeline.time_s[[0, -1]])
        is_off = (time_s < first_s) | (time_s > last_s)
        retimed.known[:, camera] |= is_off | timeline.known[:, camera].all()
    return retimed


def start_s(timeline: Timeline, camera: int) -> float:
    """When a camera started, by its own clock.

    A table has no row before somebody comes, and a run may begin late. The pictures' numbers then
    tell how many went before.
    """
    pictures = np.flatnonzero(timeline.has_picture[:, camera])
    first_s, last_s = timeline.time_s[pictures[[0, -1]]]
    first, last = timeline.camera_frame[pictures[[0, -1]], camera]
    if first == last or (pictures[0] and timeline.known[pictures[0] - 1, camera]):
        return float(first_s)
    return float(max(first_s - first * (last_s - first_s) / (last - first), min(first_s, 0)))


def usual_step_s(time_s: Floats) -> float:
    return float(np.median(np.diff(time_s))) if len(time_s) > 1 else 1.0


def nearest_frame(frames_s: Floats, time_s: Floats, reach_s: float) -> Ints:
    """The position in `frames_s` that is nearest to each time; -1 if that is beyond `reach_s`."""
    if not len(frames_s):
        return np.full(time_s.shape, -1)
    index = np.searchsorted((frames_s[1:] + frames_s[:-1]) / 2, time_s)
    return np.where(np.abs(frames_s[index] - time_s) <= reach_s, index, -1)


def _clock(timeline: Timeline, camera: int, lag: Lag) -> Clock:
    own = np.flatnonzero(timeline.known[:, camera] | timeline.has_picture[:, camera])
    frame = timeline.camera_frame[own, camera]
    true_s = lag.true_s(timeline.time_s[own] + timeline.offset_s[own, camera])
    clock = Clock(frame, true_s, frame != NO_PICTURE, timeline.has_depth[own, camera])
    # Where every view is known, the missing ones need no row, and must not displace a picture.
    return clock[clock.has_picture] if timeline.known[:, camera].all() else clock


def _frames(timeline: Timeline, pictures_s: Floats) -> tuple[Ints, Floats]:
    """The frames that `pictures_s` span, with more at the usual step wherever one has none."""
    frame, time_s = timeline.frame, timeline.time_s
    step_s = usual_step_s(time_s)
    stride = int(np.median(np.diff(frame))) if len(frame) > 1 else 1
    homeless_s = pictures_s[nearest_frame(time_s, pictures_s, 0.6 * step_s) < 0]
    nearest = nearest_frame(time_s, homeless_s, np.inf)
    steps = np.rint((homeless_s - time_s[nearest]) / step_s).astype(np.int64)
    frame, first = np.unique(np.r_[frame, frame[nearest] + stride * steps], return_index=True)
    time_s = np.r_[time_s, (time_s[nearest] + step_s * steps).round(9) + 0.0][first]
    in_order = time_s > np.r_[-np.inf, np.maximum.accumulate(time_s)[:-1]]
    spanned = (time_s > pictures_s.min() - 0.51 * step_s) & (
        time_s < pictures_s.max() + 0.51 * step_s
    )
    kept = (
        in_order
        & spanned
        & (time_s >= min(timeline.time_s[0], 0))
        & (frame >= min(timeline.frame[0], 0))
    )
    return frame[kept], time_s[kept]
