"""What the analyses of a recording have read and settled. Unlike their tables, it outlasts a rerun.

Results outlive the archive that they came from, and an option is easily left off a second call.
Neither may cost a study its zones.
"""

from contextlib import suppress
from datetime import UTC, datetime
from typing import Any, Self

from pydantic import Field

from scrubtrack.store.folder import ResultFolder
from scrubtrack.store.layout import ANALYSIS, WORK, Document, Record
from scrubtrack.store.paths import StoragePath
from scrubtrack_operators.analysis.anchors import Anchor
from scrubtrack_operators.analysis.corrections import Corrections
from scrubtrack_operators.analysis.phases import Phase
from scrubtrack_operators.analysis.targets import Target

Tables = dict[str, Any]


class InArchive(Record):
    """What the archive held for a recording when it was last within reach."""

    settings: Tables = Field(default_factory=dict)
    corrections: Corrections = Corrections()
    phases: tuple[Phase, ...] = ()
    seen: datetime = datetime.min.replace(tzinfo=UTC)


class AnalysisMemory(Document):
    """Kept in the recording's hidden folder, with a copy in `analysis.json`.

    Attributes:
        config, phases: what `--config` and `--phases` last gave this recording.
        drawn: the zones, doors and points of the last analysis, as messages call them.
        anchors: by a hash of each one's coordinates, the floor frame that they are in.
        targets: what each correction was first applied to.
    """

    archive: InArchive = InArchive()
    config_file: str | None = None
    config: Tables = Field(default_factory=dict)
    phases_file: str | None = None
    phases: tuple[Phase, ...] = ()
    drawn: frozenset[str] | None = None
    anchors: dict[str, Anchor] = Field(default_factory=dict)
    targets: dict[str, Target] = Field(default_factory=dict)

    @classmethod
    def of(cls, folder: ResultFolder) -> "AnalysisMemory":
        if memory := cls.load(_file(folder)):
            return memory
        copy = _Copy.load(folder.location / ANALYSIS) if folder.has_lost_receipts() else None
        return copy.restored() if copy else cls()

    def changed(self, **values: object) -> Self:
        return self.model_copy(update=values)

    def keep(self, folder: ResultFolder) -> None:
        """Store it, unless the folder can only be read or is no longer scrubtrack's."""
        if self != self.load(_file(folder)) and folder.has_work_folder():
            with suppress(OSError):
                self.save(_file(folder))


class _Copy(Document):
    """The parts of `analysis.json` that serve where OUT was copied without its hidden folders."""

    brief: Tables
    memory: AnalysisMemory | None = None

    def restored(self) -> AnalysisMemory:
        if self.memory:
            return self.memory
        # Format 1 has only what applied in the end.
        archive = InArchive(**self.brief, settings=self.brief["study"], seen=datetime.now(UTC))
        return AnalysisMemory(archive=archive)


def _file(folder: ResultFolder) -> StoragePath:
    return folder.location / WORK / "brief.json"
