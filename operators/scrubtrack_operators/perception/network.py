"""What a backend hands to the operators: a bare network, and the conventions it was trained on."""

import logging
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from scrubtrack_operators.model.arrays import Floats
from scrubtrack_operators.model.errors import UserError
from scrubtrack_operators.perception.codecs import Codec
from scrubtrack_operators.perception.imaging import Batch, Colours, Imaging
from scrubtrack_operators.perception.imaging.host import HOST

DECODED_BOXES = 300

Forward = Callable[[Batch], Batch]
# Tells the user of something that changes the speed, such as a fast path that was given up.
Note = Callable[[str], None]
LOG: Note = logging.getLogger("scrubtrack").info


class NotFiniteError(UserError):
    """A network gave NaN or infinity, which would otherwise read as an empty room."""


@dataclass(frozen=True, kw_only=True)
class Network:
    """A loaded network.

    Attributes:
        name: the model's, for messages.
        forward: from (N, 3, H, W) float32 to the output, computed in 32 bits.
        half_forward: the same in 16 bits, where that is faster. See `half_precision`.
        device: where it runs, in words.
        size: the width and height of its input in pixels.
        max_batch: the most pictures that `forward` is given at once, if there is a limit.
        imaging: makes its input and reads its output, in the arrays that it takes.
    """

    name: str
    forward: Forward
    device: str
    size: tuple[int, int]
    colours: Colours
    half_forward: Forward | None = None
    max_batch: int | None = None
    imaging: Imaging = HOST

    def __call__(self, bgr: Batch) -> Batch:
        """The output for (N, H, W, 3) pictures."""
        if (most := self.max_batch) and len(bgr) > most:
            return self.imaging.join([self(bgr[i : i + most]) for i in range(0, len(bgr), most)])
        output = self.forward(self.imaging.planes(bgr, self.colours))
        if not self.imaging.is_finite(output):
            raise NotFiniteError(
                f"{self.name} gives values that are not numbers, on {self.device}. Its weights are "
                "damaged, or its training diverged: use another model."
            )
        return output

    def in_precision(self, *, half: bool) -> Self:
        """This network, computing in 16 bits if that is asked for and it can."""
        return replace(self, forward=self.half_forward) if half and self.half_forward else self

    def probe(self) -> Floats:
        """The output for one black picture, which shows what kind of network this is."""
        width, height = self.size
        return self.imaging.fetch(self(np.zeros((1, height, width, 3), np.uint8)))


@dataclass(frozen=True, kw_only=True)
class DetectorNetwork(Network):
    """YOLOX's form of output: (N, A, 5 + classes) of dx, dy, log w, log h, objectness, classes.

    Its A anchors are the cells of a grid for each stride, row by row. Offsets and sizes are in
    cells, and scores lie between 0 and 1.

    Attributes:
        resizable: whether it takes other sizes than `size`.
        strides: none where it decodes its own boxes. It then has `DECODED_BOXES` anchors, all at
            the origin, with cells of one pixel.
        person: the index of the class to keep.
    """

    resizable: bool = True
    strides: tuple[int, ...] = (8, 16, 32)
    person: int = 0


@dataclass(frozen=True, kw_only=True)
class PoseNetwork(Network):
    """A top-down pose net, whose output `codec` reads.

    Attributes:
        joints: the names of its joints, if the model gives them.
        margin: how much larger than a person's box its crops are.
    """

    joints: tuple[str, ...] | None
    margin: float
    codec: Codec
