"""`check`: what an archive holds and what is wrong with it, before any network runs."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime

from scrubtrack.archive.discovery import Unused
from scrubtrack.archive.inputs import KeypointInput
from scrubtrack.archive.inputs.cameras import CameraSummary, span_s
from scrubtrack.archive.selection import InvalidRecording, Recording, select
from scrubtrack.archive.settings import Layer
from scrubtrack.archive.tree import Archive
from scrubtrack.store.paths import Address, StoragePath
from scrubtrack_operators.model.errors import UserError
from scrubtrack_operators.model.timeline import WHOLE


@dataclass(frozen=True)
class RecordingCheck:
    """What `run` would make of a recording before it loads a model.

    Attributes:
        problem: why it would be refused; None if it is fit.
        notes: what would be assumed or left out.
    """

    recording: str
    problem: str | None = None
    duration_s: float | None = None
    cameras: tuple[CameraSummary, ...] = ()
    notes: tuple[str, ...] = ()
    started_at: datetime | None = None


class ArchiveCheck(list[RecordingCheck]):
    """The recordings. `unused` are the folders and large files that are part of none."""

    unused: tuple[Unused, ...] = ()


def check(
    archive: Address, *, config: Address | None = None, only: Sequence[str] = ()
) -> ArchiveCheck:
    """Every recording in `archive`, by name. Nothing is written, and no Ray is started.

    Args:
        config: a file of settings, which overrides the archive's.
        only: patterns of the names of the recordings to check.

    Raises:
        UserError: where the call as a whole is wrong.
    """
    overrides = [Layer.read(StoragePath.parse(config), trusted=True)] if config else []
    source = Archive(StoragePath.parse(archive), overrides)
    checks = ArchiveCheck(map(_describe, select(source, only)))
    checks.unused = () if only else tuple(source.unused)
    return checks


def _describe(found: Recording | InvalidRecording) -> RecordingCheck:
    if isinstance(found, InvalidRecording):
        return RecordingCheck(found.name, found.reason, _duration_s(found.cameras), found.cameras)
    cameras = found.source.summaries
    return RecordingCheck(
        recording=found.name,
        problem=_fault_in_keypoints(found),
        duration_s=_duration_s(cameras) or 0,
        cameras=cameras,
        notes=found.notes,
        started_at=found.clock.started_at,
    )


def _duration_s(cameras: Sequence[CameraSummary]) -> float | None:
    start_s, end_s = span_s(cameras)
    return end_s - start_s if cameras else None


def _fault_in_keypoints(recording: Recording) -> str | None:
    """They are read whole, by the code that a run reads them with, so both refuse the same."""
    if isinstance(recording.source, KeypointInput):
        try:
            for _ in recording.source.read(recording.calibration.rig.names, WHOLE):
                pass
        except (UserError, OSError) as error:
            return str(error)
    return None
