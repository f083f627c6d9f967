"""Matching people and adjusting the cameras take turns, under a tolerance that narrows."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from scrubtrack_operators.model.arrays import Floats
from scrubtrack_operators.survey.cameras.consensus import CameraConsensus
from scrubtrack_operators.survey.cameras.corrections import Lag
from scrubtrack_operators.survey.solver.adjustment import LAG, Adjusted, Prior, adjust
from scrubtrack_operators.survey.solver.matching import MatchedPeople

MATCHING_M = 0.1  # twice what sound rays miss by, so that poor keypoints are matched too
NARROWING_M = (0.25, 0.17, 0.12)
FINAL_MOMENTS = 400

_STEPS_A_MATCHING = 3
_MAX_ROUNDS = 6
_MAX_TERMS = 250_000  # people times free parameters, which bounds time and memory in a large rig
_CONVERGED = 1.07  # sound cameras gain this much from being fitted to their own noise


@dataclass(frozen=True, eq=False)
class Fit:
    """The `consensus` under adjusted cameras, and the adjustment that gave them."""

    consensus: CameraConsensus
    adjusted: Adjusted


def refine(consensus: CameraConsensus, prior: Prior, tolerances_m: Sequence[float]) -> Fit:
    """One round for each of `tolerances_m`."""
    for tolerance_m in tolerances_m:
        fit = fit_to(MatchedPeople.by_rays(consensus, tolerance_m), prior)
        consensus = fit.consensus
    return fit


def converge(consensus: CameraConsensus, prior: Prior) -> Fit:
    """Rounds for as long as any camera gains by them."""
    for _ in range(_MAX_ROUNDS):
        before, fit = consensus, refine(consensus, prior, [MATCHING_M])
        consensus = fit.consensus
        if all(
            consensus.support(i).total <= _CONVERGED * before.support(i).total
            for i in before.active
        ):
            break
    return fit


def fit_to(people: MatchedPeople, prior: Prior, steps: int = _STEPS_A_MATCHING) -> Fit:
    """Adjust the cameras to `people`. Those that the prior holds stay the very same."""
    consensus, parameters = people.consensus, int(np.count_nonzero(prior.spread))
    points = people.at_most(_MAX_TERMS // max(parameters, 1)).points()
    adjusted = adjust(consensus.cameras, points, prior, steps)
    changes = {}
    for index, own in enumerate(consensus.corrections):
        if (camera := adjusted.cameras[index]) is not own.camera:
            fitted = camera if prior.spread[index, :LAG].any() else own.fitted
            lag = _further(own.lag, adjusted.clocks_s[index], consensus.time_s)
            changes[index] = replace(own, fitted=fitted, lag=lag)
    return Fit(consensus.amend(changes), adjusted)


def _further(lag: Lag, clock_s: Floats, time_s: Floats) -> Lag:
    """With an adjustment's lag in the middle of `time_s`, and its slip towards their end."""
    (lag_s, slip_s), (first_s, last_s) = clock_s.tolist(), time_s[[0, -1]].tolist()
    drift = 2 * slip_s / (last_s - first_s) if last_s > first_s else 0.0
    return Lag(lag.at_zero_s + lag_s - drift * (first_s + last_s) / 2, lag.drift + drift)
