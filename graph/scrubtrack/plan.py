"""What is left to do for a recording, given what OUT already holds."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from scrubtrack.cluster.connection import ClusterError
from scrubtrack.fingerprint import fingerprint
from scrubtrack.inputs import KeypointInput, VideoInput
from scrubtrack.inputs.video import CameraClip
from scrubtrack.models import ModelChooser, for_new_video
from scrubtrack.output.manifest import Models
from scrubtrack.output.result import CameraWork, Claim
from scrubtrack.output.store import Store
from scrubtrack.safeguards import require_nothing_lost
from scrubtrack.selection import Recording, Unfit
from scrubtrack.suitability import require_legible
from scrubtrack.version import VERSION
from scrubtrack.work.camera import CameraTask
from scrubtrack.work.fusion import FusionTask
from scrubtrack_operators.model.errors import UserError
from scrubtrack_operators.model.timeline import Window
from scrubtrack_operators.perception.settings import PerceptionSettings
from scrubtrack_operators.sources.calibration import calibration_text
from scrubtrack_operators.sources.feed import Feed, Sampling

# Raised when a release finds other keypoints in the same video with the same models. Unlike the
# version, which only makes fusion run again, it costs users their whole GPU time.
_CAMERA_STAGE_REVISION = 1


@dataclass(frozen=True)
class Job:
    """A recording's claim on its folder, and the tasks that are left: cameras, then fusion."""

    name: str
    claim: Claim
    cameras: tuple[CameraTask, ...] = ()
    fusion: FusionTask | None = None
    notes: tuple[str, ...] = ()

    def failed(self, reason: str) -> "Job":
        return Job(self.name, self.claim.model_copy(update={"reason": reason}))


@dataclass(frozen=True)
class Planner:
    """Reads OUT and writes nothing."""

    store: Store
    claims: Mapping[str, Claim]
    remembered_models: Models | None
    chooser: ModelChooser
    window: Window

    def plan(self, found: Recording | Unfit) -> Job:
        claim = self.claims.get(found.name) or Claim(source=str(found.folder))
        unchanged = Job(found.name, claim)
        if isinstance(found, Unfit):
            return unchanged.failed(found.reason)
        try:
            if self.store.folder(found.name).outranks(self.window):
                note = "Its whole result is kept: a partial run never replaces one."
                return Job(found.name, claim, notes=(note,))
            return self._job(found, claim)
        except ClusterError:
            raise
        except (UserError, OSError) as error:
            return unchanged.failed(str(error))

    def _job(self, recording: Recording, earlier: Claim) -> Job:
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
        claim = Claim(
            source=str(recording.folder),
            inputs=source.digests,
            models=models,
            cameras=tuple(dict.fromkeys(work.values())),
            fingerprint=wanted,
        )
        if manifest and manifest.fingerprint == wanted and result.is_intact(manifest):
            return Job(recording.name, claim)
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
        return Job(recording.name, claim, self._camera_tasks(fusion), fusion, recording.notes)

    def _camera_tasks(self, fusion: FusionTask) -> tuple[CameraTask, ...]:
        if not (fusion.models and isinstance(fusion.source, VideoInput)):
            return ()
        tasks = {}
        for own, feed in _feeds(fusion.source, self.window, fusion.settings.perception.fps):
            parts = fusion.parts[own.name]
            chain = parts.chain()
            if not (chain and chain[-1].last):
                detector, pose = self.chooser.files(fusion.settings, fusion.models)
                require_legible(fusion.source, detector.name, pose.name, fusion.folder)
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


def camera_work(
    source: VideoInput, perception: PerceptionSettings, models: Models, window: Window
) -> dict[str, CameraWork]:
    """By the name of each clip that the window reaches. Only sampling keys it by its place."""
    how = (_CAMERA_STAGE_REVISION, models.detector.digest, models.pose.digest, perception.decisive)
    return {
        own.name: CameraWork(
            key=fingerprint(own.content, how, feed.window, feed.sampling), frames=feed.frames
        )
        for own, feed in _feeds(source, window, perception.fps)
    }


def _feeds(
    source: VideoInput, window: Window, fps: float | None
) -> Iterator[tuple[CameraClip, Feed]]:
    """Sampling takes every so many of the fastest camera's pictures, so that steps are even."""
    fastest = max(own.clip.fps / own.placement.stretch for own in source.clips)
    every = round(fastest / fps) if fps else 1
    for own in source.clips:
        if part := own.placement.window(window, own.clip.duration_s):
            sampling = Sampling.of(own.clip, own.placement, every / fastest) if every > 1 else None
            yield own, Feed(own.clip, part, sampling)
