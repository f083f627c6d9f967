"""The camera stage: one clip through the networks, into checkpointed parts."""

import time
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from typing import TYPE_CHECKING

import numpy as np

from scrubtrack.output.parts import Checkpoint, Parts
from scrubtrack.work.task import Bench
from scrubtrack_operators.model.detections import Detections, Pictures
from scrubtrack_operators.model.timeline import Clock, Window
from scrubtrack_operators.perception.catalogue import ModelFiles
from scrubtrack_operators.perception.settings import PerceptionSettings
from scrubtrack_operators.sources.clip import Clip

if TYPE_CHECKING:
    from scrubtrack_operators.perception.pipeline import Perception
    from scrubtrack_operators.perception.tracker import Tracker


@dataclass(frozen=True)
class CameraTask:
    clip: Clip
    window: Window
    detector: ModelFiles
    pose: ModelFiles
    settings: PerceptionSettings
    parts: Parts
    checkpoint_frames: int
    frames: int
    frames_done: int

    def steps(self, bench: Bench) -> Iterator[int]:
        chain = self.parts.chain()
        if chain and chain[-1].last:
            return
        perception = bench.hold(
            (self.detector, self.pose, self.settings), lambda: self._load(bench)
        )
        saved, clock, tracker = self._resume()
        yield saved
        batches = self._batches(clock, bench.threads)
        while True:
            began_s = time.process_time()
            clock, found = Clock.empty(), [Detections.empty(len(perception.skeleton))]
            for pictures in batches:
                found.append(perception.step(pictures, tracker))
                seen = Clock(pictures.frame, pictures.time_s, np.ones(len(pictures.frame), bool))
                clock = Clock.concatenate([clock, seen])
                yield saved + len(clock)
                if len(clock) >= self.checkpoint_frames:
                    break
            last = len(clock) < self.checkpoint_frames
            cpu_s = time.process_time() - began_s
            checkpoint = Checkpoint(clock, perception.skeleton, tracker.to_bytes(), cpu_s)
            self.parts.add(saved, checkpoint, Detections.concatenate(found), last)
            if last:
                return
            saved += len(clock)

    def _load(self, bench: Bench) -> "Perception":
        from scrubtrack_operators.perception.pipeline import Perception

        perception = Perception(
            self.detector, self.pose, self.settings, device=bench.device, threads=bench.threads
        )
        bench.notes.append(f"{perception.devices}, {bench.threads} thread(s)")
        return perception

    def _resume(self) -> tuple[int, Clock, "Tracker"]:
        """How many pictures are done, the latest of them, and the tracker as they left it."""
        from scrubtrack_operators.perception.tracker import Tracker

        if chain := self.parts.chain():
            checkpoint = chain[-1].checkpoint()
            with suppress(ValueError):  # another version of the tracker: begin again
                tracker = Tracker.from_bytes(checkpoint.tracker, self.settings)
                return chain[-1].stop, checkpoint.clock, tracker
        return 0, Clock.empty(), Tracker(self.settings)

    def _batches(self, done: Clock, threads: int) -> Iterator[Pictures]:
        """The pictures of the window that follow those `done`."""
        from_s = np.nextafter(done.time_s[-1], np.inf) if len(done) else self.window.start_s or 0
        frame = int(done.frame[-1]) + 1 if len(done) else None
        pictures = self.clip.pictures(from_s, self.window.end_s, threads)
        while batch := list(islice(pictures, self.settings.batch_frames)):
            time_s, bgr = zip(*batch, strict=True)
            if frame is None:
                frame = round(time_s[0] * self.clip.fps)
            yield Pictures(frame + np.arange(len(batch)), np.array(time_s), bgr)
            frame += len(batch)
