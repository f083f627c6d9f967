"""How well a pair of networks does, by measures that need no truth.

The cameras run the networks apart, so only a right answer makes them agree. Errors are compared on
the people and cameras that both pairs have, so that neither gains by leaving out the hard ones.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.optimize import linear_sum_assignment

from scrubtrack_operators.evaluation.averages import median
from scrubtrack_operators.evaluation.pairing import distance, mean_of_found
from scrubtrack_operators.evaluation.reprojection import off_ray_m
from scrubtrack_operators.model.anatomy import rigid_bones_of
from scrubtrack_operators.model.arrays import Floats, Ints
from scrubtrack_operators.training.adaptation.fused import FusedViews

CONFIRMED_M = 0.05
_SAME_PERSON_M = 0.3
_FEWEST_FRAMES_OF_A_BONE = 5
# Rays that are all but parallel, or a single one, fix no point.
_LEAST_DETERMINANT = 1e-4


@dataclass(frozen=True)
class Consistency:
    """A measure is None where there was nothing to take it from.

    Attributes:
        confirmed_joints: in a frame, the detected joints whose ray passes within `CONFIRMED_M` of
            where the other cameras put them. It grows as more are found, and found better.
        people: in a frame, those whom at least two cameras saw.
        matched_share: of the detections, those that are of such people.
        left_out_m: the median distance of a ray from where the other cameras put its joint.
        bone_spread_m: the median departure of a bone from its person's usual length, unsmoothed.
    """

    confirmed_joints: float
    people: float
    matched_share: float | None
    left_out_m: float | None
    bone_spread_m: float | None


@dataclass(frozen=True)
class Comparison:
    """Two pairs of networks on the same frames.

    Attributes:
        shift_m: the median distance between their 3D joints, where the old were confirmed.
    """

    old: Consistency
    new: Consistency
    shift_m: float | None


def compare(old: Sequence[FusedViews], new: Sequence[FusedViews]) -> Comparison:
    """Each of `new` is of the same frames as its counterpart in `old`."""
    before, after = zip(*map(_in_common, old, new), strict=True)
    shifts_m = [
        distance(was.xyz, now.xyz)[(was.left_out_m < CONFIRMED_M).any(axis=1)]
        for was, now in zip(before, after, strict=True)
    ]
    return Comparison(_pooled(old, before), _pooled(new, after), median(np.concatenate(shifts_m)))


def confirmed_joints(fused: FusedViews) -> Ints:
    """(F,) see `Consistency`."""
    left_out_m = _triangulate(fused.rays, fused.confidence, fused.scene.rig.centres)[1]
    counts = (left_out_m < CONFIRMED_M).sum(axis=(1, 2))
    return np.bincount(fused.frame_index, counts, len(fused.views)).astype(int)


@dataclass(frozen=True, eq=False)
class _Errors:
    """Of N poses: `xyz` (N, J, 3), `left_out_m` (N, C, J) and `bone_spread_m` (N, B), or NaN."""

    xyz: Floats
    left_out_m: Floats
    bone_spread_m: Floats


def _pooled(excerpts: Sequence[FusedViews], errors: Sequence[_Errors]) -> Consistency:
    frames = sum(len(each.views) for each in excerpts)
    cameras = np.concatenate([each.is_matched.sum(axis=1) for each in excerpts])
    detections = sum(int(each.views.detections.confidence.any(axis=1).sum()) for each in excerpts)
    return Consistency(
        confirmed_joints=sum(int(confirmed_joints(each).sum()) for each in excerpts) / frames,
        people=int((cameras > 1).sum()) / frames,
        matched_share=int(cameras[cameras > 1].sum()) / detections if detections else None,
        left_out_m=median(np.concatenate([each.left_out_m.ravel() for each in errors])),
        bone_spread_m=median(np.concatenate([each.bone_spread_m.ravel() for each in errors])),
    )


def _in_common(old: FusedViews, new: FusedViews) -> tuple[_Errors, _Errors]:
    rows, new_rows = _same_people(old, new)
    shared = (old.confidence[rows] > 0) & (new.confidence[new_rows] > 0)
    bones, person = rigid_bones_of(old.scene.skeleton), old.poses.person[rows]

    def errors(fused: FusedViews, own: Ints) -> _Errors:
        weight = fused.confidence[own] * shared
        xyz, left_out_m = _triangulate(fused.rays[own], weight, fused.scene.rig.centres)
        lengths_m = distance(xyz[:, bones["a"]], xyz[:, bones["b"]])
        return _Errors(xyz, left_out_m, _departures(lengths_m, person))

    return errors(old, rows), errors(new, new_rows)


def _same_people(old: FusedViews, new: FusedViews) -> tuple[Ints, Ints]:
    """The rows of the poses that both have."""
    pairs = [np.empty((2, 0), int)]
    for frame in np.intersect1d(old.poses.frame, new.poses.frame):
        was, now = (np.flatnonzero(each.poses.frame == frame) for each in (old, new))
        joints_m = distance(old.poses.xyz[was, None], new.poses.xyz[now])
        apart_m = mean_of_found(np.concatenate(joints_m)).reshape(len(was), len(now))
        first, second = linear_sum_assignment(np.fmin(apart_m, _SAME_PERSON_M))
        pairs.append(
            np.stack([was[first], now[second]])[:, apart_m[first, second] < _SAME_PERSON_M]
        )
    rows, new_rows = np.hstack(pairs)
    return rows, new_rows


def _triangulate(rays: Floats, confidence: Floats, centres: Floats) -> tuple[Floats, Floats]:
    """The (N, J, 3) points nearest to all rays, and (N, C, J) each ray's miss of the others'."""
    weight = np.where(np.isfinite(rays[..., 0]), confidence, 0)
    best = weight.max(axis=1, keepdims=True)
    weight = weight / np.where(best > 0, best, 1)  # so that only their proportions matter
    unit = np.nan_to_num(rays)
    normal = weight[..., None, None] * (np.eye(3) - unit[..., None] * unit[..., None, :])
    target = normal @ centres[:, None, :, None]
    all_normal, all_target = (each.sum(axis=1, keepdims=True) for each in (normal, target))
    by_others = _solve(all_normal - normal, all_target - target)
    left_out_m = np.where(weight > 0, off_ray_m(by_others - centres[:, None], rays), np.nan)
    return _solve(all_normal, all_target)[:, 0], left_out_m


def _solve(normal: Floats, target: Floats) -> Floats:
    is_fixed = np.linalg.det(normal) > _LEAST_DETERMINANT
    points = np.full(target.shape[:-1], np.nan)
    points[is_fixed] = np.linalg.solve(normal[is_fixed], target[is_fixed])[..., 0]
    return points


def _departures(lengths_m: Floats, person: Ints) -> Floats:
    """(N, B) from each person's median; NaN for a bone that was seldom measured."""
    departures_m = np.full(lengths_m.shape, np.nan)
    for each in np.unique(person):
        own = person == each
        at = np.ix_(own, np.isfinite(lengths_m[own]).sum(axis=0) >= _FEWEST_FRAMES_OF_A_BONE)
        if lengths_m[at].size:
            departures_m[at] = np.abs(lengths_m[at] - np.nanmedian(lengths_m[at], axis=0))
    return departures_m
