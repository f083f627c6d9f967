"""What is left to do for a recording, given what OUT already holds."""

from collections.abc import Mapping
from dataclasses import dataclass

from scrubtrack.archive.feeds import camera_work, feeds
from scrubtrack.archive.inputs import KeypointInput, VideoInput
from scrubtrack.archive.selection import InvalidRecording, Recording
from scrubtrack.archive.suitability import require_models_fit
from scrubtrack.errors import ExecutorError
from scrubtrack.planning.models import ModelChooser, for_new_video
from scrubtrack.planning.safeguards import require_nothing_lost
from scrubtrack.stages.camera import CameraTask
from scrubtrack.stages.fusion import FusionTask
from scrubtrack.stages.task import Task
from scrubtrack.store.fingerprint import fingerprint
from scrubtrack.store.folder import RunState
from scrubtrack.store.manifest import Models
from scrubtrack.store.out import Store
from scrubtrack.version import VERSION
from scrubtrack_operators.model.errors import UserError
from scrubtrack_operators.model.timeline import Window
from scrubtrack_operators.sources.calibration.native import calibration_text


@dataclass(frozen=True)
class Job:
    """A recording's claim on its folder, and the tasks that are left: cameras, then fusion."""

    name: str
    run_state: RunState
    cameras: tuple[CameraTask, ...] = ()
    fusion: FusionTask | None = None
    notes: tuple[str, ...] = ()

    @property
    def tasks(self) -> tuple[Task, ...]:
        return (*self.cameras, self.fusion) if self.fusion else ()

    @property
    def frames_left(self) -> int:
        return sum(max(0, task.frames - task.frames_done) for task in self.tasks)

    def failed(self, reason: str) -> "Job":
        return Job(self.name, self.run_state.model_copy(update={"reason": reason}))


@dataclass(frozen=True)
class Planner:
    """Reads OUT and writes nothing."""

    store: Store
    run_states: Mapping[str, RunState]
    remembered_models: Models | None
    chooser: ModelChooser
    window: Window

    def plan(self, found: Recording | InvalidRecording) -> Job:
        run_state = self.run_states.get(found.name) or RunState(source=str(found.folder))
        unchanged = Job(found.name, run_state)
        if isinstance(found, InvalidRecording):
            return unchanged.failed(found.reason)
        try:
            if self.store.folder(found.name).outranks(self.window):
                note = "Its whole result is kept: a partial run never replaces one."
                return Job(found.name, run_state, notes=(note,))
            return self._job(found, run_state)
        except ExecutorError:
            raise
        except (UserError, OSError) as error:
            return unchanged.failed(str(error))

    def _job(self, recording: Recording, earlier: RunState) -> Job:
        result = self.store.folder(recording.name)
        manifest, settings, source = result.manifest(), recording.settings, recording.source
        if manifest:
            require_nothing_lost(result, manifest, recording)
        models, work = None, {}
        if isinstance(source, VideoInput):
            standing = manifest.models if manifest else None
            used = standing or (None if earlier.reason else earlier.models)
            models = self.chooser.choose(settings, used or for_new_video(self.remembered_models))
            work = camera_work(source, settings.perception, models, self.window)
        wanted = fingerprint(
            VERSION,
            recording.name,
            source.digests,
            source.modified if isinstance(source, KeypointInput) else work,
            calibration_text(recording.calibration.rig),
            (settings.input, settings.room, settings.survey),
            settings.method,
            settings.method_settings,
            self.window,
        )
        run_state = RunState(
            source=str(recording.folder),
            inputs=source.digests,
            models=models,
            cameras=tuple(dict.fromkeys(work.values())),
            fingerprint=wanted,
        )
        if manifest and manifest.fingerprint == wanted and result.is_intact(manifest):
            return Job(recording.name, run_state)
        result.require_replaceable()
        fusion = FusionTask(
            recording=recording.name,
            folder=recording.folder,
            source=source,
            rig=recording.calibration.rig,
            settings=settings,
            window=self.window,
            models=models,
            models_folder=self.chooser.folder,
            parts={name: result.parts(own.key) for name, own in work.items()},
            store=self.store,
            fingerprint=wanted,
            notes=recording.notes,
        )
        return Job(recording.name, run_state, self._camera_tasks(fusion), fusion, recording.notes)

    def _camera_tasks(self, fusion: FusionTask) -> tuple[CameraTask, ...]:
        if not (fusion.models and isinstance(fusion.source, VideoInput)):
            return ()
        tasks = {}
        for own, feed in feeds(fusion.source, self.window, fusion.settings.perception.fps):
            parts = fusion.parts[own.name]
            chain = parts.chain()
            if not (chain and chain[-1].last):
                detector, pose = self.chooser.files(fusion.settings, fusion.models)
                require_models_fit(fusion.source, detector.name, pose.name, fusion.folder)
                tasks[parts] = CameraTask(  # once, even if two files have this content
                    feed=feed,
                    detector=detector,
                    pose=pose,
                    settings=fusion.settings.perception,
                    parts=parts,
                    checkpoint_frames=fusion.settings.cluster.checkpoint_frames,
                    frames_done=chain[-1].stop if chain else 0,
                )
        return tuple(tasks.values())
