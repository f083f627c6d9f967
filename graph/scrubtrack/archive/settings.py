"""Every setting of a run, and the layers that they come from."""

import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any, Literal

from pydantic import Field, create_model

from scrubtrack.store.paths import StoragePath
from scrubtrack_operators.analysis.settings import StudySettings
from scrubtrack_operators.fusion.identity.settings import IdentitySettings
from scrubtrack_operators.fusion.method import MethodSettings
from scrubtrack_operators.fusion.methods import METHODS, MethodName
from scrubtrack_operators.model.errors import UserError
from scrubtrack_operators.model.settings import Section
from scrubtrack_operators.perception.catalogue import NAMED_MODELS, is_parts_model
from scrubtrack_operators.perception.settings import PerceptionSettings
from scrubtrack_operators.sources.settings import InputSettings
from scrubtrack_operators.sources.text import read_toml, validate
from scrubtrack_operators.survey.cameras.settings import SurveySettings
from scrubtrack_operators.survey.room.settings import RoomLimits

SETTINGS_FILE = "scrubtrack.toml"

Device = Literal["auto", "gpu", "cpu"]


class ClusterSettings(Section):
    """How the work is spread. These hold for a whole run, and no rerun depends on them.

    Attributes:
        device: where the networks run. "auto" takes GPUs if the cluster has or can start one.
        actors_per_gpu: more overlap one actor's decoding with another's networks, and take more
            of the GPU's memory; 0 for as many as the node can feed and hold.
        max_actors: the most camera actors, and the most fusion actors; 0 for all that fit.
        checkpoint_frames: more make fewer files, and lose more work to a fault.
        stall_s: how long an actor may be silent before it is replaced.
        attempts: how often a task is tried while it gets no further.
        wait_s: how long to wait while no actor can start, as on a busy or growing cluster.
    """

    device: Device = "auto"
    actors_per_gpu: int = Field(0, ge=0, le=16)
    max_actors: int = Field(0, ge=0)
    checkpoint_frames: int = Field(1500, ge=1)
    stall_s: float = Field(600, gt=0)
    attempts: int = Field(5, ge=1)
    wait_s: float = Field(3600, gt=0)


if TYPE_CHECKING:
    _MethodTables = Section
else:
    _TABLES = {entry.table: resolve_name(entry.settings) for entry in METHODS.values()}
    _MethodTables = create_model(
        "_MethodTables", __base__=Section, **{name: (cls, cls()) for name, cls in _TABLES.items()}
    )


class Settings(StudySettings, _MethodTables):
    """The settings of one recording. Models left at None are OUT's, or else the device's."""

    detector: str | None = None
    pose: str | None = None
    method: MethodName = "default"
    input: InputSettings = InputSettings()
    room: RoomLimits = RoomLimits()
    survey: SurveySettings = SurveySettings()
    perception: PerceptionSettings = PerceptionSettings()
    identity: IdentitySettings = IdentitySettings()
    cluster: ClusterSettings = ClusterSettings()

    @property
    def method_settings(self) -> MethodSettings:
        settings: MethodSettings = getattr(self, METHODS[self.method].table)
        return settings

    @property
    def fuses_depth(self) -> bool:
        return METHODS[self.method].fuses_depth

    @property
    def needs_appearance(self) -> bool:
        return self.method_settings.needs_appearance


@dataclass(frozen=True)
class Layer:
    """Some settings, valid on their own, and where they came from."""

    values: Mapping[str, Any]
    origin: str

    def __post_init__(self) -> None:
        validate(Settings, self.values, self.origin)

    @classmethod
    def read(cls, file: StoragePath, *, trusted: bool) -> "Layer":
        """The settings in `file`, whose paths count from its folder.

        Only a `trusted` file may name an OpenMMLab config, which is a Python program.
        """
        try:
            with file.open() as data:
                values = read_toml(data, str(file))
        except OSError as error:
            raise UserError(f"{file} can't be read: {error}") from None
        for role in ("detector", "pose"):
            if isinstance(model := values.get(role), str) and model not in NAMED_MODELS:
                if not trusted and not is_data(model):
                    raise UserError(
                        f"{file}: `{role}` must be a published model, or an .onnx or .npz file. "
                        f"An OpenMMLab config is a program, so only --{role} or --config names one."
                    )
                folder = Path(file.path).parent if file.is_local else Path()
                parts = [model] if is_data(model) else model.split(",")
                paths = (folder / Path(part.strip()).expanduser() for part in parts)
                values[role] = ",".join(map(os.fspath, paths))
        return cls(values, str(file))


def is_data(model: str) -> bool:
    """Whether loading the model of this name runs no code that came with it."""
    return model in NAMED_MODELS or model.lower().endswith(".onnx") or is_parts_model(model)


def combine(layers: Iterable[Layer]) -> Settings:
    """The defaults, overridden key by key by each of `layers` in turn."""
    values: dict[str, Any] = {}
    origins = []
    for layer in layers:
        values = overlay(values, layer.values)
        origins.append(layer.origin)
    return validate(Settings, values, " with ".join(origins))


def overlay(below: Mapping[str, Any], above: Mapping[str, Any]) -> dict[str, Any]:
    merged = dict(below)
    for key, value in above.items():
        nested = isinstance(value, Mapping) and isinstance(below.get(key), Mapping)
        merged[key] = overlay(below[key], value) if nested else value
    return merged
