"""What the tasks that end with a result have in common: their input, and how they publish."""

import time
from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from scrubtrack.archive.inputs import Input, KeypointInput, VideoInput
from scrubtrack.archive.settings import Settings
from scrubtrack.results.camera_results import CameraResults
from scrubtrack.results.result import Result
from scrubtrack.stages.losses import require_as_full
from scrubtrack.stages.task import WorkerContext
from scrubtrack.store.fingerprint import digest
from scrubtrack.store.layout import KEYPOINTS, MANIFEST
from scrubtrack.store.manifest import GivenSettings, Manifest, Models
from scrubtrack.store.out import Store
from scrubtrack.store.parts import Parts
from scrubtrack.store.paths import StoragePath
from scrubtrack.version import VERSION
from scrubtrack_operators.analysis.anchors import anchor_of
from scrubtrack_operators.model.camera import Rig
from scrubtrack_operators.model.errors import UserError
from scrubtrack_operators.model.timeline import WHOLE, Window
from scrubtrack_operators.sources.keypoints.aligned import AlignedRecording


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
class ResultTask(ABC):
    """From one recording's keypoints to the files in its folder.

    Attributes:
        is_calibrated: if not, `rig` gives only names and sizes.
        parts: by clip, where the input is video.
        may_lose: whether it may replace a result that was made from fuller input.
    """

    recording: str
    folder: StoragePath
    source: Input
    rig: Rig
    is_calibrated: bool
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

    @abstractmethod
    def steps(self, context: WorkerContext) -> Iterator[int]: ...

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

    def _publish(
        self, staged: Mapping[str, StoragePath], stopwatch: Stopwatch, **findings: Any
    ) -> None:
        """`findings` are the fields of the manifest that describe what is in the files."""
        manifest = Manifest(
            scrubtrack_version=VERSION,
            recording=self.recording,
            source=str(self.folder),
            finished=datetime.now(UTC),
            fingerprint=self.fingerprint,
            window=self.window,
            started_at=self.source.clock.started_at,
            clocks_changed=self.source.clock.clocks_changed,
            settings=self.settings.model_dump(mode="json", exclude={"detector", "pose", "cluster"}),
            given=self.given,
            inputs=self.source.digests,
            models=self.models,
            notes=self.notes,
            cpu_s={stage: round(cpu_s, 3) for stage, cpu_s in stopwatch.cpu_s.items()},
            files={name: digest(file) for name, file in staged.items() if name != MANIFEST},
            **findings,
        )
        result = self.store.folder(self.recording)
        if not self.may_lose:
            require_as_full(result, manifest, staged[KEYPOINTS])
        if (result.location / MANIFEST).exists():  # a first result need not load the analysis
            from scrubtrack.results.analysis import pin_inputs

            pin_inputs(Result(result), anchor_of(self.rig, manifest.floor.plane()))
        result.publish(staged, manifest)
