"""What a run tells whoever watches it."""

import logging
import time
from collections import deque
from dataclasses import dataclass

_RATE_OVER_S = 60


@dataclass(frozen=True)
class Progress:
    """A frame is one camera's picture or, where the input is keypoints, one moment of all cameras.

    Attributes:
        frames_per_s: over the last minute; None until there is something to go by.
    """

    frames_done: int
    frames: int
    frames_per_s: float | None
    recordings_done: int
    recordings: int

    @property
    def left_s(self) -> float | None:
        if not self.frames_per_s:
            return None
        return max(0, self.frames - self.frames_done) / self.frames_per_s


class Observer:
    """Passes a run's notes to `logging`. Subclass it to show them, or its progress."""

    def note(self, text: str) -> None:
        logging.getLogger("scrubtrack").info("%s", text)

    def progress(self, progress: Progress) -> None:
        """Called a few times a second."""


class TrainingObserver(Observer):
    """The same for a training."""

    def step(self, done: int, steps: int, loss: float) -> None:
        """Called after each batch."""


class RateMeter:
    """Frames a second, counted from the first frame, so that loading the models is left out."""

    def __init__(self) -> None:
        self._readings: deque[tuple[float, int]] = deque()

    def read(self, frames_done: int, finished: bool) -> float | None:
        """Once all frames are `finished`, the reading stands."""
        now, readings = time.monotonic(), self._readings
        if len(readings) == 1 and readings[0][1] == frames_done:
            readings.clear()
        if not (finished and readings and readings[-1][1] == frames_done):
            readings.append((now, frames_done))
        while len(readings) > 2 and now - readings[0][0] > _RATE_OVER_S:
            readings.popleft()
        (then, before), (latest, after) = readings[0], readings[-1]
        return (after - before) / (latest - then) if latest > then else None
