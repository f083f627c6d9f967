"""The floor as one camera without depth shows it: the one on which people come out upright.

Given a floor, the ray to somebody's feet says where they stand, and so where their shoulders
should appear. The tilt and height of the floor are fitted so that they do.
"""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import least_squares

from scrubtrack_operators.model.anatomy import ANKLE_HEIGHT_M, HIP_HEIGHT_M, SHOULDER_HEIGHT_M
from scrubtrack_operators.model.arrays import Floats, Rows
from scrubtrack_operators.model.camera import Camera
from scrubtrack_operators.model.detections import Detections
from scrubtrack_operators.model.scene import Floor
from scrubtrack_operators.model.skeleton import Skeleton
from scrubtrack_operators.survey.floor import WELL_SEEN, nearest_axis, place_weights, unit

_MIN_FIGURES = 10
_MISS_M = 0.08  # of the shoulders, by stature, lean and keypoints; a worse one may be sitting
_PLACE_RANGE_M = 4.0  # at which directions count as one place
_FIRST_PITCHES = np.radians([10, 35, 60])
_USUAL_HEIGHT_M, _HEIGHT_SPREAD_M = 2.5, 1.0  # of a camera; a weak hold, for people on one spot
_PITCH_SPREAD = np.radians(30)  # likewise
_LEAST_DIP = 0.02  # the sine of a ray's slope; a flatter one meets the floor nowhere near
_MIN_SNAP = np.radians(3)  # everybody leans a little the same way, however many there are
_MAX_ERROR = np.radians(8)  # beyond it, as with people on one spot, the floor is only a guess
_LEVEL_SNAP = 0.08  # of the camera's height, which rests on people being of average stature


@dataclass(frozen=True, eq=False)
class _Figures(Rows):
    """(N, 3) unit rays to shoulders and to ankles or hips; (N,) how high the latter are."""

    top: Floats
    base: Floats
    base_m: Floats


def find_floor_alone(found: Detections, camera: Camera, skeleton: Skeleton) -> Floor | None:
    """From the people whom `camera` has `found`. None if too few show their trunk."""
    figures = _figures(found, camera, skeleton)
    if len(figures) < _MIN_FIGURES:
        return None
    weight = np.sqrt(place_weights(_PLACE_RANGE_M * figures.top))
    ahead = unit(figures.top.mean(axis=0))
    rise = (figures.top - figures.base).mean(axis=0)
    rise = unit(rise - (rise @ ahead) * ahead)

    def up_of(angles: Floats) -> Floats:
        pitch, roll = angles
        upright = np.cos(roll) * rise + np.sin(roll) * np.cross(ahead, rise)
        up: Floats = np.cos(pitch) * upright - np.sin(pitch) * ahead
        return up

    def residuals(up: Floats, height_m: float) -> Floats:
        misses = weight[:, None] * _robust(_misses_m(figures, up, height_m) / _MISS_M)
        pitch = (np.arcsin(-up @ ahead) - _FIRST_PITCHES[1]) / _PITCH_SPREAD
        return np.append(misses, [pitch, (height_m - _USUAL_HEIGHT_M) / _HEIGHT_SPREAD_M])

    fits = (
        least_squares(lambda x: residuals(up_of(x[:2]), x[2]), [pitch, 0, _USUAL_HEIGHT_M])
        for pitch in _FIRST_PITCHES
    )
    best = min(fits, key=lambda fit: fit.cost)
    error = np.sqrt(np.linalg.pinv(best.jac.T @ best.jac)[:2, :2].trace())
    up = nearest_axis(up_of(best.x[:2]), max(3 * error, _MIN_SNAP))
    height_m = least_squares(lambda x: residuals(up, x[0]), best.x[2:]).x[0]
    level_m = float(camera.centre @ up - height_m)
    is_at_origin = np.abs(up).max() == 1 and abs(level_m) < _LEVEL_SNAP * height_m
    return Floor(up, 0.0 if is_at_origin else level_m, bool(is_at_origin or error < _MAX_ERROR))


def _figures(found: Detections, camera: Camera, skeleton: Skeleton) -> _Figures:
    xy = np.where(found.confidence[..., None] > WELL_SEEN, found.xy, np.nan)
    (points,) = skeleton.add_spine(xy)
    top, base = points[:, skeleton.with_spine.index("torso", "stomach")].transpose(1, 0, 2)
    base_m = np.full(len(found), HIP_HEIGHT_M)
    if "left_ankle" in skeleton and "right_ankle" in skeleton:
        ankles = xy[:, skeleton.index("left_ankle", "right_ankle")].mean(axis=1)
        has_legs = np.isfinite(ankles[:, 0])
        base[has_legs], base_m[has_legs] = ankles[has_legs], ANKLE_HEIGHT_M
    figures = _Figures(camera.rays(top), camera.rays(base), base_m)
    return figures[np.isfinite(figures.top[:, 0] + figures.base[:, 0])]


def _misses_m(figures: _Figures, up: Floats, height_m: float) -> Floats:
    """(N, 3) from each shoulders' ray to where an upright adult's shoulders would be."""
    dip = np.maximum(-figures.base @ up, _LEAST_DIP)
    base = figures.base * ((height_m - figures.base_m) / dip)[:, None]
    top = base + (SHOULDER_HEIGHT_M - figures.base_m)[:, None] * up
    misses: Floats = top - (top * figures.top).sum(axis=1, keepdims=True) * figures.top
    return misses


def _robust(misses: Floats) -> Floats:
    """Shrunk so that their squares sum to Geman and McClure's loss, which lets go of a patient."""
    shrunk: Floats = misses / np.sqrt(1 + (misses**2).sum(axis=1, keepdims=True) / 4)
    return shrunk
