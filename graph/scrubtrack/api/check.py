"""`check`: what an archive holds and what is wrong with it, from the headers alone."""

from collections.abc import Sequence
from dataclasses import dataclass

from scrubtrack.archive.inputs.cameras import CameraSummary
from scrubtrack.archive.selection import InvalidRecording, Recording, select
from scrubtrack.archive.settings import Layer
from scrubtrack.archive.tree import Archive
from scrubtrack.store.paths import Address, StoragePath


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


def check(
    archive: Address, *, config: Address | None = None, only: Sequence[str] = ()
) -> list[RecordingCheck]:
    """Every recording in `archive`, by name. Nothing is written, and no Ray is started.

    Args:
        config: a file of settings, which overrides the archive's.
        only: patterns of the names of the recordings to check.

    Raises:
        UserError: where the call as a whole is wrong.
    """
    overrides = [Layer.read(StoragePath.parse(config), trusted=True)] if config else []
    return list(map(_describe, select(Archive(StoragePath.parse(archive), overrides), only)))


def _describe(found: Recording | InvalidRecording) -> RecordingCheck:
    if isinstance(found, InvalidRecording):
        return RecordingCheck(found.name, found.reason, cameras=found.cameras)
    cameras = found.source.summaries
    start_s = min((camera.start_s for camera in cameras), default=0)
    end_s = max((camera.end_s for camera in cameras), default=0)
    return RecordingCheck(found.name, None, end_s - start_s, cameras, found.notes)
