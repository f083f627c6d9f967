"""The work on pixels before a network and on its output after, done where the network runs.

`host` does it with OpenCV and numpy, and `tensors` with torch. Tests hold the two to one answer.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Protocol, TypeAlias

from scrubtrack_operators.model.arrays import Floats, Ints, Rows
from scrubtrack_operators.model.pictures import Picture

# A numpy array or a torch tensor. Callers only index it, add it and pass it on.
Batch: TypeAlias = Any
Size = tuple[int, int]

PADDING_GREY = 114
MAX_LOG_CELLS = 10


@dataclass(frozen=True)
class Colours:
    """The order of a network's channels, and their mean and deviation in that order, of 255."""

    rgb: bool = False
    mean: tuple[float, ...] = (0.0, 0.0, 0.0)
    deviation: tuple[float, ...] = (1.0, 1.0, 1.0)


IMAGENET = Colours(rgb=True, mean=(123.675, 116.28, 103.53), deviation=(58.395, 57.12, 57.375))


@dataclass(frozen=True, eq=False)
class Boxes(Rows):
    """The people in one picture, best first.

    Attributes:
        xyxy: (N, 4) float32 pixels. A box may reach beyond the picture.
        score: (N,) float32.
    """

    xyxy: Floats
    score: Floats


@dataclass(frozen=True, eq=False)
class DecodeParams:
    """Which of a detector's anchors become boxes.

    Attributes:
        anchors: (A, 3) each one's column and row in its grid, and that grid's stride in pixels.
        person: the class that must be an anchor's likeliest.
    """

    anchors: Floats
    person: int
    least_score: float
    duplicate_iou: float


@dataclass(frozen=True, eq=False)
class HeatmapPeaks(Rows):
    """The highest cell of each of M heatmaps.

    Attributes:
        cell: (M, 2) its column and row.
        around: (M, S, S) the square about it, zero beyond the map's edge.
    """

    cell: Ints
    around: Floats


class Imaging(Protocol):
    """The pictures of one call have one size."""

    @property
    def out_of_memory(self) -> tuple[type[Exception], ...]:
        """What it, or a network beside it, raises when a batch is too large."""

    def upload(self, pictures: Sequence[Picture]) -> None:
        """Bring the pictures that the next calls will use to where the network runs."""

    def size(self, picture: Picture) -> Size:
        """Its width and height."""

    def letterbox(self, pictures: Sequence[Picture], fitted: Size, canvas: Size) -> Batch:
        """(N, H, W, 3) each picture scaled to `fitted`, in the top left of a grey `canvas`."""

    def crop(self, pictures: Sequence[Picture], corner: Floats, step: Floats, size: Size) -> Batch:
        """(N, H, W, 3) samples of each picture, from its (N, 2) `corner` on and `step` apart."""

    def planes(self, bgr: Batch, colours: Colours) -> Batch:
        """(N, H, W, 3) pictures as a network's (N, 3, H, W) input."""

    def boxes(self, outputs: Batch, params: DecodeParams) -> list[Boxes]:
        """The distinct boxes in each of N outputs of a detector, in its input's pixels."""

    def heatmap_peaks(self, maps: Batch, radius: int) -> HeatmapPeaks:
        """Those of (M, h, w) `maps`."""

    def is_finite(self, batch: Batch) -> bool: ...

    def join(self, batches: Sequence[Batch]) -> Batch: ...

    def fetch(self, batch: Batch) -> Floats:
        """The whole of it as a numpy array."""
