"""Solve the rig from its calibration, then keep as much of that calibration as holds."""

from dataclasses import replace

from scrubtrack_operators.survey.cameras.consensus import CameraConsensus
from scrubtrack_operators.survey.cameras.corrections import Correction
from scrubtrack_operators.survey.cameras.settings import SurveySettings
from scrubtrack_operators.survey.check.differences import fewest_changes, is_better
from scrubtrack_operators.survey.check.knocks import refit_turns, with_turns
from scrubtrack_operators.survey.check.outliers import leave_out
from scrubtrack_operators.survey.solver.adjustment import Spread
from scrubtrack_operators.survey.solver.common_clock import on_common_clock
from scrubtrack_operators.survey.solver.recovery import Knowledge, from_calibration
from scrubtrack_operators.survey.solver.solve import UNKNOWN_LENS, Solution, finish

_ZOOM = Spread(zoom=0.15)


def mend(
    given: CameraConsensus, cameras: list[int], settings: SurveySettings
) -> CameraConsensus | Solution:
    """`given` with the corrections of `cameras`; or a new rig, where too little of it holds."""
    mended = _throughout(given, cameras, settings)
    if isinstance(mended, Solution):
        return mended
    dated = with_turns(mended, cameras, settings.min_turn_deg)
    dated = leave_out(dated, cameras)
    is_changed = [
        (own.turns, own.left_out) != (was.turns, was.left_out)
        for own, was in zip(dated.corrections, given.corrections, strict=True)
    ]
    if any(is_changed) and any(own.fitted for own in dated.corrections):
        # A fault that held for a part of the time may have misled the fit for the whole of it.
        again = _throughout(dated, [index for index in cameras if index in dated.active], settings)
        dated = dated if isinstance(again, Solution) else again
    return refit_turns(dated)


def _throughout(
    given: CameraConsensus, cameras: list[int], settings: SurveySettings
) -> CameraConsensus | Solution:
    """Mend what holds whenever a camera is neither turned nor left out."""
    start = given.amend(
        {index: _when_steady(own) for index, own in enumerate(given.corrections) if own.turns}
    ).keeping(cameras)
    known = Knowledge([own.calibrated for own in start.corrections], _ZOOM, settings.max_lag_s)
    solved = from_calibration(start, known)
    if 2 * len(solved.active) < len(cameras):
        return given
    solved = on_common_clock(solved)
    mended = (
        fewest_changes(solved, settings.min_turn_deg)
        if is_better(solved)
        else solved.as_calibrated()
    )
    if mended is None:
        return finish(solved, replace(known, lens_spread=UNKNOWN_LENS), {})
    restored = [
        replace(was, fitted=own.fitted, is_mirrored=own.is_mirrored, lag=own.lag)
        if index in solved.active
        else replace(was, fitted=None, lag=own.lag)
        for index, (own, was) in enumerate(zip(mended.corrections, given.corrections, strict=True))
    ]
    is_retimed = any(
        own.lag != was.lag for own, was in zip(restored, given.corrections, strict=True)
    )
    if is_retimed:
        return CameraConsensus.spread(given.sampler, restored)
    return given.amend(dict(enumerate(restored)))


def _when_steady(own: Correction) -> Correction:
    return replace(own, turns=(), left_out=(*own.left_out, *(turn.window for turn in own.turns)))
