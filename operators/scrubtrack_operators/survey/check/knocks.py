"""A camera that was turned for a part of the recording."""

from dataclasses import replace
from functools import partial

import numpy as np
from scipy.spatial.transform import Rotation

from scrubtrack_operators.model.arrays import Floats
from scrubtrack_operators.model.timeline import WHOLE, Window
from scrubtrack_operators.survey.cameras.consensus import CameraConsensus
from scrubtrack_operators.survey.cameras.corrections import Turn, angle_deg, placed
from scrubtrack_operators.survey.cameras.epipolar import match
from scrubtrack_operators.survey.cameras.evidence import is_sure
from scrubtrack_operators.survey.check.dating import best_stretch, date
from scrubtrack_operators.survey.solver.adjustment import PARAMETERS, Prior, Spread
from scrubtrack_operators.survey.solver.refinement import (
    FINAL_MOMENTS,
    MATCHING_M,
    NARROWING_M,
    refine,
)

_MAX_TURNS = 6
_MIN_GAIN = 0.25  # of the support there was
_LOW = 0.8  # of the camera's support over the whole recording
_CLEARLY_LOW = 0.7  # of the support that it should have at that time
_LOST = 0.5  # of the support that it has at other times
_SEARCH_DEG = np.arange(-21, 22, 3.5)
_SEARCH_TOLERANCE_M = 0.12
_SEARCH_MOMENTS = 20


def with_turns(
    consensus: CameraConsensus, cameras: list[int], min_turn_deg: float
) -> CameraConsensus:
    """With each turn that has strong evidence, the gravest first: one shows in every camera.

    A turn takes the place of whatever was fitted to its camera for the whole time.
    """
    for _ in range(_MAX_TURNS if len(cameras) > 2 else 0):  # of two, either may have turned
        trials = [(i, trial) for i in cameras if (trial := _trial(consensus, i, min_turn_deg))]
        index, best = max([(0, consensus), *trials], key=lambda each: each[1].support().total)
        if best is consensus:
            break
        own = best.corrections[index]
        *earlier, turn = own.turns
        before = best.amend({index: replace(own, turns=tuple(earlier))})
        window = date(before, turn.window, partial(_gain, index=index, rotation=turn.rotation))
        consensus = best.amend(
            {index: replace(own, turns=(*earlier, replace(turn, window=window)))}
        )
    return consensus


def refit_turns(consensus: CameraConsensus) -> CameraConsensus:
    """Adjust the turns once more, on a larger sample, now that all else is mended."""
    for index, own in enumerate(consensus.corrections):
        if own.turns:
            larger = consensus.respread(FINAL_MOMENTS)
            turns = (
                replace(each, rotation=_fit(larger, index, each.rotation, each.window))
                for each in own.turns
            )
            consensus = consensus.amend({index: replace(own, turns=tuple(turns))})
    return consensus


def _trial(consensus: CameraConsensus, index: int, min_turn_deg: float) -> CameraConsensus | None:
    """`consensus` with one more turn of a camera, dated only roughly; None without one."""
    own = consensus.corrections[index]
    base = consensus.as_calibrated([index]) if own.fitted else consensus
    if own.fitted:
        rotation = own.fitted.rotation
    elif (low := _low_support(base, index)) != WHOLE:
        rotation = _fit(base, index, _start(base, index, low), low)
    else:
        return None
    window = best_stretch(base.time_s, _gain(base, index, rotation))
    moments = window.holds(base.time_s)
    if window == WHOLE or not moments.any():
        return None
    rotation = _fit(base, index, rotation, window)
    gain, was = _gain(base, index, rotation)[moments], base.support(index)[moments]
    turn_deg = np.median(
        angle_deg(base.corrections[index].rotation_at(base.time_s[moments]), rotation)
    )
    if turn_deg < min_turn_deg or gain.sum() < _MIN_GAIN * was.total or not is_sure(gain):
        return None
    return base.amend(
        {index: replace(own, fitted=None, turns=(*own.turns, Turn(window, rotation)))}
    )


def _low_support(consensus: CameraConsensus, index: int) -> Window:
    """When the camera agrees less than it does at other times."""
    own = consensus.support(index)
    shortfall = _LOW * own.share * own.possible - own.gave
    window = best_stretch(consensus.time_s, shortfall)
    moments, others = window.holds(consensus.time_s), consensus.support_without(index)
    # Where the others agree less too, it is the people who are hard to see.
    expected = own[~moments].share * min(
        others[moments].share / max(others[~moments].share, 1e-9), 1
    )
    return (
        window
        if own[moments].share < _CLEARLY_LOW * expected and is_sure(shortfall[moments], 3)
        else WHOLE
    )


def _start(consensus: CameraConsensus, index: int, window: Window) -> Floats:
    """The camera's rotation; or if it is far off in `window`, the best of a grid of others."""
    rotation, moments = consensus.cameras[index].rotation, window.holds(consensus.time_s)
    own = consensus.support(index)
    if own[moments].share > _LOST * own[~moments].share:
        return rotation
    few = _turned(consensus.only(moments, _SEARCH_MOMENTS), index, rotation)
    bundle, partners = few.bundle(index), [few.bundle(each) for each in few.partners(index)]

    def support(turned: Floats) -> float:
        aimed = replace(bundle, rays=bundle.rays @ (rotation.T @ turned).astype(np.float32))
        return sum(
            float(match(aimed, each, _SEARCH_TOLERANCE_M).support.sum()) for each in partners
        )

    grid = [(tilt, pan, 0) for tilt in _SEARCH_DEG for pan in _SEARCH_DEG]
    return np.asarray(
        max(Rotation.from_rotvec(grid, degrees=True).as_matrix() @ rotation, key=support)
    )


def _fit(consensus: CameraConsensus, index: int, rotation: Floats, window: Window) -> Floats:
    """The rotation near this one that suits `window`, with all other cameras held."""
    start = _turned(consensus.only(window.holds(consensus.time_s)), index, rotation)
    spread = np.zeros((len(start.cameras), PARAMETERS))
    spread[index] = Spread(turn_deg=10).array()
    return (
        refine(start, Prior(start.cameras, spread), [*NARROWING_M[::2], MATCHING_M])
        .consensus.cameras[index]
        .rotation
    )


def _gain(consensus: CameraConsensus, index: int, rotation: Floats) -> Floats:
    return _turned(consensus, index, rotation).support(index).gave - consensus.support(index).gave


def _turned(consensus: CameraConsensus, index: int, rotation: Floats) -> CameraConsensus:
    own = consensus.corrections[index]
    return consensus.amend({index: replace(own, fitted=placed(own.camera, rotation), turns=())})
