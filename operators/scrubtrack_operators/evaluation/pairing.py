"""Who is who between two tables: costs for all pairs of one frame, and one-to-one choices."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass

import numpy as np
from scipy.optimize import linear_sum_assignment

from scrubtrack_operators.model.arrays import Floats, Ints

GATE_M = 0.3
FEWEST_JOINTS = 3

_PAIRS_AT_ONCE = 2**14


@dataclass(frozen=True, eq=False)
class Block:
    """One frame: `cost[i, j]` is between the two tables' rows `left + i` and `right + j`."""

    left: int
    right: int
    cost: Floats

    @property
    def rows(self) -> slice:
        return slice(self.left, self.left + self.cost.shape[0])

    @property
    def columns(self) -> slice:
        return slice(self.right, self.right + self.cost.shape[1])


def compare(left: Ints, right: Ints, cost: Callable[[Ints, Ints], Floats]) -> Iterator[Block]:
    """A block for each frame that is in either of the sorted `left` and `right`.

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
        costs = cost(lefts[frame] + i, rights[frame] + j)
        for at, start in zip(batch, starts, strict=True):
            matrix = costs[start : start + sizes[at]].reshape(heights[at], widths[at])
            yield Block(int(lefts[at]), int(rights[at]), matrix)


def assign(cost: Floats, gate: float) -> tuple[Ints, Ints]:
    """Rows and columns of as many pairs under `gate` as there can be, at the least cost."""
    allowed = cost < gate
    rows, columns = linear_sum_assignment(np.where(allowed, cost, np.float64(1e6)))
    kept = allowed[rows, columns]
    return rows[kept], columns[kept]


def join(blocks: Iterable[Block], count: int, choose: Callable[[Block], tuple[Ints, Ints]]) -> Ints:
    """(count,) the right row that `choose` pairs each left row with, or -1."""
    partner = np.full(count, -1)
    for block in blocks:
        if block.cost.size:
            rows, columns = choose(block)
            partner[block.left + rows] = block.right + columns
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
