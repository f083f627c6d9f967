"""When each camera had a picture, and the frames that the cameras' pictures are joined into."""

from dataclasses import dataclass

import numpy as np

from scrubtrack_operators.model.arrays import OMITTED, Bools, Floats, Ints, Rows

NO_PICTURE = -1


def within(has_picture: Bools, has_depth: Bools) -> Bools:
    """`has_depth`, which is false wherever there is no picture, and everywhere if `OMITTED`."""
    is_absent = has_depth is OMITTED or not has_depth.any()
    return np.zeros(has_picture.shape, bool) if is_absent else has_depth & has_picture


def or_on_time(has_picture: Bools, offset_s: Floats) -> Floats:
    """`offset_s`, which is 0 everywhere if `OMITTED`."""
    return np.zeros(has_picture.shape, np.float32) if offset_s is OMITTED else offset_s


def is_watched(has_picture: Bools, suffices: Bools) -> Bools:
    """(F,) from (F, C): the frames with two pictures, or with one that `suffices` by itself.

    A picture with depth does, and for a method that lifts, one that `is_all_there_is`.
    """
    return np.asarray((has_picture.sum(axis=1) > 1) | suffices.any(axis=1))


def is_all_there_is(has_picture: Bools, known: Bools) -> Bools:
    """(F, C) the pictures at frames for which no camera of the recording is known to lack one.

    One camera that is left over from several sees too little of the room to count its people.
    """
    is_missing = known & ~has_picture & has_picture.any(axis=0)
    return np.asarray(has_picture & ~is_missing.any(axis=1, keepdims=True))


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
        has_depth: (P,) which of the pictures had depth.
    """

    frame: Ints
    time_s: Floats
    has_picture: Bools
    has_depth: Bools = OMITTED

    def __post_init__(self) -> None:
        object.__setattr__(self, "has_depth", within(self.has_picture, self.has_depth))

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
        has_depth: (F, C) which of the pictures had depth.
        offset_s: (F, C) float32, each picture's own time, less the frame's.
    """

    frame: Ints
    time_s: Floats
    camera_frame: Ints
    known: Bools
    has_depth: Bools = OMITTED
    offset_s: Floats = OMITTED

    def __post_init__(self) -> None:
        object.__setattr__(self, "offset_s", or_on_time(self.has_picture, self.offset_s))
        object.__setattr__(self, "has_depth", within(self.has_picture, self.has_depth))

    @property
    def has_picture(self) -> Bools:
        """(F, C) which views are known to have had a picture."""
        return self.camera_frame > NO_PICTURE
