"""A network's whole training: its epochs, their validation, and a way to resume after each."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from statistics import fmean
from tempfile import TemporaryDirectory
from typing import Any, Protocol

from scrubtrack_operators.model.errors import UserError
from scrubtrack_operators.perception.backends.openmmlab import configs
from scrubtrack_operators.perception.backends.openmmlab.checkpoint import Checkpoint
from scrubtrack_operators.perception.catalogue import ModelFiles
from scrubtrack_operators.perception.presets import Role
from scrubtrack_operators.training import saving
from scrubtrack_operators.training.curves import plot_curves
from scrubtrack_operators.training.detector import DetectorTask
from scrubtrack_operators.training.hardware import Hardware
from scrubtrack_operators.training.history import Epoch, History
from scrubtrack_operators.training.labels import LabelSet
from scrubtrack_operators.training.observer import StepObserver
from scrubtrack_operators.training.pose import PoseTask
from scrubtrack_operators.training.precision import Precision
from scrubtrack_operators.training.recipe import Recipe
from scrubtrack_operators.training.task import TrainingTask
from scrubtrack_operators.training.trainer import Trainer

CONFIG, WEIGHTS, CURVES, PROGRESS = "config.py", "weights.pth", "curves.png", "progress.pth"
_TASKS: dict[Role, Callable[[ModelFiles, LabelSet], TrainingTask]] = {
    "detector": DetectorTask,
    "pose": PoseTask,
}


class OutputFile(Protocol):
    """A file that is written whole or not at all."""

    def exists(self) -> bool: ...

    def read(self) -> bytes: ...

    def write(self, data: bytes) -> None: ...


Folder = Callable[[str], OutputFile]


class NetworkTraining:
    """Trains the architecture of `start`, from random weights unless `start_from_checkpoint`.

    Attributes:
        held_out: the part of the labels that it is validated on.
    """

    def __init__(
        self, role: Role, start: ModelFiles, labels: LabelSet, recipe: Recipe, hardware: Hardware
    ) -> None:
        self._role, self._start, self._labels = role, start, labels
        self._recipe, self._hardware = recipe, hardware
        self._training_set, self.held_out = labels.split(recipe.validation_share)
        with configs.as_config_error(start):
            self._task = _TASKS[role](start, labels)
            _require_people(self._task, self._training_set, self.held_out)
            examples = self._task.examples(self._training_set)
            self._trainer = Trainer(self._task, examples, recipe, hardware)
        self._origin = saving.digest(self._task)

    def start_from_checkpoint(self) -> None:
        self._trainer.inherit(Checkpoint.read(self._start))
        self._origin = self._start.digest()

    @property
    def purpose(self) -> dict[str, Any]:
        """What must be the same for one training to carry on from another."""
        inputs = {"role": self._role, "start": self._origin, "labels": self._labels.digest()}
        unused = set() if self._recipe.freeze_batch_norm else {"freeze_batch_norm"}
        return inputs | self._recipe.model_dump(exclude={"epochs", *unused})

    def run(self, folder: Folder, observer: StepObserver) -> History:
        """Do the epochs that are left. After each, `folder` holds the best model so far."""
        _introduce(self._training_set, self.held_out, self._hardware, observer)
        history = self._resume(folder, observer)
        steps, epochs = self._trainer.steps, self._recipe.epochs
        for done in range(len(history.epochs), epochs):
            losses = []
            for loss in self._trainer.epoch(done):
                losses.append(loss)
                observer.step(done * steps + len(losses), epochs * steps, loss)
            checkpoint = self._checkpoint()
            epoch = Epoch(done + 1, fmean(losses), self._measure(checkpoint))
            history = replace(history, epochs=(*history.epochs, epoch))
            if history.best is epoch:
                folder(CONFIG).write(saving.config_bytes(self._task))
                folder(WEIGHTS).write(checkpoint)
            folder(PROGRESS).write(saving.progress_bytes(self._trainer.state(), history))
            folder(CURVES).write(plot_curves(history))
            observer.note(
                f"Epoch {done + 1}/{epochs}: loss {epoch.loss:.4g}, AP {epoch.precision.ap:.3f}"
            )
        return history

    def _resume(self, folder: Folder, observer: StepObserver) -> History:
        if not (progress := folder(PROGRESS)).exists():
            if folder(WEIGHTS).exists():
                raise UserError(
                    f"{progress} is gone, so this training can't go on. Name another --out."
                )
            return History(self._measure(self._checkpoint()))
        state, history = saving.read_progress(progress.read(), str(progress))
        self._trainer.restore(state)
        observer.note(f"{len(history.epochs)} epoch(s) are done already.")
        return history

    def _checkpoint(self) -> bytes:
        return saving.checkpoint_bytes(self._task, self._trainer.weights(), half=self._recipe.half)

    def _measure(self, checkpoint: bytes) -> Precision:
        with TemporaryDirectory() as scratch:
            config, weights = Path(scratch, CONFIG), Path(scratch, WEIGHTS)
            config.write_bytes(saving.config_bytes(self._task))
            weights.write_bytes(checkpoint)
            files = ModelFiles("The trained model", "openmmlab", weights, (config,))
            hardware = self._hardware
            return self._task.measure(files, self.held_out, hardware.device, hardware.threads)


def _require_people(task: TrainingTask, *parts: LabelSet) -> None:
    for part in parts:
        if all(picture.people[rows].crowd.all() for picture, rows in task.examples(part)):
            raise UserError(
                f"Nobody is labelled in {', '.join(part.recordings)}, and both training and "
                "validation need people. Label some there, or leave those pictures out."
            )


def _introduce(
    training_set: LabelSet, held_out: LabelSet, hardware: Hardware, observer: StepObserver
) -> None:
    observer.note(f"Training on {training_set} and validating on {held_out}, on {hardware.device}.")
    if training_set.model_labelled:
        observer.note(
            "Some pictures are model-labelled and uncorrected, so AP measures agreement with that "
            "model, and training can learn its mistakes."
        )
