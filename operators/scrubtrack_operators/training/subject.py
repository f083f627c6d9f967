"""What training needs to know of a kind of network."""

from typing import Any, Literal, Protocol

import torch

from scrubtrack_operators.perception.backends.openmmlab.checkpoint import Checkpoint
from scrubtrack_operators.perception.backends.openmmlab.configs import Config
from scrubtrack_operators.perception.catalogue import ModelFiles
from scrubtrack_operators.training.labels import LabelledPicture, LabelSet
from scrubtrack_operators.training.precision import Precision

Weights = dict[str, torch.Tensor]
# A picture, and the rows of its people that the network is to find in it.
Example = tuple[LabelledPicture, slice]


class Subject(Protocol):
    """An architecture, fitted to some labels.

    Attributes:
        model: its OpenMMLab description.
        test_pipeline: the steps from which inference reads how to prepare a picture.
        train_pipeline: OpenMMLab's transforms, from what `load` gives to a training sample.
        dataset_meta: the names of its classes or joints, as its checkpoints record them.
    """

    package: Literal["mmdet", "mmpose"]
    model: Config
    test_pipeline: list[Config]
    train_pipeline: list[Config]
    dataset_meta: dict[str, Any]

    def build(self) -> Any:
        """The network, with random weights."""

    def inherit(self, checkpoint: Checkpoint, fresh: Weights) -> Weights:
        """The weights of `checkpoint`, with its last layer resized to that of `fresh`."""

    def examples(self, labels: LabelSet) -> list[Example]: ...

    def load(self, example: Example) -> dict[str, Any]: ...

    def measure(self, files: ModelFiles, labels: LabelSet, device: str, threads: int) -> Precision:
        """The precision of a model's files, loaded and run as the camera stage does it."""
