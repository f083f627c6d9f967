"""Mend one fault at a time, the gravest first, since one fault shows in every camera."""

from collections.abc import Iterator
from dataclasses import replace

from scrubtrack_operators.survey.cameras.adjustment import turn_together
from scrubtrack_operators.survey.cameras.consensus import CameraConsensus
from scrubtrack_operators.survey.cameras.corrections import NO_LAG, Correction, angle_deg, placed
from scrubtrack_operators.survey.cameras.knocks import date_latest_turn, propose_poses, refit
from scrubtrack_operators.survey.cameras.lags import can_check_clocks, propose_lags, refine_lag
from scrubtrack_operators.survey.cameras.settings import SurveySettings

_MAX_REMEDIES = 8
_FINAL_MOMENTS = 360
_AS_GOOD = 0.95  # turns alone are the simpler story
_NEEDLESS = 0.15  # of a camera's support


def mend(
    consensus: CameraConsensus, cameras: list[int], settings: SurveySettings
) -> CameraConsensus:
    """`consensus` with every correction of `cameras` for which the evidence is strong."""
    for _ in range(_MAX_REMEDIES):
        trials = [
            (i, consensus.amend(i, own)) for i, own in _proposals(consensus, cameras, settings)
        ]
        index, best = max([(0, consensus), *trials], key=lambda trial: _support(trial[1]))
        if best is consensus:
            break
        own = best.corrections[index]
        if len(own.turns) > len(consensus.corrections[index].turns):
            best = consensus.amend(index, date_latest_turn(consensus, index, own))
        consensus = best
    for index in cameras:
        if consensus.corrections[index].lag != NO_LAG:
            consensus = consensus.amend(index, refine_lag(consensus, index))
    consensus = _try_together(consensus, cameras, settings.min_turn_deg)
    if not _knocked(consensus):
        return consensus
    larger = _refit(consensus.at(consensus.sampler.moments(_FINAL_MOMENTS)))
    return replace(consensus, corrections=_drop_needless_poses(larger).corrections)


def _knocked(consensus: CameraConsensus) -> list[int]:
    return [index for index, own in enumerate(consensus.corrections) if own.is_knocked]


def _try_together(
    consensus: CameraConsensus, cameras: list[int], min_turn_deg: float
) -> CameraConsensus:
    """Mended one by one, several faulty cameras may settle on the frame of one of themselves."""
    steady = [index for index in cameras if not consensus.corrections[index].turns]
    if sum(bool(consensus.corrections[index].pose) for index in steady) < 2:
        return consensus
    trial = consensus
    for index in steady:
        own = consensus.corrections[index]
        trial = trial.amend(index, own.with_pose(placed(own.calibrated, own.camera.rotation)))
    trial = turn_together(trial, steady)
    if _support(trial) < _AS_GOOD * _support(consensus):
        return consensus
    for index in steady:
        own = trial.corrections[index]
        if angle_deg(own.camera.rotation, own.calibrated.rotation) < min_turn_deg:
            trial = trial.amend(index, replace(own, pose=None))
    return trial


def _refit(consensus: CameraConsensus) -> CameraConsensus:
    """Adjust the knocked cameras in turn, so that they settle together."""
    knocked = _knocked(consensus)
    for index in knocked * (2 if len(knocked) > 1 else 1):
        consensus = consensus.amend(index, refit(consensus, index))
    return consensus


def _drop_needless_poses(consensus: CameraConsensus) -> CameraConsensus:
    """Put back the cameras that were turned only to make up for a fault that was found later."""
    for index in _knocked(consensus):
        own = consensus.corrections[index]
        if not own.turns:
            without = _refit(consensus.amend(index, replace(own, pose=None)))
            loss = _support(consensus) - _support(without)
            if loss < _NEEDLESS * without.agreement(index).support.sum():
                consensus = without
    return consensus


def _proposals(
    consensus: CameraConsensus, cameras: list[int], settings: SurveySettings
) -> Iterator[tuple[int, Correction]]:
    # Of two cameras either may have moved, and the first one's clock is as good as any.
    is_pair = len(cameras) <= 2
    for index in () if is_pair else cameras:
        for correction in propose_poses(consensus, index, settings.min_turn_deg):
            yield index, correction
    if can_check_clocks(consensus, settings.max_lag_s):
        yield from propose_lags(consensus, cameras[-1:] if is_pair else cameras, settings.max_lag_s)


def _support(consensus: CameraConsensus) -> float:
    return float(consensus.agreement().support.sum())
