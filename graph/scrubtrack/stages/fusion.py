"""The fusion stage: one recording's keypoints, through the survey and a method, to its result."""

from collections.abc import Generator, Iterator, Mapping
from dataclasses import dataclass, replace
from pkgutil import resolve_name
from typing import TYPE_CHECKING

from scrubtrack.results.camera_results import CameraResults
from scrubtrack.stages.result_task import ResultTask, Stopwatch
from scrubtrack.stages.task import WorkerContext
from scrubtrack.store.layout import (
    CALIBRATION,
    FRAMES,
    KEYPOINTS,
    MATCHES,
    POSES,
    RESULT_FILES,
    VISITS,
)
from scrubtrack.store.manifest import FloorFrame, OwnFloor
from scrubtrack.store.out import room_of
from scrubtrack.store.parquet import parquet_writer
from scrubtrack.store.paths import StoragePath
from scrubtrack_operators.analysis.quality import geometry_doubts
from scrubtrack_operators.fusion.identity.settings import IdentitySettings
from scrubtrack_operators.fusion.method import Method
from scrubtrack_operators.fusion.methods import METHODS
from scrubtrack_operators.model import tables
from scrubtrack_operators.model.scene import Scene
from scrubtrack_operators.sources.calibration.native import calibration_text
from scrubtrack_operators.survey.cameras.corrections import in_metres
from scrubtrack_operators.survey.room.bounds import Bounds

if TYPE_CHECKING:
    from scrubtrack.stages.survey import Surveyed
    from scrubtrack_operators.evaluation.summary import SummaryCounter
    from scrubtrack_operators.fusion.identity.stage import Identifier


@dataclass(frozen=True)
class FusionTask(ResultTask):
    """Fusing is quick, so it keeps no checkpoints: after a fault it begins again."""

    def steps(self, context: WorkerContext) -> Iterator[int]:
        from scrubtrack.stages.survey import survey_recording
        from scrubtrack_operators.evaluation.summary import SummaryCounter
        from scrubtrack_operators.fusion.identity.stage import Identifier

        stopwatch = Stopwatch()
        recording, cameras = self._read()
        stopwatch.charge("read")
        yield 0
        surveyed = survey_recording(
            recording, self.rig, self.settings, is_calibrated=self.is_calibrated
        )
        scene, (floor, own_floor) = surveyed.scene, self._floors(surveyed)
        stopwatch.charge("survey")
        yield 0
        if cameras:
            cameras = replace(cameras, recording=surveyed.recording.retimed)
        method = self._method(scene, cameras, context)
        counter, bounds = SummaryCounter(surveyed), Bounds(self.settings.room, floor.plane())
        has_depth = bool(surveyed.recording.retimed.timeline.has_depth.any())
        identifier = Identifier(scene, self._identity_settings(), has_depth)
        result = self.store.folder(self.recording)
        with result.stage(RESULT_FILES) as staged:
            frames_done = yield from self._track(method, surveyed, counter, staged, stopwatch)
            for poses in method.finish():
                identifier.step(bounds.step(poses))
                stopwatch.charge("fusion")
                yield frames_done
            for _ in self._finish(identifier, scene, counter, staged, stopwatch):
                yield frames_done
            with staged[CALIBRATION].create() as file:
                file.write(calibration_text(scene.rig).encode())
            if cameras:
                stopwatch.cpu_s["cameras"] = cameras.cpu_s
            summary = counter.summary(bounds.dropped)
            if own_floor and any(geometry_doubts(summary, surveyed.report)):
                own_floor = own_floor.model_copy(update={"sound": False})
            self._publish(
                staged,
                stopwatch,
                joints=scene.skeleton.with_spine.joints,
                floor=floor,
                own_floor=own_floor,
                survey=surveyed.report,
                summary=summary,
            )

    def _floors(self, surveyed: "Surveyed") -> tuple[FloorFrame, OwnFloor | None]:
        """The room's floor, and this recording's evidence for it.

        The first sound floor serves the whole room, until the run has weighed them all. A rig
        that was solved anew has axes of its own, and so shares no floor.
        """
        scene, floor = surveyed.scene, FloorFrame.of(surveyed.scene.floor)
        if not surveyed.report.keeps_frame:
            return floor, None
        room = room_of(in_metres(self.rig, surveyed.report.unit_m))
        if surveyed.is_floor_sound and not self.store.floor(room):
            self.store.set_floor(room, floor)
        middle_m = scene.rig.centres.mean(axis=0).tolist()
        own = OwnFloor(room=room, floor=floor, middle_m=middle_m, sound=surveyed.is_floor_sound)
        return self.store.floor(room) or floor, own

    def _method(
        self, scene: Scene, cameras: CameraResults | None, context: WorkerContext
    ) -> Method:
        arguments: list[object] = [scene, self.settings.method_settings]
        if self.settings.needs_appearance and cameras:
            from scrubtrack.stages.appearance import VideoAppearance

            arguments.append(VideoAppearance(cameras, self.models_folder, context))
        method: Method = resolve_name(METHODS[self.settings.method].method)(*arguments)
        return method

    def _identity_settings(self) -> IdentitySettings:
        settings = self.settings.identity
        if settings.enabled is None and METHODS[self.settings.method].keeps_tracks:
            return settings.model_copy(update={"enabled": False})
        return settings

    def _track(
        self,
        method: Method,
        surveyed: "Surveyed",
        counter: "SummaryCounter",
        staged: Mapping[str, StoragePath],
        stopwatch: Stopwatch,
    ) -> Generator[int, None, int]:
        """Feed the method what can be trusted, and write down all that was detected."""
        recording, skeleton = surveyed.recording, surveyed.scene.skeleton
        names, done = self.rig.names, 0
        # Embedding a whole batch would take so long that the actor would pass for stalled.
        stride = 10 if self.settings.needs_appearance else len(recording.timeline)
        depth = bool(recording.retimed.timeline.has_depth.any())
        with (
            parquet_writer(
                staged[KEYPOINTS], tables.keypoints_schema(skeleton, depth)
            ) as keypoints,
            parquet_writer(staged[FRAMES], tables.frames_schema(depth)) as frames,
        ):
            for batch in recording:
                views = batch.trusted
                counter.add_masked(batch.masked)
                stopwatch.charge("read")
                for start in range(0, len(views), stride):
                    method.step(views[start : start + stride] if stride < len(views) else views)
                    yield min(done + start, self.frames)
                stopwatch.charge("fusion")
                keypoints.write(tables.keypoints_table(batch.whole, names, skeleton, depth))
                timeline = recording.timeline[done:][: len(views)]
                frames.write(tables.frames_table(timeline, names, depth))
                stopwatch.charge("write")
                done += len(views)
        return min(done, self.frames)

    def _finish(
        self,
        identifier: "Identifier",
        scene: Scene,
        counter: "SummaryCounter",
        staged: Mapping[str, StoragePath],
        stopwatch: Stopwatch,
    ) -> Iterator[None]:
        skeleton = scene.skeleton.with_spine
        with (
            parquet_writer(staged[POSES], tables.poses_schema(skeleton)) as table,
            parquet_writer(staged[MATCHES], tables.MATCHES_SCHEMA) as matches,
        ):
            for poses in identifier.finish():
                stopwatch.charge("fusion")
                poses = poses.with_spine(scene.skeleton)
                table.write(tables.poses_table(poses, self.recording, skeleton))
                matches.write(tables.matches_table(poses, self.rig.names))
                counter.add(poses)
                stopwatch.charge("write")
                yield
        visits = identifier.visits.table(self.recording)
        with parquet_writer(staged[VISITS], visits.schema) as table:
            table.write(visits)
