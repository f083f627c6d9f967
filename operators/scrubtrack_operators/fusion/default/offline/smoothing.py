"""Each joint's most likely path, given the measurements before and after.

A path is held to its measurements only in the directions that they measured, so the depth that a
lone camera can't give comes from the frames around, and from the person's own bone lengths.
"""

from typing import NamedTuple

import numpy as np

from scrubtrack_operators.fusion.default.offline.banded import BANDWIDTH, solve
from scrubtrack_operators.fusion.default.offline.coverage import ERROR_MEMORY_S
from scrubtrack_operators.fusion.default.vectors import (
    NOTHING,
    ZERO,
    Sym,
    Vec,
    apply,
    dot,
    moved,
    norm,
    plus,
    plus_outer,
    put,
    sub,
    sym,
    vec,
)
from scrubtrack_operators.model.arrays import Bools, Floats, Ints
from scrubtrack_operators.model.kernel import Records, entry_kernel, inline_kernel, kernel

_USUAL_ERROR_M = 0.02  # of a joint that several cameras see; `smoothing_s` holds for such a joint
_BONE_ERROR_M = 0.03  # how much a bone varies between keypoints, as the body turns
_OUTLIER = 4.0**2  # the squared miss, in standard deviations, at which a measurement counts half
_SUDDEN = 4.0  # the penalty a second at which a movement is let off half of it
_POSTURE_S = 0.7  # frames that are further apart say little of each other's posture
_FIRST_TENSION = 0.01  # its share before the trunk's path is known; it would hold walkers back
_MIN_TRUST = 0.1  # a measurement that counts for less is reported as filled in
_FILLED_SHARE = 0.01  # what a filled joint tells of the trunk, beside a measured one
_TENSION_RATIO = 3.0  # of the cost of speed to that of acceleration: just short of overshooting
_ROUNDS = 3


class Paths(NamedTuple):
    """Runs of consecutive frames, each of one person, laid end to end.

    Attributes:
        time_s, independence: (N,), as in `Frames`.
        measured, information: (N, J, 3) and (N, J, 6), as in `Measurements`.
        is_located: (N, J) where the joint has a position: measured, or in a short gap.
        bone_m: (N, B) the person's own bone lengths.
    """

    time_s: Floats
    independence: Floats
    measured: Floats
    information: Floats
    is_located: Bools
    bone_m: Floats


class _Steps(NamedTuple):
    """How each row follows on those before it in its run.

    Attributes:
        speed, acceleration: (N, 3) the weights on it and the two before that give those.
        step_s, span_s: (N,) the time for which each of the two holds.
        hold: (N,) from 0 to 1, how much the row before says of its posture.
    """

    speed: Floats
    acceleration: Floats
    step_s: Floats
    span_s: Floats
    hold: Floats

    @classmethod
    def of(cls, time_s: Floats, bounds: Ints) -> "_Steps":
        step_s = np.diff(time_s, prepend=0)
        step_s[bounds[:-1]] = np.inf
        before_s = np.roll(step_s, 1)
        late, early = 1 / step_s, 1 / before_s
        speed = np.column_stack([late, -late, np.zeros(len(late))])
        acceleration = (
            np.column_stack([late, -late - early, early]) * 2 / (step_s + before_s)[:, None]
        )
        span_s = np.nan_to_num((step_s + before_s) / 2, posinf=0)
        return cls(speed, acceleration, step_s, span_s, 1 / (1 + (step_s / _POSTURE_S) ** 2))


class _Model(NamedTuple):
    """How bodies move, with costs on the scale of this recording's `scatter`.

    Attributes:
        tension, stiffness: (J,) the cost of each joint's speed, and acceleration, about the trunk.
        trunk_share: (J,) how much it tells of the trunk's movement.
    """

    tension: Floats
    stiffness: Floats
    trunk_share: Floats
    steps: _Steps
    bones: Records
    scatter: float


class _Fit(NamedTuple):
    """The solution so far.

    Attributes:
        xyz: (J, N, 3) the joints' paths.
        trust: (J, N) from 0 to 1, how far each measurement is believed.
        trunk: (N, 3) the path of the body as a whole, from an origin of no account.
        bands, right: the normal equations of one joint over one run.
    """

    xyz: Floats
    trust: Floats
    trunk: Floats
    bands: Floats
    right: Floats


def smooth(
    paths: Paths, bounds: Ints, joints: Records, bones: Records, smoothing_s: float, scatter: float
) -> tuple[Floats, Bools]:
    """(N, J, 3) positions, NaN where not located, and (N, J) which measurements they honour.

    Args:
        bounds: where each run starts, and the last one ends.
        scatter: the recording's mean `Measurements.scatter`. Clean keypoints are smoothed less.
    """
    span_s = max(smoothing_s, 1e-3) / np.sqrt(joints["agility"])
    evidence = scatter / (_USUAL_ERROR_M**2 * ERROR_MEMORY_S)
    model = _Model(
        _TENSION_RATIO * evidence * span_s**2,
        evidence * span_s**4,
        joints["agility"] ** -4.0,
        _Steps.of(paths.time_s, bounds),
        bones,
        scatter,
    )
    rows, unknowns = len(paths.time_s), 3 * np.diff(bounds).max(initial=0) + BANDWIDTH
    fit = _Fit(
        xyz=np.zeros((len(joints), rows, 3)),
        trust=np.ones((len(joints), rows)),
        trunk=np.zeros((rows, 3)),
        bands=np.empty((unknowns, BANDWIDTH + 1)),
        right=np.empty(unknowns),
    )
    _smooth_runs(paths, bounds, model, fit)
    fit.xyz[~paths.is_located.T] = np.nan
    return fit.xyz.transpose(1, 0, 2), fit.trust.T > _MIN_TRUST


@entry_kernel
def _smooth_runs(paths: Paths, bounds: Ints, model: _Model, fit: _Fit) -> None:
    """Fit every joint alone, then again against the trunk and the bones, discounting outliers."""
    for r in range(len(bounds) - 1):
        run = range(bounds[r], bounds[r + 1])
        for attempt in range(_ROUNDS):
            for j in range(len(fit.xyz)):
                _fit_joint(j, run, attempt > 0, paths, model, fit)
            _trace_trunk(run, paths, model, fit)


@kernel
def _fit_joint(j: int, run: range, refit: bool, paths: Paths, model: _Model, fit: _Fit) -> None:
    unknowns = 3 * len(run) + BANDWIDTH
    for i in range(unknowns):
        fit.right[i] = 0.0
        for k in range(BANDWIDTH + 1):
            fit.bands[i, k] = 0.0
    if _add_evidence(j, run, refit, paths, model, fit):
        _add_motion(j, run, refit, model, fit)
        solve(fit.bands, fit.right[:unknowns])
        for row in run:
            i = 3 * (row - run.start)
            put(fit.xyz[j, row], (fit.right[i], fit.right[i + 1], fit.right[i + 2]))


@kernel
def _add_evidence(j: int, run: range, refit: bool, paths: Paths, model: _Model, fit: _Fit) -> bool:
    """Pull the path towards measurements and bone lengths. Says whether there are any."""
    any_located, outlier = False, _OUTLIER * model.scatter
    for row in run:
        if not paths.is_located[row, j]:
            continue
        any_located = True
        information, pull = NOTHING, ZERO
        if paths.information[row, j, 0] > 0:
            information, measured = sym(paths.information[row, j]), vec(paths.measured[row, j])
            if refit:
                miss = sub(vec(fit.xyz[j, row]), measured)
                fit.trust[j, row] = outlier / (outlier + dot(miss, apply(information, miss)))
                information = plus(NOTHING, information, fit.trust[j, row])
            pull = apply(information, measured)
        _add_block(3 * (row - run.start), information, pull, paths.independence[row], fit)
    if refit:
        for b, bone in enumerate(model.bones):
            if j == bone.a or j == bone.b:
                _add_bone(j, bone.a + bone.b - j, b, run, paths, model, fit)
    return any_located


@kernel
def _add_bone(
    j: int, other: int, b: int, run: range, paths: Paths, model: _Model, fit: _Fit
) -> None:
    """Pull joint `j` along bone `b`, to its length from the `other` end."""
    slack = _BONE_ERROR_M**2 / model.scatter
    for row in run:
        if paths.is_located[row, j] and paths.information[row, other, 0] > 0:
            end = vec(fit.xyz[other, row])
            bone = sub(vec(fit.xyz[j, row]), end)
            along = moved(ZERO, bone, 1 / (norm(bone) + 1e-9))
            pull = moved(ZERO, along, dot(along, end) + paths.bone_m[row, b])
            # The other end's path rests on several frames, so it is surer than its measurement.
            sureness = 2 * dot(along, apply(sym(paths.information[row, other]), along))
            weight = paths.independence[row] * sureness / (slack * sureness + 1)
            _add_block(3 * (row - run.start), plus_outer(NOTHING, along, 1.0), pull, weight, fit)


@inline_kernel
def _add_block(i: int, information: Sym, pull: Vec, weight: float, fit: _Fit) -> None:
    for axis in range(3):
        fit.bands[i + axis, 0] += weight * information[axis]
        fit.right[i + axis] += weight * pull[axis]
    fit.bands[i + 1, 1] += weight * information[3]
    fit.bands[i + 2, 2] += weight * information[4]
    fit.bands[i + 2, 1] += weight * information[5]


@kernel
def _add_motion(j: int, run: range, refit: bool, model: _Model, fit: _Fit) -> None:
    """Resist the joint's speed and acceleration against the trunk, less where they are sudden."""
    steps, sudden = model.steps, _SUDDEN * model.scatter
    for row in range(run.start + 1, run.stop):
        rows = row, row - 1, max(row - 2, run.start)
        speed, acceleration = vec(steps.speed[row]), vec(steps.acceleration[row])
        tension, stiffness = model.tension[j] * steps.hold[row], model.stiffness[j]
        if refit:
            tension *= sudden / (sudden + tension * _square(speed, j, rows, fit))
            stiffness *= sudden / (sudden + stiffness * _square(acceleration, j, rows, fit))
        else:
            tension *= _FIRST_TENSION
        penalty = plus_outer(NOTHING, speed, tension * steps.step_s[row])
        penalty = plus_outer(penalty, acceleration, stiffness * steps.span_s[row])
        _add_penalty(penalty, rows, run.start, fit)


@inline_kernel
def _square(weights: Vec, j: int, rows: tuple[int, int, int], fit: _Fit) -> float:
    """The square of a derivative of the joint's path against the trunk's."""
    total = ZERO
    for k in range(3):
        total = moved(total, sub(vec(fit.xyz[j, rows[k]]), vec(fit.trunk[rows[k]])), weights[k])
    return dot(total, total)


@inline_kernel
def _add_penalty(penalty: Sym, rows: tuple[int, int, int], start: int, fit: _Fit) -> None:
    """Add a quadratic form in three frames' offsets from the trunk, alike for every axis."""
    for axis in range(3):
        trunk = fit.trunk[rows[0], axis], fit.trunk[rows[1], axis], fit.trunk[rows[2], axis]
        pull = apply(penalty, trunk)
        for k in range(3):
            fit.bands[3 * (rows[k] - start) + axis, 0] += penalty[k]
            fit.right[3 * (rows[k] - start) + axis] += pull[k]
        i = 3 * (rows[0] - start) + axis
        fit.bands[i, 3] += penalty[3]
        fit.bands[i, 6] += penalty[4]
        fit.bands[i - 3, 3] += penalty[5]


@kernel
def _trace_trunk(run: range, paths: Paths, model: _Model, fit: _Fit) -> None:
    """Add up the joints' mean steps. Their mean position would jump when one went missing."""
    for row in range(run.start + 1, run.stop):
        step, shares = ZERO, 1e-9
        for j in range(len(fit.xyz)):
            if paths.is_located[row, j] and paths.is_located[row - 1, j]:
                share = model.trunk_share[j] * (
                    1.0 if paths.information[row, j, 0] > 0 else _FILLED_SHARE
                )
                step = moved(step, sub(vec(fit.xyz[j, row]), vec(fit.xyz[j, row - 1])), share)
                shares += share
        put(fit.trunk[row], moved(vec(fit.trunk[row - 1]), step, 1 / shares))
