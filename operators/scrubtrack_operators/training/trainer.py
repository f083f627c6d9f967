"""Gradient descent on a network, by its task's samples and loss."""

import pickle
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import torch
from torch.utils.data import DataLoader, Dataset

from scrubtrack_operators.model.errors import UserError
from scrubtrack_operators.perception.backends.openmmlab.checkpoint import Checkpoint
from scrubtrack_operators.training.hardware import Hardware
from scrubtrack_operators.training.recipe import Recipe
from scrubtrack_operators.training.task import Example, Sample, TrainingTask, Weights

_LARGEST_GRADIENT = 35.0


class Trainer:
    """A network and its optimiser. An epoch is decided by the seed and its number alone."""

    if_out_of_memory = "Give a smaller --batch."
    if_diverged = "Train again with a lower --rate."

    def __init__(
        self, task: TrainingTask, examples: Sequence[Example], recipe: Recipe, hardware: Hardware
    ) -> None:
        self._task, self._recipe, self._hardware = task, recipe, hardware
        torch.set_num_threads(hardware.threads)
        torch.manual_seed(recipe.seed)
        self._network = task.build().to(hardware.device, memory_format=torch.channels_last)  # type: ignore[call-overload]
        layers = self._network.modules() if recipe.freeze_batch_norm else ()
        self._frozen = [each for each in layers if isinstance(each, torch.nn.BatchNorm2d)]
        for layer in self._frozen:
            layer.requires_grad_(False)
        self._optimiser = _optimiser(self._network, recipe)
        self._batches = DataLoader(
            _Samples(task, examples),
            min(recipe.batch, len(examples)),
            shuffle=True,
            drop_last=True,
            num_workers=hardware.workers,
            collate_fn=_by_pipe if hardware.workers else list,
            # Only a forked worker has the stand-ins without which OpenMMLab doesn't import.
            multiprocessing_context="fork" if hardware.workers else None,
        )

    @property
    def steps(self) -> int:
        """In each epoch."""
        return len(self._batches)

    def inherit(self, checkpoint: Checkpoint) -> None:
        """Start from a trained network's weights."""
        weights = self._task.inherit(checkpoint, self._network)
        replace(checkpoint, weights=weights).load_into(self._network)

    def epoch(self, done: int) -> Iterator[float]:
        """Go once through the examples after `done` epochs, and yield each step's loss."""
        seed = int(np.random.SeedSequence([self._recipe.seed, done]).generate_state(1)[0])
        np.random.seed(seed)  # Augmentation draws from the global generator.
        torch.manual_seed(seed)
        self._network.train()
        for layer in self._frozen:
            layer.eval()
        for step, batch in enumerate(self._batches, done * self.steps + 1):
            for group in self._optimiser.param_groups:
                group["lr"] = self._recipe.rate_at(step / (self._recipe.epochs * self.steps))
            try:
                yield self._step(pickle.loads(batch) if self._hardware.workers else batch)
            except torch.OutOfMemoryError:
                raise UserError(
                    f"{self._hardware.device} has no room for a batch of {self._recipe.batch}. "
                    + self.if_out_of_memory
                ) from None

    def weights(self) -> Weights:
        return {name: each.cpu().contiguous() for name, each in self._network.state_dict().items()}

    def state(self) -> dict[str, Any]:
        """All that `restore` needs, as plain values and tensors."""
        return {"network": self.weights(), "optimiser": self._optimiser.state_dict()}

    def restore(self, state: dict[str, Any]) -> None:
        self._network.load_state_dict(state["network"])
        self._optimiser.load_state_dict(state["optimiser"])

    def _step(self, batch: list[Sample]) -> float:
        kind = torch.device(self._hardware.device).type
        with torch.autocast(kind, torch.bfloat16, enabled=self._recipe.half):
            loss = self._task.loss(self._network, batch, self._hardware.device)
        if not loss.isfinite():
            raise UserError(f"The loss is no longer a number. {self.if_diverged}")
        self._optimiser.zero_grad()
        loss.backward()  # type: ignore[no-untyped-call]
        torch.nn.utils.clip_grad_norm_(self._network.parameters(), _LARGEST_GRADIENT, foreach=True)
        self._optimiser.step()
        return float(loss.detach())


class _Samples(Dataset[Sample]):
    def __init__(self, task: TrainingTask, examples: Sequence[Example]) -> None:
        self._task, self._examples = task, examples

    def __len__(self) -> int:
        return len(self._examples)

    def __getitem__(self, index: int) -> Sample:
        return self._task.sample(self._examples[index])


def _by_pipe(samples: list[Sample]) -> bytes:
    """Torch would hand tensors over in shared memory, of which Docker gives only 64 MB."""
    return pickle.dumps(samples, pickle.HIGHEST_PROTOCOL)


def _optimiser(network: torch.nn.Module, recipe: Recipe) -> torch.optim.Optimizer:
    if recipe.optimiser == "adam":
        return torch.optim.Adam(network.parameters(), recipe.rate, fused=True)
    # YOLOX's own: momentum, and decay for all but biases and normalisation.
    groups: list[dict[str, Any]] = [
        {"params": [each for each in network.parameters() if each.ndim > 1], "weight_decay": 5e-4},
        {"params": [each for each in network.parameters() if each.ndim <= 1]},
    ]
    return torch.optim.SGD(groups, recipe.rate, momentum=0.9, nesterov=True)
