"""The camera stage: one clip through the networks, into checkpointed parts."""

import time
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, cast

import numpy as np

from scrubtrack.stages.task import WorkerContext
from scrubtrack.store.parts import CameraCheckpoint, Parts
from scrubtrack_operators.model.depth import depth_of
from scrubtrack_operators.model.detections import Detections
from scrubtrack_operators.model.pictures import Pictures
from scrubtrack_operators.model.timeline import Clock
from scrubtrack_operators.perception.catalogue import ModelFiles
from scrubtrack_operators.perception.depth import with_depth
from scrubtrack_operators.perception.settings import PerceptionSettings
from scrubtrack_operators.sources.sync.feed import Feed
from scrubtrack_operators.sources.video.file import Video
from scrubtrack_operators.sources.video.nvdec import NvdecVideo

if TYPE_CHECKING:
    from scrubtrack_operators.perception.camera_state import CameraState
    from scrubtrack_operators.perception.pictorial.stage import PartsPerception
    from scrubtrack_operators.perception.pipeline import Perception


@dataclass(frozen=True)
class CameraTask:
    feed: Feed
    detector: ModelFiles
    pose: ModelFiles
    settings: PerceptionSettings
    parts: Parts
    checkpoint_frames: int
    frames_done: int

    @property
    def frames(self) -> int:
        return self.feed.frames

    def steps(self, context: WorkerContext) -> Iterator[int]:
        chain = self.parts.chain()
        if chain and chain[-1].last:
            return
        perception = context.hold(
            (self.detector, self.pose, self.settings), lambda: self._load(context)
        )
        saved, clock, state = self._resume()
        yield saved
        batches = self._feed(context).batches(
            self.settings.frames_at_once(context.device), context.threads, clock
        )
        while True:
            began_s = time.process_time()
            clock, found = Clock.empty(), [Detections.empty(len(perception.skeleton))]
            for pictures in batches:
                people, times = self._perceive(perception, pictures, state)
                found.append(people)
                clock = Clock.concatenate([clock, times])
                paused_s = time.process_time()
                yield saved + len(clock)
                began_s += time.process_time() - paused_s  # A mosaic's other tiles work meanwhile.
                if len(clock) >= self.checkpoint_frames:
                    break
            last = len(clock) < self.checkpoint_frames
            cpu_s = time.process_time() - began_s
            checkpoint = CameraCheckpoint(clock, perception.skeleton, state.to_bytes(), cpu_s)
            self.parts.add(saved, checkpoint, Detections.concatenate(found), last)
            if last:
                return
            saved += len(clock)
            # Going on from what was stored makes a resumed run the same as this one.
            state = state.from_bytes(checkpoint.tracker, self.settings)

    def _feed(self, context: WorkerContext) -> Feed:
        clip = self.feed.clip
        if self.settings.decoder == "nvdec" and context.device != "cpu" and isinstance(clip, Video):
            return replace(self.feed, clip=NvdecVideo(clip, context.note))
        return self.feed

    def _perceive(
        self, perception: "Perception | PartsPerception", pictures: Pictures, state: "CameraState"
    ) -> tuple[Detections, Clock]:
        """The people in `pictures`, and which of those could be searched and had depth."""
        people = perception.step(pictures, state)
        has_depth = np.array([depth_of(each) is not None for each in pictures.picture])
        if has_depth.any():
            people = with_depth(people, pictures, self.feed.clip.size)
        searched = np.ones(len(pictures), bool)
        if self.pose.backend == "parts":
            searched[:] = list(map(cast("PartsPerception", perception).can_use, pictures.picture))
        return people, Clock(pictures.frame, pictures.time_s, searched, has_depth)

    def _load(self, context: WorkerContext) -> "Perception | PartsPerception":
        perception = _perception_for(self.pose)(
            self.detector,
            self.pose,
            self.settings,
            device=context.device,
            threads=context.threads,
            note=context.note,
        )
        context.note(f"{perception.devices}, {context.threads} thread(s)")
        return perception

    def _resume(self) -> tuple[int, Clock, "CameraState"]:
        """How many pictures are done, the latest of them, and the camera's state after them."""
        from scrubtrack_operators.perception.camera_state import CameraState

        if chain := self.parts.chain():
            checkpoint = chain[-1].checkpoint()
            with suppress(ValueError):  # another version of the tracker: begin again
                state = CameraState.from_bytes(checkpoint.tracker, self.settings)
                return chain[-1].stop, checkpoint.clock, state
        return 0, Clock.empty(), CameraState(self.settings)


def _perception_for(pose: ModelFiles) -> "type[Perception | PartsPerception]":
    if pose.backend == "parts":
        from scrubtrack_operators.perception.pictorial.stage import PartsPerception

        return PartsPerception
    from scrubtrack_operators.perception.pipeline import Perception

    return Perception
