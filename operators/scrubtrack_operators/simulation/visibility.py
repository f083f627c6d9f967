"""What one camera could see of the bodies, were its detector perfect."""

from dataclasses import dataclass

import numpy as np

from scrubtrack_operators.model.arrays import Bools, Floats
from scrubtrack_operators.model.camera import Camera
from scrubtrack_operators.simulation.body import BODY
from scrubtrack_operators.simulation.occupants import PATIENT, PICTURE, Bodies
from scrubtrack_operators.simulation.room import Room

_KNEES = BODY.index("left_knee", "right_knee")
_SHOULDERS = BODY.index("left_shoulder", "right_shoulder")
_HEAD, _TORSO = BODY.index("head", "torso")
_GIRTH_M = 0.16
# A joint of one's own is hidden only when it is this far behind the middle of the body.
_OWN_DEPTH_M = 0.07
_NEAREST_M = 0.2
_SCREEN_COSINE = 0.35


@dataclass(frozen=True, eq=False)
class Visibility:
    """S bodies at F frames, on the joints of `BODY`.

    Attributes:
        xy: (F, S, J, 2) float32 pixels; NaN outside the picture, behind an obstacle or covered.
        occluded: (F, S, J) whether a body, be it the joint's own, is in front of the joint.
        px_per_m: (F, S) the picture's scale at each body.
        bearing: (F, S) radians from the body's left to the camera, seen from above.
    """

    xy: Floats
    occluded: Bools
    px_per_m: Floats
    bearing: Floats


def find_visibility(camera: Camera, room: Room, bodies: Bodies) -> Visibility:
    """Project `bodies` into `camera`, and find what hides them."""
    local = (bodies.xyz @ camera.rotation.T + camera.translation).astype(np.float32)
    local[..., 2] = np.maximum(local[..., 2], _NEAREST_M)
    in_view = (local[..., 2] > _NEAREST_M) & ~bodies.covered
    points = bodies.xyz[in_view]
    in_view[in_view] = ~np.any([each.hides(points, camera.centre) for each in room.obstacles], 0)
    to_camera = complex(*camera.centre[:2]) - room.monitor
    in_view[:, PICTURE] &= -to_camera.imag > _SCREEN_COSINE * abs(to_camera)

    xy = np.full((*in_view.shape, 2), np.nan, np.float32)
    pixels = camera.project(bodies.xyz[in_view])
    pixels[((pixels < 0) | (pixels >= camera.size)).any(axis=1)] = np.nan
    xy[in_view] = pixels
    px_per_m = np.float32(camera.matrix[0, 0]) / local[:, :, _TORSO, 2]
    left, right = (bodies.xyz[:, :, joint, :2] @ [1, 1j] for joint in _SHOULDERS)
    bearing = np.angle((complex(*camera.centre[:2]) - left) * (left - right).conj())
    return Visibility(xy, _behind_bodies(local), px_per_m, bearing)


def _behind_bodies(local: Floats) -> Bools:
    """(F, S, J) for joints in the camera's axes. A body is a capsule from knees to head."""
    depth_m = local[..., 2]
    u, v = local[..., 0] / depth_m, local[..., 1] / depth_m
    hidden = np.zeros(depth_m.shape, bool)
    for body in range(PATIENT + 1, local.shape[1]):
        ends = np.stack([local[:, body, _KNEES].mean(axis=1), local[:, body, _HEAD]])
        x, y, (z0, z1) = ends.transpose(2, 0, 1)[..., None, None]
        (u0, u1), (v0, v1) = x / [z0, z1], y / [z0, z1]
        du, dv = u1 - u0, v1 - v0
        along = (((u - u0) * du + (v - v0) * dv) / (du**2 + dv**2 + 1e-9)).clip(0, 1)
        axis_m = z0 + along * (z1 - z0)
        aside = (u - u0 - along * du) ** 2 + (v - v0 - along * dv) ** 2
        hidden |= (aside * axis_m**2 < _GIRTH_M**2) & (depth_m > axis_m + _OWN_DEPTH_M)
    return hidden
