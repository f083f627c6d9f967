"""`train`: COCO labels to a model that `run` takes."""

import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from statistics import fmean
from tempfile import TemporaryDirectory
from typing import Literal

import cv2
import torch

from scrubtrack.planning.models import models_folder
from scrubtrack.stages.progress import TrainingObserver
from scrubtrack.store.paths import StoragePath
from scrubtrack.store.reserving import reserve
from scrubtrack_operators.model.errors import UserError
from scrubtrack_operators.perception.backends.openmmlab import configs, workarounds
from scrubtrack_operators.perception.backends.openmmlab.checkpoint import Checkpoint
from scrubtrack_operators.perception.catalogue import ModelFiles, locate
from scrubtrack_operators.perception.presets import Role
from scrubtrack_operators.sources.text import validate
from scrubtrack_operators.training import saving
from scrubtrack_operators.training.coco_reader import read_labels
from scrubtrack_operators.training.curves import plot_curves
from scrubtrack_operators.training.detector import DetectorTask
from scrubtrack_operators.training.history import Epoch, History
from scrubtrack_operators.training.labels import LabelSet
from scrubtrack_operators.training.pose import PoseTask
from scrubtrack_operators.training.precision import Precision
from scrubtrack_operators.training.recipe import Recipe, default_recipe
from scrubtrack_operators.training.task import TrainingTask
from scrubtrack_operators.training.trainer import Hardware, Trainer

LocalPath = str | os.PathLike[str]

_CONFIG, _WEIGHTS, _CURVES, _PROGRESS = "config.py", "weights.pth", "curves.png", "progress.pth"
_SUBJECTS: dict[Role, Callable[[configs.Config, ModelFiles, LabelSet], TrainingTask]] = {
    "detector": DetectorTask,
    "pose": PoseTask,
}
_GPU_WORKERS = 8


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
        start: a preset, which is downloaded if need be, or `CONFIG.py,CHECKPOINT.pth`.
        scratch: take only the architecture of `start`, which may then be a `CONFIG.py` alone.
        workers: processes that prepare batches. By default a GPU gets up to 8, and a CPU none.
        models: the folder in which presets are kept.
    """
    observer = observer or TrainingObserver()
    asked = {"epochs": epochs, "batch": batch, "optimiser": optimiser, "rate": rate}
    asked |= {"validation_share": validation_share, "half": half, "seed": seed}
    given = {key: value for key, value in asked.items() if value is not None}
    recipe = validate(Recipe, default_recipe(role, scratch=scratch) | given, "The call")
    hardware, folder = _hardware(device, workers), StoragePath.parse(out)
    if not folder.is_local:
        raise UserError(f"A model is loaded from local files, so --out can't be {folder}.")
    files = _starting_point(start, role, scratch, models_folder(models))
    sources = [data] if isinstance(data, str | os.PathLike) else data
    labels = read_labels([Path(source).expanduser() for source in sources], joints=role == "pose")
    taught, held_out = labels.split(recipe.validation_share)

    with configs.blame(files):
        subject = _SUBJECTS[role](configs.read_config(files), files, labels)
        _require_people(subject, taught, held_out)
        trainer = Trainer(subject, subject.examples(taught), recipe, hardware)
    if not scratch:
        if not files.weights.exists():
            observer.note(f"Downloading {files.name} to {files.weights.parent}.")
        files.ensure()
        trainer.inherit(Checkpoint.read(files))
    origin = saving.digest(subject) if scratch else files.digest()
    purpose = {"role": role, "start": origin, "labels": labels.digest()}
    reserve(folder / "training.toml", purpose | recipe.model_dump(exclude={"epochs"}))

    _introduce(taught, held_out, hardware, observer)
    history = _Training(subject, trainer, held_out, recipe, hardware, folder).take(observer)
    return TrainedModel(
        model=f"{folder / _CONFIG},{folder / _WEIGHTS}",
        before=history.before,
        after=history.best.precision,
        kept_epoch=history.best.number,
        epochs=history.epochs,
        validated_on=tuple(held_out.recordings),
        curves=Path(folder.path, _CURVES),
    )


@dataclass(frozen=True)
class _Training:
    """The epochs, after each of which `folder` holds the best model yet and a way to resume."""

    subject: TrainingTask
    trainer: Trainer
    held_out: LabelSet
    recipe: Recipe
    hardware: Hardware
    folder: StoragePath

    def take(self, observer: TrainingObserver) -> History:
        history = self._resume(observer)
        steps, epochs = self.trainer.steps, self.recipe.epochs
        for done in range(len(history.epochs), epochs):
            losses = []
            for loss in self.trainer.epoch(done):
                losses.append(loss)
                observer.step(done * steps + len(losses), epochs * steps, loss)
            checkpoint = self._checkpoint()
            epoch = Epoch(done + 1, fmean(losses), self._measure(checkpoint))
            history = replace(history, epochs=(*history.epochs, epoch))
            self._save(history, checkpoint if history.best is epoch else None)
            observer.note(
                f"Epoch {done + 1}/{epochs}: loss {epoch.loss:.4g}, AP {epoch.precision.ap:.3f}"
            )
        return history

    def _resume(self, observer: TrainingObserver) -> History:
        if not (progress := self.folder / _PROGRESS).exists():
            if (self.folder / _WEIGHTS).exists():
                raise UserError(
                    f"{progress} is gone, so this training can't go on. Name another --out."
                )
            return History(self._measure(self._checkpoint()))
        state, history = saving.read_progress(progress.read(), str(progress))
        self.trainer.restore(state)
        observer.note(f"{len(history.epochs)} epoch(s) are done already.")
        return history

    def _checkpoint(self) -> bytes:
        return saving.checkpoint_bytes(self.subject, self.trainer.weights(), half=self.recipe.half)

    def _measure(self, checkpoint: bytes) -> Precision:
        with TemporaryDirectory() as scratch:
            config, weights = Path(scratch, _CONFIG), Path(scratch, _WEIGHTS)
            config.write_bytes(saving.config_bytes(self.subject))
            weights.write_bytes(checkpoint)
            files = ModelFiles("The trained model", "openmmlab", weights, (config,))
            return self.subject.measure(
                files, self.held_out, self.hardware.device, self.hardware.threads
            )

    def _save(self, history: History, best: bytes | None) -> None:
        if best:
            (self.folder / _CONFIG).write(saving.config_bytes(self.subject))
            (self.folder / _WEIGHTS).write(best)
        (self.folder / _PROGRESS).write(saving.progress_bytes(self.trainer.state(), history))
        (self.folder / _CURVES).write(plot_curves(history))


def _starting_point(start: str, role: Role, scratch: bool, presets: Path) -> ModelFiles:
    if role == "pose" and not workarounds.has_mmpose():
        raise UserError(f"Training a pose model needs mmpose: {workarounds.INSTALL_MMPOSE}")
    if start.endswith(".py"):
        if not scratch:
            raise UserError(f"{start} has no weights. Give CONFIG.py,CHECKPOINT.pth, or --scratch.")
        start = f"{start},{start}"  # in place of the checkpoint, which is never read
    files = locate(start, role, presets)
    if files.backend != "openmmlab":
        raise UserError(f"{start} can't be trained. Give a preset or CONFIG.py,CHECKPOINT.pth.")
    return files


def _hardware(device: str, workers: int | None) -> Hardware:
    gpu = device != "cpu" and torch.cuda.is_available()
    if device == "gpu" and not gpu:
        raise UserError(
            f"torch {torch.__version__} sees no GPU. Install a CUDA build, or use the CPU."
        )
    threads = torch.get_num_threads()
    cv2.setNumThreads(1)  # OpenCV's threads don't survive the fork of a worker.
    usual = min(threads, _GPU_WORKERS) if gpu else 0
    return Hardware("cuda" if gpu else "cpu", threads, usual if workers is None else workers)


def _require_people(subject: TrainingTask, *parts: LabelSet) -> None:
    for part in parts:
        if all(picture.people[rows].crowd.all() for picture, rows in subject.examples(part)):
            raise UserError(
                f"Nobody is labelled in {', '.join(part.recordings)}, and both training and "
                "validation need people. Label some there, or leave those pictures out."
            )


def _introduce(
    taught: LabelSet, held_out: LabelSet, hardware: Hardware, observer: TrainingObserver
) -> None:
    sizes = [
        f"{len(part.pictures):,} pictures of {len(part.recordings)} recording(s)"
        for part in (taught, held_out)
    ]
    observer.note(f"Training on {sizes[0]} and validating on {sizes[1]}, on {hardware.device}.")
    if taught.model_labelled:
        observer.note(
            "Some pictures are model-labelled and uncorrected, so AP measures agreement with that "
            "model, and training can learn its mistakes."
        )
