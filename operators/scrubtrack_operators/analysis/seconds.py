"""The whole seconds of a recording, on which all of its tables are laid out."""

from dataclasses import dataclass

import numpy as np

from scrubtrack_operators.analysis.coverage import Coverage, tick
from scrubtrack_operators.model.arrays import Bools, Floats, Ints, Rows
from scrubtrack_operators.model.errors import UserError
from scrubtrack_operators.model.limits import MAX_FRAMES


@dataclass(frozen=True, eq=False)
class Seconds(Rows):
    """Every whole second from the first frame's to the last one's.

    Attributes:
        time_s: (S,) float64, where each begins.
        cameras: (S,) int32, how many had a picture.
        watched_from_s, watched_s: (S,) when the room's watched part of it begins, and its length.
        frame_index: (S,) the watched frame that stands for it: the one nearest to its middle.
        shows_movement: (S,) whether it was watched, and not by a frame that stands alone.
    """

    time_s: Floats
    cameras: Ints
    watched_from_s: Floats
    watched_s: Floats
    frame_index: Ints
    shows_movement: Bools

    @classmethod
    def of(cls, coverage: Coverage, watched: Coverage) -> "Seconds":
        """`watched` are those of the frames of `coverage` that the analysis reads."""
        time_s = _whole_seconds(coverage)
        cameras = np.zeros(len(time_s), np.int32)
        if len(coverage):
            shown, has_frame = _nearest_frame(coverage, time_s)
            cameras[has_frame] = coverage.has_picture[shown[has_frame]].sum(axis=1)
        if not len(watched):
            nothing = np.zeros(len(time_s))
            return cls(time_s, cameras, time_s, nothing, nothing.astype(int), nothing.astype(bool))

        shown, has_frame = _nearest_frame(watched, time_s)
        cameras[has_frame] = watched.has_picture[shown[has_frame]].sum(axis=1)
        start_s, end_s = _on_show(watched)
        edges_s = np.column_stack([start_s, end_s]).ravel()
        so_far_s = np.cumsum(np.column_stack([0 * start_s, end_s - start_s]))
        watched_s = np.interp(time_s + 1, edges_s, so_far_s) - np.interp(time_s, edges_s, so_far_s)
        watched_s = np.where(has_frame, watched_s.round(6), 0)
        first = np.minimum(np.searchsorted(end_s, time_s + 1e-6), len(watched) - 1)
        watched_from_s = np.clip(start_s[first], time_s, time_s + 1 - watched_s)
        moves = (watched_s > 0) & watched.shows_movement[shown]
        return cls(time_s, cameras, watched_from_s, watched_s, shown, moves)

    @property
    def is_watched(self) -> Bools:
        return self.watched_s > 0

    def index_of(self, time_s: Floats) -> Ints:
        """(N,) the second that each of the recording's times lies in."""
        return tick(time_s) - int(self.time_s[0]) if len(self) else tick(time_s)


def _whole_seconds(frames: Coverage) -> Floats:
    if not len(frames):
        return np.empty(0)
    if (length_s := frames.time_s[-1] - frames.time_s[0]) > MAX_FRAMES:
        raise UserError(
            f"Its frames span {length_s:.3g} s, too long for a timeline. Check that `time_s` is in "
            "seconds, or split it into several recordings."
        )
    first, last = tick(frames.time_s[[0, -1]]).tolist()
    return np.arange(first, max(last + 1, round(_on_show(frames)[1][-1])), dtype=np.float64)


def _on_show(frames: Coverage) -> tuple[Floats, Floats]:
    """(F,) from when to when each frame counts. One that stands alone takes its whole second."""
    start_s = np.where(frames.shows_movement, frames.time_s, tick(frames.time_s))
    end_s = start_s + np.where(frames.shows_movement, frames.span_s, np.minimum(frames.span_s, 1))
    start_s = np.maximum.accumulate(start_s)
    return start_s, np.clip(end_s, start_s, np.append(start_s[1:], np.inf))


def _nearest_frame(frames: Coverage, time_s: Floats) -> tuple[Ints, Bools]:
    """The frame on show at the middle of each second, or else one taken in it, and if there is."""
    start_s, end_s = _on_show(frames)
    middle_s = time_s + 0.5
    before = np.maximum(np.searchsorted(start_s, middle_s, "right") - 1, 0)
    after = np.minimum(before + 1, len(frames) - 1)
    lasts = (start_s[before] <= middle_s) & (middle_s < end_s[before])
    use_before = lasts | (tick(frames.time_s[before]) == time_s)
    return np.where(use_before, before, after), use_before | (tick(frames.time_s[after]) == time_s)
