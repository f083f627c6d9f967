"""Each joint's most likely path, given the measurements before and after.

A path is held to its measurements only in the directions that they measured, so the depth that a
lone camera can't give comes from the frames around, and from the person's own bone lengths.
"""

from typing import NamedTuple

import numpy as np

from scrubtrack_operators.fusion.default.banded import BANDWIDTH, solve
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
from scrubtrack_operators.model.kernel import Records, entry_kernel, kernel

_ERROR_MEMORY_S = 0.3  # a network repeats its errors, so frames this close share their evidence
_USUAL_ERROR_M = 0.02
_LAG = 1.0
_AG = 0.5
_RELAX_S = 0.3
_BONE_ERROR_M = 0.03
_OUTLIER = 4.0**2
_SUDDEN = 1.0
_ROUNDS = 3


class Paths(NamedTuple):
    """Runs of consecutive frames, each of one person, laid end to end.

    Attributes:
        time_s: (N,).
        measured, information: (N, J, 3) and (N, J, 6), as in `Measurements`.
        is_located: (N, J) where the joint has a position: measured, or in a short gap.
        bone_m: (N, B) the person's own bone lengths.
    """

    time_s: Floats
    measured: Floats
    information: Floats
    is_located: Bools
    bone_m: Floats


class _Model(NamedTuple):
    """(J,) each joint's resistance to moving and to accelerating, and its share in the trunk."""

    tension: Floats
    stiffness: Floats
    trunk_share: Floats
    bones: Records
    bone_weight: float
    outlier: float
    sudden: float
    relax_s: float
    rounds: int


class _Fit(NamedTuple):
    """The paths `xyz` (J, N, 3) so far, the `trunk`'s (N, 3), and one joint's normal equations."""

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
    span_s = max(smoothing_s, 1e-3) / joints["agility"] ** _AG
    evidence = scatter / (_USUAL_ERROR_M**2 * _ERROR_MEMORY_S)
    model = _Model(
        tension=evidence * span_s**2 * _LAG,
        stiffness=evidence * span_s**4,
        trunk_share=joints["agility"] ** -4.0,
        bones=bones,
        bone_weight=scatter / _BONE_ERROR_M**2,
        outlier=_OUTLIER * scatter,
        sudden=_SUDDEN,
        relax_s=_RELAX_S,
        rounds=_ROUNDS,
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
    return fit.xyz.transpose(1, 0, 2), fit.trust.T > 0.1


@entry_kernel
def _smooth_runs(paths: Paths, bounds: Ints, model: _Model, fit: _Fit) -> None:
    """Fit every joint alone, then again against the trunk and the bones, discounting outliers."""
    for r in range(len(bounds) - 1):
        run = range(bounds[r], bounds[r + 1])
        for attempt in range(model.rounds):
            for j in range(len(fit.xyz)):
                _fit_joint(j, run, attempt > 0, paths, model, fit)
            if attempt == 0:
                _trace_trunk(run, paths, model, fit)


@kernel
def _fit_joint(j: int, run: range, refit: bool, paths: Paths, model: _Model, fit: _Fit) -> None:
    unknowns = 3 * len(run) + BANDWIDTH
    for i in range(unknowns):
        fit.right[i] = 0.0
        for k in range(BANDWIDTH + 1):
            fit.bands[i, k] = 0.0
    if _add_evidence(j, run, refit, paths, model, fit):
        _add_motion(j, run, refit, paths.time_s, model, fit)
        solve(fit.bands, fit.right[:unknowns])
        for row in run:
            i = 3 * (row - run.start)
            put(fit.xyz[j, row], (fit.right[i], fit.right[i + 1], fit.right[i + 2]))


@kernel
def _add_evidence(j: int, run: range, refit: bool, paths: Paths, model: _Model, fit: _Fit) -> bool:
    """Pull the path towards measurements and bone lengths. Says whether there are any."""
    any_located = False
    for row in run:
        if not paths.is_located[row, j]:
            continue
        any_located = True
        information, pull = NOTHING, ZERO
        if paths.information[row, j, 0] > 0:
            information, measured = sym(paths.information[row, j]), vec(paths.measured[row, j])
            if refit:
                miss = sub(vec(fit.xyz[j, row]), measured)
                fit.trust[j, row] = 1 / (1 + dot(miss, apply(information, miss)) / model.outlier)
                information = plus(NOTHING, information, fit.trust[j, row])
            pull = apply(information, measured)
        _add_block(3 * (row - run.start), information, pull, _novelty(row, run, paths.time_s), fit)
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
    for row in run:
        if paths.is_located[row, j] and paths.is_located[row, other]:
            end = vec(fit.xyz[other, row])
            bone = sub(vec(fit.xyz[j, row]), end)
            along = moved(ZERO, bone, 1 / (norm(bone) + 1e-9))
            pull = moved(ZERO, along, dot(along, end) + paths.bone_m[row, b])
            weight = model.bone_weight * _novelty(row, run, paths.time_s)
            _add_block(3 * (row - run.start), plus_outer(NOTHING, along, 1.0), pull, weight, fit)


@kernel
def _novelty(row: int, run: range, time_s: Floats) -> float:
    """The share of a frame's evidence that the frame before did not give already."""
    if len(run) == 1:
        return 1.0
    row = max(row, run.start + 1)
    step_s: float = time_s[row] - time_s[row - 1]
    return step_s / (step_s + _ERROR_MEMORY_S)


@kernel
def _add_block(i: int, information: Sym, pull: Vec, weight: float, fit: _Fit) -> None:
    for axis in range(3):
        fit.bands[i + axis, 0] += weight * information[axis]
        fit.right[i + axis] += weight * pull[axis]
    fit.bands[i + 1, 1] += weight * information[3]
    fit.bands[i + 2, 2] += weight * information[4]
    fit.bands[i + 2, 1] += weight * information[5]


@kernel
def _add_motion(j: int, run: range, refit: bool, time_s: Floats, model: _Model, fit: _Fit) -> None:
    """Resist the joint's speed and acceleration against the trunk."""
    for row in range(run.start + 1, run.stop):
        i, step_s = 3 * (row - run.start), time_s[row] - time_s[row - 1]
        speed = (1 / step_s, -1 / step_s, 0.0)
        slackening = 1 / (1 + (step_s / model.relax_s) ** 2)
        _resist(j, row, i, speed, model.tension[j] * slackening, step_s, refit, model, fit)
        if row > run.start + 1:
            before_s = time_s[row - 1] - time_s[row - 2]
            span_s = (before_s + step_s) / 2
            late, early = 1 / (step_s * span_s), 1 / (before_s * span_s)
            _resist(
                j,
                row,
                i,
                (late, -late - early, early),
                model.stiffness[j],
                span_s,
                refit,
                model,
                fit,
            )


@kernel
def _resist(
    j: int,
    row: int,
    i: int,
    taps: Vec,
    strength: float,
    span_s: float,
    refit: bool,
    model: _Model,
    fit: _Fit,
) -> None:
    """Penalise the derivative that `taps` take from this row and the two before it."""
    count = 3 if taps[2] else 2
    of_trunk = of_joint = ZERO
    if refit:
        for k in range(count):
            of_trunk = moved(of_trunk, vec(fit.trunk[row - k]), taps[k])
            of_joint = moved(of_joint, vec(fit.xyz[j, row - k]), taps[k])
    own = sub(of_joint, of_trunk)
    weight = strength * span_s / (1 + strength * dot(own, own) / (model.sudden * model.outlier))
    for k in range(count):
        for axis in range(3):
            fit.right[i - 3 * k + axis] += weight * taps[k] * of_trunk[axis]
            for m in range(k, count):
                fit.bands[i - 3 * k + axis, 3 * (m - k)] += weight * taps[k] * taps[m]


@kernel
def _trace_trunk(run: range, paths: Paths, model: _Model, fit: _Fit) -> None:
    """Add up the joints' mean steps. Their mean position would jump when one went missing."""
    for row in range(run.start + 1, run.stop):
        step, shares = ZERO, 1e-9
        for j in range(len(fit.xyz)):
            if paths.is_located[row, j] and paths.is_located[row - 1, j]:
                share = model.trunk_share[j] * (1.0 if paths.information[row, j, 0] > 0 else 0.01)
                step = moved(step, sub(vec(fit.xyz[j, row]), vec(fit.xyz[j, row - 1])), share)
                shares += share
        put(fit.trunk[row], moved(vec(fit.trunk[row - 1]), step, 1 / shares))
