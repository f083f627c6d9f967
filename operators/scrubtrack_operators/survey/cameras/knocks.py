"""A camera that is no longer where it was calibrated: throughout, or from some time on."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from scrubtrack_operators.model.arrays import Bools, Floats
from scrubtrack_operators.model.camera import Camera
from scrubtrack_operators.model.timeline import WHOLE, Window
from scrubtrack_operators.survey.cameras.adjustment import Fit, adjust, search
from scrubtrack_operators.survey.cameras.consensus import CameraConsensus
from scrubtrack_operators.survey.cameras.corrections import Correction, Turn, angle_deg, placed
from scrubtrack_operators.survey.cameras.evidence import best_stretch, date, is_sure

_MIN_GAIN = 0.25  # of the support there was; fitting a sound camera gains up to a tenth
_MIN_SHIFT_GAIN = 0.15
_MIN_SHIFT_M = 0.2  # a slightly wrong focal length can pass for less
_MIN_STANDARD_ERRORS = 2
_HINT = 0.1  # a turn that gains this much may be standing in for a shift
_LOW_AGREEMENT = 0.85  # of the camera's agreement over the whole recording
_LOST = 0.5  # of the agreement that it should have
_MIN_SEARCH_PLACES = 10


def propose_poses(
    consensus: CameraConsensus, index: int, min_turn_deg: float
) -> Iterator[Correction]:
    """The poses for camera `index` that have strong evidence, dated only roughly."""
    own = consensus.agreement(index)
    for window in dict.fromkeys((WHOLE, _low_agreement(consensus, index))):
        fit = _fit(consensus, index, window)
        better = best_stretch(consensus.time_s, fit.support - own.support)
        if better != window:
            turned = placed(consensus.corrections[index].camera, fit.camera.rotation)
            window, fit = better, adjust(consensus, index, turned, better.holds(consensus.time_s))
        if _is_strong(consensus, index, fit, window.holds(consensus.time_s), min_turn_deg):
            yield consensus.corrections[index].with_pose(fit.camera, window)


def date_latest_turn(before: CameraConsensus, index: int, correction: Correction) -> Correction:
    """`correction`, which adds one turn to what `before` has, with that turn dated closely."""
    *earlier, turn = correction.turns
    turned = placed(correction.camera, turn.rotation)
    window = date(before, turn.window, partial(_gain, index=index, camera=turned))
    return replace(correction, turns=(*earlier, replace(turn, window=window)))


def refit(consensus: CameraConsensus, index: int) -> Correction:
    """Adjust the poses that were found once more, now that the other faults are mended."""
    own = consensus.corrections[index]
    which = own.turn_at(consensus.time_s)
    if own.pose:
        turned = adjust(consensus, index, placed(own.calibrated, own.pose.rotation), which < 0)
        own = replace(own, pose=_or_shifted(consensus, index, turned, which < 0, own.pose).camera)
    turns = []
    for number, turn in enumerate(own.turns):
        fit = adjust(consensus, index, placed(own.camera, turn.rotation), which == number)
        turns.append(Turn(turn.window, fit.camera.rotation))
    return replace(own, turns=tuple(turns))


def _low_agreement(consensus: CameraConsensus, index: int) -> Window:
    """When the camera agrees less than it does at other times."""
    own = consensus.agreement(index)
    shortfall = _LOW_AGREEMENT * own.share * own.possible - own.support
    window = best_stretch(consensus.time_s, shortfall)
    return window if is_sure(shortfall[window.holds(consensus.time_s)], 3) else WHOLE


def _expected(consensus: CameraConsensus, index: int) -> float:
    """The share that the camera should reach: the others', or its own in its best third."""
    own, thirds = (
        consensus.agreement(index),
        np.linspace(0, 3, len(consensus.time_s), endpoint=False),
    )
    at_best = max(own[thirds.astype(int) == third].share for third in range(3))
    return max(at_best, consensus.agreement_without(index).share)


def _fit(consensus: CameraConsensus, index: int, window: Window) -> Fit:
    moments = window.holds(consensus.time_s)
    fit = adjust(consensus, index, consensus.corrections[index].camera, moments)
    own = consensus.agreement(index)
    possible = own.possible[moments].sum()
    is_lost = fit.support[moments].sum() < _LOST * _expected(consensus, index) * possible
    if is_lost and possible > _MIN_SEARCH_PLACES:
        fit = max(
            fit, search(consensus, index, moments), key=lambda each: each.support[moments].sum()
        )
    if window == WHOLE and fit.support.sum() > (1 + _HINT) * own.support.sum():
        return _or_shifted(consensus, index, fit, moments, fit.camera)
    return fit


def _or_shifted(
    consensus: CameraConsensus, index: int, turned: Fit, moments: Bools, start: Camera
) -> Fit:
    """A camera mostly turns on its mount, so it is moved only where that explains much more."""
    partners = (consensus.corrections[each] for each in consensus.partners(index))
    if sum(not each.is_shifted for each in partners) < 2:  # it takes two to hold the scale
        return turned
    shifted = adjust(consensus, index, start, moments, shift=True)
    gain = (shifted.support - turned.support)[moments]
    is_clear = gain.sum() > _MIN_SHIFT_GAIN * turned.support[moments].sum() and is_sure(gain)
    return shifted if is_clear else turned


def _is_strong(
    consensus: CameraConsensus, index: int, fit: Fit, moments: Bools, min_turn_deg: float
) -> bool:
    if not moments.any():
        return False
    own, before = consensus.corrections[index], consensus.agreement(index).support[moments]
    rotations = own.rotation_at(consensus.time_s[moments])
    turn_deg = np.median(angle_deg(rotations, fit.camera.rotation))
    shift_m = np.linalg.norm(fit.camera.centre - own.camera.centre)
    gain = fit.support[moments] - before
    return bool(
        (
            turn_deg > max(min_turn_deg, _MIN_STANDARD_ERRORS * fit.error_deg)
            or shift_m > _MIN_SHIFT_M
        )
        and gain.sum() > _MIN_GAIN * before.sum()
        and is_sure(gain)
    )


def _gain(consensus: CameraConsensus, index: int, camera: Camera) -> Floats:
    turned = consensus.amend(index, consensus.corrections[index].with_pose(camera))
    return turned.agreement(index).support - consensus.agreement(index).support
