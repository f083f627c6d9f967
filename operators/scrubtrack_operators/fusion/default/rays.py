"""Keypoints as rays in the floor's frame. From here on, the method knows nothing of pixels."""

from typing import Annotated

import numpy as np

from scrubtrack_operators.fusion.default.vectors import Vec, dot, moved, norm, sub, vec
from scrubtrack_operators.model.arrays import Floats
from scrubtrack_operators.model.detections import Detections
from scrubtrack_operators.model.kernel import Records, kernel, records
from scrubtrack_operators.model.scene import Scene

NEAREST_M = 0.3  # no joint is closer to a lens
_EDGE_PX = 1.5  # networks pin a joint that lies outside the picture to its edge


class Ray:
    """The line of sight to one keypoint.

    Attributes:
        weight: 1/m², the inverse variance of how far it misses its joint; 0 if there is no ray.
    """

    origin: Annotated[Floats, "f8", 3]
    direction: Annotated[Floats, "f8", 3]
    weight: Annotated[float, "f8"]
    confidence: Annotated[float, "f8"]


def cast_rays(found: Detections, scene: Scene, noise_m: Floats, min_confidence: float) -> Records:
    """(N, J) `Ray` records, given (J,) the noise of each joint's keypoints at full confidence."""
    rays = records(Ray, *found.confidence.shape)
    usable = found.confidence >= min_confidence
    for index, camera in enumerate(scene.rig):
        own = np.flatnonzero(found.camera == index)
        pixels = found.xy[own]
        x, y = pixels[..., 0], pixels[..., 1]
        right, bottom = np.subtract(camera.size, 1 + _EDGE_PX)
        usable[own] &= (x > _EDGE_PX) & (x < right) & (y > _EDGE_PX) & (y < bottom)
        rays["origin"][own] = scene.floor.to_floor(camera.centre)
        rays["direction"][own] = camera.rays(pixels) @ scene.floor.axes.T
    usable &= np.isfinite(rays["direction"][..., 0])
    rays["confidence"] = np.where(usable, np.minimum(found.confidence, 1), 0)
    rays["weight"] = (rays["confidence"] / noise_m) ** 2
    return rays


@kernel
def towards(ray: Ray, point: Vec) -> Vec:
    """The shortest way from `point` to `ray`."""
    origin, direction = sub(vec(ray.origin), point), vec(ray.direction)
    return moved(origin, direction, max(-dot(origin, direction), NEAREST_M))


@kernel
def crossing(a: Ray, b: Ray) -> tuple[Vec, float]:
    """The point where two rays come closest, and the gap between them there."""
    u, v = vec(a.direction), vec(b.direction)
    baseline, cosine = sub(vec(b.origin), vec(a.origin)), dot(u, v)
    along = (dot(baseline, u) - cosine * dot(baseline, v)) / max(1 - cosine * cosine, 1e-9)
    on_a = moved(vec(a.origin), u, max(along, NEAREST_M))
    gap = towards(b, on_a)
    return moved(on_a, gap, 0.5), norm(gap)
