"""How likely it is that some fragments are of one person, by their build and their places of work.

A person's measures are a common size and proportions of their own, all Gaussian, and their time is
shared between places as a Dirichlet distribution says. Both can be integrated out, which leaves a
likelihood that depends on sums over the fragments alone.
"""

import math
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from scrubtrack_operators.fusion.identity.body import (
    BIAS_M,
    HEIGHT,
    MEASURES,
    PROPORTION_M,
    SIZE_SPREAD,
    USUAL_M,
    level,
)
from scrubtrack_operators.fusion.identity.fragments import Fragments, pool
from scrubtrack_operators.fusion.identity.minute import pair_numbers
from scrubtrack_operators.model.arrays import Floats, Ints
from scrubtrack_operators.model.kernel import kernel

PLACES = 8  # the busiest, and one for everywhere else

_MEASURES = len(MEASURES)
_PLACE_M = 0.5
_HABIT_CHOICES = 3.2  # how much everybody's habits count for; the less, the more people differ
_PLACE_MEMORY_S = 45.0  # so long at a place counts as one choice of it
_PRIOR_TRACKS, _PRIOR_PEOPLE = 15.0, 3.0  # how much the usual errors and builds count for
_ODD, _OUTLIER = 2.5, 3.0  # the most standard deviations for which a build, and an error, counts
_LEAST_ERROR_SCALE = 0.7
_SPOT_M = 0.8  # the cameras see somebody alike anywhere in a square of this side
_SPOT_BIAS, _STAY_BIAS = 1.5, 0.5  # times `BIAS_M`: the errors that last on a spot, and in a track
_FLOOR_SLOPE = 0.01  # how far from level a floor that people showed may be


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
        precision = fragments.precision
        person = np.unique(person, return_inverse=True)[1]
        _, first, stint = np.unique(
            pair_numbers(person, fragments.subtrack), return_index=True, return_inverse=True
        )
        own_m, own_precision = pool(fragments.body_m, precision, stint)
        body_m, body_precision = pool(own_m, own_precision, person[first])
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
        precision = fragments.precision / self.error_scale**2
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


def usual_habits(counts: Floats) -> Floats:
    """The Dirichlet distribution's parameters. A place where everybody goes tells nobody apart."""
    chosen = counts.sum(axis=0) + 1
    habits: Floats = _HABIT_CHOICES * chosen / chosen.sum()
    return habits


def on_level_floor(fragments: Fragments, person: Ints) -> Fragments:
    """`fragments`, without the slope of the floor that makes people taller at one end of the room.

    Each `person` is corrected by the slope that the others show, so that a wrong link between a
    taller and a shorter one is not taken for a slope.
    """
    place = fragments.place[:, :2] - fragments.place[:, :2].mean(axis=0)
    points = np.column_stack([place, fragments.body_m[:, HEIGHT]])
    weight = fragments.precision[:, [HEIGHT] * 3]
    offset = points - pool(points, weight, person)[0][person]
    own = np.zeros((person.max() + 1, 2, 3))
    np.add.at(own, person, offset[:, :2, None] * (weight * offset)[:, None])
    others = own.sum(axis=0) - own
    slope = np.linalg.solve(others[..., :2] + np.eye(2) / _FLOOR_SLOPE**2, others[..., 2:])[..., 0]
    body_m = fragments.body_m.copy()
    body_m[:, HEIGHT] -= (place * slope[person]).sum(axis=1)
    return replace(fragments, body_m=body_m)


def with_lasting_errors(parts: Fragments) -> Fragments:
    """Their precision, less the errors that last while somebody keeps their place, or clothes."""
    cell = np.unique(np.round(level(parts.place) / _SPOT_M), return_inverse=True)[1]
    spot = np.unique(pair_numbers(parts.track, cell), return_inverse=True)[1]
    precision = parts.precision
    for group, share in ((spot, _SPOT_BIAS), (parts.track, _STAY_BIAS)):
        total = pool(parts.body_m, precision, group)[1][group]
        precision = precision / (1 + total * (share * BIAS_M) ** 2)
    return replace(parts, precision=precision)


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
def place_likelihood(sums: Floats, habits: Floats) -> float:
    """Likewise, for the `place_counts` that end `sums`, and their `usual_habits`."""
    counts = sums[2 * _MEASURES :]
    total = likelihood = 0.0
    for k in range(len(counts)):
        if counts[k] > 1e-9:
            total += counts[k]
            likelihood += math.lgamma(habits[k] + counts[k]) - math.lgamma(habits[k])
    return likelihood + math.lgamma(_HABIT_CHOICES) - math.lgamma(_HABIT_CHOICES + total)
