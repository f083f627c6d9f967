"""Identities over time for each frame's 3D poses (Eq. 3.8 to 3.10 and Algorithm 1)."""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import linear_sum_assignment

from scrubtrack_operators.fusion.jiang2022.settings import Jiang2022Settings
from scrubtrack_operators.model.arrays import Floats, Ints, Rows
from scrubtrack_operators.model.detections import NO_TRACK
from scrubtrack_operators.model.skeleton import SPINE

_NOBODY = -1


@dataclass(frozen=True, eq=False)
class _Targets(Rows):
    """People as they were last seen.

    Attributes:
        person: (N,) identity.
        seen_s: (N,) when that was.
        spine: (N, 3, 3) head, torso and stomach in metres; NaN if not located.
        tracks: (N, C) the 2D identity in each camera, or `NO_TRACK`.
    """

    person: Ints
    seen_s: Floats
    spine: Floats
    tracks: Ints


class PoseTracker:
    """Algorithm 1. The previous frame's people choose first, then the missing; the rest are new."""

    def __init__(self, cameras: int, settings: Jiang2022Settings) -> None:
        self._settings = settings
        self._people = 0
        self._previous_s = -np.inf
        self._targets = _Targets(
            person=np.empty(0, np.int32),
            seen_s=np.empty(0),
            spine=np.empty((0, len(SPINE), 3)),
            tracks=np.empty((0, cameras), np.int64),
        )

    def update(self, time_s: float, spine: Floats, tracks: Ints) -> Ints:
        """(P,) identities for the next frame's poses, given as in `_Targets`."""
        known = self._targets[time_s - self._targets.seen_s <= self._settings.memory_s]
        gain = self._affinity(known, spine, tracks) - self._settings.min_track_affinity
        person = np.full(len(spine), _NOBODY, np.int32)
        missing = known.seen_s < self._previous_s
        for turn in (~missing, missing):
            old, new = assign(np.where(turn[:, None] & (person == _NOBODY), gain, 0))
            person[new] = known.person[old]

        newcomers = np.flatnonzero(person == _NOBODY)
        person[newcomers] = self._people + np.arange(len(newcomers))
        self._people += len(newcomers)

        present = _Targets(person, np.full(len(person), time_s), spine, tracks)
        absent = known[(known.person[:, None] != person).all(axis=1)]
        self._targets = _Targets.concatenate([present, absent])
        self._previous_s = time_s
        return person

    def _affinity(self, known: _Targets, spine: Floats, tracks: Ints) -> Floats:
        """Eq. 3.8: the matrix B, from the cues that the settings name."""
        settings = self._settings
        affinity = np.zeros((len(known), len(spine)))
        if "geometry" in settings.tracking:
            affinity += position_affinity(known.spine, spine, settings.reach_m)
        if "identity" in settings.tracking:
            agreement = identity_affinity(known.tracks, tracks, settings.identity_damping)
            affinity += settings.identity_weight * agreement
        return affinity


def position_affinity(old: Floats, new: Floats, reach_m: float) -> Floats:
    """Eq. 3.9, summed over the joints of `old` (N, 3, 3) and `new` (P, 3, 3): (N, P).

    A joint that either lacks counts as the mean of the others. With none in common the sum is 0.
    """
    closeness = 1 - np.linalg.norm(old[:, None] - new, axis=-1) / reach_m
    shared = np.isfinite(closeness)
    mean: Floats = closeness.sum(axis=2, where=shared) / np.maximum(shared.sum(axis=2), 1)
    return mean * len(SPINE)


def identity_affinity(old: Ints, new: Ints, damping: float) -> Floats:
    """Eq. 3.10 without its weight: (N, P) from the 2D identities `old` (N, C) and `new` (P, C)."""
    in_both = (old[:, None] != NO_TRACK) & (new != NO_TRACK)
    same = in_both & (old[:, None] == new)
    share: Floats = same.sum(axis=2) / (in_both.sum(axis=2) + damping)
    return share


def assign(gain: Floats) -> tuple[Ints, Ints]:
    """The rows and columns of the pairs with the largest total `gain`, each of which is above 0."""
    rows, columns = linear_sum_assignment(np.maximum(gain, 0), maximize=True)
    worthwhile = gain[rows, columns] > 0
    return rows[worthwhile], columns[worthwhile]
