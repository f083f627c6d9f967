"""Which cameras of a rig are mounted upside down or on their side.

A calibration's axes may point anywhere, so down is sought: the direction by which the cameras
stand most as cameras usually do. That is level, with their pictures upright, and not looking up.
"""

from collections.abc import Sequence

import numpy as np

from scrubtrack_operators.model.arrays import Floats
from scrubtrack_operators.model.camera import Camera

_DIRECTIONS = 4000
# Costs for one camera, in sines of an angle: being turned is as odd as being 12° off level.
_TURNED = 0.2
# Looking up or down by more than these, 15° and 58°, costs too.
_HIGHEST, _STEEPEST = 0.25, 0.85
# Most calibrations have z up. That decides between readings that the cameras leave equal.
_Z_UP = 0.15
# A turn that is wrong ruins a sound camera, so the best reading must beat all others by this.
_MARGIN = 0.08
_MOST_OFF_LEVEL = 0.45
# It is a doubt if the cameras may all be upright: within 20° of level, and looking up by 45°.
_ASKEW, _UPWARDS = 0.34, 0.7
# A camera that looks down within 26° of the vertical has no upright.
_OVERHEAD = 0.9


def mounting_turns(cameras: Sequence[Camera]) -> list[int]:
    """The quarter turns anticlockwise that stand each camera's pictures upright; 0 if in doubt."""
    if len(cameras) < 2:
        return [0] * len(cameras)
    down = np.vstack([_sphere(_DIRECTIONS), np.eye(3), -np.eye(3)])
    right, bottom, ahead = np.einsum("cij,dj->idc", [each.rotation for each in cameras], down)
    turns = np.argmax([bottom, -right, -bottom, right], axis=0)
    off_level, along = np.sort(np.abs([right, bottom]), axis=0)
    cost = np.sum(
        off_level
        + _TURNED * (turns > 0)
        + np.maximum(0, -ahead - _HIGHEST)
        + np.maximum(0, ahead - _STEEPEST),
        axis=1,
    ) - _Z_UP * (down[:, 2] == -1)
    downwards = np.mean([-each.rotation[2, 2] for each in cameras])
    if downwards > 0 and _hang_above_origin(cameras):
        if downwards > _OVERHEAD:
            return [0] * len(cameras)
        # All upside down looks much like all upright, but for where the floor then lies.
        cost[down[:, 2] > _UPWARDS] = np.inf
    best = cost.argmin()
    is_sound = ((turns == 0) & (off_level < _ASKEW) & (ahead > -_UPWARDS)).all(axis=1)
    is_most = 2 * np.count_nonzero(turns[best]) > len(cameras)
    # Two cameras are level by some direction or other. Only z up settles that, or any other doubt.
    is_doubtful = len(cameras) == 2 or is_most or np.isfinite(cost[is_sound]).any()
    if is_doubtful and not (down[best, 2] == -1 and _hang_above_origin(cameras)):
        return [0] * len(cameras)
    is_sure = (turns[cost < cost[best] + _MARGIN] == turns[best]).all(axis=0)
    # A half turn helps however askew a camera is, and a quarter turn only if it is nearly level.
    is_square = off_level[best] < _MOST_OFF_LEVEL * along[best]
    is_worth_it = (is_square | (turns[best] == 2)) & (ahead[best] < _OVERHEAD)
    return [int(each) for each in turns[best] * (is_sure & is_worth_it)]


def _hang_above_origin(cameras: Sequence[Camera]) -> bool:
    """Whether they are all well up the z axis, as they are where z is the height above a floor."""
    centres = np.array([each.centre for each in cameras])
    return bool(centres[:, 2].min() > 0.1 * np.ptp(centres, axis=0).max())


def _sphere(count: int) -> Floats:
    """(count, 3) unit vectors, evenly spread on a Fibonacci spiral."""
    z = np.linspace(-1, 1, count + 2)[1:-1]
    angle, radius = np.arange(count) * np.pi * (3 - np.sqrt(5)), np.sqrt(1 - z**2)
    return np.column_stack([radius * np.cos(angle), radius * np.sin(angle), z])
