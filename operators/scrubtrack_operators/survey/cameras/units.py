"""The calibration's unit of length, from the size of the rig and of the people in it."""

import numpy as np
from scipy.spatial.distance import pdist

from scrubtrack_operators.model.anatomy import rigid_bones_of
from scrubtrack_operators.model.camera import Rig
from scrubtrack_operators.survey.cameras.consensus import CameraConsensus

UNITS_M = {"metres": 1.0, "centimetres": 0.01, "millimetres": 0.001}

_USUAL_SPACING_M = 4.0
_SPACINGS_M = (0.1, 50.0)
_HUMAN_SIZES = (0.55, 1.6)
_MIN_BONES = 10


def possible_units_m(rig: Rig) -> list[float]:
    """The units that give `rig` the size of a room, the likeliest first. At least one."""
    usual_m = usual_unit_m(rig)
    first, *others = sorted(UNITS_M.values(), key=lambda unit: abs(np.log(unit / usual_m)))
    least_m, most_m = np.multiply(_SPACINGS_M, usual_m / _USUAL_SPACING_M)
    return [first, *(unit for unit in others if least_m < unit < most_m)]


def usual_unit_m(rig: Rig) -> float:
    """The unit, of any length, by which the cameras stand as far apart as they usually do.

    A lone camera is taken to stand that far from the origin. Its unit moves only the origin.
    """
    points = rig.centres if len(rig) > 1 else np.vstack([rig.centres, np.zeros(3)])
    return _USUAL_SPACING_M / max(float(np.median(pdist(points))), 1e-9)


def is_human(size: float | None) -> bool:
    """Whether a `body_size` is one that people have. None is no evidence against."""
    return size is None or _HUMAN_SIZES[0] < size < _HUMAN_SIZES[1]


def body_size(consensus: CameraConsensus) -> float | None:
    """How large the best matched people are, as a share of an average adult; None without any."""
    bones = rigid_bones_of(consensus.sampler.skeleton)
    sizes, weights = [np.empty(0)], [np.empty(0)]
    for matches in map(consensus.matches, consensus.pairs):
        joints = matches.crossings().arm
        size = np.linalg.norm(joints[:, bones["a"]] - joints[:, bones["b"]], axis=2)
        found = np.isfinite(size) & (matches.similarity > 0)[:, None]
        sizes.append((size / bones["length_m"])[found])
        weights.append(matches.similarity[found.nonzero()[0]].astype(np.float64) ** 4)
    size, weight = np.concatenate(sizes), np.concatenate(weights)
    if len(size) < _MIN_BONES:
        return None
    return float(np.quantile(size, 0.5, weights=weight, method="inverted_cdf"))
