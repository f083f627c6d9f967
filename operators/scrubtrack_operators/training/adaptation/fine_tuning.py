"""A short training that carries on from trained weights, and forgets as little as it can."""

import math
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch

from scrubtrack_operators.perception.backends.openmmlab import configs
from scrubtrack_operators.perception.backends.openmmlab.checkpoint import Checkpoint
from scrubtrack_operators.perception.catalogue import ModelFiles
from scrubtrack_operators.perception.presets import Role
from scrubtrack_operators.training import saving
from scrubtrack_operators.training.adaptation.augmentation import (
    AugmentedDetectorTask,
    AugmentedPoseTask,
)
from scrubtrack_operators.training.hardware import Hardware
from scrubtrack_operators.training.labels import LabelSet
from scrubtrack_operators.training.recipe import Recipe
from scrubtrack_operators.training.task import TrainingTask
from scrubtrack_operators.training.trainer import Trainer

_TASKS: dict[Role, Callable[[ModelFiles, LabelSet], TrainingTask]] = {
    "detector": AugmentedDetectorTask,
    "pose": AugmentedPoseTask,
}
BATCH = 4
# The highest learning rates, as shares of the size of a layer's weights. Folding BatchNorm in makes
# those many times larger, so no plain rate suits every network.
RATES = {"detector": 0.003, "pose": 0.004}
_LEAST_SIZE, _MOST_SIZE = 2**-6, 1.0
# The first blocks of a backbone find edges, which are alike in all pictures.
_FROZEN_BLOCKS = 2
# More passes over a few pictures would learn them by heart.
_MOST_EPOCHS = 5
# The weights end between the original's and the trained ones (Wortsman et al., 2022). Few pictures
# say little about any others, so fewer than these move the weights less, in proportion.
_TRAINED_SHARE, _ENOUGH_PICTURES = 0.85, 150


@dataclass(frozen=True)
class Replica:
    """One of `count` processes that train together, in torch's default process group."""

    rank: int = 0
    count: int = 1


class FineTuner(Trainer):
    """Trains `start`, which is `original` or made from it, for about `steps` batches in all.

    BatchNorm stays frozen: a batch is small, and its statistics would be those of one hospital.

    Attributes:
        epochs: how many passes over the labels that comes to.
        trained_share: how much of the change from `original` is kept.
    """

    if_out_of_memory = "Start from smaller models, or give --device cpu."
    if_diverged = "These models can't be adapted: name others with --detector and --pose."

    def __init__(
        self,
        role: Role,
        original: ModelFiles,
        start: ModelFiles,
        labels: LabelSet,
        steps: int,
        hardware: Hardware,
        replica: Replica,
    ) -> None:
        pictures = len({each.file for each in labels.pictures})
        self.trained_share = _TRAINED_SHARE * min(pictures / _ENOUGH_PICTURES, 1)
        with configs.as_config_error(original):
            task = _TASKS[role](original, labels)
            examples = task.examples(labels)
            self.epochs = min(math.ceil(steps * BATCH / len(examples)), _MOST_EPOCHS)
            order = np.random.default_rng(0).permutation(len(examples))
            each = math.ceil(min(steps * BATCH / self.epochs, len(examples)) / replica.count)
            own = np.resize(order, (replica.count, each))[replica.rank]
            recipe = Recipe(
                epochs=self.epochs,
                batch=BATCH,
                optimiser="adam",
                rate=RATES[role],
                freeze_batch_norm=True,
                seed=replica.rank,
            )
            super().__init__(task, [examples[n] for n in own], recipe, hardware)
        self.inherit(Checkpoint.read(original))
        self._original = {name: each.clone() for name, each in self.weights().items()}
        if start != original:
            Checkpoint.read(start).load_into(self._network)
        for block in list(self._network.backbone.children())[:_FROZEN_BLOCKS]:
            block.requires_grad_(False)
        self._optimiser = torch.optim.Adam(_by_size(self._network), betas=(0.9, 0.99), fused=True)
        self._optimiser.register_step_pre_hook(_scale_rates)
        if replica.count > 1:
            self._optimiser.register_step_pre_hook(self._average_gradients)

    def model_bytes(self) -> tuple[bytes, bytes]:
        """The config and the checkpoint, drawn back towards the original's."""
        weights = {
            name: torch.lerp(self._original[name], each, self.trained_share)
            if each.is_floating_point()
            else each
            for name, each in self.weights().items()
        }
        checkpoint = saving.checkpoint_bytes(self._task, weights, half=False)
        return saving.config_bytes(self._task), checkpoint

    def _average_gradients(self, *_: Any) -> None:
        """The tasks call a network's parts directly, which torch's own wrapper would miss."""
        learning = [each for each in self._network.parameters() if each.requires_grad]
        own = [torch.zeros_like(each) if each.grad is None else each.grad for each in learning]
        total = torch.cat([each.reshape(-1) for each in own])
        torch.distributed.all_reduce(total)
        total /= torch.distributed.get_world_size()
        parts = torch.split(total, [each.numel() for each in learning])
        for each, gradient, part in zip(learning, own, parts, strict=True):
            each.grad = gradient.copy_(part.view(each.shape))


def _by_size(network: torch.nn.Module) -> list[dict[str, Any]]:
    """The optimiser's groups: weights whose root mean square is about the same power of two."""
    groups = defaultdict(list)
    for each in network.parameters():
        size = each.detach().square().mean().sqrt().clamp(_LEAST_SIZE, _MOST_SIZE)
        groups[2.0 ** round(math.log2(size))].append(each)
    return [{"params": own, "size": size} for size, own in sorted(groups.items())]


def _scale_rates(optimiser: torch.optim.Optimizer, *_: Any) -> None:
    """Before each step, `Trainer` has given all groups the same rate."""
    for group in optimiser.param_groups:
        group["lr"] *= group["size"]
