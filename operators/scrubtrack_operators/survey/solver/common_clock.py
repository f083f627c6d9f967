"""Whose clock the recording keeps, and which of the others differ from it enough to be set."""

from dataclasses import replace

import numpy as np

from scrubtrack_operators.survey.cameras.consensus import CameraConsensus
from scrubtrack_operators.survey.cameras.corrections import NO_LAG, Correction, Lag
from scrubtrack_operators.survey.cameras.evidence import is_sure
from scrubtrack_operators.survey.cameras.retiming import start_s
from scrubtrack_operators.survey.solver.adjustment import Prior, Spread
from scrubtrack_operators.survey.solver.refinement import FINAL_MOMENTS, MATCHING_M, refine

_MIN_LAG_S = 0.025  # in this time a walker moves by about a keypoint's error
_MIN_SLIP_S = 0.08  # from the recording's start to its end
_SLIGHT_S = 0.5  # a smaller change must prove its worth
_MIN_EARLY_S = 0.1  # for a start that is less early, a picture or two are dropped
_PRECISION_S = 0.01  # a lag this near to whole frames is taken for them
_MIN_GAIN = 0.03


def on_common_clock(consensus: CameraConsensus) -> CameraConsensus:
    """Keep the rate that most cameras have, and count time from the earliest camera's start.

    Cameras that are not active are taken to have the clock of the most.
    """
    active = consensus.active
    if not active:
        return consensus
    leader = max(active, key=lambda index: _claim(consensus, index))
    undo = consensus.corrections[leader].lag.inverse()
    corrections = [
        replace(own, lag=own.lag.after(undo) if index in active else NO_LAG)
        for index, own in enumerate(consensus.corrections)
    ]
    # The same instants by the new clock, so the pictures that were read still hold.
    state = replace(
        consensus,
        time_s=undo.true_s(consensus.time_s),
        corrections=tuple(corrections),
        read_by=tuple(replace(own, lag=own.lag.after(undo)) for own in consensus.read_by),
        _bundles={},
    )
    for index in active:
        state = _simplified(state, index)
    if all(own.lag == NO_LAG for own in state.corrections):
        return state
    return CameraConsensus.spread(state.sampler, _from_earliest_start(_polished(state)))


def _claim(consensus: CameraConsensus, index: int) -> tuple[int, int, bool, int]:
    """How many share a camera's rate and its time, whether it started first, and its pictures."""
    ends_s = consensus.time_s[[0, -1]]
    lags_s = np.array([consensus.corrections[each].lag.at(ends_s) for each in consensus.active])
    first_s, last_s = (lags_s - consensus.corrections[index].lag.at(ends_s)).T
    same_rate = np.abs(last_s - first_s) < _MIN_SLIP_S
    same_time = same_rate & (np.abs(first_s + last_s) / 2 < _MIN_LAG_S)
    is_first = bool(first_s.min() > -_MIN_EARLY_S)
    return (
        int(same_rate.sum()),
        int(same_time.sum()),
        is_first,
        len(consensus.sampler.stamps_s[index]),
    )


def _simplified(state: CameraConsensus, index: int) -> CameraConsensus:
    """Without the drift, and then without the offset, that the people don't clearly show."""
    own = state.corrections[index]
    first_s, last_s = own.lag.at(state.time_s[[0, -1]]).tolist()
    steady = Lag((first_s + last_s) / 2)
    for simpler, change_s, least_s in (
        (steady, abs(last_s - first_s), _MIN_SLIP_S),
        (NO_LAG, abs(steady.at_zero_s), _MIN_LAG_S),
    ):
        if change_s > _SLIGHT_S:
            break
        trial = state.amend({index: replace(own, lag=simpler)})
        if change_s > least_s:
            without = trial.support(index)
            gain = state.support(index).gave - without.gave
            if gain.sum() > _MIN_GAIN * without.total and is_sure(gain, 3):
                break
        state = trial
    return state


def _polished(state: CameraConsensus) -> CameraConsensus:
    """The clocks that are set, adjusted on a larger sample with all else held."""
    spread = [
        Spread(
            lag_s=_SLIGHT_S * (own.lag != NO_LAG), slip_s=_SLIGHT_S * bool(own.lag.drift)
        ).array()
        for own in state.corrections
    ]
    prior = Prior(state.cameras, np.array(spread))
    state = refine(state.respread(FINAL_MOMENTS), prior, [MATCHING_M]).consensus
    whole = {}
    for index, own in enumerate(state.corrections):
        whole_s = round(round(own.lag.at_zero_s / state.sampler.frame_s) * state.sampler.frame_s, 9)
        if not own.lag.drift and abs(own.lag.at_zero_s - whole_s) < _PRECISION_S:
            whole[index] = replace(own, lag=Lag(whole_s))
    return state.amend(whole)


def _from_earliest_start(state: CameraConsensus) -> list[Correction]:
    """The corrections with every clock put on, by whole frames, if one began before the rest."""
    sampler = state.sampler
    opening_s = min(start_s(sampler.timeline, index) for index in state.active)
    lags = {index: state.corrections[index].lag for index in state.active}
    first_s = min(lag.true_s(sampler.stamps_s[index][:1])[0] for index, lag in lags.items())
    # Where people show from the opening on, an earlier start would have shown them earlier.
    if abs(first_s - opening_s) > _SLIGHT_S:
        starts = (lag.true_s(np.array(start_s(sampler.timeline, i))) for i, lag in lags.items())
        first_s = min(map(float, starts))
    early_s = round(max(opening_s - first_s, 0) / sampler.frame_s) * sampler.frame_s
    if early_s <= _MIN_EARLY_S:
        return list(state.corrections)
    later = [own.lag.after(Lag(round(early_s, 9))) for own in state.corrections]
    later = [lag if lag.drift or abs(lag.at_zero_s) > _MIN_LAG_S else NO_LAG for lag in later]
    return [replace(own, lag=lag) for own, lag in zip(state.corrections, later, strict=True)]
