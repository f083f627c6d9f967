"""The generalised distance transform of Felzenszwalb and Huttenlocher, for scores and springs."""

import math

import numpy as np

from scrubtrack_operators.model.arrays import Floats, Ints
from scrubtrack_operators.model.kernel import kernel

Scratch = tuple[Floats, Floats]


def scratch_for(rows: int, columns: int) -> Scratch:
    """The working memory of `transform`: a transposed plane, and an envelope of parabolas."""
    return np.empty((columns, rows), np.float32), np.empty((max(rows, columns) + 1, 3))


@kernel
def transform(
    scores: Floats, anchor: Floats, spring: Floats, best: Floats, source: Ints, scratch: Scratch
) -> None:
    """For each cell q, the best of `scores[p] + spring · (dx, dx², dy, dy²)` over all cells p.

    Args:
        scores, best: (H, W).
        anchor: x and y, such that (dx, dy) = p − q − anchor.
        spring: its weights of dx² and dy² are negative.
        source: (2, H, W). The best p has y = source[1, qy, qx] and x = source[0, y, qx].
    """
    across, envelope = scratch
    for y in range(scores.shape[0]):
        _line(scores[y], anchor[0], spring[0], spring[1], across.T[y], source[0].T[:, y], envelope)
    for x in range(scores.shape[1]):
        _line(across[x], anchor[1], spring[2], spring[3], best.T[x], source[1].T[x], envelope)


@kernel
def _line(
    scores: Floats,
    anchor: float,
    linear: float,
    square: float,
    best: Floats,
    source: Ints,
    envelope: Floats,
) -> None:
    """The same in one dimension: read the upper envelope off at each spring's point of rest."""
    _upper_envelope(scores, square, envelope)
    rest, piece = anchor - linear / (2.0 * square), 0
    for q in range(len(scores)):
        while envelope[piece + 1, 2] < q + rest:
            piece += 1
        p = int(envelope[piece, 0])
        stretch = p - q - np.float64(anchor)
        best[q], source[q] = scores[p] + stretch * (linear + square * stretch), p


@kernel
def _upper_envelope(scores: Floats, square: float, envelope: Floats) -> None:
    """Of the parabolas `scores[p] + square (x − p)²`: each piece's p, its term, and its start."""
    last, scale = 0, 1 / np.float64(square)
    envelope[0, 0], envelope[0, 1], envelope[0, 2] = 0, scores[0] * scale, -math.inf
    for p in range(1, len(scores)):
        term = scores[p] * scale + p * p
        while True:
            start = (term - envelope[last, 1]) / (2 * (p - envelope[last, 0]))
            if start > envelope[last, 2] or last == 0:
                break
            last -= 1
        last += 1
        envelope[last, 0], envelope[last, 1], envelope[last, 2] = p, term, start
    envelope[last + 1, 2] = math.inf
