"""How likely it is that some fragments are of one person, by their build and their places of work.

A person's measures are a common size and proportions of their own, all Gaussian, and their time is
shared between places as a Dirichlet distribution says. Both can be integrated out, which leaves a
likelihood that depends on sums over the fragments alone.
"""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from scrubtrack_operators.fusion.identity.body import (
    BIAS_M,
    MEASURES,
    PROPORTION_M,
    SIZE_SPREAD,
    USUAL_M,
)
from scrubtrack_operators.fusion.identity.fragments import Fragments
from scrubtrack_operators.fusion.identity.minute import pair_numbers
from scrubtrack_operators.model.arrays import Floats, Ints
from scrubtrack_operators.model.kernel import kernel

PLACES = 8  # the busiest, and one for everywhere else

_MEASURES = len(MEASURES)
_PLACE_M = 0.5
_PLACE_CONCENTRATION = 0.4  # for each place; the lower, the more people keep to a few
_PLACE_MEMORY_S = 60.0  # so long at a place counts as one choice of it
_PRIOR_TRACKS, _PRIOR_PEOPLE = 6.0, 3.0  # how much the usual errors and builds count for
_ODD, _OUTLIER = 2.5, 5.0  # the most standard deviations for which a build, and an error, counts
_LEAST_ERROR_SCALE = 0.7


class BuildSpread(NamedTuple):
    """How the measures vary between people: standard deviations, each (len(MEASURES),)."""

    size_m: Floats
    proportion_m: Floats


@dataclass(frozen=True, eq=False)
class BodyModel:
    """The builds of a recording's people, and how well its cameras and detector measure them.

    Attributes:
        mean_m: the measures of the average person, as this detector places joints.
        error_scale: each measure's errors, against those that the fragments state.
    """

    mean_m: Floats
    builds: BuildSpread
    error_scale: Floats

    @classmethod
    def fit(cls, fragments: Fragments, person: Ints) -> "BodyModel":
        """Where the fragments are of these people. What they don't show stays as is usual."""
        precision = _track_limited(fragments)
        person = np.unique(person, return_inverse=True)[1]
        _, first, stint = np.unique(
            pair_numbers(person, fragments.subtrack), return_index=True, return_inverse=True
        )
        own_m, own_precision = _pool(fragments.body_m, precision, stint)
        body_m, body_precision = _pool(own_m, own_precision, person[first])
        rest = body_precision[person[first]] - own_precision
        compared = (own_precision > 0) & (rest > 0.2 * own_precision)
        squared = (own_m - body_m[person[first]]) ** 2 * own_precision
        squared *= body_precision[person[first]] / np.where(compared, rest, np.inf)
        variance = (squared.clip(max=_OUTLIER**2).sum(0) + _PRIOR_TRACKS) / (
            compared.sum(0) + _PRIOR_TRACKS
        )
        error_scale = np.sqrt(variance).clip(min=_LEAST_ERROR_SCALE)
        return cls(*_fit_builds(body_m, body_precision / error_scale**2), error_scale)

    def sums(self, fragments: Fragments) -> Floats:
        """(N, 2 * len(MEASURES)) what each fragment adds to its person, for `build_likelihood`."""
        precision = _track_limited(fragments) / self.error_scale**2
        return np.hstack([precision * (fragments.body_m - self.mean_m), precision])


def place_counts(parts: Fragments, fragment: Ints, track: Ints) -> Floats:
    """(N, PLACES) how often each fragment chose each place, from its `parts` of up to a minute."""
    # Somebody on the table is not at the place of somebody who leans over it.
    points = np.column_stack([parts.place[:, :2], 10 * (parts.lying > 0.5)])
    weight = np.minimum(parts.duration_s / _PLACE_MEMORY_S, 1)
    place = np.full(len(parts), PLACES - 1)
    cell = np.unique(np.floor(points / _PLACE_M) @ [1, 1e3, 1e6], return_inverse=True)[1]
    for busiest in range(PLACES - 1):
        free = place == PLACES - 1
        if not free.any():
            break
        fullest = free & (cell == np.bincount(cell, weight * free).argmax())
        middle = weight[fullest] @ points[fullest] / weight[fullest].sum()
        place[fullest | (free & (((points - middle) ** 2).sum(axis=1) < _PLACE_M**2))] = busiest
    counts = np.zeros((len(track), PLACES))
    np.add.at(counts, (fragment, place), weight)
    # One long stay shows a habit less surely than as many minutes in several stays.
    counts /= np.sqrt(np.bincount(track, counts.sum(axis=1)).clip(min=1))[track, None]
    return counts


def _track_limited(fragments: Fragments) -> Floats:
    """The fragments' precision, less a bias that is common to a whole track, as clothes give."""
    total = _pool(fragments.body_m, fragments.precision, fragments.subtrack)[1][fragments.subtrack]
    limited: Floats = fragments.precision / (1 + total * BIAS_M**2)
    return limited


def _pool(values: Floats, precision: Floats, group: Ints) -> tuple[Floats, Floats]:
    """The weighted mean of each group, and its precision."""
    sums = np.zeros((group.max() + 1, 2, values.shape[1]))
    np.add.at(sums, group, np.stack([values * precision, precision], axis=1))
    return sums[:, 0] / sums[:, 1].clip(min=1e-9), sums[:, 1]


def _fit_builds(body_m: Floats, precision: Floats) -> tuple[Floats, BuildSpread]:
    """The mean and the spread of these people's measures. A team of like size needs more proof."""
    weight = precision / (precision + PROPORTION_M**-2)
    mean_m = ((weight * body_m).sum(axis=0) + 0.2 * USUAL_M) / (weight.sum(axis=0) + 0.2)
    offset_m, per_m2 = body_m - mean_m, weight / PROPORTION_M**2
    size_precision = per_m2 @ mean_m**2
    size = (per_m2 * offset_m) @ mean_m / (size_precision + 1e-9)
    known = size_precision / (size_precision + 0.02**-2)
    size_variance = (
        known @ np.minimum(size**2, (_ODD * SIZE_SPREAD) ** 2) + _PRIOR_PEOPLE * SIZE_SPREAD**2
    ) / (known.sum() + _PRIOR_PEOPLE)
    misfit = per_m2 * (offset_m - size[:, None] * mean_m) ** 2 - (1 - weight) * (weight > 0)
    prior = _PRIOR_PEOPLE * _MEASURES
    shape_variance = ((weight * misfit.clip(max=_ODD**2)).sum() + prior) / (
        (weight**2).sum() + prior
    )
    return mean_m, BuildSpread(
        np.sqrt(size_variance) * mean_m, np.sqrt(np.clip(shape_variance, 0.1, 4)) * PROPORTION_M
    )


@kernel
def build_likelihood(sums: Floats, builds: BuildSpread) -> float:
    """The logarithm, up to a term that does not depend on how fragments are shared out."""
    fit = size_precision = size_pull = 0.0
    volume = 1.0
    for k in range(_MEASURES):
        pull, precision = sums[k], sums[_MEASURES + k]
        variance, size_m = builds.proportion_m[k] ** 2, builds.size_m[k]
        shrink = 1 / (1 + precision * variance)
        fit += pull * pull * variance * shrink
        size_precision += size_m * size_m * precision * shrink
        size_pull += size_m * pull * shrink
        volume *= shrink
    return (fit + size_pull**2 / (1 + size_precision) + math.log(volume / (1 + size_precision))) / 2


@kernel
def place_likelihood(sums: Floats) -> float:
    """Likewise, for the `place_counts` that end `sums`."""
    total = likelihood = 0.0
    for k in range(2 * _MEASURES, len(sums)):
        if sums[k] > 1e-9:
            total += sums[k]
            likelihood += math.lgamma(_PLACE_CONCENTRATION + sums[k])
            likelihood -= math.lgamma(_PLACE_CONCENTRATION)
    everywhere = PLACES * _PLACE_CONCENTRATION
    return likelihood + math.lgamma(everywhere) - math.lgamma(everywhere + total)
