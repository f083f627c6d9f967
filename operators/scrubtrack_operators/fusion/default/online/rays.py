"""Keypoints as rays in the floor's frame. From here on, the method knows nothing of pixels."""

from typing import Annotated, NamedTuple

import numpy as np

from scrubtrack_operators.fusion.default.tracks import Parameters, Track
from scrubtrack_operators.fusion.default.vectors import ZERO, Vec, dot, moved, norm, put, sub, vec
from scrubtrack_operators.model.arrays import Floats
from scrubtrack_operators.model.kernel import Records, inline_kernel, kernel
from scrubtrack_operators.model.scene import Scene

NEAREST_M = 0.3  # no joint is closer to a lens
_GRID_CELLS = 64
_EDGE_PX = 1.5  # networks pin a joint that lies outside the picture to its edge


class Ray:
    """The line of sight to one keypoint.

    Attributes:
        weight: 1/m², the inverse variance of how far it misses its joint; 0 if there is no ray.
        range_m: how far along it the joint is, by the camera's depth.
        range_weight: 1/m², the inverse variance of that; 0 if there is no range.
        is_guessed: whether the joint is hidden, and `range_m` only a place to start from.
    """

    origin: Annotated[Floats, "f8", 3]
    direction: Annotated[Floats, "f8", 3]
    weight: Annotated[float, "f8"]
    confidence: Annotated[float, "f8"]
    range_m: Annotated[float, "f8"]
    range_weight: Annotated[float, "f8"]
    is_guessed: Annotated[bool, "?"]


class Lenses(NamedTuple):
    """The rig as tables, since inverting a lens model for each keypoint costs more than tracking.

    Attributes:
        origin: (C, 3) where the cameras are.
        axis: (C, 3) where they look.
        size: (C, 2) their pictures' width and height in pixels.
        direction: (C, G, G, 3) lines of sight on a grid over each picture, by x and then y. They
            end on the image plane, so that interpolation is exact but for the distortion.
    """

    origin: Floats
    axis: Floats
    size: Floats
    direction: Floats

    @classmethod
    def of(cls, scene: Scene) -> "Lenses":
        ticks = np.linspace(0, 1, _GRID_CELLS + 1)
        grid = np.stack(np.meshgrid(ticks, ticks, indexing="ij"), axis=-1)
        direction = [
            camera.normalise(grid * camera.size) @ camera.rotation[:2] + camera.rotation[2]
            for camera in scene.rig
        ]
        return cls(
            scene.floor.to_floor(scene.rig.centres),
            np.array([camera.rotation[2] for camera in scene.rig]) @ scene.floor.axes.T,
            np.array([camera.size for camera in scene.rig], np.float64),
            np.array(direction) @ scene.floor.axes.T,
        )


@inline_kernel
def cast(ray: Ray, lenses: Lenses, camera: int, x: float, y: float) -> bool:
    """Aim `ray` through the pixel (x, y) of `camera`. Says whether that is inside the picture."""
    width, height = lenses.size[camera, 0], lenses.size[camera, 1]
    if not (_EDGE_PX < x < width - 1 - _EDGE_PX and _EDGE_PX < y < height - 1 - _EDGE_PX):
        return False
    u, v = _GRID_CELLS * x / width, _GRID_CELLS * y / height
    direction = ZERO
    for i in range(int(u), int(u) + 2):
        for k in range(int(v), int(v) + 2):
            share = (1 - abs(u - i)) * (1 - abs(v - k))
            direction = moved(direction, vec(lenses.direction[camera, i, k]), share)
    length = norm(direction)
    put(ray.origin, vec(lenses.origin[camera]))
    put(ray.direction, moved(ZERO, direction, 1 / length))
    return length > 0


@kernel
def towards(ray: Ray, point: Vec) -> Vec:
    """The shortest way from `point` to `ray`."""
    origin, direction = sub(vec(ray.origin), point), vec(ray.direction)
    return moved(origin, direction, max(-dot(origin, direction), NEAREST_M))


@kernel
def point_of(ray: Ray) -> Vec:
    """Where a ray with a range puts its joint."""
    return moved(vec(ray.origin), vec(ray.direction), ray.range_m)


@kernel
def beyond_m(ray: Ray, point: Vec) -> float:
    """How far the range of `ray` lies behind `point`."""
    return ray.range_m - dot(sub(point, vec(ray.origin)), vec(ray.direction))


@kernel
def crossing(a: Ray, b: Ray) -> tuple[Vec, float]:
    """The point where two rays come closest, and the gap between them there."""
    u, v = vec(a.direction), vec(b.direction)
    baseline, cosine = sub(vec(b.origin), vec(a.origin)), dot(u, v)
    along = (dot(baseline, u) - cosine * dot(baseline, v)) / max(1 - cosine * cosine, 1e-9)
    on_a = moved(vec(a.origin), u, max(along, NEAREST_M))
    gap = towards(b, on_a)
    return moved(on_a, gap, 0.5), norm(gap)


@kernel
def mean_confidence(rays: Records) -> float:
    total = 0.0
    for ray in rays:
        total += ray.confidence
    return total / len(rays)


@inline_kernel
def ray_of(track: Track, camera: int, j: int, rays: Records, params: Parameters) -> Ray:
    """The ray that `camera` has for the joint `j` of `track`, once its sides are put right."""
    joint = params.joints[j]
    keypoint = joint.mirror if track.mirrored[camera] & joint.half else j
    ray: Ray = rays[track.detection[camera], keypoint]
    return ray
