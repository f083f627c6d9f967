"""What training takes from the labels alone: the tree, each person's size, and the parts' types."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.cluster.vq import kmeans

from scrubtrack_operators.evaluation.pck import longer_side, tight_boxes
from scrubtrack_operators.model.arrays import Floats, Ints
from scrubtrack_operators.model.skeleton import Skeleton
from scrubtrack_operators.perception.pictorial.model import NO_PARENT

ROOT = "torso"
PARENTS = {"head": ROOT, "stomach": ROOT} | {
    f"{side}_{joint}": parent.format(side)
    for joint, parent in {
        "shoulder": ROOT,
        "elbow": "{}_shoulder",
        "wrist": "{}_elbow",
        "hip": "stomach",
        "knee": "{}_hip",
        "ankle": "{}_knee",
    }.items()
    for side in ("left", "right")
}
# The longer side of a usual pose. A cell is then about 7 cm, and a template covers a forearm.
SPAN_CELLS = 10.0

# Foreshortening only ever shrinks a limb, so the longer ones tell a person's size.
_LONG_QUANTILE = 0.75
_CLUSTERING_TRIES, _MOST_CLUSTERED = 3, 4000


def tree(skeleton: Skeleton) -> Ints:
    """(J,) each joint's nearest ancestor that is in `skeleton`."""

    def parent(joint: str) -> int:
        while joint in PARENTS:
            if (joint := PARENTS[joint]) in skeleton:
                return skeleton.joints.index(joint)
        return NO_PARENT

    return np.array([parent(joint) for joint in skeleton.joints], np.int64)


@dataclass(frozen=True, eq=False)
class Anatomy:
    """The proportions of the labelled people, and the clusters that their poses fall into.

    Attributes:
        limb_cells: (J,) the usual distance from each part to its parent; NaN for the root.
        centres: (J, T, 4) of each type, in the terms of `_traits`.
    """

    skeleton: Skeleton
    limb_cells: Floats
    centres: Floats

    @classmethod
    def of(cls, xy: Floats, skeleton: Skeleton, types: int, rng: np.random.Generator) -> "Anatomy":
        """From (N, J, 2) poses in pixels, and their mirror images."""
        xy = xy[rng.permutation(len(xy))[:_MOST_CLUSTERED]]
        xy = np.concatenate([xy, xy[:, skeleton.mirror] * [-1, 1]])
        span_px = longer_side(tight_boxes(xy))
        limbs_px = limb_lengths(xy, tree(skeleton))
        limb_spans = _quantile((limbs_px / span_px[:, None]).T, 0.5)
        size_px = _quantile(limbs_px / limb_spans, _LONG_QUANTILE)
        cells_a_span = SPAN_CELLS / np.median(span_px / size_px)
        traits = _traits(xy * (cells_a_span / size_px)[:, None, None], skeleton)
        centres = [_clusters(traits[:, part], types, rng) for part in range(len(skeleton))]
        return cls(skeleton, limb_spans * cells_a_span, np.array(centres))

    @cached_property
    def parent(self) -> Ints:
        return tree(self.skeleton)

    @property
    def anchors(self) -> Floats:
        """(J, T, 2) each type's offset from its parent."""
        return self.centres[..., :2]

    def pitch_px(self, xy: Floats) -> Floats:
        """(N,) a cell's side at which each of (N, J, 2) poses fits the model; NaN if unknown."""
        return _quantile(limb_lengths(xy, self.parent) / self.limb_cells, _LONG_QUANTILE)

    def types_of(self, cell: Floats) -> Ints:
        """(J,) the nearest type for each part of one pose, by as much of it as is labelled."""
        apart = _traits(cell[None], self.skeleton)[0, :, None] - self.centres
        return np.asarray(np.nansum(apart**2, axis=-1).argmin(axis=1))


def limb_lengths(xy: Floats, parent: Ints) -> Floats:
    """(N, J) from each part to its parent; NaN for the root, and where it tells nothing."""
    lengths = np.linalg.norm(xy - xy[:, parent], axis=-1)
    return np.where((parent == NO_PARENT) | (lengths == 0), np.nan, lengths)


def _quantile(rows: Floats, share: float) -> Floats:
    """Of each row's numbers, and NaN for a row with none. `np.nanquantile` is slow, and warns."""
    rank = share * np.maximum(np.isfinite(rows).sum(axis=1, keepdims=True) - 1, 0)
    below, above = np.take_along_axis(
        np.sort(rows), np.hstack([np.floor(rank), np.ceil(rank)]).astype(int), axis=1
    ).T
    return np.asarray(below + (above - below) * (rank[:, 0] % 1))


def _traits(cell: Floats, skeleton: Skeleton) -> Floats:
    """(N, J, 4) a part's offset from its parent, and the line from right shoulder to left.

    With the second, a type stands for a way of facing too, so every part has a say in which side
    is the person's left.
    """
    parent = tree(skeleton)
    offset = cell - cell[:, np.where(parent == NO_PARENT, np.arange(len(parent)), parent)]
    left, right = skeleton.index("left_shoulder", "right_shoulder")
    across = cell[:, left] - cell[:, right]
    return np.concatenate([offset, np.broadcast_to(across[:, None], offset.shape)], axis=-1)


def _clusters(traits: Floats, types: int, rng: np.random.Generator) -> Floats:
    """(T, 4) by k-means. Where there are too few different poses, some types come twice."""
    traits = traits[np.isfinite(traits).all(axis=1)]
    centres, _ = kmeans(traits, min(types, len(traits)), _CLUSTERING_TRIES, 1e-3, seed=rng)
    return np.resize(centres, (types, traits.shape[1]))
