"""A clip as the camera stage takes it: sampled, numbered and in batches."""

import math
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from itertools import islice
from typing import Self

import numpy as np

from scrubtrack_operators.model.pictures import Picture, Pictures
from scrubtrack_operators.model.timeline import WHOLE, Clock, Window
from scrubtrack_operators.sources.sync.camera_timeline import Placement
from scrubtrack_operators.sources.video.clip import Clip

# The first picture after a longer hole is of another moment than the other cameras' pictures.
_LATEST_PICTURES = 3


@dataclass(frozen=True)
class Sampling:
    """Takes the first picture after each tick. Both times are in the clip's own seconds."""

    period_s: float
    phase_s: float

    @classmethod
    def of(cls, clip: Clip, placement: Placement, period_s: float) -> Self:
        """The pictures nearest to each `period_s` of the clock that all cameras share."""
        own_period_s = period_s / placement.stretch
        phase_s = -placement.start_s / placement.stretch - 0.5 / clip.fps
        return cls(round(own_period_s, 9), round(phase_s % own_period_s, 9))

    def ticks_between(self, before_s: float, time_s: float) -> bool:
        before, now = (math.floor((s - self.phase_s) / self.period_s) for s in (before_s, time_s))
        return now > before


@dataclass(frozen=True)
class Feed:
    """Those pictures of a clip that go through the networks."""

    clip: Clip
    window: Window = WHOLE
    sampling: Sampling | None = None

    @property
    def frames(self) -> int:
        """About how many they are."""
        fps = min(self.clip.fps, 1 / self.sampling.period_s if self.sampling else math.inf)
        return round(self.window.overlap_s(self.clip.duration_s) * fps)

    def batches(self, size: int, threads: int, done: Clock | None = None) -> Iterator[Pictures]:
        """The pictures after those `done`. Given threads to spare, it decodes a batch ahead."""
        pictures = self._pictures(threads, done or Clock.empty())

        def read() -> Pictures | None:
            if not (batch := list(islice(pictures, size))):
                return None
            frame, time_s, picture = zip(*batch, strict=True)
            return Pictures(np.array(frame), np.array(time_s), picture)

        if threads == 1:
            yield from iter(read, None)
            return
        with ThreadPoolExecutor(1) as decoder:
            coming = decoder.submit(read)
            while batch := coming.result():
                coming = decoder.submit(read)
                yield batch

    def _pictures(self, threads: int, done: Clock) -> Iterator[tuple[int, float, Picture]]:
        frame, before_s, from_s = None, 0.0, self.window.start_s or 0
        if len(done):
            frame, before_s = int(done.frame[-1]) + 1, float(done.time_s[-1])
            from_s = math.nextafter(before_s, math.inf)
        for time_s, picture in self.clip.pictures(from_s, self.window.end_s, threads):
            if frame is None:
                frame, before_s = round(time_s * self.clip.fps), time_s - 1 / self.clip.fps
            before_s = max(before_s, time_s - _LATEST_PICTURES / self.clip.fps)
            if self.sampling is None or self.sampling.ticks_between(before_s, time_s):
                yield frame, time_s, picture
            frame, before_s = frame + 1, time_s
