"""Solve the rig from its calibration, then keep as much of that calibration as holds."""

from dataclasses import replace

from scrubtrack_operators.survey.cameras.consensus import CameraConsensus
from scrubtrack_operators.survey.cameras.corrections import Correction
from scrubtrack_operators.survey.cameras.settings import SurveySettings
from scrubtrack_operators.survey.check.differences import fewest_changes
from scrubtrack_operators.survey.check.knocks import refit_turns, with_turns
from scrubtrack_operators.survey.check.outliers import leave_out
from scrubtrack_operators.survey.solver.adjustment import Spread
from scrubtrack_operators.survey.solver.common_clock import on_common_clock
from scrubtrack_operators.survey.solver.lenses import UNKNOWN_LENS
from scrubtrack_operators.survey.solver.recovery import Knowledge, from_calibration
from scrubtrack_operators.survey.solver.solve import Solution, finish

_ZOOM = Spread(zoom=0.15)


def mend(
    given: CameraConsensus, cameras: list[int], settings: SurveySettings
) -> CameraConsensus | Solution:
    """`given` with the corrections of `cameras`; or a new rig, where too little of it holds."""
    mended = _throughout(given, cameras, settings)
    if isinstance(mended, Solution):
        return mended
    dated = leave_out(with_turns(mended, cameras, settings.min_turn_deg), cameras)
    own = [dated.corrections[index] for index in cameras]
    if any(each.turns or each.left_out for each in own) and any(each.fitted for each in own):
        # A fault that held for a part of the time may have misled the fit for the whole of it.
        again = _throughout(dated, [index for index in cameras if index in dated.active], settings)
        dated = dated if isinstance(again, Solution) else again
    return refit_turns(dated)


def _throughout(
    given: CameraConsensus, cameras: list[int], settings: SurveySettings
) -> CameraConsensus | Solution:
    """Mend what holds whenever a camera is neither turned nor left out."""
    turned = {index: _when_steady(own) for index, own in enumerate(given.corrections) if own.turns}
    known = Knowledge([own.calibrated for own in given.corrections], _ZOOM, settings.max_lag_s)
    solved = from_calibration(given.amend(turned).keeping(cameras), known)
    if 2 * len(solved.active) < len(cameras):
        return given
    solved = on_common_clock(solved)
    mended = fewest_changes(solved, settings.min_turn_deg)
    if mended is None:
        return finish(solved, replace(known, lens_spread=UNKNOWN_LENS), {})
    pairs = list(zip(mended.corrections, given.corrections, strict=True))
    restored = [replace(own, turns=was.turns, left_out=was.left_out) for own, was in pairs]
    if any(own.lag != was.lag for own, was in pairs):
        return CameraConsensus.spread(given.sampler, restored)
    return given.amend(dict(enumerate(restored)))


def _when_steady(own: Correction) -> Correction:
    return replace(own, turns=(), left_out=(*own.left_out, *(turn.window for turn in own.turns)))
