"""The calibration's unit of length, from the size of the rig and of the people in it."""

from dataclasses import replace

import numpy as np
from scipy.spatial.distance import pdist

from scrubtrack_operators.fusion.default.anatomy import rigid_bones_of
from scrubtrack_operators.model.camera import Rig
from scrubtrack_operators.survey.cameras.corrections import Correction, in_metres
from scrubtrack_operators.survey.cameras.panel import Panel

UNITS_M = {"metres": 1.0, "centimetres": 0.01, "millimetres": 0.001}

_USUAL_SPACING_M = 4.0
_SPACINGS_M = (0.1, 50.0)
_MIN_BONES = 10


def infer_unit_m(panel: Panel, rig: Rig) -> float:
    """Of the units that give a rig a room's size, the one that gives people theirs."""
    spacing = np.median(pdist(rig.centres))
    units_m = sorted(UNITS_M.values(), key=lambda unit: _ratio(unit * spacing, _USUAL_SPACING_M))
    possible_m = [unit for unit in units_m if _SPACINGS_M[0] < unit * spacing < _SPACINGS_M[1]]
    size = body_size(with_rig(panel, in_metres(rig, units_m[0]))) if len(possible_m) > 1 else None
    if size is None:
        return units_m[0]
    return min(possible_m, key=lambda unit: _ratio(unit * size, units_m[0]))


def with_rig(panel: Panel, rig: Rig) -> Panel:
    """A panel that has no corrections yet, with the cameras in other poses."""
    return replace(panel, corrections=tuple(map(Correction, rig)))


def body_size(panel: Panel) -> float | None:
    """How large the best matched people are, as a share of an average adult; None without any."""
    bones = rigid_bones_of(panel.sampler.skeleton)
    sizes, weights = [np.empty(0)], [np.empty(0)]
    for matches in map(panel.matches, panel.pairs):
        joints = matches.crossings().arm
        size = np.linalg.norm(joints[:, bones["a"]] - joints[:, bones["b"]], axis=2)
        found = np.isfinite(size) & (matches.likeness > 0)[:, None]
        sizes.append((size / bones["length_m"])[found])
        weights.append(matches.likeness[found.nonzero()[0]].astype(np.float64) ** 4)
    size, weight = np.concatenate(sizes), np.concatenate(weights)
    if len(size) < _MIN_BONES:
        return None
    return float(np.quantile(size, 0.5, weights=weight, method="inverted_cdf"))


def _ratio(one: float, other: float) -> float:
    """How many times the larger holds the smaller."""
    return max(one, other) / max(min(one, other), 1e-12)
