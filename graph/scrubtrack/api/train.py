"""`train`: COCO labels to a model that `run` takes."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from scrubtrack.planning.models import models_folder
from scrubtrack.stages.progress import TrainingObserver
from scrubtrack.store.paths import StoragePath
from scrubtrack.store.reserving import reserve
from scrubtrack_operators.model.errors import UserError
from scrubtrack_operators.perception.catalogue import ModelFiles, locate
from scrubtrack_operators.perception.presets import Role
from scrubtrack_operators.sources.text import validate
from scrubtrack_operators.training.coco_reader import read_labels
from scrubtrack_operators.training.hardware import Hardware
from scrubtrack_operators.training.history import Epoch
from scrubtrack_operators.training.network_training import CONFIG, CURVES, WEIGHTS, NetworkTraining
from scrubtrack_operators.training.precision import Precision
from scrubtrack_operators.training.recipe import Recipe, default_recipe

LocalPath = str | os.PathLike[str]


@dataclass(frozen=True)
class TrainedModel:
    """The outcome of a training.

    Attributes:
        model: what to give `run` as its detector or pose model.
        before, after: on the recordings in `validated_on`, which were not trained on.
        kept_epoch: the best of `epochs`, which `model` and `after` are of.
    """

    model: str
    before: Precision
    after: Precision
    kept_epoch: int
    epochs: tuple[Epoch, ...]
    validated_on: tuple[str, ...]
    curves: Path


def train(
    role: Role,
    data: LocalPath | Sequence[LocalPath],
    out: LocalPath,
    *,
    start: str,
    scratch: bool = False,
    epochs: int | None = None,
    batch: int | None = None,
    optimiser: Literal["sgd", "adam"] | None = None,
    rate: float | None = None,
    validation_share: float | None = None,
    half: bool = False,
    seed: int = 0,
    device: Literal["auto", "gpu", "cpu"] = "auto",
    workers: int | None = None,
    models: LocalPath | None = None,
    observer: TrainingObserver | None = None,
) -> TrainedModel:
    """Train a detector or a pose model into the folder `out`, or carry on with the one there.

    What is left at None follows the thesis's recipe; see `Recipe`.

    Args:
        data: COCO files, or folders that hold them.
        start: a published model, which is downloaded if need be, or `CONFIG.py,CHECKPOINT.pth`.
        scratch: take only the architecture of `start`, which may then be a `CONFIG.py` alone.
        workers: processes that prepare batches. By default a GPU gets up to 8, and a CPU none.
        models: the folder in which published models are kept.
    """
    observer = observer or TrainingObserver()
    asked = {"epochs": epochs, "batch": batch, "optimiser": optimiser, "rate": rate}
    asked |= {"validation_share": validation_share, "half": half, "seed": seed}
    given = {key: value for key, value in asked.items() if value is not None}
    recipe = validate(Recipe, default_recipe(role, scratch=scratch) | given, "The call")
    hardware, folder = Hardware.choose(device, workers, observer.note), StoragePath.parse(out)
    if not folder.is_local:
        raise UserError(f"A model is loaded from local files, so --out can't be {folder}.")
    files = _starting_point(start, role, scratch, models_folder(models))
    sources = [data] if isinstance(data, str | os.PathLike) else data
    labels = read_labels([Path(source).expanduser() for source in sources], joints=role == "pose")
    training = NetworkTraining(role, files, labels, recipe, hardware)
    if not scratch:
        if not files.weights.exists():
            observer.note(f"Downloading {files.name} to {files.weights.parent}.")
        files.ensure()
        training.start_from_checkpoint()
    reserve(folder / "training.toml", training.purpose)

    history = training.run(lambda name: folder / name, observer)
    return TrainedModel(
        model=f"{folder / CONFIG},{folder / WEIGHTS}",
        before=history.before,
        after=history.best.precision,
        kept_epoch=history.best.number,
        epochs=history.epochs,
        validated_on=tuple(training.held_out.recordings),
        curves=Path(folder.path, CURVES),
    )


def _starting_point(start: str, role: Role, scratch: bool, folder: Path) -> ModelFiles:
    if start.endswith(".py"):
        if not scratch:
            raise UserError(f"{start} has no weights. Give CONFIG.py,CHECKPOINT.pth, or --scratch.")
        start = f"{start},{start}"  # in place of the checkpoint, which is never read
    files = locate(start, role, folder)
    if files.backend != "openmmlab":
        raise UserError(
            f"{start} can't be trained. Give a published model or CONFIG.py,CHECKPOINT.pth."
        )
    return files
