"""The structured SVM that weighs eq. 1, solved by averaged stochastic subgradient descent.

Three hinges make up its objective. A labelled pose must score at least 1. It must beat every other
pose round it by a margin that grows with that pose's error. And clutter must score at most −1.
Each hinge's worst offender is found by exact inference.
"""

from dataclasses import replace

import numpy as np

from scrubtrack_operators.model.arrays import Bools, Floats, Ints
from scrubtrack_operators.perception.pictorial.inference import (
    FORBIDDEN,
    Placements,
    best_placements,
    local_scores,
)
from scrubtrack_operators.perception.pictorial.model import NO_PARENT, Mixture
from scrubtrack_operators.training.pictorial.anatomy import Anatomy

TEMPLATE_CELLS = 5

# A pose with every joint `_WRONG_CELLS` or more from its label must lose by `_FULL_MARGIN`.
_RIGHT_CELLS, _WRONG_CELLS, _FULL_MARGIN = 0.7, 2.5, 3.0
_FIRST_SPRING, _WEAKEST_SPRING = 0.05, 0.01
_RATES = {"templates": 8e-3, "bias": 2e-2, "springs": 6e-4, "cooccurrence": 4e-2}
_DECAY = 2e-4
_PERSON_WEIGHT, _CLUTTER_WEIGHT = 0.25, 2.0
# The mean of the steps' weights leans to the later ones, by this power of the step's number.
_RECENCY = 3


class StructuredSvm:
    """Learns from one grid at a time. Its `cells` are as `local_scores` takes them."""

    def __init__(self, anatomy: Anatomy, components: int) -> None:
        self._anatomy = anatomy
        self._weights = _untrained(anatomy, components)
        self._mean = _untrained(anatomy, components)
        self._steps = 0
        self._children = np.flatnonzero(anatomy.parent != NO_PARENT)

    @property
    def mixture(self) -> Mixture:
        """What has been learnt so far."""
        return replace(self._mean, **{term: getattr(self._mean, term).copy() for term in _RATES})

    def learn_person(self, cells: Floats, label: Floats) -> float:
        """Take a step on somebody at `label` (J, 2), NaN where unknown, and return the loss."""
        local = local_scores(self._weights, cells)
        truth = self._labelled(local, label)
        local += _margins(label, local.shape[2:])[:, None]
        rival = best_placements(self._weights, local)
        beaten_by, short_by = max(rival.score[0] - truth.score[0], 0), max(1 - truth.score[0], 0)
        self._reward(cells, truth, (beaten_by > 0) + _PERSON_WEIGHT * (short_by > 0))
        self._reward(cells, rival, -1.0 * (beaten_by > 0))
        self._settle()
        return float(beaten_by + _PERSON_WEIGHT * short_by)

    def learn_clutter(self, cells: Floats, taken: Bools) -> float:
        """Take a step on the best pose whose root is not in a cell that is `taken` by somebody."""
        local = local_scores(self._weights, cells)
        local[self._weights.root][:, taken] = FORBIDDEN
        hardest = best_placements(self._weights, local, least_score=-1)
        if not len(hardest):
            return 0.0
        self._reward(cells, hardest, -_CLUTTER_WEIGHT)
        return float(_CLUTTER_WEIGHT * (1 + hardest.score[0]))

    def _labelled(self, local: Floats, label: Floats) -> Placements:
        """The labels as a placement. Parts that have none go wherever they score best."""
        kind, known = self._anatomy.types_of(label), np.flatnonzero(np.isfinite(label[:, 0]))
        cell = np.rint(label[known]).astype(np.int64)
        at = known, kind[known], cell[:, 1], cell[:, 0]
        if len(known) < len(label):
            pinned = local.copy()
            pinned[known], pinned[at] = FORBIDDEN, local[at]
            return best_placements(self._weights, pinned)
        links, pairs, stretch = self._links(cell, kind)
        springs = (self._weights.springs[links] * stretch).sum()
        score = local[at].sum() + springs + self._weights.cooccurrence[pairs].sum()
        return Placements(np.array([score]), cell[None], kind[None])

    def _reward(self, cells: Floats, placement: Placements, amount: float) -> None:
        """Add `amount` of the placement's feature vector to the weights."""
        if not amount:
            return
        weights, [cell], [kind] = self._weights, placement.cell, placement.kind
        for part, (x, y) in enumerate(cell):
            patch = cells[y : y + TEMPLATE_CELLS, x : x + TEMPLATE_CELLS]
            weights.templates[part, kind[part]] += amount * _RATES["templates"] * patch
        links, pairs, stretch = self._links(cell, kind)
        weights.bias[np.arange(len(kind)), kind] += amount * _RATES["bias"]
        weights.cooccurrence[pairs] += amount * _RATES["cooccurrence"]
        weights.springs[links] += amount * _RATES["springs"] * stretch
        squares = weights.springs[..., 1::2]
        np.minimum(squares, -_WEAKEST_SPRING, out=squares)

    def _links(self, cell: Ints, kind: Ints) -> tuple[tuple[Ints, ...], tuple[Ints, ...], Floats]:
        """For each edge: where its spring and its co-occurrence lie, and its dx, dx², dy, dy²."""
        child, parent = self._children, self._anatomy.parent[self._children]
        offset = cell[child] - cell[parent] - self._weights.anchors[child, kind[child]]
        stretch = np.dstack([offset, offset**2]).reshape(-1, 4)
        return (child, kind[child]), (child, kind[child], kind[parent]), stretch

    def _settle(self) -> None:
        """Regularise the templates, and bring the mean up to date."""
        self._steps += 1
        self._weights.templates[...] *= 1 - _DECAY
        share = (_RECENCY + 1) / (self._steps + _RECENCY)
        for term in _RATES:
            mean = getattr(self._mean, term)
            mean += share * (getattr(self._weights, term) - mean)


def _untrained(anatomy: Anatomy, components: int) -> Mixture:
    parts, types, _ = anatomy.anchors.shape
    return Mixture(
        parent=anatomy.parent,
        templates=np.zeros((parts, types, TEMPLATE_CELLS, TEMPLATE_CELLS, components), np.float32),
        bias=np.zeros((parts, types), np.float32),
        anchors=anatomy.anchors.astype(np.float32, order="C"),
        springs=np.tile(np.array([0, -_FIRST_SPRING], np.float32), (parts, types, 2)),
        cooccurrence=np.zeros((parts, types, types), np.float32),
    )


def _margins(label: Floats, shape: tuple[int, ...]) -> Floats:
    """(J, H, W) what each part adds to the margin by lying at each cell. Unlabelled, it adds 0."""
    y, x = np.ogrid[: shape[0], : shape[1]]
    error = np.hypot(x - label[:, 0, None, None], y - label[:, 1, None, None])
    wrong = np.fmax(error - _RIGHT_CELLS, 0) / (_WRONG_CELLS - _RIGHT_CELLS)
    return np.asarray(np.minimum(wrong, 1) * _FULL_MARGIN / len(label))
