"""What a backend hands to the operators: a bare network, and the conventions it was trained on."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

import numpy as np

from scrubtrack_operators.model.arrays import Floats, Pixels

Decoding = Literal["quarter", "dark", "udp"]


@dataclass(frozen=True)
class Colours:
    """The order of a network's channels, and their mean and deviation in that order, of 255."""

    rgb: bool = False
    mean: tuple[float, ...] = (0.0, 0.0, 0.0)
    deviation: tuple[float, ...] = (1.0, 1.0, 1.0)

    def normalise(self, bgr: Pixels) -> Floats:
        """(N, H, W, 3) pictures as a network's (N, 3, H, W) float32 input."""
        ordered = bgr[..., ::-1] if self.rgb else bgr
        planes = np.ascontiguousarray(ordered.transpose(0, 3, 1, 2), np.float32)
        planes -= np.array(self.mean, np.float32).reshape(-1, 1, 1)
        planes /= np.array(self.deviation, np.float32).reshape(-1, 1, 1)
        return planes


IMAGENET = Colours(rgb=True, mean=(123.675, 116.28, 103.53), deviation=(58.395, 57.12, 57.375))


@dataclass(frozen=True, kw_only=True)
class Network:
    """A loaded network.

    Attributes:
        name: the model's, for messages.
        forward: from (N, 3, H, W) float32 to the output. Raises `MemoryError` if N is too large.
        device: where it runs, in words.
        size: the width and height of its input in pixels.
        max_batch: the most pictures that it should be given at once, if there is a limit.
    """

    name: str
    forward: Callable[[Floats], Floats]
    device: str
    size: tuple[int, int]
    colours: Colours
    max_batch: int | None = None

    def __call__(self, bgr: Pixels) -> Floats:
        """The output for (N, H, W, 3) pictures."""
        return self.forward(self.colours.normalise(bgr))

    def probe(self) -> Floats:
        """The output for one black picture, which shows what kind of network this is."""
        width, height = self.size
        return self(np.zeros((1, height, width, 3), np.uint8))


@dataclass(frozen=True, kw_only=True)
class DetectorNetwork(Network):
    """A YOLOX, whose output is (N, A, 5 + classes): dx, dy, log w, log h, objectness, classes.

    Its A anchors are the cells of a grid for each stride, row by row. Offsets and sizes are in
    cells, and scores lie between 0 and 1.

    Attributes:
        resizable: whether it takes other sizes than `size`.
        person: the index of the class to keep.
    """

    resizable: bool = True
    strides: tuple[int, ...] = (8, 16, 32)
    person: int = 0


@dataclass(frozen=True, kw_only=True)
class PoseNetwork(Network):
    """A top-down pose net, whose output is (N, J, h, w) heatmaps.

    Attributes:
        joints: the names of its heatmaps, if the model gives them.
        margin: how much larger than a person's box its crops are.
        decoding: how a peak is placed between cells; see `heatmaps`.
        blur_kernel: the odd side, in cells, of the blur before "dark" and "udp" decoding.
    """

    joints: tuple[str, ...] | None
    margin: float
    decoding: Decoding
    blur_kernel: int
