"""`train parts`: COCO labels to a mixture of parts that `run` takes."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from scrubtrack.stages.progress import TrainingObserver
from scrubtrack.store.paths import StoragePath
from scrubtrack_operators.evaluation.pck import Pck
from scrubtrack_operators.model.errors import UserError
from scrubtrack_operators.training.coco_reader import read_labels
from scrubtrack_operators.training.labels import LabelSet
from scrubtrack_operators.training.pictorial.parts_training import (
    CrossValidation,
    PartsTraining,
    cross_validate,
    recipe_for,
)
from scrubtrack_operators.training.pictorial.recipe import PartsRecipe
from scrubtrack_operators.training.pictorial.validation import Detection

LocalPath = str | os.PathLike[str]


@dataclass(frozen=True)
class TrainedParts:
    """The outcome of a training. Both scores are of the recordings in `validated_on`.

    Attributes:
        model: what to give `run` as its pose model.
        pck: with each person's box given.
        detection: with nothing given.
        losses: the mean of each epoch.
    """

    model: Path
    descriptors: tuple[str, ...]
    pck: Pck
    detection: Detection
    losses: tuple[float, ...]
    validated_on: tuple[str, ...]


def train_parts(
    data: LocalPath | Sequence[LocalPath],
    out: LocalPath,
    *,
    descriptors: Sequence[str] | None = None,
    joints: Sequence[str] | None = None,
    types: int | None = None,
    epochs: int | None = None,
    validation_share: float | None = None,
    seed: int = 0,
    observer: TrainingObserver | None = None,
) -> TrainedParts:
    """Train a mixture of parts into the new `.npz` file `out`. See `PartsRecipe` for the settings.

    Args:
        data: COCO files, or folders that hold them.
        descriptors: of "ihog", "dhog", "honv" and "hdd". By default "ihog" where the pictures
            have colour, and "hdd" where they have depth.
    """
    observer, file = observer or TrainingObserver(), _new_file(out)
    asked = {"joints": joints, "types": types, "epochs": epochs, "seed": seed}
    labels, recipe = _prepare(
        data, descriptors, observer, validation_share=validation_share, **asked
    )
    training = PartsTraining(labels, recipe)
    file.parents[0].make_folder()
    model, detection, losses = training.run(observer)
    file.write(model.to_bytes())
    pck, validated_on = training.pck(model), tuple(training.held_out.recordings)
    return TrainedParts(Path(file.path), recipe.descriptors, pck, detection, losses, validated_on)


def cross_validate_parts(
    data: LocalPath | Sequence[LocalPath],
    *,
    folds: int | None = None,
    descriptors: Sequence[str] | None = None,
    joints: Sequence[str] | None = None,
    types: int | None = None,
    epochs: int | None = None,
    seed: int = 0,
    observer: TrainingObserver | None = None,
) -> CrossValidation:
    """Leave each group of recordings out of a training in turn, and score it. Nothing is written.

    Args:
        folds: how many groups the recordings are dealt into. By default each is one of its own.
    """
    observer = observer or TrainingObserver()
    asked = {"joints": joints, "types": types, "epochs": epochs, "seed": seed}
    labels, recipe = _prepare(data, descriptors, observer, **asked)
    return cross_validate(labels, recipe, folds, observer)


def _new_file(out: LocalPath) -> StoragePath:
    file = StoragePath.parse(out)
    if not file.is_local:
        raise UserError(f"A model is loaded from a local file, so --out can't be {file}.")
    if not file.name.endswith(".npz"):
        raise UserError(f"`run` knows a parts model by its name, so end {file} with .npz.")
    if file.exists():
        raise UserError(f"{file} exists already. Name another --out, or delete it.")
    return file


def _prepare(
    data: LocalPath | Sequence[LocalPath],
    descriptors: Sequence[str] | None,
    observer: TrainingObserver,
    **asked: object,
) -> tuple[LabelSet, PartsRecipe]:
    sources = [data] if isinstance(data, str | os.PathLike) else data
    labels = read_labels([Path(source).expanduser() for source in sources], joints=True)
    return labels, recipe_for(labels, descriptors, observer, **asked)
