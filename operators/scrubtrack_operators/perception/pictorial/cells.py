"""The grid that pictures are described on, and how many numbers describe a cell of it."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal

import numpy as np

from scrubtrack_operators.model.arrays import Floats, Ints

Descriptor = Literal["ihog", "dhog", "honv", "hdd"]

CELL_PX = 6
LENGTHS: dict[Descriptor, int] = {"ihog": 27, "dhog": 27, "honv": 48, "hdd": 120}


@dataclass(frozen=True)
class Grid:
    """Cells laid over a picture. A cell's coordinates are its column and its row.

    Attributes:
        centre: the picture's x and y in the middle of the grid.
        pitch_px: the picture's pixels to a cell, which are resampled to `CELL_PX`.
        shape: rows and columns.
    """

    centre: tuple[float, float]
    pitch_px: float
    shape: tuple[int, int]
    turn_rad: float = 0.0
    mirrored: bool = False

    @classmethod
    def over(cls, box: Floats, pitch_px: float, margin_cells: float = 0) -> "Grid":
        """The upright grid that covers `box`, which is x1, y1, x2, y2, and a margin round it."""
        x, y = (box[:2] + box[2:]) / 2
        columns, rows = np.rint((box[2:] - box[:2]) / pitch_px + 2 * margin_cells) + 1
        return cls((float(x), float(y)), float(pitch_px), (int(rows), int(columns)))

    def grown(self, cells: int) -> "Grid":
        """The same grid with more `cells` on every side."""
        return replace(self, shape=(self.shape[0] + 2 * cells, self.shape[1] + 2 * cells))

    def to_picture(self, cell: Floats | Ints) -> Floats:
        """(..., 2) the pixels at the middles of cells."""
        return np.asarray((cell - self._middle) @ self._axes + self.centre)

    def to_cells(self, xy: Floats) -> Floats:
        """(..., 2) the inverse of `to_picture`."""
        return np.asarray((xy - self.centre) @ self._axes.T / self.pitch_px**2 + self._middle)

    @cached_property
    def _middle(self) -> Floats:
        return np.array([(side - 1) / 2 for side in self.shape[::-1]])

    @cached_property
    def _axes(self) -> Floats:
        """(2, 2) the steps in the picture to the next column and to the next row."""
        cos, sin, sense = np.cos(self.turn_rad), np.sin(self.turn_rad), 1 - 2 * self.mirrored
        return np.asarray(self.pitch_px * np.array([[sense * cos, sense * sin], [-sin, cos]]))
