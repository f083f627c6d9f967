"""What a recording is to be analysed for: found in the user's files, or else remembered."""

from collections.abc import Collection
from datetime import UTC, datetime
from functools import cache, partial
from typing import NamedTuple

from pydantic import Field

from scrubtrack.results.analysis_memory import AnalysisMemory, InArchive
from scrubtrack.results.drawings import FloorFrames
from scrubtrack.results.phase_sheets import PhaseSheets
from scrubtrack.results.result import Result
from scrubtrack.results.study_settings import StudyFiles, StudyLayer, combined, settings_of_run
from scrubtrack.results.typed_files import (
    Level,
    TypedFiles,
    is_there,
    levels_in_archive,
    levels_in_out,
    read_file,
)
from scrubtrack.store.layout import CORRECTIONS, PHASES, Record
from scrubtrack.store.out import Store
from scrubtrack.store.paths import StoragePath
from scrubtrack_operators.analysis.corrections import Corrections, read_corrections
from scrubtrack_operators.analysis.phases import Phase, read_phases
from scrubtrack_operators.analysis.settings import StudySettings
from scrubtrack_operators.model.errors import UserError


class AnalysisInputs(Record):
    """Everything but the result that an analysis depends on.

    Attributes:
        study: in the result's floor frame.
        phases: the user's.
        memory: where these came from, and what they were applied to before.
    """

    study: StudySettings
    corrections: Corrections
    phases: tuple[Phase, ...]
    memory: AnalysisMemory = Field(AnalysisMemory(), exclude=True)

    @property
    def phases_file(self) -> str | None:
        """The file of `--phases`, where that takes the place of the recording's own."""
        return self.memory.phases_file if self.memory.phases else None


class _OfOut(NamedTuple):
    """What takes all the recordings of an OUT into account."""

    sheets: PhaseSheets
    frames: FloorFrames


class AnalysisInputReader:
    """Reads the files that users type, each once, for the results of one OUT.

    Args:
        config, phases: the files that the call names.
        drawn_on: the result that new drawings, and those in doubt, were drawn on.
        forget: whether to drop the `config` and `phases` of earlier calls.
    """

    def __init__(
        self,
        config: StoragePath | None = None,
        phases: StoragePath | None = None,
        *,
        drawn_on: Result | None = None,
        forget: bool = False,
    ) -> None:
        self._config_file, self._phases_file = config, phases
        self._drawn_on, self._forget = drawn_on, forget
        self._files = TypedFiles()
        self._settings = StudyFiles(self._files)
        self._of_out: _OfOut | None = None
        # A fault in either is the whole call's, and not each recording's.
        if config:
            self._settings.tables(config)
        if phases:
            read_file(phases, read_phases)

    @property
    def unmatched_rows(self) -> list[str]:
        """Notes on the rows that are of no recording, in the sheets of the latest `read`."""
        return sorted(self._of_out.sheets.unmatched) if self._of_out else []

    def read(self, result: Result) -> tuple[AnalysisInputs, list[str]]:
        """The inputs for `result`, and notes on what was assumed or passed over."""
        notes: list[str] = []
        self._shared(result).sheets.unmatched.clear()
        memory = AnalysisMemory.of(result.folder)
        archive, layers = self._in_archive(result, memory.archive, notes)
        memory = self._with_options(result, memory.changed(archive=archive), notes)

        study, scopes = self._settings.study(result, memory, layers, notes)
        anchors = dict(memory.anchors)
        placed = self._shared(result).frames.place(study, result, anchors, scopes, notes)
        inputs = AnalysisInputs(
            study=placed,
            corrections=self._corrections(result, archive, notes),
            phases=self._phases(result, memory, notes),
            memory=memory.changed(drawn=frozenset(study.names), anchors=anchors),
        )
        named = tuple(f"{file} is not read" for file in (memory.config_file, memory.phases_file))
        return inputs, [note for note in dict.fromkeys(notes) if not note.startswith(named)]

    def corrections(self, result: Result) -> Corrections:
        """The corrections that `read` gives."""
        archive, _ = self._in_archive(result, AnalysisMemory.of(result.folder).archive, [])
        return self._corrections(result, archive, [])

    def _shared(self, result: Result) -> _OfOut:
        if self._of_out is None:
            top = levels_in_out(result)[-1]
            store = None if top.is_own else Store(top.folder)

            @cache
            def recordings() -> Collection[str]:
                return {result.name, *(store.run_states() if store else ())}

            self._of_out = _OfOut(
                PhaseSheets(self._files, recordings), FloorFrames(store, self._drawn_on)
            )
        return self._of_out

    def _in_archive(
        self, result: Result, earlier: InArchive, notes: list[str]
    ) -> tuple[InArchive, list[StudyLayer]]:
        """Files that went along with the recording itself were not meant to stop applying."""
        levels = levels_in_archive(result)
        layers = self._settings.layers(levels, notes)
        notes += self._settings.clock_notes(result, levels)
        corrections = self._corrections_in(result, levels[0], notes)
        phases = self._shared(result).sheets.nearest(result, levels, notes)
        is_newer = earlier.seen > result.manifest.finished
        if not self._is_in_reach(result):
            notes.append(
                f"{result.source} is out of reach, so what was last read there still applies."
            )
            last = earlier.settings if is_newer else settings_of_run(result)
            layers.insert(0, StudyLayer(last))
            corrections = corrections or earlier.corrections
            phases = earlier.phases if phases is None else phases
        archive = InArchive(
            settings=combined(layers),
            corrections=corrections or Corrections(),
            phases=phases or (),
            seen=earlier.seen if is_newer else datetime.now(UTC),
        )
        return archive, layers

    def _is_in_reach(self, result: Result) -> bool:
        return self._files.holds_any(result.source, list(result.manifest.inputs))

    def _with_options(
        self, result: Result, memory: AnalysisMemory, notes: list[str]
    ) -> AnalysisMemory:
        if self._forget:
            memory = memory.changed(config_file=None, config={}, phases_file=None, phases=())
        earlier = partial(self._earlier, result, notes=notes)
        if file := self._config_file or earlier("--config", memory.config_file):
            memory = memory.changed(config_file=str(file), config=self._settings.tables(file))
        if file := self._phases_file or earlier("--phases", memory.phases_file):
            sheets = self._shared(result).sheets
            phases = sheets.of(result, file, "", notes)
            if sheets.names_no_recording(file, ""):
                notes.append(f"{file} names no recording, so it applies to this one.")
            memory = memory.changed(phases_file=str(file), phases=phases)
        if not self._config_file and memory.config:
            notes.append(f"The earlier --config {memory.config_file} still applies.")
        return memory

    def _earlier(
        self, result: Result, option: str, address: str | None, notes: list[str]
    ) -> StoragePath | None:
        """An earlier call's file. Away from the archive, what was last read from it serves."""
        if address is None:
            return None
        if is_there(file := result.locate(address)):
            return file
        if self._is_in_reach(result):
            raise UserError(
                f"The earlier {option} {address} is gone. Name it where it is now, or do without "
                "it by `scrubtrack analyze --forget`."
            )
        notes.append(f"{address} is out of reach, so what was last read there still applies.")
        return None

    def _corrections(self, result: Result, archive: InArchive, notes: list[str]) -> Corrections:
        for level in (*levels_in_archive(result)[1:], *levels_in_out(result)[1:]):
            if level.is_inside and (stray := self._files.find(level, CORRECTIONS, [])):
                notes.append(f"{stray} is not read: it belongs in a recording's own folder.")
        own = self._corrections_in(result, levels_in_out(result)[0], notes)
        if own and archive.corrections != Corrections():
            notes.append(
                f"{result.location / CORRECTIONS} is used, and the archive's {CORRECTIONS} is not."
            )
        return own or archive.corrections

    def _corrections_in(self, result: Result, level: Level, notes: list[str]) -> Corrections | None:
        file = self._files.find(level, CORRECTIONS, notes)
        return read_file(file, partial(read_corrections, clock=result.clock)) if file else None

    def _phases(
        self, result: Result, memory: AnalysisMemory, notes: list[str]
    ) -> tuple[Phase, ...]:
        in_out = self._shared(result).sheets.nearest(result, levels_in_out(result), notes)
        if memory.phases:
            if in_out or memory.archive.phases:
                notes.append(f"{memory.phases_file} is used, and its own {PHASES} is not.")
            return memory.phases
        if in_out is not None and memory.archive.phases:
            notes.append(f"The phases in OUT are used, and the archive's {PHASES} is not.")
        return memory.archive.phases if in_out is None else in_out
