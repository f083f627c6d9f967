"""Who is who between two cameras, and by how much their rays miss each other.

Two rays meet if they lie in one half-plane about the line between the cameras. So each ray is
described once, by its half-plane and its slope, and comparing two takes a few operations.
"""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from scrubtrack_operators.model.arrays import Bools, Floats, Ints
from scrubtrack_operators.survey.cameras.samples import MIN_JOINTS, SampledRays, pair_up

TOLERANCE_M = 0.05  # about what a pose network's rays miss by in a good rig

_CHANCE = 0.35  # the similarity that two different people often reach
_TINY = 1e-6


@dataclass(frozen=True, eq=False)
class Bundle:
    """A camera's `people` with their rays along the world's axes, from its (3,) `centre`."""

    centre: Floats
    people: SampledRays

    @classmethod
    def aim(cls, people: SampledRays, rotation: Floats, centre: Floats) -> "Bundle":
        """`rotation` is world to camera: (3, 3), or (N, 3, 3) with one for each person."""
        return cls(centre, replace(people, rays=people.rays @ rotation.astype(np.float32)))


@dataclass(frozen=True, eq=False)
class Crossings:
    """Where matched rays pass each other. All are (M, J, ...), and NaN if they don't.

    Attributes:
        arm: from the first camera to the joint, in metres.
        normal: the unit normal of the plane through both cameras and the joint.
        miss_m: how far the first camera's ray passes from the second's, along `normal`.
    """

    arm: Floats
    normal: Floats
    miss_m: Floats


@dataclass(frozen=True, eq=False)
class PairMatches:
    """The people of two cameras that are each other's best match.

    Attributes:
        rows: (M,) twice, into the people of `one` and of `other`.
        similarity: (M,) 1 where all rays meet, 1/2 where they miss by the tolerance.
    """

    one: Bundle
    other: Bundle
    rows: tuple[Ints, Ints]
    similarity: Floats

    @property
    def moment(self) -> Ints:
        return self.one.people.moment[self.rows[0]]

    @property
    def support(self) -> Floats:
        """(M,) the evidence that the cameras agree: similarity above chance, by weight."""
        weight = self.one.people.weight[self.rows[0]] * self.other.people.weight[self.rows[1]]
        support: Floats = np.sqrt(weight) * np.maximum(self.similarity - _CHANCE, 0) / (1 - _CHANCE)
        return support

    def crossings(self) -> Crossings:
        axes, baseline_m = _axes(self.one, self.other)
        rays = self.one.people.rays[self.rows[0]]
        plane, slope = _about(axes, rays)
        other_plane, other_slope = _about(axes, self.other.people.rays[self.rows[1]])
        closing = slope - other_slope
        radius_m = baseline_m / np.where(closing > _TINY, closing, np.nan)
        between = np.angle(plane * other_plane.conj())
        normal = 1j * plane
        return Crossings(
            arm=rays * (radius_m * np.hypot(1, slope))[..., None],
            normal=np.stack([normal.real, normal.imag], axis=-1) @ axes[:2],
            miss_m=radius_m * between,
        )


def match(one: Bundle, other: Bundle, tolerance_m: float = TOLERANCE_M) -> PairMatches:
    """Pair the people whom two cameras saw at the same moments."""
    axes, baseline_m = _axes(one, other)
    left, right = pair_up(one.people.moment, other.people.moment)
    plane, slope = _about(axes, one.people.rays)
    other_plane, other_slope = _about(axes, other.people.rays)
    # Rays cross at `baseline_m / closing` from the line, and miss by that times `apart`.
    closing = np.maximum(slope[left] - other_slope[right], _TINY) ** 2
    apart = np.abs(plane[left] - other_plane[right]) * np.float32(baseline_m / tolerance_m)
    meets = closing / (closing + apart**2)
    joints = np.count_nonzero(np.isfinite(meets), axis=1)
    similarity = np.fmax(meets, 0).sum(axis=1) / np.maximum(joints, MIN_JOINTS + 2)
    best = (joints >= MIN_JOINTS) & _is_best(left, similarity) & _is_best(right, similarity)
    return PairMatches(one, other, (left[best], right[best]), similarity[best])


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


def _is_best(row: Ints, similarity: Floats) -> Bools:
    best = np.zeros(row.max(initial=0) + 1, similarity.dtype)
    np.maximum.at(best, row, similarity)
    is_best: Bools = similarity == best[row]
    return is_best
