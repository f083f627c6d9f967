"""The best poses on one grid, exactly: dynamic programming from the leaves to the root."""

from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from scrubtrack_operators.model.arrays import Floats, Ints, Rows
from scrubtrack_operators.model.kernel import entry_kernel, kernel
from scrubtrack_operators.perception.pictorial.distance import Scratch, scratch_for, transform
from scrubtrack_operators.perception.pictorial.model import Mixture

# Below any real score, yet finite, since the distance transform subtracts scores.
FORBIDDEN = -1e4


@dataclass(frozen=True, eq=False)
class Placements(Rows):
    """Ways to lay the parts on a grid.

    Attributes:
        score: (N,) eq. 1.
        cell: (N, J, 2) each part's column and row.
        kind: (N, J) each part's type.
    """

    score: Floats
    cell: Ints
    kind: Ints


def local_scores(mixture: Mixture, cells: Floats) -> Floats:
    """(J, T, H, W) each template's response and bias. `cells` has `mixture.reach` more all round.

    A row of every template meets every run of cells in one matrix product.
    """
    parts, types, side, _, length = mixture.templates.shape
    rows, columns = len(cells) - side + 1, cells.shape[1] - side + 1
    runs = sliding_window_view(cells.reshape(len(cells), -1), side * length, axis=1)[:, ::length]
    runs = np.ascontiguousarray(runs).reshape(-1, side * length)
    templates = mixture.templates.reshape(parts * types, side, -1)
    scores = np.repeat(mixture.bias.reshape(-1, 1), rows * columns, axis=1)
    for row in range(side):
        scores += templates[:, row] @ runs[row * columns : (row + rows) * columns].T
    return scores.reshape(parts, types, rows, columns)


def best_placements(
    mixture: Mixture, local: Floats, most: int = 1, least_score: float = -np.inf
) -> Placements:
    """The best placement for each cell and type of the root: the `most` best of them, best first.

    `local` is (J, T, H, W) float32, as from `local_scores`, and is overwritten.
    """
    parts, types, rows, columns = local.shape
    messages = np.empty_like(local)
    sources = np.empty((parts, types, 2, rows, columns), np.int16)
    links = mixture.anchors, mixture.springs, mixture.cooccurrence
    scratch = scratch_for(rows, columns)
    _pass_messages(mixture.order, mixture.parent, links, local, messages, sources, scratch)

    totals = local[mixture.root].ravel()
    chosen = _highest(totals, most, least_score)
    kind, y, x = np.empty((3, parts, len(chosen)), np.int64)
    root = mixture.root
    kind[root], y[root], x[root] = np.unravel_index(chosen, local.shape[1:])
    for part in mixture.order[1:]:
        above = mixture.parent[part]
        offers = messages[part][:, y[above], x[above]] + mixture.cooccurrence[part][:, kind[above]]
        kind[part] = offers.argmax(axis=0)
        y[part] = sources[part, kind[part], 1, y[above], x[above]]
        x[part] = sources[part, kind[part], 0, y[part], x[above]]
    return Placements(totals[chosen], np.dstack([x.T, y.T]), kind.T)


def _highest(values: Floats, most: int, least: float) -> Ints:
    chosen = np.flatnonzero(values >= least)
    if len(chosen) > most:
        chosen = chosen[np.argpartition(-values[chosen], most - 1)[:most]]
    return chosen[np.argsort(-values[chosen], kind="stable")]


@entry_kernel
def _pass_messages(
    order: Ints,
    parent: Ints,
    links: tuple[Floats, Floats, Floats],
    scores: Floats,
    messages: Floats,
    sources: Ints,
    scratch: Scratch,
) -> None:
    """Add to each part's `scores` the best that the parts below it can do."""
    anchors, springs, cooccurrence = links
    for place in range(len(order) - 1, 0, -1):
        part = order[place]
        for kind in range(scores.shape[1]):
            at = part, kind
            transform(scores[at], anchors[at], springs[at], messages[at], sources[at], scratch)
        for kind in range(scores.shape[1]):
            # The part's own scores have been sent on, so they can serve as working memory.
            _receive(messages[part], cooccurrence[part, :, kind], scores[part, 0])
            _add(scores[part, 0], scores[parent[part], kind])


@kernel
def _receive(messages: Floats, cooccurrence: Floats, best: Floats) -> None:
    """The best over the child's types, for one type of its parent."""
    for kind in range(len(messages)):
        bonus = cooccurrence[kind]
        for y in range(best.shape[0]):
            for x in range(best.shape[1]):
                offer = messages[kind, y, x] + bonus
                best[y, x] = offer if kind == 0 or offer > best[y, x] else best[y, x]


@kernel
def _add(plane: Floats, total: Floats) -> None:
    for y in range(plane.shape[0]):
        for x in range(plane.shape[1]):
            total[y, x] += plane[y, x]
