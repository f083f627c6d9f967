"""Heavy tails for the errors of measures, so that one bad measure does not make a new person.

A track's legs may be guessed wrongly for all its length. Each track and measure therefore has a
weight, which is drawn anew after every sweep given the people's measures: the errors then follow
Student's distribution, while the sampler's sums stay those of Gaussians.
"""

import math
from typing import NamedTuple

import numpy as np

from scrubtrack_operators.fusion.identity.body import MEASURES
from scrubtrack_operators.fusion.identity.likeness import BuildSpread
from scrubtrack_operators.model.arrays import Floats, Ints
from scrubtrack_operators.model.kernel import kernel

_MEASURES = len(MEASURES)
_DEGREES_OF_FREEDOM = 8.0


class Outliers(NamedTuple):
    """Working memory for N fragments.

    Attributes:
        unweighted: (N, D) their sums with all weights at 1.
        track: (N,) their `subtrack`.
        by_person, by_track: (N, D) and (T, D) room for sums.
    """

    unweighted: Floats
    track: Ints
    by_person: Floats
    by_track: Floats

    @classmethod
    def start(cls, sums: Floats, track: Ints) -> "Outliers":
        return cls(sums, track, np.empty_like(sums), np.empty((track.max() + 1, sums.shape[1])))


@kernel
def reweigh(outliers: Outliers, sums: Floats, builds: BuildSpread, person: Ints) -> None:
    """Draw new weights, and put them into the fragments' `sums`."""
    unweighted, track, by_person, by_track = outliers
    by_person[:], by_track[:] = 0.0, 0.0
    for fragment in range(len(sums)):
        for column in range(2 * _MEASURES):
            by_person[person[fragment], column] += sums[fragment, column]
    for own in range(len(sums)):
        if person[own] == own:
            _draw_body(by_person[own], builds)
    for fragment in range(len(sums)):
        for k in range(_MEASURES):
            precision = unweighted[fragment, _MEASURES + k]
            miss = unweighted[fragment, k] - precision * by_person[person[fragment], k]
            by_track[track[fragment], k] += miss
            by_track[track[fragment], _MEASURES + k] += precision
    for own in range(len(by_track)):
        for k in range(_MEASURES):
            squared = by_track[own, k] ** 2 / (by_track[own, _MEASURES + k] + 1e-9)
            scale = 2 / (_DEGREES_OF_FREEDOM + squared)
            by_track[own, k] = np.random.gamma((_DEGREES_OF_FREEDOM + 1) / 2, scale)
    for fragment in range(len(sums)):
        for column in range(2 * _MEASURES):
            weight = by_track[track[fragment], column % _MEASURES]
            sums[fragment, column] = weight * unweighted[fragment, column]


@kernel
def _draw_body(sums: Floats, builds: BuildSpread) -> None:
    """Overwrite the start of a person's `sums` with measures, less the mean, that they may have."""
    size_precision, size_pull = 1.0, 0.0
    for k in range(_MEASURES):
        shrink = 1 / (1 + sums[_MEASURES + k] * builds.proportion_m[k] ** 2)
        size_precision += builds.size_m[k] ** 2 * sums[_MEASURES + k] * shrink
        size_pull += builds.size_m[k] * sums[k] * shrink
    size = np.random.normal(size_pull / size_precision, 1 / math.sqrt(size_precision))
    for k in range(_MEASURES):
        prior = 1 / builds.proportion_m[k] ** 2
        precision = prior + sums[_MEASURES + k]
        mean_m = (sums[k] + prior * size * builds.size_m[k]) / precision
        sums[k] = np.random.normal(mean_m, 1 / math.sqrt(precision))
