"""What a recording is to be analysed for: found in the user's files, or else remembered.

Results outlive the archive that they came from, and an option is easily left off a second call.
Neither may cost a study its zones.
"""

from collections.abc import Callable
from datetime import UTC, datetime
from functools import cache
from typing import Any, BinaryIO, TypeVar

from scrubtrack.archive.settings import SETTINGS_FILE, Layer, combine
from scrubtrack.results.result import Result
from scrubtrack.store.layout import CORRECTIONS, PHASES, WORK, Document, Record
from scrubtrack.store.paths import StoragePath
from scrubtrack_operators.analysis.corrections import Corrections
from scrubtrack_operators.analysis.phases import Phase, read_phases
from scrubtrack_operators.analysis.settings import StudySettings
from scrubtrack_operators.model.errors import UserError
from scrubtrack_operators.sources.text import read_toml, validate

T = TypeVar("T")
_Tables = dict[str, Any]

_DRAWN = {"zones", "doors", "points"}


class AnalysisInputs(Record):
    """Everything but the result that an analysis depends on."""

    study: StudySettings
    corrections: Corrections
    phases: tuple[Phase, ...]


class _InArchive(Record):
    """What the archive held for a recording when it was last within reach."""

    settings: _Tables = {}  # noqa: RUF012 (pydantic copies defaults)
    corrections: Corrections = Corrections()
    phases: tuple[Phase, ...] = ()
    seen: datetime = datetime.min.replace(tzinfo=UTC)


class _RememberedInputs(Document):
    """The sources of the latest inputs. Unlike the analysis, this outlasts a rerun."""

    archive: _InArchive = _InArchive()
    config_file: str | None = None
    config: _Tables = {}  # noqa: RUF012
    phases_file: str | None = None
    phases: tuple[Phase, ...] = ()
    drawn: frozenset[str] | None = None


class AnalysisInputReader:
    """Reads the files that users type. `config` and `phases` are the files that the call names."""

    def __init__(
        self, config: StoragePath | None = None, phases: StoragePath | None = None
    ) -> None:
        self._settings = cache(_read_settings)
        self._phases = cache(lambda file: _read(file, read_phases))
        self._config_file, self._phases_file = config, phases
        # A fault in either is the whole call's, and not each recording's.
        if config:
            self._settings(config)
        if phases:
            self._phases(phases)

    def read(self, result: Result) -> tuple[AnalysisInputs, list[str]]:
        """The inputs for `result`, and notes on whatever did not come from where it should."""
        remembered_file, notes = result.location / WORK / "brief.json", list[str]()
        earlier = _RememberedInputs.load(remembered_file) or _RememberedInputs()
        remembered = earlier.model_copy(
            update={"archive": self._in_archive(result, earlier.archive, notes)}
            | self._given_config(result, earlier, notes)
            | self._given_phases(result, earlier, notes)
        )
        study = _study(result, remembered, notes)
        remembered.model_copy(update={"drawn": frozenset(study.names)}).save(remembered_file)

        corrections, phases = remembered.archive.corrections, remembered.archive.phases
        if (own := result.location / CORRECTIONS).exists():
            if corrections != Corrections():
                notes.append(f"{own} is used, and the archive's {CORRECTIONS} is not.")
            corrections = _read(own, _read_corrections)
        if remembered.phases:
            if phases or (result.location / PHASES).exists():
                notes.append(f"{remembered.phases_file} is used, and its own {PHASES} is not.")
            if any(each.recording is None for each in remembered.phases):
                notes.append(
                    f"{remembered.phases_file} names no recording, so it applies to this one."
                )
            phases = remembered.phases
        elif (own := result.location / PHASES).exists():
            phases = self._phases_of(result, own, notes)
        return AnalysisInputs(study=study, corrections=corrections, phases=phases), notes

    def _in_archive(self, result: Result, earlier: _InArchive, notes: list[str]) -> _InArchive:
        source = result.source
        above = [folder / SETTINGS_FILE for folder in reversed([source, *source.parents])]
        layers = [Layer(self._settings(file), str(file)) for file in above if _is_there(file)]
        if _is_there(source):
            corrections, phases = source / CORRECTIONS, source / PHASES
            return _InArchive(
                settings=_tables(combine(layers)),
                corrections=_read(corrections, _read_corrections) if corrections.exists() else {},
                phases=self._phases_of(result, phases, notes) if phases.exists() else (),
                seen=datetime.now(UTC),
            )
        notes.append(f"{source} is out of reach, so what was last read there still applies.")
        last = earlier.settings if earlier.seen > result.manifest.finished else _of_run(result)
        settings = _tables(combine([Layer(last, "the remembered settings"), *layers]))
        return earlier.model_copy(update={"settings": settings, "seen": datetime.now(UTC)})

    def _given_config(
        self, result: Result, earlier: _RememberedInputs, notes: list[str]
    ) -> _Tables:
        file = self._config_file or _still_there(earlier.config_file, result)
        given = {"config_file": str(file), "config": self._settings(file)} if file else {}
        if not self._config_file and given.get("config", earlier.config):
            notes.append(f"The earlier --config {earlier.config_file} still applies.")
        return given

    def _given_phases(
        self, result: Result, earlier: _RememberedInputs, notes: list[str]
    ) -> _Tables:
        file = self._phases_file or _still_there(earlier.phases_file, result)
        if file is None:
            return {}
        return {"phases_file": str(file), "phases": self._phases_of(result, file, notes)}

    def _phases_of(self, result: Result, file: StoragePath, notes: list[str]) -> tuple[Phase, ...]:
        own = tuple(each for each in self._phases(file) if each.recording in (None, result.name))
        if not own:
            notes.append(f"{file} has no phase of this recording.")
        return own


def _study(result: Result, remembered: _RememberedInputs, notes: list[str]) -> StudySettings:
    of_run = _of_run(result)
    layers = [remembered.archive.settings, remembered.config]
    if not any(_DRAWN & tables.keys() for tables in layers) and StudySettings(**of_run).names:
        notes.append("No settings file has zones, doors or points, so those of the run are used.")
        layers.insert(0, of_run)
    study = StudySettings(**_tables(combine(Layer(tables, "the settings") for tables in layers)))
    before = StudySettings(**of_run).names if remembered.drawn is None else remembered.drawn
    if gone := sorted(before - study.names):
        notes.append(f"Left out, since no settings file has it now: {', '.join(gone)}.")
    if study.names and not result.floor.measured:
        notes.append("The floor is a guess, so check the zones, doors and points in the report.")
    return study


def _of_run(result: Result) -> _Tables:
    settings = result.manifest.settings
    return {name: settings[name] for name in StudySettings.model_fields if settings.get(name)}


def _tables(settings: StudySettings) -> _Tables:
    """The tables of a study that were set, in a form in which they can be laid over others."""
    return settings.model_dump(
        mode="json", include=set(StudySettings.model_fields), exclude_unset=True
    )


def _read_settings(file: StoragePath) -> _Tables:
    tables = Layer(_read(file, read_toml), str(file)).values
    return {name: tables[name] for name in StudySettings.model_fields if name in tables}


def _read_corrections(file: BinaryIO, name: str) -> Corrections:
    return validate(Corrections, read_toml(file, name), name)


def _read(file: StoragePath, parse: Callable[[BinaryIO, str], T]) -> T:
    try:
        with file.open() as data:
            return parse(data, str(file))
    except OSError as error:
        raise UserError(f"{file} can't be read: {error}") from None


def _still_there(address: str | None, result: Result) -> StoragePath | None:
    file = result.locate(address) if address else None
    return file if file and _is_there(file) else None


def _is_there(location: StoragePath) -> bool:
    try:
        return location.exists()
    except (OSError, UserError):  # no permission, or no way to the server
        return False
