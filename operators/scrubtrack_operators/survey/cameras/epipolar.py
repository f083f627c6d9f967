"""Who is who between two cameras, by how closely their rays meet.

Two rays meet if they lie in one half-plane about the line between the cameras. So each ray is
described once, by its half-plane and its slope, and comparing two takes a few operations.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from scrubtrack_operators.model.arrays import Bools, Floats, Ints
from scrubtrack_operators.survey.cameras.samples import MIN_JOINTS, SampledPeople, is_best, pair_up

TOLERANCE_M = 0.05  # about what a pose network's rays miss by in a good rig

_CHANCE = 0.35  # the similarity that two different people often reach
_TINY = 1e-6
_PAIRS_AT_ONCE = 20_000  # so many fit a processor's cache


@dataclass(frozen=True, eq=False)
class Bundle:
    """A camera's `people` as (N, J, 3) float32 `rays` along the world's axes, from its `centre`."""

    centre: Floats
    people: SampledPeople
    rays: Floats

    def __getitem__(self, rows: Ints | Bools) -> "Bundle":
        return Bundle(self.centre, self.people[rows], self.rays[rows])


@dataclass(frozen=True, eq=False)
class PairMatches:
    """Every two people whom two cameras saw at one moment.

    Attributes:
        rows: (M,) twice, into the people of `one` and of `other`.
        similarity: (M,) 1 where all rays meet, 1/2 where they miss by the tolerance; NaN with
            too few joints in common.
    """

    one: Bundle
    other: Bundle
    rows: tuple[Ints, Ints]
    similarity: Floats

    @property
    def moment(self) -> Ints:
        return self.one.people.moment[self.rows[0]]

    @cached_property
    def is_mutual(self) -> Bools:
        """(M,) whether each is the other's best match."""
        score = np.nan_to_num(self.similarity)
        return is_best(self.rows[0], score) & is_best(self.rows[1], score) & (score > 0)

    @property
    def weight(self) -> Floats:
        return np.sqrt(
            self.one.people.weight[self.rows[0]] * self.other.people.weight[self.rows[1]]
        )

    @property
    def support(self) -> Floats:
        """(M,) the evidence that the cameras agree: best matches above chance, by weight."""
        return np.asarray(self.weight * self.is_mutual * above_chance(self.similarity))

    def crossings(self, chosen: Bools) -> Floats:
        """(N, J, 3) where the rays of the `chosen` pairs pass each other; NaN if they part."""
        axes, baseline_m = _axes(self.one, self.other)
        rays = self.one.rays[self.rows[0][chosen]]
        _, slope = _about(axes, rays)
        closing = slope - _about(axes, self.other.rays[self.rows[1][chosen]])[1]
        radius_m = baseline_m / np.where(closing > _TINY, closing, np.nan)
        return np.asarray(self.one.centre + rays * (radius_m * np.hypot(1, slope))[..., None])


def above_chance(similarity: Floats) -> Floats:
    """From 0 for two different people to 1 for perfect keypoints of the same one."""
    return np.asarray(np.fmax(similarity - _CHANCE, 0) / (1 - _CHANCE))


def match(one: Bundle, other: Bundle, tolerance_m: float = TOLERANCE_M) -> PairMatches:
    """Compare the people whom two cameras saw at the same moments."""
    rows = pair_up(one.people.moment, other.people.moment)
    return PairMatches(one, other, rows, compare(one, other, rows, tolerance_m))


def compare(one: Bundle, other: Bundle, rows: tuple[Ints, Ints], tolerance_m: float) -> Floats:
    """(M,) the similarity of any pairs of people, as in `PairMatches`."""
    axes, baseline_m = _axes(one, other)
    plane, slope = _about(axes, one.rays)
    other_plane, other_slope = _about(axes, other.rays)
    similarity = np.empty(len(rows[0]), np.float32)
    for start in range(0, len(similarity), _PAIRS_AT_ONCE):
        part = slice(start, start + _PAIRS_AT_ONCE)
        left, right = rows[0][part], rows[1][part]
        # Rays cross at `baseline_m / closing` from the line, and miss by that times `apart`.
        closing = np.maximum(slope[left] - other_slope[right], _TINY) ** 2
        apart = np.abs(plane[left] - other_plane[right]) * np.float32(baseline_m / tolerance_m)
        meets = closing / (closing + apart**2)
        joints = np.count_nonzero(np.isfinite(meets), axis=1)
        mean = np.fmax(meets, 0).sum(axis=1) / np.maximum(joints, MIN_JOINTS + 2)
        similarity[part] = np.where(joints >= MIN_JOINTS, mean, np.nan)
    return similarity


def _axes(one: Bundle, other: Bundle) -> tuple[Floats, float]:
    """(3, 3) right-handed axes as rows, the last from `one` to `other`; and how far that is."""
    baseline = other.centre - one.centre
    length_m = float(np.linalg.norm(baseline))
    along = baseline / length_m if length_m else np.eye(3)[2]
    across = np.eye(3)[np.abs(along).argmin()]
    across = across - (across @ along) * along
    across /= np.linalg.norm(across)
    return np.array([across, np.cross(along, across), along], np.float32), length_m


def _about(axes: Floats, rays: Floats) -> tuple[NDArray[np.complex64], Floats]:
    """Each ray's half-plane as a complex unit, and its advance along the line for a step out."""
    x, y, z = (axes @ rays.reshape(-1, 3).T).reshape(3, *rays.shape[:-1])
    outward = 1 / np.sqrt(x * x + y * y + np.float32(_TINY))
    return (x + 1j * y) * outward, z * outward
