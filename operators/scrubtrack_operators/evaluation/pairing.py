"""Pair the rows of two tables, frame by frame: the cost of every pair, then the best pairs."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass

import numpy as np
import scipy  # its optimisers load at their first use

from scrubtrack_operators.model.arrays import Floats, Ints

GATE_M = 0.3
FEWEST_JOINTS = 3

_PAIRS_AT_ONCE = 2**14


@dataclass(frozen=True, eq=False)
class FrameCosts:
    """One frame: `matrix[i, j]` is between the two tables' rows `left + i` and `right + j`."""

    left: int
    right: int
    matrix: Floats

    @property
    def rows(self) -> slice:
        return slice(self.left, self.left + self.matrix.shape[0])

    @property
    def columns(self) -> slice:
        return slice(self.right, self.right + self.matrix.shape[1])


def costs_by_frame(
    left: Ints, right: Ints, cost: Callable[[Ints, Ints], Floats]
) -> Iterator[FrameCosts]:
    """The costs of each frame that is in either of the sorted `left` and `right`.

    `cost` takes equally many rows of each table, and is called for many frames at once.
    """
    frames = np.union1d(left, right)
    lefts, rights = np.searchsorted(left, frames), np.searchsorted(right, frames)
    heights, widths = np.diff(lefts, append=len(left)), np.diff(rights, append=len(right))
    sizes = heights * widths
    cuts = np.flatnonzero(np.diff(np.cumsum(sizes) // _PAIRS_AT_ONCE)) + 1
    for batch in np.split(np.arange(len(frames)), cuts):
        starts = np.cumsum(sizes[batch]) - sizes[batch]
        frame = np.repeat(batch, sizes[batch])
        i, j = np.divmod(np.arange(len(frame)) - np.repeat(starts, sizes[batch]), widths[frame])
        flat = cost(lefts[frame] + i, rights[frame] + j)
        for at, start in zip(batch, starts, strict=True):
            matrix = flat[start : start + sizes[at]].reshape(heights[at], widths[at])
            yield FrameCosts(int(lefts[at]), int(rights[at]), matrix)


def assign(cost: Floats, gate: float) -> tuple[Ints, Ints]:
    """Rows and columns of as many pairs under `gate` as there can be, at the least cost."""
    allowed = cost < gate
    rows, columns = scipy.optimize.linear_sum_assignment(np.where(allowed, cost, np.float64(1e6)))
    kept = allowed[rows, columns]
    return rows[kept], columns[kept]


def partner_rows(
    frame_costs: Iterable[FrameCosts], count: int, choose: Callable[[FrameCosts], tuple[Ints, Ints]]
) -> Ints:
    """(count,) the right row that `choose` pairs each left row with, or -1."""
    partner = np.full(count, -1)
    for costs in frame_costs:
        if costs.matrix.size:
            rows, columns = choose(costs)
            partner[costs.left + rows] = costs.right + columns
    return partner


def mean_of_found(errors: Floats) -> Floats:
    """(N,) the mean of the `errors` (N, J) that are not NaN; infinite where those are too few."""
    found = np.isfinite(errors).sum(axis=1)
    enough = found >= max(1, min(FEWEST_JOINTS, errors.shape[1]))
    return np.where(enough, np.nansum(errors, axis=1) / np.maximum(found, 1), np.inf)


def distance(a: Floats, b: Floats) -> Floats:
    """(...) between the points (..., D)."""
    offset = a - b
    return np.asarray(np.sqrt(np.einsum("...i,...i", offset, offset)))
