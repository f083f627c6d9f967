"""A recording's zones, doors, points and roles, from all the files that may hold them."""

from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

from scrubtrack.archive.settings import SETTINGS_FILE, Layer, overlay
from scrubtrack.results.analysis_memory import AnalysisMemory, Tables
from scrubtrack.results.result import Result
from scrubtrack.results.typed_files import Level, TypedFiles, is_there, levels_in_out, read_file
from scrubtrack.store.manifest import GivenSettings
from scrubtrack.store.paths import StoragePath
from scrubtrack_operators.analysis.settings import StudySettings
from scrubtrack_operators.sources.settings import InputSettings
from scrubtrack_operators.sources.text import read_toml, validate

_DRAWN = ("zones", "doors", "points")
_NAMED = (*_DRAWN, "roles")
_CLOCK = ("started_at", "timezone")


class StudyLayer(NamedTuple):
    """Some of a study's tables, and what the names of the recordings that share them begin with."""

    tables: Tables
    scope: str = ""


class StudyFiles:
    """Reads each settings file once."""

    def __init__(self, files: TypedFiles) -> None:
        self._files, self._read = files, cache(_read_settings)
        self._values = cache(lambda file: read_file(file, read_toml))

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
        layers = [
            *archive,
            StudyLayer(self._given_to_run(result, notes)),
            StudyLayer(memory.config),
        ]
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

    def _given_to_run(self, result: Result, notes: list[str]) -> Tables:
        """The study's tables in `run`'s `--config`, as that file is now, and in its `settings`."""
        given = _given(result)
        config = _of_study(given.config)
        if given.config_file and is_there(file := result.locate(given.config_file)):
            config = self.tables(file)
        elif config:
            notes.append(
                f"{given.config_file} is out of reach, so what the run read there still applies."
            )
        return overlay(config, _of_study(given.options))

    def clock_notes(self, result: Result, levels: list[Level]) -> Iterator[str]:
        """On a start or a time zone that was typed after the run, and so does not apply yet."""
        files = (level.folder / SETTINGS_FILE for level in reversed(levels))
        given, used = _given(result), result.manifest.settings.get("input", {})
        typed: Tables = {}
        for values in (*map(self._values, filter(is_there, files)), given.config, given.options):
            typed |= {key: own for key, own in values.get("input", {}).items() if key in _CLOCK}
        now = InputSettings(**typed).model_dump(mode="json")
        for key in (key for key in typed if now[key] != used.get(key)):
            yield f"`{key}` has changed since the run. Run it again, or its times of day are wrong."


def settings_of_run(result: Result) -> Tables:
    """The study's tables as they were when `result` was made."""
    return {name: own for name, own in _of_study(result.manifest.settings).items() if own}


def _of_study(settings: Tables) -> Tables:
    return {name: settings[name] for name in StudySettings.model_fields if name in settings}


def _given(result: Result) -> GivenSettings:
    """To the latest run, which may have found nothing to redo."""
    return (result.folder.run_state() or result.manifest).given or GivenSettings()


def _drawn_in_run(result: Result) -> set[str]:
    return StudySettings(**settings_of_run(result)).names


def _only_in_run(result: Result, layers: list[StudyLayer], notes: list[str]) -> list[StudyLayer]:
    """The drawings that the run had, if none of `layers` has any now."""
    tables = {table for layer in layers for table in layer.tables}
    if tables.isdisjoint(_DRAWN) and _drawn_in_run(result):
        notes.append("No settings file has zones, doors or points, so those of the run are used.")
        return [StudyLayer(settings_of_run(result))]
    return []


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
    tables = _of_study(values)
    return tables, [name for name in values if name not in tables]
