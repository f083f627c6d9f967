"""What training needs to know of a kind of network."""

from typing import Any, Protocol

import torch

from scrubtrack_operators.perception.backends.openmmlab.checkpoint import Checkpoint
from scrubtrack_operators.perception.backends.openmmlab.configs import Config, plain
from scrubtrack_operators.perception.catalogue import ModelFiles
from scrubtrack_operators.training.labels import LabelledPicture, LabelSet
from scrubtrack_operators.training.precision import Precision

Weights = dict[str, torch.Tensor]
# A picture, and the rows of its people that the network is to find in it.
Example = tuple[LabelledPicture, slice]
Sample = dict[str, Any]


class TrainingTask(Protocol):
    """An architecture, fitted to some labels.

    Attributes:
        config: what `run` needs of an OpenMMLab config, in plain values.
        dataset_meta: the names of its classes or joints, as its checkpoints record them.
    """

    config: dict[str, Config]
    dataset_meta: dict[str, Any]

    def build(self) -> torch.nn.Module:
        """The network, with random weights."""

    def inherit(self, checkpoint: Checkpoint, network: torch.nn.Module) -> Weights:
        """The weights of `checkpoint`, with its last layer resized to that of `network`."""

    def examples(self, labels: LabelSet) -> list[Example]: ...

    def sample(self, example: Example) -> Sample:
        """The example, augmented by numpy's global generator. Workers call this."""

    def loss(self, network: torch.nn.Module, batch: list[Sample], device: str) -> torch.Tensor: ...

    def measure(self, files: ModelFiles, labels: LabelSet, device: str, threads: int) -> Precision:
        """The precision of a model's files, loaded and run as the camera stage does it."""


def inference_config(original: Config, model: Config, preparation: Config) -> dict[str, Config]:
    """`model`, with the one step of a test pipeline from which its input's framing is read."""
    kept = {key: original[key] for key in ("default_scope", "custom_imports") if key in original}
    tested_on = {"dataset": {"pipeline": [preparation]}}
    return dict(plain(kept), model=model, test_dataloader=tested_on)
