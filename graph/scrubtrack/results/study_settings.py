"""A recording's zones, doors, points and roles, from all the files that may hold them."""

from functools import cache
from typing import NamedTuple

from scrubtrack.archive.settings import SETTINGS_FILE, Layer, overlay
from scrubtrack.results.analysis_memory import AnalysisMemory, Tables
from scrubtrack.results.result import Result
from scrubtrack.results.typed_files import Level, TypedFiles, levels_in_out, read_file
from scrubtrack.store.paths import StoragePath
from scrubtrack_operators.analysis.settings import StudySettings
from scrubtrack_operators.sources.text import read_toml, validate

_DRAWN = ("zones", "doors", "points")
_NAMED = (*_DRAWN, "roles")


class StudyLayer(NamedTuple):
    """Some of a study's tables, and what the names of the recordings that share them begin with."""

    tables: Tables
    scope: str = ""


class StudyFiles:
    """Reads each settings file once."""

    def __init__(self, files: TypedFiles) -> None:
        self._files, self._read = files, cache(_read_settings)

    def tables(self, file: StoragePath) -> Tables:
        return self._read(file)[0]

    def layers(
        self, levels: list[Level], notes: list[str], in_out: bool = False
    ) -> list[StudyLayer]:
        """The settings files of `levels`, from the top down."""
        layers = []
        for level in reversed(levels):
            if file := self._files.find(level, SETTINGS_FILE, notes):
                tables, others = self._read(file, in_out)
                layers.append(StudyLayer(tables, level.scope))
                if others and (in_out or file.name != SETTINGS_FILE):
                    notes.append(
                        f"{file}: `{others[0]}` is not applied, since a run reads only the files "
                        f"named {SETTINGS_FILE} in the archive."
                    )
        return layers

    def study(
        self, result: Result, memory: AnalysisMemory, archive: list[StudyLayer], notes: list[str]
    ) -> tuple[StudySettings, dict[tuple[str, str], str]]:
        """The settings as typed, and the scope of each drawing by its table and name."""
        layers = [*archive, StudyLayer(memory.config)]
        layers = [*_only_in_run(result, layers, notes), *layers]
        edits = self.layers(levels_in_out(result), notes, in_out=True)
        unedited, study = (
            validate(StudySettings, combined(own), "The settings files together")
            for own in (layers, layers + edits)
        )
        for table, entries in memory.config.items():
            if any(own.tables.get(table, {}).keys() & entries for own in edits):
                notes.append(f"The [{table}] of a {SETTINGS_FILE} in OUT come before --config's.")
        before = _drawn_in_run(result) if memory.drawn is None else memory.drawn
        if gone := sorted(before - study.names - unedited.names):
            notes.append(f"Left out, since no settings file has it now: {', '.join(gone)}.")
        if study.names and not result.floor.measured:
            notes.append(
                "The floor is a guess, so check the zones, doors and points in the report."
            )
        return study, {
            (table, name): own.scope
            for own in layers + edits
            for table in _DRAWN
            for name in own.tables.get(table, ())
        }


def settings_of_run(result: Result) -> Tables:
    """The study's tables as they were when `result` was made."""
    settings = result.manifest.settings
    return {name: settings[name] for name in StudySettings.model_fields if settings.get(name)}


def _drawn_in_run(result: Result) -> set[str]:
    return StudySettings(**settings_of_run(result)).names


def _only_in_run(result: Result, layers: list[StudyLayer], notes: list[str]) -> list[StudyLayer]:
    """What was given to `run` and is in none of `layers`, as with `run --config`."""
    tables = {table for layer in layers for table in layer.tables}
    if tables.isdisjoint(_DRAWN) and _drawn_in_run(result):
        notes.append("No settings file has zones, doors or points, so those of the run are used.")
        return [StudyLayer(settings_of_run(result))]
    given = result.manifest.given
    roles = given and overlay(given.config, given.options).get("roles")
    return [StudyLayer({"roles": roles})] if roles and "roles" not in tables else []


def combined(layers: list[StudyLayer]) -> Tables:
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
