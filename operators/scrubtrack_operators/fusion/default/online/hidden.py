"""The joints whose depth is that of something before them, be it the person's own body.

A network places hidden joints nearly as confidently as plain ones, so geometry has to tell.
"""

import math

from scrubtrack_operators.fusion.default.online.rays import Ray, point_of
from scrubtrack_operators.fusion.default.tracks import NONE, Parameters
from scrubtrack_operators.fusion.default.vectors import ZERO, Vec, dot, moved, norm, sub, vec
from scrubtrack_operators.model.anatomy import Bone
from scrubtrack_operators.model.kernel import Records, kernel

_TRUNK_RADIUS_M = 0.15  # a limb's range this near to the spine is the trunk's
_SHORTEST, _LONGEST = 0.6, 1.35  # shares of a bone's usual length
_FEET_FIRST = 0.4  # the cosine at which a body points at the camera, as a patient's may
# A little short, as a bone that lies across the ray would otherwise be tilted by any excess.
_GUESSED_LENGTH = 0.95


@kernel
def mark_hidden(rays: Records, size: float, params: Parameters) -> None:
    """From the trunk outwards, give a guess in place of each range that is missing or hidden."""
    neck, seat = _middle(rays, params.facing_joints[1:3]), _middle(rays, params.facing_joints[3:5])
    for bone in params.bones:
        inner, outer = _ends(bone, rays, params)
        a, b, length_m = rays[inner], rays[outer], size * bone.length_m
        is_anchored = bone.is_rigid and (a.range_weight > 0 or a.is_guessed)
        if not is_anchored or b.weight == 0 or b.is_guessed:
            continue
        level_m, far_m = _reach_m(b, point_of(a), _GUESSED_LENGTH * length_m)
        surface_m = b.range_m if b.range_m < far_m else 0.0
        if b.range_weight > 0:
            is_in_trunk = params.joints[outer].agility > 1 and _is_near(point_of(b), neck, seat)
            if surface_m == 0 or not (is_in_trunk or _is_misfit(bone, a, b, length_m)):
                continue
        guess_m = level_m if bone.is_forearm else far_m
        if _is_feet_first(b, neck, seat) and params.joints[inner].mirror != outer:
            guess_m = 2 * level_m - far_m
        b.range_m, b.range_weight, b.is_guessed = max(guess_m, surface_m), 0.0, True


@kernel
def _is_misfit(bone: Bone, a: Ray, b: Ray, length_m: float) -> bool:
    """Whether `b` is so near the camera that the bone from `a` comes out too short or too long."""
    share = norm(sub(point_of(a), point_of(b))) / length_m
    is_too_long = share > _LONGEST and b.range_m < a.range_m
    if a.is_guessed:  # a hand may well show before a hidden elbow
        return is_too_long and not bone.is_forearm
    return is_too_long or share < _SHORTEST


@kernel
def _ends(bone: Bone, rays: Records, params: Parameters) -> tuple[int, int]:
    """The end nearer to the trunk first; of two twins, the one that is surer to be in view."""
    a, b = rays[bone.a], rays[bone.b]
    is_twin = params.joints[bone.a].mirror == bone.b
    is_b_surer = b.range_weight > 0 and (a.range_weight == 0 or b.confidence > a.confidence)
    return (bone.b, bone.a) if is_twin and is_b_surer else (bone.a, bone.b)


@kernel
def _middle(rays: Records, joints: tuple[int, ...]) -> Vec:
    """Of those of `joints` that have a range; NaN if none has."""
    total, count = ZERO, 0.0
    for j in joints:
        if j != NONE and rays[j].range_weight > 0:
            total, count = moved(total, point_of(rays[j]), 1.0), count + 1
    return moved(ZERO, total, 1 / count)


@kernel
def _is_near(point: Vec, neck: Vec, seat: Vec) -> bool:
    spine, offset = sub(seat, neck), sub(point, neck)
    along = min(max(dot(offset, spine) / dot(spine, spine), 0.0), 1.0)
    return norm(moved(offset, spine, -along)) < _TRUNK_RADIUS_M


@kernel
def _is_feet_first(ray: Ray, neck: Vec, seat: Vec) -> bool:
    spine = sub(seat, neck)
    return dot(spine, vec(ray.direction)) < -_FEET_FIRST * norm(spine)


@kernel
def _reach_m(ray: Ray, end: Vec, length_m: float) -> tuple[float, float]:
    """The range on `ray` that is nearest to `end`, and the furthest that a bone from it reaches."""
    offset = sub(end, vec(ray.origin))
    along_m = dot(offset, vec(ray.direction))
    return along_m, along_m + math.sqrt(max(length_m**2 - dot(offset, offset) + along_m**2, 0.0))
