"""The printed board, and its corners as one camera saw them."""

from dataclasses import dataclass

import numpy as np

from scrubtrack_operators.model.arrays import Floats, Ints
from scrubtrack_operators.model.errors import UserError

_MOST_A_SIDE = 40


@dataclass(frozen=True)
class Board:
    """A grid of `columns` × `rows` inner corners. A ChArUco board has markers in its squares."""

    columns: int
    rows: int
    square_m: float
    marker_m: float | None = None

    def __post_init__(self) -> None:
        sides, fewest = (self.columns, self.rows), 2 if self.marker_m else 3
        if min(sides) < fewest or max(sides) < 3 or max(sides) > _MOST_A_SIDE:
            raise UserError(
                f"A board needs from {fewest} × 3 to {_MOST_A_SIDE} × {_MOST_A_SIDE} inner corners."
            )
        if not 0.002 <= self.square_m < 1:
            raise UserError(f"--square-m is {self.square_m:g}. Give it in metres, as in 0.054.")
        if self.marker_m is not None and not 0.3 < self.marker_m / self.square_m < 1:
            raise UserError("--marker-m must be in metres, and a little less than --square-m.")

    @property
    def corners(self) -> Floats:
        """(K, 3) metres from the board's middle, row by row. Its face looks along -z."""
        y, x = np.indices((self.rows, self.columns)).reshape(2, -1)
        return np.column_stack([x - x.mean(), y - y.mean(), np.zeros(len(x))]) * self.square_m

    @property
    def turns(self) -> list[Ints]:
        """The orders (K,) of the corners after each turn that leaves the board looking the same."""
        grid = np.arange(self.rows * self.columns).reshape(self.rows, self.columns)
        if self.marker_m or (self.rows + self.columns) % 2:
            return [grid.ravel()]
        step = 1 if self.rows == self.columns else 2
        return [np.rot90(grid, quarters).ravel() for quarters in range(0, 4, step)]


@dataclass(frozen=True, eq=False)
class BoardViews:
    """One camera's pictures of the board.

    Attributes:
        size: width and height in pixels.
        xy: (F, K, 2) pixels, at frames that all cameras share; NaN for a corner that is not found.
    """

    camera: str
    size: tuple[int, int]
    xy: Floats

    @property
    def frames(self) -> Ints:
        """Those at which the board is found."""
        return np.flatnonzero(np.isfinite(self.xy[..., 0]).any(axis=1))
