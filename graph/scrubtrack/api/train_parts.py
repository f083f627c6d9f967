"""`train parts`: COCO labels to a mixture of parts that `run` takes."""

import os
from collections import deque
from collections.abc import Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean
from typing import cast

from threadpoolctl import threadpool_limits

from scrubtrack.stages.progress import TrainingObserver
from scrubtrack.store.paths import StoragePath
from scrubtrack_operators.evaluation.pck import Pck
from scrubtrack_operators.model.errors import UserError
from scrubtrack_operators.model.skeleton import Skeleton
from scrubtrack_operators.perception.pictorial.model import PartsModel
from scrubtrack_operators.sources.text import validate
from scrubtrack_operators.training.coco_reader import read_labels
from scrubtrack_operators.training.labels import LabelSet
from scrubtrack_operators.training.pictorial.examples import Example, examples_of, require_people
from scrubtrack_operators.training.pictorial.recipe import PartsRecipe
from scrubtrack_operators.training.pictorial.training import PartsTrainer
from scrubtrack_operators.training.pictorial.validation import Detection, calibrate, pck_in_boxes

LocalPath = str | os.PathLike[str]

_LOSS_OVER_PICTURES = 200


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


@dataclass(frozen=True)
class Fold:
    """The PCK on some recordings of a model that was trained on all the others."""

    recordings: tuple[str, ...]
    pck: Pck


@dataclass(frozen=True)
class CrossValidation:
    """`pck` is the plain mean of the `folds`, as in the paper."""

    descriptors: tuple[str, ...]
    pck: Pck
    folds: tuple[Fold, ...]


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
    parts = labels.split(recipe.validation_share)
    taught, held_out = (examples_of(part, Skeleton(recipe.joints)) for part in parts)
    require_people(taught, Skeleton(recipe.joints))
    require_people(held_out)
    file.parents[0].make_folder()

    sizes = [f"{len(p.pictures):,} pictures of {len(p.recordings)} recording(s)" for p in parts]
    observer.note(f"Training on {sizes[0]} and validating on {sizes[1]}.")
    with _one_thread():
        model, losses = _PartsTraining(recipe, recipe.epochs * len(taught), observer).take(taught)
        observer.note("Calibrating the scores, and measuring.")
        model, detection = calibrate(model, held_out)
        file.write(model.to_bytes())
        pck, validated_on = pck_in_boxes(model, held_out), tuple(parts[1].recordings)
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
    examples, splits = examples_of(labels, Skeleton(recipe.joints)), {}
    for group in _groups(labels.recordings, folds):
        taught = [each for each in examples if each.picture.recording not in group]
        held_out = [each for each in examples if each.picture.recording in group]
        require_people(taught, Skeleton(recipe.joints))
        require_people(held_out)
        splits[group] = taught, held_out

    course = _PartsTraining(recipe, recipe.epochs * len(examples) * (len(splits) - 1), observer)
    scored = []
    for number, (group, (taught, held_out)) in enumerate(splits.items(), 1):
        observer.note(f"Fold {number}/{len(splits)} leaves out {', '.join(group)}.")
        with _one_thread():
            model, _ = course.take(taught)
            scored.append(Fold(group, pck_in_boxes(model, held_out)))
    return CrossValidation(recipe.descriptors, Pck.mean([f.pck for f in scored]), tuple(scored))


class _PartsTraining:
    """One training or several, of `steps` pictures in all."""

    def __init__(self, recipe: PartsRecipe, steps: int, observer: TrainingObserver) -> None:
        self._recipe, self._steps, self._observer = recipe, steps, observer
        self._done = 0

    def take(self, examples: Sequence[Example]) -> tuple[PartsModel, tuple[float, ...]]:
        trainer, epochs, means = PartsTrainer(examples, self._recipe), self._recipe.epochs, []
        recent = deque[float](maxlen=_LOSS_OVER_PICTURES)
        for epoch in range(1, epochs + 1):
            losses = []
            for loss in trainer.epoch():
                losses.append(loss)
                recent.append(loss)
                self._done += 1
                self._observer.step(self._done, self._steps, fmean(recent))
            means.append(fmean(losses))
            self._observer.note(f"Epoch {epoch}/{epochs}: loss {means[-1]:.4g}")
        return trainer.model, tuple(means)


def _one_thread() -> AbstractContextManager[object]:
    """The matrices are small, and on a busy machine BLAS's threads mostly wait for each other."""
    return cast(AbstractContextManager[object], threadpool_limits(1, user_api="blas"))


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
    flat = [picture.file for picture in labels.pictures if picture.depth_file is None]
    colourless = [each.file for each in labels.pictures if each.file == each.depth_file]
    if descriptors is None and colourless:
        descriptors = ("hdd",)
    elif descriptors is None:
        descriptors = ("ihog",) if len(flat) == len(labels.pictures) else ("ihog", "hdd")
    given = {key: value for key, value in asked.items() if value is not None}
    recipe = validate(PartsRecipe, {"descriptors": descriptors} | given, "The call")
    if flat and recipe.descriptors != ("ihog",):
        raise UserError(
            f"{len(flat):,} picture(s), such as {flat[0]}, have no depth. Give each image a "
            '"depth_file_name", or train on colour alone with --descriptors ihog.'
        )
    if colourless and "ihog" in recipe.descriptors:
        raise UserError(
            f"{len(colourless):,} picture(s), such as {colourless[0]}, are depth and have no "
            "colour, which ihog needs. Train on depth alone with --descriptors hdd."
        )
    if labels.model_labelled:
        observer.note(
            "Some pictures are model-labelled and uncorrected, so PCK measures agreement with that "
            "model, and training can learn its mistakes."
        )
    return labels, recipe


def _groups(recordings: Sequence[str], folds: int | None) -> list[tuple[str, ...]]:
    folds = len(recordings) if folds is None else folds
    if not 2 <= folds <= len(recordings):
        raise UserError(
            f"{len(recordings)} recording(s) can't be dealt into {folds} fold(s). It takes two "
            'folds or more, and a recording for each: images name theirs in "recording".'
        )
    return [tuple(recordings[first::folds]) for first in range(folds)]
