"""The shape of a body from one camera: the posture's tree of segments, fitted to the rays.

Rays and segments are both linear constraints on the joints, so one pass up the tree and one down
solve it for any heading. The body keeps an adult's size here, and `scale` has the rest.
"""

import math
from typing import Annotated, NamedTuple

import numpy as np

from scrubtrack_operators.fusion.default.postures import ROOT
from scrubtrack_operators.fusion.default.vectors import (
    NOTHING,
    ZERO,
    Sym,
    Vec,
    apply,
    determinant,
    dot,
    inverse,
    moved,
    norm,
    plus,
    plus_identity,
    plus_outer,
    put,
    put_sym,
    scaled,
    sub,
    sym,
    vec,
)
from scrubtrack_operators.model.arrays import Floats
from scrubtrack_operators.model.kernel import Records, kernel

_NEAREST_M = 0.5  # a fit that is nearer, or behind the camera, is no body
_OUTLIER = 8.0  # the squared miss, in standard deviations, at which a ray or a segment counts half
_MAX_SHRINKAGE = 0.3
_REGULARISER = 1e-6  # 1/m², for rays that are all alike
# The cost is a trigonometric polynomial of the heading, of degree 2, so five values give them all.
_SAMPLES, _HEADINGS = 5, 32
_SAMPLED, _TRIED = (np.linspace(0, 2 * np.pi, n, endpoint=False) for n in (_SAMPLES, _HEADINGS))
_APART = _TRIED[:, None] - _SAMPLED
_INTERPOLATION = (1 + 2 * np.cos(_APART) + 2 * np.cos(2 * _APART)) / _SAMPLES
_SAMPLED_FACING, _TRIED_FACING = (
    np.column_stack([np.cos(a), np.sin(a)]) for a in (_SAMPLED, _TRIED)
)


class SegmentWorkspace:
    """Working memory for one segment.

    Attributes:
        direction, weight: its ray, as in `Ray`.
        ray_trust, segment_trust: from 0 to 1, lower for an outlier.
        information, pull: the normal equations of its place, from all that hangs on it.
        covariance: of its place, once its parent's is given.
        xyz: its place, from the camera.
    """

    direction: Annotated[Floats, "f8", 3]
    weight: Annotated[float, "f8"]
    ray_trust: Annotated[float, "f8"]
    segment_trust: Annotated[float, "f8"]
    information: Annotated[Floats, "f8", 6]
    pull: Annotated[Floats, "f8", 3]
    covariance: Annotated[Floats, "f8", 6]
    xyz: Annotated[Floats, "f8", 3]


class Shape(NamedTuple):
    """How a posture fits. Its joints are in the nodes.

    Attributes:
        misfit: the sum of squared misses in standard deviations, with outliers discounted.
        cost: -2 log likelihood, to compare with other postures; infinite if there is no fit.
        scale: the factor on the nodes' places that is likeliest for an adult.
        scale_variance: of that.
    """

    misfit: float
    cost: float
    scale: float
    scale_variance: float


@kernel
def fit_shape(nodes: Records, segments: Records, sight_line: Vec, rays: int, facing: Vec) -> Shape:
    """Fit `segments` to the `nodes`' rays, and update how far each is trusted.

    Args:
        sight_line: the mean of the rays, of which there are `rays`.
        facing: the heading that the body has had; the longer, the firmer it is held.
    """
    volume = _gather_information(nodes, segments)
    cos, sin = _best_heading(nodes, segments, sight_line, facing)
    squares, range_m = _gather_pull(nodes, segments, cos, sin, sight_line)
    misfit = _place_nodes(nodes, segments, cos, sin)
    if not range_m > _NEAREST_M:
        return Shape(math.inf, math.inf, 1.0, 1.0)
    variance = dot(sight_line, apply(sym(nodes[ROOT].covariance), sight_line)) / range_m**2
    # Least squares shrinks a body that fits badly, since its misses shrink with it.
    scale = 1 + min(squares * variance, _MAX_SHRINKAGE)
    cost = misfit + math.log(volume) - 4 * rays * math.log(range_m)
    return Shape(misfit, cost, scale, variance)


@kernel
def _gather_information(nodes: Records, segments: Records) -> float:
    """Up the tree. Returns the variance of all shapes, as a determinant, over those that fit."""
    for node in nodes:
        weight = node.weight * node.ray_trust
        across = plus_outer(plus_identity(NOTHING, weight), vec(node.direction), -weight)
        put_sym(node.information, across)
    volume = 1.0
    for k in range(len(nodes) - 1, ROOT, -1):
        node, parent = nodes[k], nodes[segments[k].parent]
        x, y, z = _precision(k, nodes, segments)
        total = plus(sym(node.information), (x, y, z, 0.0, 0.0, 0.0), 1.0)
        xx, yy, zz, xy, xz, yz = inverse(total)
        put_sym(node.covariance, (xx, yy, zz, xy, xz, yz))
        passed: Sym = (
            x - x * x * xx,
            y - y * y * yy,
            z - z * z * zz,
            -x * y * xy,
            -x * z * xz,
            -y * z * yz,
        )
        put_sym(parent.information, plus(sym(parent.information), passed, 1.0))
        volume *= determinant(total) / (x * y * z)
    total = plus_identity(sym(nodes[ROOT].information), _REGULARISER)
    put_sym(nodes[ROOT].covariance, inverse(total))
    return volume * determinant(total)


@kernel
def _best_heading(
    nodes: Records, segments: Records, sight_line: Vec, facing: Vec
) -> tuple[float, float]:
    """Its cosine and sine, among those that put the body in front of the camera."""
    sampled = (
        _sample(0, nodes, segments, sight_line),
        _sample(1, nodes, segments, sight_line),
        _sample(2, nodes, segments, sight_line),
        _sample(3, nodes, segments, sight_line),
        _sample(4, nodes, segments, sight_line),
    )
    best, least = (1.0, 0.0), math.inf
    for heading in range(_HEADINGS):
        cos, sin = _turned(_TRIED_FACING[heading], sight_line)
        squares, range_m = -facing[0] * cos - facing[1] * sin, 0.0
        for i in range(_SAMPLES):
            squares += _INTERPOLATION[heading, i] * sampled[i][0]
            range_m += _INTERPOLATION[heading, i] * sampled[i][1]
        if range_m > _NEAREST_M and squares < least:
            best, least = (cos, sin), squares
    return best


@kernel
def _sample(i: int, nodes: Records, segments: Records, sight_line: Vec) -> tuple[float, float]:
    cos, sin = _turned(_SAMPLED_FACING[i], sight_line)
    return _gather_pull(nodes, segments, cos, sin, sight_line)


@kernel
def _turned(facing: Floats, sight_line: Vec) -> tuple[float, float]:
    """Headings count from the line of sight, so that the room's axes have no say."""
    x, y, _ = sight_line
    level = math.sqrt(x * x + y * y)
    return (facing[0] * x - facing[1] * y) / level, (facing[0] * y + facing[1] * x) / level


@kernel
def _gather_pull(
    nodes: Records, segments: Records, cos: float, sin: float, sight_line: Vec
) -> tuple[float, float]:
    """Up the tree at one heading. Places the root, and returns the least squares and its range."""
    for node in nodes:
        put(node.pull, ZERO)
    squares = 0.0
    for k in range(len(nodes) - 1, ROOT, -1):
        node, parent = nodes[k], nodes[segments[k].parent]
        precision, offset = _precision(k, nodes, segments), _offset(k, segments, cos, sin)
        spring = scaled(precision, offset)
        pull = moved(vec(node.pull), spring, 1.0)
        place = apply(sym(node.covariance), pull)
        squares += dot(spring, offset) - dot(pull, place)
        put(parent.pull, moved(vec(parent.pull), sub(scaled(precision, place), spring), 1.0))
    root = apply(sym(nodes[ROOT].covariance), vec(nodes[ROOT].pull))
    put(nodes[ROOT].xyz, root)
    return squares - dot(root, vec(nodes[ROOT].pull)), dot(root, sight_line)


@kernel
def _place_nodes(nodes: Records, segments: Records, cos: float, sin: float) -> float:
    """Down the tree. Returns `Shape.misfit`, which is a Student's t on every ray and segment."""
    likelihood = 1.0
    for k, node in enumerate(nodes):
        if k != ROOT:
            usual = moved(vec(nodes[segments[k].parent].xyz), _offset(k, segments, cos, sin), 1.0)
            pull = moved(vec(node.pull), scaled(_precision(k, nodes, segments), usual), 1.0)
            put(node.xyz, apply(sym(node.covariance), pull))
            miss = sub(vec(node.xyz), usual)
            node.segment_trust = _trust(dot(miss, scaled(vec(segments[k].precision), miss)))
            likelihood *= node.segment_trust
        place, direction = vec(node.xyz), vec(node.direction)
        miss_m = norm(moved(place, direction, -dot(place, direction)))
        node.ray_trust = _trust(node.weight * miss_m**2)
        likelihood *= node.ray_trust
    return -_OUTLIER * math.log(likelihood)


@kernel
def _trust(square: float) -> float:
    return _OUTLIER / (_OUTLIER + square)


@kernel
def _precision(k: int, nodes: Records, segments: Records) -> Vec:
    return moved(ZERO, vec(segments[k].precision), nodes[k].segment_trust)


@kernel
def _offset(k: int, segments: Records, cos: float, sin: float) -> Vec:
    forward, left, up = vec(segments[k].offset_m)
    return cos * forward - sin * left, sin * forward + cos * left, up
