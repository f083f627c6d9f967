"""How far away a shape is. One camera fixes a body only up to a scale about its lens.

The scale follows from how large people are, how high they carry their trunk, and where their feet
meet the floor; or from this person's own size and height, once several cameras have measured
those. Each cue is linear in (scale, size, 1), so together they are one quadratic form.
"""

import math
from typing import NamedTuple

from scrubtrack_operators.fusion.default.online.shape import Shape
from scrubtrack_operators.fusion.default.postures import PELVIS, ROOT, PosturePrior
from scrubtrack_operators.fusion.default.tracks import Track
from scrubtrack_operators.fusion.default.vectors import NOTHING, Sym, plus_outer
from scrubtrack_operators.model.anatomy import ANKLE_HEIGHT_M
from scrubtrack_operators.model.kernel import Records, kernel

_BUILD_SPREAD = 0.02  # of the size that a body's shape suggests, about its true size
_OWN_SIZE_SPREAD = 0.025  # of a size that several cameras measured
_OWN_HEIGHT_SPREAD_M = 0.03  # how far somebody strays from their height, without a new posture
_OWN_POSTURE_BONUS = 2.0  # as `PosturePrior.cost`: people mostly stay as they were last measured
_MAX_OWN_SURPRISE = 2.5**2  # squared standard deviations; beyond it that was another posture
_PELVIS_SHARE = (
    0.6  # in the trunk's height. Hips are vaguer than shoulders, but stay when those bow
)
_LEG_DEPTH_M = 0.15  # how far along its ray an ankle may be from where the shape has it
_ANKLE_OUTLIER = 3.0**2  # squared standard deviations; networks guess at feet behind a table
# Costs are against these spreads: of a standing adult's shoulders, of an ankle that is seen, and
# of one that says nothing. The last is the usual determinant of the form times the spreads.
_HEIGHT_UNIT_M, _ANKLE_UNIT_M, _VAGUEST_ANKLE_M, _USUAL_VOLUME = 0.04, 0.1, 0.3, 1e3


class Scale(NamedTuple):
    """The factor on a shape's nodes, its variance, and the -2 log likelihood of the cues."""

    factor: float
    variance: float
    cost: float


@kernel
def fit_scale(
    track: Track,
    is_own: bool,
    posture: PosturePrior,
    shape: Shape,
    camera_m: float,
    nodes: Records,
    segments: Records,
) -> Scale:
    """The likeliest scale of `nodes`.

    Args:
        is_own: whether `track` may have been in this `posture` when it was last measured.
        camera_m: the camera's height, or NaN if the floor is not known.
    """
    size, size_spread = posture.size, posture.size_spread
    if track.size > 0:
        size, size_spread = track.size, _OWN_SIZE_SPREAD
    apparent = shape.scale_variance * size**2 + _BUILD_SPREAD**2
    form = plus_outer(NOTHING, (1 / shape.scale, -1.0, 0.0), 1 / apparent)
    form, volume = plus_outer(form, (0.0, 1.0, -size), size_spread**-2), size_spread**2
    if math.isnan(camera_m):
        return _minimum(form, volume)

    by_pelvis_m = nodes[PELVIS].xyz[2] - segments[PELVIS].place_m[2]
    drop_m = (1 - _PELVIS_SHARE) * nodes[ROOT].xyz[2] + _PELVIS_SHARE * by_pelvis_m
    height = drop_m, -posture.shoulder_m, camera_m - posture.support_m
    spread_m = posture.shoulder_spread_m
    unusual_m = track.own_height_m - posture.support_m - size * posture.shoulder_m
    surprise = unusual_m**2 / (spread_m**2 + 2 * _OWN_HEIGHT_SPREAD_M**2)
    if is_own and surprise < _MAX_OWN_SURPRISE:
        height, spread_m = (drop_m, 0.0, camera_m - track.own_height_m), _OWN_HEIGHT_SPREAD_M
        volume *= math.exp(surprise - posture.cost - _OWN_POSTURE_BONUS)
    form, volume = plus_outer(form, height, spread_m**-2), volume * (spread_m / _HEIGHT_UNIT_M) ** 2

    factor = _minimum(form, volume).factor
    for k, node in enumerate(nodes):
        if segments[k].is_ankle and node.weight > 0:
            ankle = node.xyz[2], 0.0, camera_m - ANKLE_HEIGHT_M
            # Twice, as the two ankles share this part of their error.
            variance = 2 * (posture.feet_spread_m**2 + (_LEG_DEPTH_M * node.direction[2]) ** 2)
            variance += 1 / (node.weight * node.ray_trust)
            variance += (factor * ankle[0] + ankle[2]) ** 2 / _ANKLE_OUTLIER
            form = plus_outer(form, ankle, 1 / variance)
            volume *= min(variance, _VAGUEST_ANKLE_M**2) / _ANKLE_UNIT_M**2
    return _minimum(form, volume)


@kernel
def _minimum(form: Sym, volume: float) -> Scale:
    """`volume` is the product of the cues' variances."""
    ff, ss, constant, fs, f, s = form
    determinant = ff * ss - fs * fs
    factor, size = (fs * s - ss * f) / determinant, (fs * f - ff * s) / determinant
    squares = constant + f * factor + s * size
    return Scale(factor, ss / determinant, squares + math.log(volume * determinant / _USUAL_VOLUME))
