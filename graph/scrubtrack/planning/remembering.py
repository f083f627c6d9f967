"""The settings that earlier calls gave. Like models, they change only when someone asks."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cache
from typing import Any

from scrubtrack.archive.settings import Layer, Settings, overlay
from scrubtrack.archive.tree import Archive
from scrubtrack.store.folder import RunState
from scrubtrack.store.manifest import GivenSettings, Manifest
from scrubtrack.store.out import Store
from scrubtrack.store.paths import StoragePath
from scrubtrack_operators.analysis.settings import StudySettings
from scrubtrack_operators.model.errors import UserError
from scrubtrack_operators.model.timeline import WHOLE

_Tables = dict[str, Any]

# Models are remembered with their hashes, and a cluster is a matter of one run.
_NOT_REMEMBERED = ("detector", "pose", "cluster")
# Those that have changed since. A result that has one of these values was not asked for it.
_DEFAULTS_OF_FORMAT_1 = {
    ("survey", "max_lag_s"): 2.0,
    ("perception", "batch_crops"): 64,
    ("fusion", "min_size"): 0.65,
    ("fusion", "solo_s"): 4.0,
}


@dataclass(frozen=True)
class Call:
    """The settings of one call of `run`.

    Attributes:
        options: Python's `settings`, then the flags.
        forget: whether earlier calls' settings are dropped.
        takes_all: whether it is for every recording in its archive.
        is_pilot: whether it is for a part of the time, and so says nothing of later runs.
    """

    config: Layer | None
    options: tuple[Layer, ...]
    forget: bool = False
    takes_all: bool = True
    is_pilot: bool = False

    @property
    def layers(self) -> tuple[Layer, ...]:
        return (self.config, *self.options) if self.config else self.options


@dataclass(frozen=True)
class Remembered:
    """For one recording.

    Attributes:
        layers: what lies between the archive's settings and the call's.
        given: what the next call is to remember.
    """

    layers: tuple[Layer, ...] = ()
    given: GivenSettings = field(default_factory=GivenSettings)
    notes: tuple[str, ...] = ()

    def renamed(self, name: str) -> "Remembered":
        """Without a folder that the recording, now called `name`, has left."""
        if name.startswith(self.given.scope or ""):
            return self
        return replace(self, given=self.given.model_copy(update={"scope": None}))


class SettingsMemory:
    def __init__(
        self, call: Call, archive: Archive, store: Store, run_states: Mapping[str, RunState]
    ) -> None:
        self._call, self._archive, self._store, self._states = call, archive, store, run_states
        self._config = cache(_read_config)
        scoped = (state.given for state in run_states.values() if state.given and not state.reason)
        self._by_scope = {given.scope: given for given in scoped if given.scope is not None}

    def recall(self, name: str, folder: StoragePath) -> Remembered:
        call = self._call
        earlier = GivenSettings() if call.forget else self._earlier(name, folder)
        file, config = earlier.config_file, earlier.config
        if call.config:
            file, config = call.config.origin, _rememberable(call.config.values)
        elif file and (now := self._config(file)) is not None:
            config = now
        asked: _Tables = {}
        for layer in call.options:
            asked = overlay(asked, _rememberable(layer.values))
        options = _without(earlier.options, overlay(config if call.config else {}, asked))
        scope = self._scope(name, folder) if call.config or asked else earlier.scope
        given = GivenSettings(
            config_file=file, config=config, options=overlay(options, asked), scope=scope
        )
        layers = [] if call.config else [Layer(config, f"The earlier --config {file}")]
        return Remembered(
            (*layers, Layer(options, "An earlier call")),
            earlier if call.is_pilot else given,
            tuple(self._notes(None if call.config or not config else file, options)),
        )

    def _earlier(self, name: str, folder: StoragePath) -> GivenSettings:
        """Those of its result, of its unfinished run, or of the last call on the folder above."""
        state, manifest = self._states.get(name), self._store.folder(name).manifest()
        if manifest and manifest.window == WHOLE:
            latest = state.given if state and state.asked_for(manifest) else None
            return latest or manifest.given or self._inferred(manifest, folder)
        if state and state.given and not (state.reason or manifest):
            return state.given
        scopes = [scope for scope in self._by_scope if name.startswith(scope)]
        return self._by_scope[max(scopes, key=len)] if scopes else GivenSettings()

    def _inferred(self, manifest: Manifest, folder: StoragePath) -> GivenSettings:
        """Format 1 kept the settings, but not whence they came: take those that no file has."""
        used = Settings(**manifest.settings).model_dump(mode="json", exclude_defaults=True)
        for (table, key), default in _DEFAULTS_OF_FORMAT_1.items():
            if used.get(table, {}).get(key) == default:
                del used[table][key]
        files = self._archive.settings(folder).model_dump(mode="json", exclude_unset=True)
        decisive = {
            key: value for key, value in used.items() if key not in StudySettings.model_fields
        }
        return GivenSettings(options=_without(decisive, files))

    def _scope(self, name: str, folder: StoragePath) -> str | None:
        below = str(folder.path.relative_to(self._archive.root.path))
        is_known = self._call.takes_all and name.endswith(below)
        return name.removesuffix(below) if is_known else None

    def _notes(self, file: str | None, options: _Tables) -> list[str]:
        kept = _spelt(options)
        if file:
            gone = "" if self._config(file) is not None else " (now gone) as it was last read"
            kept.insert(0, f"--config {file}{gone}")
        note = f"As in an earlier run: {', '.join(kept)}. Drop that with --forget."
        return [note] if kept else []


def _read_config(address: str) -> _Tables | None:
    """None where the file is out of reach, as that of an earlier Ray job is."""
    try:
        if not (file := StoragePath.parse(address)).exists():
            return None
    except (OSError, UserError):
        return None
    return _rememberable(Layer.read(file, trusted=True).values)


def _rememberable(values: Mapping[str, Any]) -> _Tables:
    settings = Settings(**values)
    return settings.model_dump(mode="json", exclude_unset=True, exclude=set(_NOT_REMEMBERED))


def _without(values: Mapping[str, Any], others: Mapping[str, Any]) -> _Tables:
    """`values` but for the keys that `others` sets, at any depth."""
    kept = {}
    for key, value in values.items():
        if isinstance(value, Mapping):
            if rest := _without(value, others.get(key) or {}):
                kept[key] = rest
        elif key not in others:
            kept[key] = value
    return kept


def _spelt(values: Mapping[str, Any], table: str = "") -> list[str]:
    spelt = []
    for key, value in values.items():
        is_table = isinstance(value, Mapping)
        spelt += _spelt(value, f"{table}{key}.") if is_table else [f"{table}{key} = {value}"]
    return spelt
