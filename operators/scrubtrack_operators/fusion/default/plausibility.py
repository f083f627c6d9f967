"""Whether triangulated joints could be a person, who may stand, sit, kneel or lie.

Any two detections at one height in two cameras meet somewhere. What gives the false meeting away
is that the body there is the wrong size or shape, or hangs in the air, or is under the floor.
"""

import math

from scrubtrack_operators.fusion.default.tracks import (
    NONE,
    Parameters,
    Track,
    centre,
    is_known,
    is_located,
)
from scrubtrack_operators.fusion.default.vectors import norm, sub, vec
from scrubtrack_operators.model.anatomy import SHOULDER_HEIGHT_M
from scrubtrack_operators.model.kernel import kernel

MAX_SIZE = 1.35  # 2.3 m tall
_MAX_DEFORMITY_M = 0.12  # about twice what noise does to the bones of two true views
MAX_LIFT_M = 0.6  # of the shoulders above their standing height: a step stool, and some error
_LOWEST_M = -0.1  # of the shoulders: on the floor, and some error
LYING_RISE = 0.5  # the sine of a trunk's slope, below which it lies


@kernel
def is_plausible(body: Track, params: Parameters) -> bool:
    if not is_located(body, params):
        return False
    size, deformity_m = proportions(body, params)
    highest_m = size * SHOULDER_HEIGHT_M + MAX_LIFT_M
    if params.floor_is_known and not _LOWEST_M < centre(body, params)[2] < highest_m:
        return False
    return params.min_size < size < MAX_SIZE and deformity_m < _MAX_DEFORMITY_M


@kernel
def is_lying(body: Track, params: Parameters) -> bool:
    """Whether the trunk is known to be about level."""
    for hip in params.facing_joints[3:]:
        if hip != NONE and is_known(body, hip):
            trunk = sub(vec(body.xyz[hip]), centre(body, params))
            return abs(trunk[2]) < LYING_RISE * norm(trunk)
    return False


@kernel
def proportions(body: Track, params: Parameters) -> tuple[float, float]:
    """The size against an average adult, and the RMS error of the bones at that size."""
    weights = found = both = usual = 0.0
    for bone in params.bones:
        if bone.is_rigid and is_known(body, bone.a) and is_known(body, bone.b):
            weight = 1 / (body.variance[bone.a] + body.variance[bone.b])
            length_m = norm(sub(vec(body.xyz[bone.a]), vec(body.xyz[bone.b])))
            weights += weight
            found += weight * length_m * length_m
            both += weight * length_m * bone.length_m
            usual += weight * bone.length_m * bone.length_m
    if weights == 0:
        return 1.0, 0.0
    size = both / usual
    return size, math.sqrt(max(found - size * both, 0.0) / weights)
