"""`models`: the weights that scrubtrack knows by name, and their export to ONNX."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from scrubtrack.planning.models import models_folder
from scrubtrack.store.paths import Address, StoragePath
from scrubtrack_operators.model.errors import UserError
from scrubtrack_operators.perception import appearance
from scrubtrack_operators.perception.catalogue import DEMO_MODELS, locate
from scrubtrack_operators.perception.downloads import Download, fetch
from scrubtrack_operators.perception.presets import PRESETS, PUBLISHED, Role, default_models

_DOWNLOADS: dict[str, Download] = {**PUBLISHED, appearance.WEIGHTS.name: appearance.WEIGHTS}


@dataclass(frozen=True)
class KnownModel:
    """A model that has a name.

    Attributes:
        coco_ap: as its publisher measured it.
        default_on: "GPU" or "CPU", if it is the default there.
        presets: those that it is in.
        training_data: each set has terms of its own.
        present: whether `file` exists. It is verified when it is fetched or loaded.
    """

    name: str
    role: str
    coco_ap: float | None
    default_on: str | None
    file: Path
    present: bool
    presets: tuple[str, ...] = ()
    training_data: str | None = None


def list_models(folder: str | os.PathLike[str] | None = None) -> list[KnownModel]:
    """Every model with a name, and whether it is in `folder` or, without one, in the cache."""
    cache = models_folder(folder)
    devices = dict.fromkeys(default_models(gpu=False), "CPU")
    devices |= dict.fromkeys(default_models(gpu=True), "GPU")
    rows: list[tuple[str, str, float | None, Path]] = [
        (each.name, each.role, each.coco_ap, cache / each.file_name) for each in PUBLISHED.values()
    ]
    rows.append((appearance.WEIGHTS.name, "appearance", None, cache / appearance.WEIGHTS.file_name))
    for kind, demo in DEMO_MODELS.items():
        rows.append(
            (demo, f"{kind}, for simulated rooms only", None, locate(demo, kind, cache).weights)
        )
    return [
        KnownModel(
            name,
            role,
            coco_ap,
            devices.get(name),
            file,
            file.exists(),
            presets=tuple(preset for preset, pair in PRESETS.items() if name in pair),
            training_data=PUBLISHED[name].training_data if name in PUBLISHED else None,
        )
        for name, role, coco_ap, file in rows
    ]


def fetch_models(
    names: Sequence[str] = (), folder: str | os.PathLike[str] | None = None
) -> list[Path]:
    """Download and verify these models and presets or, given none, the defaults of both devices."""
    pairs: dict[str, Sequence[str]] = {str(name): pair for name, pair in PRESETS.items()}
    asked = names or (*default_models(gpu=True), *default_models(gpu=False))
    names = list(dict.fromkeys(each for name in asked for each in pairs.get(name, [name])))
    for name in set(names) - _DOWNLOADS.keys():
        if name in DEMO_MODELS.values():
            raise UserError(f"{name} comes with scrubtrack, so there is nothing to fetch.")
        raise UserError(f"No model is called {name!r}. See `scrubtrack models list`.")
    cache = models_folder(folder)
    return [fetch(_DOWNLOADS[name], cache) for name in names]


def export_model(
    role: Role, model: str, to: Address, folder: str | os.PathLike[str] | None = None
) -> float:
    """Write a published model or a `CONFIG.py,CHECKPOINT.pth` as the new ONNX file `to`.

    Returns:
        the largest difference from torch's output, as a share of the largest output.
    """
    file, files = StoragePath.parse(to), locate(model, role, models_folder(folder))
    if files.backend == "onnx":
        raise UserError(f"{model} is ONNX already. Give a name or CONFIG.py,CHECKPOINT.pth.")
    if file.exists() or file.path.suffix.lower() != ".onnx":
        raise UserError(f"Can't write {file}: name a file that ends in .onnx and does not exist.")
    files.ensure()
    from scrubtrack_operators.perception.conversion import convert

    converted = convert(files, role, file.name)
    if converted.external_data:
        (file.parents[0] / f"{file.name}.data").write(converted.external_data)
    file.write(converted.onnx)
    return converted.difference
