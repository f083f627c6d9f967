"""The end of `run --only-2d`: what the networks found, with no survey and no fusion."""

from collections.abc import Iterator
from dataclasses import dataclass

from scrubtrack.stages.result_task import ResultTask, Stopwatch
from scrubtrack.stages.task import WorkerContext
from scrubtrack.store.layout import FRAMES, KEYPOINTS, MANIFEST
from scrubtrack.store.manifest import FloorFrame
from scrubtrack.store.parquet import parquet_writer
from scrubtrack_operators.model import tables
from scrubtrack_operators.model.scene import UNKNOWN_FLOOR
from scrubtrack_operators.model.summary import Summary


@dataclass(frozen=True)
class KeypointsTask(ResultTask):
    def steps(self, context: WorkerContext) -> Iterator[int]:
        stopwatch, (recording, cameras) = Stopwatch(), self._read()
        timeline, skeleton, names = recording.timeline, recording.skeleton, self.rig.names
        depth, done = bool(timeline.has_depth.any()), 0
        with self.store.folder(self.recording).stage((FRAMES, KEYPOINTS, MANIFEST)) as staged:
            with parquet_writer(staged[FRAMES], tables.frames_schema(depth)) as frames:
                frames.write(tables.frames_table(timeline, names, depth))
            schema = tables.keypoints_schema(skeleton, depth)
            with parquet_writer(staged[KEYPOINTS], schema) as keypoints:
                for views in recording:
                    keypoints.write(tables.keypoints_table(views, names, skeleton, depth))
                    yield min(done := done + len(views), self.frames)
            stopwatch.charge("write")
            if cameras:
                stopwatch.cpu_s["cameras"] = cameras.cpu_s
            self._publish(
                staged,
                stopwatch,
                joints=skeleton.joints,
                floor=FloorFrame.of(UNKNOWN_FLOOR),
                summary=Summary.of_pictures(timeline, names),
                picture_sizes={camera.name: camera.size for camera in self.rig},
            )
