"""The fusion stage: one recording's keypoints, through the survey and a method, to its result."""

import time
from collections import defaultdict
from collections.abc import Generator, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from pathlib import Path
from pkgutil import resolve_name
from typing import TYPE_CHECKING

from scrubtrack.archive.inputs import Input, KeypointInput, VideoInput
from scrubtrack.archive.settings import Settings
from scrubtrack.results.camera_results import CameraResults
from scrubtrack.stages.losses import require_as_full
from scrubtrack.stages.task import WorkerContext
from scrubtrack.store.fingerprint import digest
from scrubtrack.store.layout import CALIBRATION, FRAMES, KEYPOINTS, MANIFEST, MATCHES, POSES
from scrubtrack.store.manifest import FloorFrame, GivenSettings, Manifest, Models, OwnFloor
from scrubtrack.store.out import Store, room_of
from scrubtrack.store.parquet import parquet_writer
from scrubtrack.store.parts import Parts
from scrubtrack.store.paths import StoragePath
from scrubtrack.version import VERSION
from scrubtrack_operators.analysis.quality import geometry_doubts
from scrubtrack_operators.fusion.method import Method
from scrubtrack_operators.fusion.methods import METHODS
from scrubtrack_operators.model import tables
from scrubtrack_operators.model.camera import Rig
from scrubtrack_operators.model.errors import UserError
from scrubtrack_operators.model.poses import Poses
from scrubtrack_operators.model.scene import Scene
from scrubtrack_operators.model.summary import Summary
from scrubtrack_operators.model.timeline import WHOLE, Window
from scrubtrack_operators.sources.calibration.native import calibration_text
from scrubtrack_operators.sources.keypoints.aligned import AlignedRecording
from scrubtrack_operators.survey.cameras.corrections import in_metres
from scrubtrack_operators.survey.room.bounds import Bounds

if TYPE_CHECKING:
    from scrubtrack.stages.survey import Surveyed
    from scrubtrack_operators.evaluation.summary import SummaryCounter


class Stopwatch:
    """CPU seconds by stage."""

    def __init__(self) -> None:
        self.cpu_s: dict[str, float] = defaultdict(float)
        self._mark_s = time.process_time()

    def charge(self, stage: str) -> None:
        """Put the time since the last charge down to `stage`."""
        since_s, self._mark_s = self._mark_s, time.process_time()
        self.cpu_s[stage] += self._mark_s - since_s


@dataclass(frozen=True)
class FusionTask:
    """Fusing is quick, so it keeps no checkpoints: after a fault it begins again.

    Attributes:
        parts: by clip, where the input is video.
        may_lose: whether it may replace a result that was made from fuller input.
    """

    recording: str
    folder: StoragePath
    source: Input
    rig: Rig
    settings: Settings
    window: Window
    models: Models | None
    models_folder: Path
    parts: Mapping[str, Parts]
    store: Store
    fingerprint: str
    notes: tuple[str, ...]
    given: GivenSettings
    may_lose: bool
    frames_done: int = 0

    @property
    def frames(self) -> int:
        """Beside the networks, fusion is too quick to count."""
        return self.source.frame_count if isinstance(self.source, KeypointInput) else 0

    def steps(self, context: WorkerContext) -> Iterator[int]:
        from scrubtrack.stages.survey import survey_recording
        from scrubtrack_operators.evaluation.summary import SummaryCounter

        stopwatch = Stopwatch()
        recording, cameras = self._read()
        stopwatch.charge("read")
        yield 0
        surveyed = survey_recording(recording, self.rig, self.settings)
        scene, (floor, own_floor) = surveyed.scene, self._floors(surveyed)
        stopwatch.charge("survey")
        yield 0
        if cameras:
            cameras = replace(cameras, recording=surveyed.recording.retimed)
        method = self._method(scene, cameras, context)
        counter, bounds = SummaryCounter(surveyed), Bounds(self.settings.room, floor.plane())
        result = self.store.folder(self.recording)
        with result.stage() as staged:
            frames_done = yield from self._track(method, surveyed, counter, staged, stopwatch)
            for _ in self._finish(
                map(bounds.step, method.finish()), scene, counter, staged, stopwatch
            ):
                yield frames_done
            with staged[CALIBRATION].create() as file:
                file.write(calibration_text(scene.rig).encode())
            if cameras:
                stopwatch.cpu_s["cameras"] = cameras.cpu_s
            summary = counter.summary(bounds.dropped)
            if own_floor and any(geometry_doubts(summary, surveyed.report)):
                own_floor = own_floor.model_copy(update={"sound": False})
            manifest = self._manifest(surveyed, floor, own_floor, summary, stopwatch, staged)
            if not self.may_lose:
                require_as_full(result, manifest, staged[KEYPOINTS])
            result.publish(staged, manifest)

    def _read(self) -> tuple[AlignedRecording, CameraResults | None]:
        cameras = None
        if isinstance(self.source, VideoInput):
            cameras = CameraResults.read(self.source, self.parts, self.rig.names)
            recording = cameras.recording
        else:
            recording = self.source.read(self.rig.names, self.window)
        if self.window != WHOLE and not len(recording.timeline):
            raise UserError(f"{self.folder} has no frame between --start and --end.")
        return recording, cameras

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
        batches: Iterable[Poses],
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
            for poses in filter(len, batches):
                stopwatch.charge("fusion")
                poses = poses.with_spine(scene.skeleton)
                table.write(tables.poses_table(poses, self.recording, skeleton))
                matches.write(tables.matches_table(poses, self.rig.names))
                counter.add(poses)
                stopwatch.charge("write")
                yield

    def _manifest(
        self,
        surveyed: "Surveyed",
        floor: FloorFrame,
        own_floor: OwnFloor | None,
        summary: Summary,
        stopwatch: Stopwatch,
        staged: Mapping[str, StoragePath],
    ) -> Manifest:
        return Manifest(
            scrubtrack_version=VERSION,
            recording=self.recording,
            source=str(self.folder),
            finished=datetime.now(UTC),
            fingerprint=self.fingerprint,
            window=self.window,
            settings=self.settings.model_dump(mode="json", exclude={"detector", "pose", "cluster"}),
            given=self.given,
            inputs=self.source.digests,
            models=self.models,
            joints=surveyed.scene.skeleton.with_spine.joints,
            floor=floor,
            own_floor=own_floor,
            survey=surveyed.report,
            summary=summary,
            notes=self.notes,
            cpu_s={stage: round(cpu_s, 3) for stage, cpu_s in stopwatch.cpu_s.items()},
            files={name: digest(file) for name, file in staged.items() if name != MANIFEST},
        )
