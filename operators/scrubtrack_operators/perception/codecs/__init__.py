"""The ways in which a pose net's output encodes joints, one to a module."""

from typing import Protocol

from scrubtrack_operators.model.arrays import Floats
from scrubtrack_operators.perception.imaging import Batch, Imaging


class Codec(Protocol):
    """Reads an output of shape (N, J, ...), whose cells lie evenly over the crop."""

    @property
    def corner_aligned(self) -> bool:
        """Whether the last pixel and the last cell lie on the crop's far edge, as in UDP."""

    @property
    def metadata(self) -> dict[str, object]:
        """What an ONNX file must say of itself to be given this codec."""

    def cells(self, shape: tuple[int, ...]) -> tuple[int, int] | None:
        """The columns and rows of an output of this shape; None if it can't be of this kind."""

    def decode(self, output: Batch, imaging: Imaging) -> tuple[Floats, Floats]:
        """(N, J, 2) x and y in cells, and (N, J) confidences up to 1; NaN and 0 if not found."""

    def unmirror(self, output: Batch) -> Batch:
        """The output for a mirrored crop, flipped back. Left and right joints stay swapped."""
