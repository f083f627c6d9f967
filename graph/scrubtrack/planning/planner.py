"""What is left to do for a recording, given what OUT already holds."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal

from scrubtrack.archive.feeds import camera_work, feeds
from scrubtrack.archive.inputs import KeypointInput, VideoInput
from scrubtrack.archive.selection import InvalidRecording, Recording
from scrubtrack.archive.suitability import require_models_fit
from scrubtrack.errors import ExecutorError
from scrubtrack.planning.floors import lies_on_its_floor
from scrubtrack.planning.models import ModelChooser, for_new_video
from scrubtrack.planning.naming import Selected
from scrubtrack.planning.remembering import Remembered
from scrubtrack.planning.safeguards import fewer_pictures, require_nothing_lost
from scrubtrack.stages.camera import CameraTask
from scrubtrack.stages.fusion import FusionTask
from scrubtrack.stages.keypoints import KeypointsTask
from scrubtrack.stages.mosaic import with_mosaics_joined
from scrubtrack.stages.result_task import ResultTask
from scrubtrack.stages.task import Task
from scrubtrack.store.fingerprint import fingerprint
from scrubtrack.store.folder import RunState
from scrubtrack.store.layout import WORK
from scrubtrack.store.manifest import Models
from scrubtrack.store.out import Store
from scrubtrack.version import VERSION
from scrubtrack_operators.model.errors import UserError
from scrubtrack_operators.sources.calibration.native import calibration_text
from scrubtrack_operators.sources.times import TypedWindow

Existing = Literal["update", "replace", "keep"]


@dataclass(frozen=True)
class Job:
    """The state that a recording's folder is to have, and its tasks: cameras, then fusion.

    Attributes:
        refusal: why the call was turned down, though the result stands as it is.
    """

    name: str
    run_state: RunState
    cameras: tuple[CameraTask, ...] = ()
    fusion: ResultTask | None = None
    notes: tuple[str, ...] = ()
    refusal: str | None = None

    @property
    def reason(self) -> str | None:
        return self.refusal or self.run_state.reason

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
    """Reads OUT and writes nothing.

    Attributes:
        existing: what may be done to a result: "update" it unless that loses information,
            "replace" it even so, or "keep" it as it is.
    """

    store: Store
    run_states: Mapping[str, RunState]
    remembered_models: Models | None
    chooser: ModelChooser
    window: TypedWindow
    existing: Existing = "update"
    only_2d: bool = False

    def plan(self, selected: Selected) -> Job:
        found, result = selected.found, self.store.folder(selected.found.name)
        run_state = self.run_states.get(found.name) or RunState(source=str(found.folder))
        unchanged = Job(found.name, run_state)
        try:
            kept = result.manifest() if self.existing == "keep" else None
            if kept and kept.recording == found.name and not kept.is_2d and result.is_intact(kept):
                state = run_state if run_state.asked_for(kept) else RunState.after(kept)
                return Job(found.name, state.model_copy(update={"source": str(found.folder)}))
            if isinstance(found, InvalidRecording):
                return unchanged.failed(found.reason)
            if result.outranks(self.window.on(found.clock), self.only_2d):
                note = "Its result is kept: a partial or 2D run never replaces a fuller one."
                return Job(found.name, run_state, notes=(note,))
            return self._job(found, run_state, selected.remembered)
        except ExecutorError:
            raise
        except (UserError, OSError) as error:
            return unchanged.failed(str(error))

    def _job(self, recording: Recording, earlier: RunState, remembered: Remembered) -> Job:
        result = self.store.folder(recording.name)
        manifest, settings, source = result.manifest(), recording.settings, recording.source
        if manifest and self.existing == "update":
            require_nothing_lost(manifest, recording)
            if refusal := fewer_pictures(manifest, recording):
                return Job(recording.name, earlier, refusal=refusal)
        models, work, window = None, {}, self.window.on(recording.clock)
        if isinstance(source, VideoInput):
            standing = manifest.models if manifest else None
            used = standing or (None if earlier.reason else earlier.models)
            models = self.chooser.choose(settings, used or for_new_video(self.remembered_models))
            work = camera_work(source, settings.perception, models, window)
        wanted = fingerprint(
            VERSION,
            self.only_2d,
            recording.name,
            source.digests,
            source.modified if isinstance(source, KeypointInput) else work,
            calibration_text(recording.calibration.rig),
            (settings.input, settings.room, settings.survey),
            settings.method,
            settings.method_settings,
            settings.identity,
            window,
            recording.clock.started_at,
        )
        run_state = RunState(
            source=str(recording.folder),
            location=str(result.location),
            given=remembered.given,
            inputs=source.digests,
            models=models,
            cameras=tuple(dict.fromkeys(work.values())),
            fingerprint=wanted,
        )
        is_wanted = manifest and manifest.fingerprint == wanted and result.is_intact(manifest)
        if manifest and is_wanted and lies_on_its_floor(self.store, manifest):
            return Job(recording.name, run_state, notes=remembered.notes)
        if manifest and not result.has_work_folder():
            refusal = (
                f"{result.location} has no {WORK} folder, so its result is never replaced. "
                "Move it away, or choose another --out."
            )
            return Job(recording.name, earlier, refusal=refusal)
        result.require_replaceable()
        fusion = (KeypointsTask if self.only_2d else FusionTask)(
            recording=recording.name,
            folder=recording.folder,
            source=source,
            rig=recording.calibration.rig,
            is_calibrated=recording.calibration.is_given,
            settings=settings,
            window=window,
            models=models,
            models_folder=self.chooser.folder,
            parts={name: result.parts(own.key) for name, own in work.items()},
            store=self.store,
            fingerprint=wanted,
            notes=recording.notes,
            given=remembered.given,
            may_lose=self.existing == "replace",
        )
        notes = (*remembered.notes, *recording.notes)
        return Job(recording.name, run_state, self._camera_tasks(fusion), fusion, notes)

    def _camera_tasks(self, fusion: ResultTask) -> tuple[CameraTask, ...]:
        if not (fusion.models and isinstance(fusion.source, VideoInput)):
            return ()
        tasks = {}
        for own, feed in feeds(fusion.source, fusion.window, fusion.settings.perception.fps):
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
        return with_mosaics_joined(tasks.values())
