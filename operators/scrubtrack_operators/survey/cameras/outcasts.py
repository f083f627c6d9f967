"""A camera that, corrected as well as may be, still contradicts cameras which agree."""

from dataclasses import replace
from functools import partial

import numpy as np

from scrubtrack_operators.model.arrays import Floats
from scrubtrack_operators.model.timeline import Window
from scrubtrack_operators.survey.cameras.evidence import best_stretch, date, is_sure
from scrubtrack_operators.survey.cameras.panel import Panel

MIN_AGREEMENT = 0.08  # cameras that share nobody reach about half of this

_DIVIDE = 0.6  # of the others' agreement: between a sound camera's and an outcast's
_OUTCAST = 0.4
_MIN_PLACES = 10  # for each partner


def leave_out(panel: Panel, cameras: list[int]) -> Panel:
    """Leave out those of `cameras` that need it, the worst first, each for as long as it does."""
    for index in sorted(cameras, key=lambda index: panel.agreement(index).share):
        if window := _when_outcast(panel, index):
            panel = panel.amend(index, replace(panel.corrections[index], left_out=(window,)))
    return panel


def _when_outcast(panel: Panel, index: int) -> Window | None:
    own, others = panel.agreement(index), panel.agreement_without(index)
    shortfall = partial(_shortfall, index=index, expected=others.share)
    window = best_stretch(panel.time_s, shortfall(panel))
    moments = window.holds(panel.time_s)
    own, others = own[moments], others[moments]
    is_outcast = (
        others.share > MIN_AGREEMENT
        and own.share < _OUTCAST * others.share
        and own.possible.sum() > _MIN_PLACES * len(panel.partners(index))
        and is_sure(shortfall(panel)[moments])
    )
    return date(panel, window, shortfall) if is_outcast else None


def _shortfall(panel: Panel, index: int, expected: float) -> Floats:
    """(T,) positive where the camera lacks support while the others have some."""
    own = panel.agreement(index)
    shortfall = _DIVIDE * expected * own.possible - own.support
    return np.where(panel.agreement_without(index).support > 0, shortfall, np.minimum(shortfall, 0))
