"""A camera that, corrected as well as may be, still contradicts cameras which agree."""

from dataclasses import replace
from functools import partial
from itertools import compress

import numpy as np

from scrubtrack_operators.model.arrays import Floats
from scrubtrack_operators.model.timeline import Window
from scrubtrack_operators.survey.cameras.consensus import CameraConsensus
from scrubtrack_operators.survey.cameras.corrections import Correction, angle_deg
from scrubtrack_operators.survey.cameras.evidence import is_sure
from scrubtrack_operators.survey.check.dating import best_stretch, date
from scrubtrack_operators.survey.solver.agreement import agreeing

MIN_SUPPORT = 0.08  # cameras that share nobody reach about half of this

# Shares of the others' support. Sound cameras in real rooms have been seen at a half.
_DIVIDE = 0.65
_OUTLIER, _OUTLIER_IF_KNOCKED = 0.35, 0.5
_HOPELESS = 0.25  # with more, one that pairs its people all the time only has poor keypoints
_MIN_PLACES = 8  # for each partner
_SLIGHT_DEG = 2


def leave_out(consensus: CameraConsensus, cameras: list[int]) -> CameraConsensus:
    """Leave out those of `cameras` that need it, the worst first, each for as long as it does."""
    for index in sorted(cameras, key=lambda index: consensus.support(index).share):
        if window := _when_outlier(consensus, index):
            consensus = consensus.amend({index: _without_failed_turns(consensus, index, window)})
            window = _dated(consensus, index, window)
            consensus = consensus.amend(
                {index: replace(consensus.corrections[index], left_out=(window,))}
            )
    return consensus


def _without_failed_turns(consensus: CameraConsensus, index: int, window: Window) -> Correction:
    own, out = consensus.corrections[index], window.holds(consensus.time_s)
    spans = [turn.window.holds(consensus.time_s) for turn in own.turns]
    is_kept = [2 * out[span].sum() < span.sum() for span in spans]
    return replace(own, turns=tuple(compress(own.turns, is_kept)))


def _when_outlier(consensus: CameraConsensus, index: int) -> Window | None:
    knocked = _is_known_faulty(consensus.corrections[index])
    shortfall = _shortfall(consensus, index, _DIVIDE * consensus.support_without(index).share)
    window = best_stretch(consensus.time_s, shortfall)
    moments = window.holds(consensus.time_s)
    own, others = consensus.support(index)[moments], consensus.support_without(index)[moments]
    is_hopeless = own.share < _HOPELESS * others.share
    is_outlier = (
        others.share > MIN_SUPPORT
        and own.share < (_OUTLIER_IF_KNOCKED if knocked else _OUTLIER) * others.share
        and (knocked or own.possible.sum() > _MIN_PLACES * len(consensus.partners(index)))
        and is_sure(shortfall[moments])
        and (knocked or is_hopeless or index not in agreeing(consensus.only(moments)))
    )
    return window if is_outlier else None


def _is_known_faulty(own: Correction) -> bool:
    """Such a camera must prove more. A slight turn throughout is only a rough calibration."""
    turn_deg = angle_deg(own.camera.rotation, own.calibrated.rotation)
    return bool(own.turns or turn_deg > _SLIGHT_DEG)


def _dated(consensus: CameraConsensus, index: int, window: Window) -> Window:
    own, out = consensus.support(index), window.holds(consensus.time_s)
    halfway = (own[out].share + own[~out].share) / 2
    return date(consensus, window, partial(_shortfall, index=index, share=halfway))


def _shortfall(consensus: CameraConsensus, index: int, share: float) -> Floats:
    """(T,) positive where the camera falls short of `share` while the others have support."""
    own = consensus.support(index)
    shortfall = share * own.possible - own.gave
    return np.where(consensus.support_without(index).gave > 0, shortfall, np.minimum(shortfall, 0))
