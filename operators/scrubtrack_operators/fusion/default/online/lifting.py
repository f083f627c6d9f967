"""A body in 3D from one camera's keypoints alone: the posture, shape and scale that fit best."""

import math
from typing import NamedTuple

from scrubtrack_operators.fusion.default.online.rays import ray_of
from scrubtrack_operators.fusion.default.online.scale import Scale, fit_scale
from scrubtrack_operators.fusion.default.online.shape import SegmentWorkspace, Shape, fit_shape
from scrubtrack_operators.fusion.default.postures import NO_JOINT, ROOT, posture_table, segments_of
from scrubtrack_operators.fusion.default.tracks import (
    Frame,
    Observation,
    Parameters,
    Track,
    centre,
    is_known,
)
from scrubtrack_operators.fusion.default.vectors import ZERO, Vec, moved, norm, put, sub, vec
from scrubtrack_operators.model.kernel import Records, kernel, records
from scrubtrack_operators.model.skeleton import Skeleton

_MIN_RAYS = 4  # fewer fit any posture at any range
_SHAPE_WEIGHT = 0.6  # against the heights: a network's errors go together, so its joints say less
_NO_FIT = 1e3  # the cost of a posture that would lie behind the camera
_POOR_MISFIT = 3.5  # a lift that fits this badly has half its say, and a worse one next to none
_HEADING_HOLD = 20.0  # 1/m²: a lying body's heading is held firmly, a standing one's lightly
_JOINT_SPREAD_M = 0.08  # of a lifted joint about its place in the body
_FIRST_RANGE_ERROR_M = 0.05  # what a range is worth that was measured a moment ago
_MAX_POSTURE_ERROR_M = 2.0
_POOLED_LIFTS = 3.0  # as many as a track's posture rests on; together they tell its size better


class PostureModel(NamedTuple):
    """(P,) `PosturePrior`, (P, K) `Segment` and (P, K) `SegmentWorkspace` records."""

    postures: Records
    segments: Records
    nodes: Records

    @classmethod
    def of(cls, skeleton: Skeleton) -> "PostureModel":
        segments = segments_of(skeleton)
        return cls(posture_table(), segments, records(SegmentWorkspace, *segments.shape))


@kernel
def lift(
    track: Track, camera: int, frame: Frame, gain: float, params: Parameters, model: PostureModel
) -> float:
    """Move `track` the share `gain` of the way to the body that `camera` alone suggests.

    Returns how unlike a body that is, in squared standard deviations a ray; infinite with no fit.
    """
    seen = frame.observations[track.detection[camera]]
    if track.fixed_s > track.lifted_s:
        put(track.range_error, moved(ZERO, vec(seen.direction), _FIRST_RANGE_ERROR_M))
    rays = _load_rays(track, camera, frame.rays, params, model)
    if rays < _MIN_RAYS:
        return math.inf
    posture = _best_posture(track, seen, rays, gain, params, model)
    if track.fixed_s > track.lifted_s:
        track.own_posture = posture
    track.lifted_s = frame.time_s
    shape, scale = _fit(track, posture, seen, rays, 1.0, params, model)  # again, less outliers
    if not (math.isfinite(shape.cost) and scale.factor > 0):
        return math.inf
    misfit = (shape.misfit + max(scale.cost, 0.0)) / rays
    if gain < 1:
        gain /= 1 + (misfit / _POOR_MISFIT) ** 4
    _move_joints(track, posture, vec(seen.origin), scale.factor, gain, model)
    track.height_m = centre(track, params)[2]

    root = vec(model.nodes[posture, ROOT].xyz)
    variance = scale.variance * norm(root) ** 2 + _variance_by_posture(track, posture)
    variance = (1 - gain) * norm(vec(track.range_error)) ** 2 + gain * variance
    put(track.range_error, moved(ZERO, root, math.sqrt(variance) / norm(root)))
    return misfit


@kernel
def _load_rays(
    track: Track, camera: int, rays: Records, params: Parameters, model: PostureModel
) -> int:
    """Give every posture's nodes their rays, and count those."""
    count = 0
    for k, segment in enumerate(model.segments[0]):
        direction, weight = ZERO, 0.0
        if segment.joint != NO_JOINT:
            ray = ray_of(track, camera, segment.joint, rays, params)
            if ray.weight > 0:
                direction, weight, count = vec(ray.direction), ray.weight, count + 1
        for node in model.nodes[:, k]:
            put(node.direction, direction)
            node.weight, node.ray_trust, node.segment_trust = weight, 1.0, 1.0
    return count


@kernel
def _best_posture(
    track: Track, seen: Observation, rays: int, gain: float, params: Parameters, model: PostureModel
) -> int:
    """Fit each, and take the one that has fitted best of late."""
    best, least, lifts = 0, math.inf, _POOLED_LIFTS if gain < 1 else 1.0
    for p, posture in enumerate(model.postures):
        shape, scale = _fit(track, p, seen, rays, lifts, params, model)
        cost = _SHAPE_WEIGHT * shape.cost + scale.cost + posture.cost
        track.posture_cost[p] += gain * (
            (cost if cost < _NO_FIT else _NO_FIT) - track.posture_cost[p]
        )
        track.posture_range_m[p] = scale.factor * norm(vec(model.nodes[p, ROOT].xyz))
        if track.posture_cost[p] < least:
            best, least = p, track.posture_cost[p]
    return best


@kernel
def _fit(
    track: Track,
    p: int,
    seen: Observation,
    rays: int,
    lifts: float,
    params: Parameters,
    model: PostureModel,
) -> tuple[Shape, Scale]:
    nodes, segments = model.nodes[p], model.segments[p]
    shape = fit_shape(nodes, segments, vec(seen.direction), rays, _heading(track, segments, params))
    shape = Shape(shape.misfit, shape.cost, shape.scale, shape.scale_variance / lifts)
    is_own = track.fixed_s > track.lifted_s or p == track.own_posture
    camera_m = seen.origin[2] if params.floor_is_known else math.nan
    return shape, fit_scale(track, is_own, model.postures[p], shape, camera_m, nodes, segments)


@kernel
def _heading(track: Track, segments: Records, params: Parameters) -> Vec:
    """The heading that lays `segments` on the body so far; the longer, the surer."""
    middle, x, y = centre(track, params), 0.0, 0.0
    for segment in segments:
        if segment.joint != NO_JOINT and is_known(track, segment.joint):
            own, usual = sub(vec(track.xyz[segment.joint]), middle), vec(segment.place_m)
            x += usual[0] * own[0] + usual[1] * own[1]
            y += usual[0] * own[1] - usual[1] * own[0]
    return _HEADING_HOLD * x, _HEADING_HOLD * y, 0.0


@kernel
def _move_joints(
    track: Track, p: int, origin: Vec, factor: float, gain: float, model: PostureModel
) -> None:
    for k, node in enumerate(model.nodes[p]):
        if node.weight > 0:
            j, place = model.segments[p, k].joint, moved(origin, vec(node.xyz), factor)
            if is_known(track, j):
                place = moved(vec(track.xyz[j]), sub(place, vec(track.xyz[j])), gain)
            put(track.xyz[j], place)
            track.variance[j] = min(track.variance[j], _JOINT_SPREAD_M**2)


@kernel
def _variance_by_posture(track: Track, best: int) -> float:
    """m², the variance of the range that comes of not knowing the posture."""
    total = weights = 0.0
    for p in range(len(track.posture_cost)):
        weight = math.exp((track.posture_cost[best] - track.posture_cost[p]) / 2)
        error_m = abs(track.posture_range_m[p] - track.posture_range_m[best])
        total += weight * (error_m if error_m < _MAX_POSTURE_ERROR_M else _MAX_POSTURE_ERROR_M) ** 2
        weights += weight
    return total / weights
