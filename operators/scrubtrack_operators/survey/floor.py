"""Where the floor is: from the people who stand on it, or failing those, from the cameras."""

from dataclasses import dataclass

import numpy as np
from scipy.spatial import KDTree

from scrubtrack_operators.model.anatomy import ANKLE_HEIGHT_M, SHOULDER_HEIGHT_M
from scrubtrack_operators.model.arrays import Bools, Floats, Rows
from scrubtrack_operators.model.camera import Rig
from scrubtrack_operators.model.scene import Floor
from scrubtrack_operators.model.skeleton import Skeleton

WELL_SEEN = 0.45  # networks guess at legs behind a table, with less confidence than this
_HIGHEST_CAMERA_M = 2.5  # a guess, for an empty room
UPRIGHT = np.cos(np.radians(25))
_PLACE_M = 0.4
_MAX_CANDIDATES = 200
_LEAN_WITH_LEGS, _LEAN_WITHOUT = np.radians(3), np.radians(7)
_HEIGHT_SPREAD_M = 0.1
_MIN_SNAP = np.radians(1)


@dataclass(frozen=True, eq=False)
class BodyAxes(Rows):
    """People as three points (N, 3) each, along the calibration's axes; NaN where not well seen."""

    shoulders: Floats
    hips: Floats
    ankles: Floats

    @classmethod
    def of(cls, joints: Floats, skeleton: Skeleton) -> "BodyAxes":
        """From (N, J, 3) `joints`."""
        (spine,) = skeleton.add_spine(joints)
        shoulders, hips = spine[:, skeleton.with_spine.index("torso", "stomach")].swapaxes(0, 1)
        if "left_ankle" not in skeleton or "right_ankle" not in skeleton:
            return cls(shoulders, hips, np.full_like(hips, np.nan))
        return cls(
            shoulders, hips, joints[:, skeleton.index("left_ankle", "right_ankle")].mean(axis=1)
        )

    @property
    def has_legs(self) -> Bools:
        return np.isfinite(self.ankles[:, 0])

    @property
    def axis(self) -> Floats:
        """(N, 3) unit vectors up each body."""
        axis = self.shoulders - np.where(self.has_legs[:, None], self.ankles, self.hips)
        along: Floats = axis / np.linalg.norm(axis, axis=1, keepdims=True)
        return along


def guess_floor(rig: Rig) -> Floor:
    """Cameras hang near the ceiling, look down, and keep the horizon level."""
    right, down, ahead = np.array([camera.rotation for camera in rig]).transpose(1, 0, 2)
    up = -(down + 0.5 * ahead).mean(axis=0)
    up = np.linalg.solve(np.eye(3) + 10 * right.T @ right, up)
    up = nearest_axis(unit(up) if np.linalg.norm(up) > 1e-9 else -down[0], np.radians(10))
    return Floor(up, float((rig.centres @ up).max() - _HIGHEST_CAMERA_M), measured=False)


def find_floor(figures: BodyAxes, rig: Rig, *, snap: bool = True) -> Floor:
    """The floor that most of `figures` stand on; the cameras' guess if none of them stands.

    With `snap`, an axis of the calibration is taken for up unless the people clearly deny it.
    """
    figures = figures[np.isfinite(figures.axis[:, 0])]
    weight = place_weights(figures.shoulders)
    up = _commonest_axis(figures, weight, rig)
    if up is None:
        return guess_floor(rig)
    for _ in range(3):
        standing = figures.axis @ up > UPRIGHT
        up, error = _refine(up, figures[standing], weight[standing])
    up = nearest_axis(up, max(3 * error, _MIN_SNAP)) if snap else up
    return Floor(up, _level_m(up, figures[standing], weight[standing]), measured=True)


def place_weights(points: Floats) -> Floats:
    """Somebody who stays in one place, as the patient does, counts once in all."""
    neighbours = KDTree(points).query_ball_point(points, _PLACE_M, return_length=True)
    weight: Floats = 1 / neighbours
    return weight


def _commonest_axis(figures: BodyAxes, weight: Floats, rig: Rig) -> Floats | None:
    """The body axis that most others share, of those that put every camera above the floor.

    Taken as upright, a patient would have the cameras beyond their feet underground.
    """
    chosen = figures[:: 1 + len(figures) // _MAX_CANDIDATES]
    axes = chosen.axis
    lowest_m = (axes @ rig.centres.T).min(axis=1) - (axes * chosen.shoulders).sum(axis=1)
    steepest = (axes @ np.array([camera.rotation[2] for camera in rig]).T).max(axis=1)
    axes = axes[(lowest_m > -SHOULDER_HEIGHT_M) & (steepest < 0.35)]
    if not len(axes):
        return None
    best: Floats = axes[((axes @ figures.axis.T > UPRIGHT) @ weight).argmax()]
    return best


def _refine(up: Floats, figures: BodyAxes, weight: Floats) -> tuple[Floats, float]:
    """A better `up` and its error in radians, from how bodies lean and how their heights slope."""
    across = Floor(up, 0, measured=True).axes[:2]
    lean = figures.axis @ across.T
    spread = np.array([_LEAN_WITHOUT, _LEAN_WITH_LEGS]).take(figures.has_legs.astype(int))
    trust = weight / (spread**2 + (lean**2).sum(axis=1) / 2)
    information, pull = trust.sum() * np.eye(2), trust @ lean
    for points, spread_m in (
        (figures.shoulders, _HEIGHT_SPREAD_M),
        (figures.ankles, _HEIGHT_SPREAD_M / 2),
    ):
        seen = np.isfinite(points[:, 0])
        if seen.any():
            height_m = points[seen] @ up
            trust = weight[seen] / (spread_m**2 + (height_m - np.median(height_m)) ** 2)
            offset = points[seen] - np.average(points[seen], axis=0, weights=trust)
            place = offset @ across.T
            information += (trust * place.T) @ place
            pull -= (trust * place.T) @ (offset @ up)
    covariance = np.linalg.inv(information)
    return unit(up + covariance @ pull @ across), float(np.sqrt(covariance.trace()))


def _level_m(up: Floats, figures: BodyAxes, weight: Floats) -> float:
    """By the ankles if enough show; else by the higher shoulders, since some sit or stoop."""
    legs = figures.has_legs
    if weight[legs].sum() > 0.15 * weight.sum():
        return _middle(figures.ankles[legs] @ up, 0.2, 0.7, weight[legs]) - ANKLE_HEIGHT_M
    return _middle(figures.shoulders @ up, 0.4, 0.8, weight) - SHOULDER_HEIGHT_M


def _middle(values: Floats, low: float, high: float, weight: Floats) -> float:
    """The mean of the `values` between two quantiles."""
    shares = np.linspace(low, high, 20)
    return float(np.quantile(values, shares, weights=weight, method="inverted_cdf").mean())


def nearest_axis(up: Floats, tolerance: float) -> Floats:
    """The nearest of the calibration's axes if it is within `tolerance` radians, else `up`."""
    nearest = np.abs(up).argmax()
    axis: Floats = np.eye(3)[nearest] * np.sign(up[nearest]) + 0.0
    return axis if axis @ up > np.cos(tolerance) else up


def unit(vector: Floats) -> Floats:
    return vector / np.linalg.norm(vector)
