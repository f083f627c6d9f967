"""Which pictures teach the most: those with people who are sure in 3D, hard here, and varied."""

import numpy as np

from scrubtrack_operators.model.arrays import Floats, Ints
from scrubtrack_operators.training.adaptation.pseudo_labels import PseudoLabels

# Somebody who was found well still counts a little, which keeps what the networks can do.
_EASY = 0.2
_WRONG_M = 0.15
# People are alike if their places, and the reach of their limbs, share cells of these sizes.
_PLACE_M, _POSTURE_M = 0.7, 0.35
# A picture of nobody but people who were taught this often would only be learnt by heart.
_MOST_ALIKE = 2


def choose_views(labels: PseudoLabels, count: int) -> list[tuple[int, int]]:
    """The frame index and camera of up to `count` pictures, in order of time.

    Each is in turn the one whose people are hardest and least like those chosen already. A scene
    in which little changes gives few.
    """
    row, camera = np.nonzero(labels.in_view & labels.is_sure[:, None])
    if not len(row):
        return []
    views, view = _numbered(labels.fused.frame_index[row], camera)
    kinds, kind = _numbered(camera, *_traits(labels, row).T)
    difficulty, times_chosen = _difficulty(labels, row, camera), np.zeros(len(kinds))
    is_left = np.ones(len(views), bool)
    for _ in range(min(count, len(views))):
        novelty = (times_chosen < _MOST_ALIKE) / (1 + times_chosen) ** 2
        value = np.bincount(view, difficulty * novelty[kind]) * is_left
        if not value[best := np.argmax(value)]:
            break
        is_left[best] = False
        times_chosen[kind[view == best]] += 1
    return [(frame_index, camera) for frame_index, camera in views[~is_left].tolist()]


def _difficulty(labels: PseudoLabels, row: Ints, camera: Ints) -> Floats:
    """From `_EASY` to 1 for somebody who was missed, or found with every joint wrong."""
    wrong = np.fmin(labels.fused.error_m[row, camera] / _WRONG_M, 1)
    return np.asarray(_EASY + (1 - _EASY) * np.average(wrong, 1, labels.weight[row]))


def _traits(labels: PseudoLabels, row: Ints) -> Ints:
    """(R, 6) who the person is, where on the floor, and their extent along each axis."""
    poses = labels.fused.poses
    xyz = labels.fused.scene.floor.to_floor(poses.xyz[row])
    place, extent = np.nanmean(xyz, axis=1)[:, :2], np.nanmax(xyz, axis=1) - np.nanmin(xyz, axis=1)
    return np.column_stack([poses.person[row], place // _PLACE_M, extent // _POSTURE_M]).astype(int)


def _numbered(*columns: Ints) -> tuple[Ints, Ints]:
    """The distinct rows of `columns` in order, and which of them each row is."""
    distinct, which = np.unique(np.column_stack(columns), axis=0, return_inverse=True)
    return distinct, which.ravel()
