"""What a recording is to be analysed for: found in the user's files, or else remembered."""

from collections.abc import Collection
from datetime import UTC, datetime
from functools import cache, partial
from typing import NamedTuple

from pydantic import Field

from scrubtrack.archive.settings import SETTINGS_FILE, Layer, overlay
from scrubtrack.results.analysis_memory import AnalysisMemory, InArchive, Tables
from scrubtrack.results.drawings import Frames
from scrubtrack.results.phase_sheets import PhaseSheets
from scrubtrack.results.result import Result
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
from scrubtrack_operators.sources.text import read_toml, validate

_DRAWN = ("zones", "doors", "points")
_NAMED = (*_DRAWN, "roles")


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


class _StudyLayer(NamedTuple):
    """Some of a study's tables, and what the names of the recordings that share them begin with."""

    tables: Tables
    scope: str


def room_settings_file(result: Result) -> StoragePath:
    """The file in OUT for the drawings and roles of all the recordings beside `result`."""
    level = levels_in_out(result)[:2][-1]
    return TypedFiles().find(level, SETTINGS_FILE, []) or level.folder / SETTINGS_FILE


def settings_of_run(result: Result) -> Tables:
    """The study's tables as they were when `result` was made."""
    settings = result.manifest.settings
    return {name: settings[name] for name in StudySettings.model_fields if settings.get(name)}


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
        self._files, self._settings = TypedFiles(), cache(_read_settings)
        self._of_out: tuple[PhaseSheets, Frames] | None = None
        # A fault in either is the whole call's, and not each recording's.
        if config:
            self._settings(config)
        if phases:
            read_file(phases, read_phases)

    @property
    def unmatched_rows(self) -> list[str]:
        """Notes on the rows of the sheets read so far that are of no recording."""
        return self._of_out[0].unmatched if self._of_out else []

    def read(self, result: Result) -> tuple[AnalysisInputs, list[str]]:
        """The inputs for `result`, and notes on what was assumed or passed over."""
        notes: list[str] = []
        memory = AnalysisMemory.of(result.folder)
        archive, layers = self._in_archive(result, memory.archive, notes)
        memory = self._with_options(result, memory.changed(archive=archive), notes)

        study, scopes = self._study(result, memory, layers, notes)
        anchors = dict(memory.anchors)
        placed = self._shared(result)[1].place(study, result, anchors, scopes, notes)
        inputs = AnalysisInputs(
            study=placed,
            corrections=self._corrections(result, archive, notes),
            phases=self._phases(result, memory, notes),
            memory=memory.changed(drawn=frozenset(study.names), anchors=anchors),
        )
        return inputs, list(dict.fromkeys(notes))

    def corrections(self, result: Result) -> Corrections:
        """The corrections that `read` gives."""
        archive, _ = self._in_archive(result, AnalysisMemory.of(result.folder).archive, [])
        return self._corrections(result, archive, [])

    def _shared(self, result: Result) -> tuple[PhaseSheets, Frames]:
        if self._of_out is None:
            top = levels_in_out(result)[-1]
            store = None if top.is_own else Store(top.folder)

            @cache
            def recordings() -> Collection[str]:
                return {result.name, *(store.run_states() if store else ())}

            self._of_out = PhaseSheets(self._files, recordings), Frames(store, self._drawn_on)
        return self._of_out

    def _in_archive(
        self, result: Result, earlier: InArchive, notes: list[str]
    ) -> tuple[InArchive, list[_StudyLayer]]:
        """Files that went along with the recording itself were not meant to stop applying."""
        levels = levels_in_archive(result)
        layers = self._layers(levels, notes)
        corrections = self._corrections_in(result, levels[0], notes)
        phases = self._shared(result)[0].nearest(result, levels, notes)
        is_newer = earlier.seen > result.manifest.finished
        if not self._is_in_reach(result):
            notes.append(
                f"{result.source} is out of reach, so what was last read there still applies."
            )
            last = earlier.settings if is_newer else settings_of_run(result)
            layers.insert(0, _StudyLayer(last, ""))
            corrections = corrections or earlier.corrections
            phases = earlier.phases if phases is None else phases
        archive = InArchive(
            settings=_combined(layers),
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
        if file := self._config_file or self._earlier(
            result, "--config", memory.config_file, notes
        ):
            memory = memory.changed(config_file=str(file), config=self._settings(file)[0])
        if file := self._phases_file or self._earlier(
            result, "--phases", memory.phases_file, notes
        ):
            sheets = self._shared(result)[0]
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

    def _layers(
        self, levels: list[Level], notes: list[str], out: bool = False
    ) -> list[_StudyLayer]:
        """The settings files of `levels`, from the top down. In `out`, no run reads them."""
        layers = []
        for level in reversed(levels):
            if file := self._files.find(level, SETTINGS_FILE, notes):
                tables, others = self._settings(file, out)
                layers.append(_StudyLayer(tables, level.scope))
                if others and (out or file.name != SETTINGS_FILE):
                    notes.append(
                        f"{file}: `{others[0]}` is not applied, since a run reads only the files "
                        f"named {SETTINGS_FILE} in the archive."
                    )
            if not level.is_own and (stray := self._stray_corrections(level)):
                notes.append(f"{stray} is not read: it belongs in a recording's own folder.")
        return layers

    def _stray_corrections(self, level: Level) -> StoragePath | None:
        return self._files.find(level, CORRECTIONS, []) if level.is_inside else None

    def _study(
        self, result: Result, memory: AnalysisMemory, archive: list[_StudyLayer], notes: list[str]
    ) -> tuple[StudySettings, dict[tuple[str, str], str]]:
        """The settings as typed, and the scope of each drawing by its table and name."""
        of_run, edits = settings_of_run(result), self._layers(levels_in_out(result), notes, True)
        layers = [*archive, _StudyLayer(memory.config, "")]
        drawn_in_run = StudySettings(**of_run).names
        if drawn_in_run and not any(own.tables.keys() & _DRAWN for own in layers):
            notes.append(
                "No settings file has zones, doors or points, so those of the run are used."
            )
            layers.insert(0, _StudyLayer(of_run, ""))
        given = result.manifest.given
        roles = given and overlay(given.config, given.options).get("roles")
        if roles and not any("roles" in own.tables for own in layers):
            layers.insert(0, _StudyLayer({"roles": roles}, ""))
        unedited = validate(StudySettings, _combined(layers), "The settings files together")
        layers += edits
        study = validate(StudySettings, _combined(layers), "The settings files together")
        scopes = {
            (table, name): own.scope
            for own in layers
            for table in _DRAWN
            for name in own.tables.get(table, ())
        }
        for table, entries in memory.config.items():
            if any(own.tables.get(table, {}).keys() & entries for own in edits):
                notes.append(f"The [{table}] of a {SETTINGS_FILE} in OUT come before --config's.")
        before = drawn_in_run if memory.drawn is None else memory.drawn
        if gone := sorted(before - study.names - unedited.names):
            notes.append(f"Left out, since no settings file has it now: {', '.join(gone)}.")
        if study.names and not result.floor.measured:
            notes.append(
                "The floor is a guess, so check the zones, doors and points in the report."
            )
        return study, scopes

    def _corrections(self, result: Result, archive: InArchive, notes: list[str]) -> Corrections:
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
        in_out = self._shared(result)[0].nearest(result, levels_in_out(result), notes)
        if memory.phases:
            if in_out or memory.archive.phases:
                notes.append(f"{memory.phases_file} is used, and its own {PHASES} is not.")
            return memory.phases
        if in_out is not None and memory.archive.phases:
            notes.append(f"The phases in OUT are used, and the archive's {PHASES} is not.")
        return memory.archive.phases if in_out is None else in_out


def _combined(layers: list[_StudyLayer]) -> Tables:
    tables: Tables = {}
    for layer in layers:
        tables = overlay(tables, layer.tables)
    return _without_removed(tables)


def _without_removed(tables: Tables) -> Tables:
    """`name = false` takes away a zone, door, point or role that an earlier file has."""
    return tables | {
        table: {name: own for name, own in tables[table].items() if own is not False}
        for table in _NAMED
        if isinstance(tables.get(table), dict)
    }


def _read_settings(file: StoragePath, may_remove: bool = False) -> tuple[Tables, list[str]]:
    """The tables of a study in `file`, and the names of its other settings."""
    values = read_file(file, read_toml)
    Layer(_without_removed(values) if may_remove else values, str(file))
    tables = {name: values[name] for name in StudySettings.model_fields if name in values}
    return tables, [name for name in values if name not in tables]
