"""When each camera had a picture, and the frames that the cameras' pictures are joined into."""

from dataclasses import dataclass

import numpy as np

from scrubtrack_operators.model.arrays import Bools, Floats, Ints, Rows

NO_PICTURE = -1


@dataclass(frozen=True)
class Window:
    """The times from `start_s` up to, but without, `end_s`. None leaves that side open."""

    start_s: float | None = None
    end_s: float | None = None

    def holds(self, time_s: Floats) -> Bools:
        after = time_s >= (-np.inf if self.start_s is None else self.start_s)
        return after & (time_s < (np.inf if self.end_s is None else self.end_s))

    def overlap_s(self, duration_s: float) -> float:
        """How much of a video of this length it holds."""
        end_s = duration_s if self.end_s is None else min(self.end_s, duration_s)
        return max(0.0, end_s - (self.start_s or 0))


WHOLE = Window()


@dataclass(frozen=True, eq=False)
class Clock(Rows):
    """The frames that one camera's source speaks of, in order.

    Attributes:
        frame: (P,) int64, the camera's own numbers.
        time_s: (P,) float64.
        has_picture: (P,) false where the source says that the picture is missing.
    """

    frame: Ints
    time_s: Floats
    has_picture: Bools

    @classmethod
    def empty(cls) -> "Clock":
        return cls(np.empty(0, np.int64), np.empty(0, np.float64), np.empty(0, np.bool_))


@dataclass(frozen=True, eq=False)
class Timeline(Rows):
    """The frames of a recording.

    Attributes:
        frame: (F,) int64, increasing.
        time_s: (F,) float64, increasing.
        camera_frame: (F, C) int64, each camera's own number of its picture, or `NO_PICTURE`.
        known: (F, C) false where nothing tells whether the camera had a picture.
    """

    frame: Ints
    time_s: Floats
    camera_frame: Ints
    known: Bools

    @property
    def has_picture(self) -> Bools:
        """(F, C) which views are known to have had a picture."""
        return self.camera_frame > NO_PICTURE
