"""The whole training of a mixture of parts, with one validation or with cross-validation."""

from collections import deque
from collections.abc import Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from statistics import fmean
from typing import cast

from threadpoolctl import threadpool_limits

from scrubtrack_operators.evaluation.pck import Pck
from scrubtrack_operators.model.errors import UserError
from scrubtrack_operators.model.skeleton import Skeleton
from scrubtrack_operators.perception.pictorial.model import PartsModel
from scrubtrack_operators.sources.text import validate
from scrubtrack_operators.training.labels import LabelSet
from scrubtrack_operators.training.observer import StepObserver
from scrubtrack_operators.training.pictorial.examples import Example, examples_of, require_people
from scrubtrack_operators.training.pictorial.recipe import PartsRecipe
from scrubtrack_operators.training.pictorial.training import PartsTrainer
from scrubtrack_operators.training.pictorial.validation import Detection, calibrate, pck_in_boxes

_LOSS_OVER_PICTURES = 200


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


def recipe_for(
    labels: LabelSet, descriptors: Sequence[str] | None, observer: StepObserver, **asked: object
) -> PartsRecipe:
    """The recipe with what is `asked`, and with descriptors that suit the labels' pictures."""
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
    return recipe


class PartsTraining:
    """One model. `held_out` is the part of the labels that it is calibrated and scored on."""

    def __init__(self, labels: LabelSet, recipe: PartsRecipe) -> None:
        self._recipe, skeleton = recipe, Skeleton(recipe.joints)
        self._training_set, self.held_out = labels.split(recipe.validation_share)
        self._examples = examples_of(self._training_set, skeleton)
        self._held_out_examples = examples_of(self.held_out, skeleton)
        require_people(self._examples, skeleton)
        require_people(self._held_out_examples)

    def run(self, observer: StepObserver) -> tuple[PartsModel, Detection, tuple[float, ...]]:
        """The model, how well it finds people, and each epoch's mean loss."""
        observer.note(f"Training on {self._training_set} and validating on {self.held_out}.")
        epochs = _EpochRunner(self._recipe, self._recipe.epochs * len(self._examples), observer)
        with _one_thread():
            model, losses = epochs.train(self._examples)
            observer.note("Calibrating the scores, and measuring.")
            return *calibrate(model, self._held_out_examples), losses

    def pck(self, model: PartsModel) -> Pck:
        with _one_thread():
            return pck_in_boxes(model, self._held_out_examples)


def cross_validate(
    labels: LabelSet, recipe: PartsRecipe, folds: int | None, observer: StepObserver
) -> CrossValidation:
    """Leave each of `folds` groups of recordings out of a training in turn, and score it."""
    examples, splits = examples_of(labels, Skeleton(recipe.joints)), {}
    for group in _groups(labels.recordings, folds):
        training_set = [each for each in examples if each.picture.recording not in group]
        held_out = [each for each in examples if each.picture.recording in group]
        require_people(training_set, Skeleton(recipe.joints))
        require_people(held_out)
        splits[group] = training_set, held_out

    epochs = _EpochRunner(recipe, recipe.epochs * len(examples) * (len(splits) - 1), observer)
    scored = []
    for number, (group, (training_set, held_out)) in enumerate(splits.items(), 1):
        observer.note(f"Fold {number}/{len(splits)} leaves out {', '.join(group)}.")
        with _one_thread():
            model, _ = epochs.train(training_set)
            scored.append(Fold(group, pck_in_boxes(model, held_out)))
    return CrossValidation(recipe.descriptors, Pck.mean([f.pck for f in scored]), tuple(scored))


class _EpochRunner:
    """One training or several, of `steps` pictures in all."""

    def __init__(self, recipe: PartsRecipe, steps: int, observer: StepObserver) -> None:
        self._recipe, self._steps, self._observer = recipe, steps, observer
        self._done = 0

    def train(self, examples: Sequence[Example]) -> tuple[PartsModel, tuple[float, ...]]:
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


def _groups(recordings: Sequence[str], folds: int | None) -> list[tuple[str, ...]]:
    folds = len(recordings) if folds is None else folds
    if not 2 <= folds <= len(recordings):
        raise UserError(
            f"{len(recordings)} recording(s) can't be dealt into {folds} fold(s). It takes two "
            'folds or more, and a recording for each: images name theirs in "recording".'
        )
    return [tuple(recordings[first::folds]) for first in range(folds)]
