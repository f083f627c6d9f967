"""From the depth at a detection's keypoints to how far its joints are along their rays.

A sensor measures the first surface on a ray. That is the skin before the joint, or else something
that hides it, or the wall behind a keypoint that missed its limb. The body's shape tells which.
"""

import math

from scrubtrack_operators.fusion.default.online.hidden import mark_hidden
from scrubtrack_operators.fusion.default.online.rays import Ray, point_of
from scrubtrack_operators.fusion.default.tracks import Parameters
from scrubtrack_operators.fusion.default.vectors import Vec, dot, norm, sub, vec
from scrubtrack_operators.model.arrays import Floats
from scrubtrack_operators.model.kernel import Records, kernel

MIN_RANGES = 4  # of a detection that is to place a body by itself

_FLESH_ERROR_M = 0.03  # and half of the joint's flesh: clothes, and the angle that it is seen from
_SENSOR_ERROR = 0.008  # as a share of the range
_BODY_DEPTH_M = 0.3  # joints within this of one range back it
_SIZE_SPREAD = 0.2  # of the apparent size against an adult's, as a logarithm
_SIZES = (0.55, 1.7)  # outside these, a range is an occluder's or the wall's
_FORESHORTENING = 0.8  # an adult looks this large, or larger, from most of the ceiling
_MAX_STRETCH, _STRETCH_SLACK_M = 1.15, 0.1  # how far bones may span beyond their usual length
_PENDING = -1.0


@kernel
def measure_ranges(rays: Records, depth_m: Floats, axis: Vec, params: Parameters) -> int:
    """Give one detection's `rays` the ranges that one body can account for, and count those."""
    pending = 0
    for j, ray in enumerate(rays):
        ray.range_m, ray.range_weight, ray.is_guessed = 0.0, 0.0, False
        if ray.weight > 0 and depth_m[j] > 0:
            ray.range_m = depth_m[j] / dot(vec(ray.direction), axis) + params.joints[j].flesh_m
            ray.range_weight, pending = _PENDING, pending + 1
    size_per_m = _size_per_m(rays, params)
    body_m = _body_range_m(rays, size_per_m, params)
    for _ in range(pending):
        j = _nearest_pending(rays, body_m)
        ray = rays[j]
        fits = math.isfinite(body_m) and _is_within_reach(j, rays, params)
        ray.range_weight = _weight(ray, params.joints[j].flesh_m) if fits else 0.0
    size = size_per_m * body_m if size_per_m > 0 else 1.0
    mark_hidden(rays, min(max(size / _FORESHORTENING, params.min_size), 1.0), params)
    count = 0
    for ray in rays:
        count += ray.range_weight > 0
    return count


@kernel
def _body_range_m(rays: Records, size_per_m: float, params: Parameters) -> float:
    """The range that most joints share and that makes the body human in size; else infinite.

    At an occluder's range the person would be too small, and at the wall's too large.
    """
    best, body_m = 0.0, math.inf
    for ray in rays:
        if ray.range_weight == 0:
            continue
        size = size_per_m * ray.range_m if size_per_m > 0 else 1.0
        backing = 0.0
        for j, other in enumerate(rays):
            if other.range_weight != 0:
                apart = (other.range_m - ray.range_m) / _BODY_DEPTH_M
                backing += other.confidence / params.joints[j].agility / (1 + apart**4)
        score = backing / (1 + (math.log(size) / _SIZE_SPREAD) ** 2)
        if score > best and _SIZES[0] < size < _SIZES[1]:
            best, body_m = score, ray.range_m
    return body_m


@kernel
def _size_per_m(rays: Records, params: Parameters) -> float:
    """The body's size at a range of a metre, by its least foreshortened bones; 0 with none."""
    total = weights = 0.0
    for bone in params.bones:
        a, b = rays[bone.a], rays[bone.b]
        if bone.is_rigid and a.weight > 0 and b.weight > 0:
            size = norm(sub(vec(a.direction), vec(b.direction))) / bone.length_m
            weight = a.confidence * b.confidence * (bone.length_m * size) ** 2 * size**2
            total, weights = total + weight * size, weights + weight
    return total / weights if weights > 0 else 0.0


@kernel
def _nearest_pending(rays: Records, body_m: float) -> int:
    nearest, least_m = 0, math.inf
    for j, ray in enumerate(rays):
        if ray.range_weight == _PENDING and abs(ray.range_m - body_m) <= least_m:
            nearest, least_m = j, abs(ray.range_m - body_m)
    return nearest


@kernel
def _is_within_reach(j: int, rays: Records, params: Parameters) -> bool:
    """Whether the bones can span the way from joint `j` to each joint that has its range."""
    for k, other in enumerate(rays):
        if other.range_weight > 0:
            apart_m = norm(sub(point_of(rays[j]), point_of(other)))
            if apart_m > _MAX_STRETCH * params.span_m[j, k] + _STRETCH_SLACK_M:
                return False
    return True


@kernel
def _weight(ray: Ray, flesh_m: float) -> float:
    """A keypoint that the network doubts is more often a hidden one."""
    variance = (_FLESH_ERROR_M + flesh_m / 2) ** 2 + (_SENSOR_ERROR * ray.range_m) ** 2
    return ray.confidence**2 / variance
