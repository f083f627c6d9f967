"""What a camera took."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Protocol, Self

import numpy as np

from scrubtrack_operators.model.arrays import Floats, Ints, Pixels


@dataclass(frozen=True, eq=False)
class Yuv:
    """A picture as most video stores it, in half the bytes of BGR.

    Attributes:
        planes: (H × 3 / 2, W), the brightness and then the two colour planes at half its size.
        red, blue: the shares of these two colours in the brightness.
        full_range: whether black and white are 0 and 255, or else 16 and 235.
        interleaved: whether the two colours alternate in one plane, as a GPU decodes them.
    """

    planes: Pixels
    red: float
    blue: float
    full_range: bool
    interleaved: bool = False


class Picture(Protocol):
    """One upright picture. Its pixels may be made only when they are first asked for."""

    @property
    def bgr(self) -> Pixels:
        """(H, W, 3)."""

    @property
    def yuv(self) -> Yuv | None:
        """The same picture, if it is stored in this form."""


@dataclass(frozen=True, eq=False)
class Bitmap:
    """A `Picture` whose pixels are at hand."""

    bgr: Pixels
    yuv: None = None


@dataclass(frozen=True, eq=False)
class Pictures:
    """Successive pictures of one camera, all of one size.

    Attributes:
        frame: (F,) int64, the camera's own count.
        time_s: (F,) float64, increasing.
    """

    frame: Ints
    time_s: Floats
    picture: tuple[Picture, ...]

    @classmethod
    def at_rate(cls, bgr: Iterable[Pixels], fps: float) -> Self:
        """(H, W, 3) arrays as a camera's first pictures."""
        bitmaps = tuple(map(Bitmap, bgr))
        return cls(np.arange(len(bitmaps)), np.arange(len(bitmaps)) / fps, bitmaps)

    def __len__(self) -> int:
        return len(self.picture)

    def __getitem__(self, rows: slice) -> Self:
        return type(self)(self.frame[rows], self.time_s[rows], self.picture[rows])
