"""What is wrong with a calibration: the fewest changes that make it the rig that people show.

Every calibration is slightly off, and people show a rig only roughly. So each camera's turn,
position and zoom is either sound, and within a narrow prior, or faulty, and within a wide one.
The likeliest choice is found on the adjustment's covariance, and only what is faulty is refitted.
"""

from collections.abc import Sequence
from dataclasses import replace
from itertools import combinations

import numpy as np
from scipy.linalg import solve_triangular

from scrubtrack_operators.model.arrays import Bools, Floats
from scrubtrack_operators.model.camera import Camera
from scrubtrack_operators.survey.cameras.consensus import CameraConsensus
from scrubtrack_operators.survey.cameras.corrections import angle_deg
from scrubtrack_operators.survey.cameras.evidence import is_sure
from scrubtrack_operators.survey.cameras.similarity import Similarity
from scrubtrack_operators.survey.solver.accuracy import frame_changes
from scrubtrack_operators.survey.solver.adjustment import (
    PARAMETERS,
    SHIFT,
    TURN,
    ZOOM,
    Prior,
    Spread,
    difference,
    moved,
)
from scrubtrack_operators.survey.solver.refinement import FINAL_MOMENTS, MATCHING_M, refine

_TURNED, _MOVED, _ZOOMED = range(3)
_PARTS = np.zeros((3, PARAMETERS), bool)
_PARTS[_TURNED, TURN] = _PARTS[_MOVED, SHIFT] = _PARTS[_ZOOMED, ZOOM] = True
_SOUND = Spread(turn_deg=0.2, shift_m=0.02, zoom=0.006).array()
_FAULTY = Spread(turn_deg=6, shift_m=0.4, zoom=0.15).array()
_RARITY = np.array([2.0, 5.0, 4.0])  # the logarithm of the odds against each fault
_CONFIDENCE = 0.5  # of the covariance: erring this way is safe, since a change must also gain
_FRAME_SPREAD = 0.3  # radians, metres and scale: the two frames are only roughly aligned
_MIN_SHIFT_M, _MIN_ZOOM = 0.1, 0.025
_MIN_GAIN = 0.18  # of the support there was; fitting a sound real camera gains up to 0.13
_MIN_GAIN_OF_TWO = 0.6  # with no third camera, a fit is free to suit the network's bias
_FREE_GAIN = 1.5  # places, which any fit gains from chance alone
_NEEDLESS = 0.12  # of a camera's support


def fewest_changes(solved: CameraConsensus, min_turn_deg: float) -> CameraConsensus | None:
    """The calibration with its faults mended, in its own frame; None if too little of it holds."""
    cameras, unchanged = solved.active, solved.as_calibrated()
    if not any(_gains(solved, unchanged, [index], _MIN_GAIN) for index in cameras):
        return unchanged
    given = [own.calibrated for own in solved.corrections]
    frame = _common_frame([solved.cameras[i] for i in cameras], [given[i] for i in cameras])
    solved = solved.transformed(frame)
    fit = refine(solved, Prior(solved.cameras, np.tile(_FAULTY, (len(given), 1))), [MATCHING_M])
    rows = (np.array(cameras)[:, None] * PARAMETERS + np.arange(PARAMETERS)).ravel()
    found = [fit.adjusted.cameras[index] for index in cameras]
    apart = np.array([difference(own, given[i]) for i, own in zip(cameras, found, strict=True)])
    changes = frame_changes(found)
    covariance = _CONFIDENCE * fit.adjusted.covariance[np.ix_(rows, rows)]
    covariance += _FRAME_SPREAD**2 * changes @ changes.T
    faults = np.zeros((len(given), 3), bool)
    faults[cameras] = _likeliest_faults(apart, covariance)
    faults[:, _TURNED] |= faults[:, _MOVED]  # nobody moves a camera without turning it
    if not _holds_frame(faults[cameras]):
        return None
    return _mended(fit.consensus, faults, min_turn_deg)


def _holds_frame(faults: Bools) -> bool:
    """Any two cameras can be called unmoved, so it takes a third, or that they are unturned too."""
    unmoved, unturned = np.sum(~faults[:, _MOVED]), np.sum(~faults[:, _TURNED])
    return bool(unmoved == len(faults) or unturned > 1 or unmoved > max(2, len(faults) / 2))


def _common_frame(cameras: Sequence[Camera], given: Sequence[Camera]) -> Similarity:
    """Into the frame of the two cameras by which most of the others are as calibrated."""

    def holding(frame: Similarity) -> float:
        pairs = [(frame.camera(own), other) for own, other in zip(cameras, given, strict=True)]
        shift_m = np.array([np.linalg.norm(one.centre - other.centre) for one, other in pairs])
        turn_deg = np.array([angle_deg(one.rotation, other.rotation) for one, other in pairs])
        return float(np.sum(1 / (1 + (shift_m / 0.15) ** 2) + 1 / (1 + (turn_deg / 2) ** 2)))

    apart = [
        pair
        for pair in combinations(range(min(len(cameras), 12)), 2)
        if np.any(given[pair[0]].centre != given[pair[1]].centre)
    ]
    frames = (
        Similarity.between([cameras[i] for i in pair], [given[i] for i in pair]) for pair in apart
    )
    return max(frames, key=holding, default=Similarity())


def _likeliest_faults(apart: Floats, covariance: Floats) -> Bools:
    """(C, 3) from the (C, K) differences, by changing one choice at a time from none and all."""
    used = np.tile(_PARTS.any(axis=0), len(apart))
    covariance, wide = covariance[np.ix_(used, used)], np.maximum(_FAULTY, np.abs(apart))

    def cost(faults: Bools) -> float:
        if not faults.any():  # the gain in support has shown that something is wrong
            return np.inf
        spread = np.where(faults @ _PARTS, wide, _SOUND).ravel()[used]
        root = np.linalg.cholesky(covariance + np.diag(spread**2))
        miss = solve_triangular(root, apart.ravel()[used], lower=True)
        return float(miss @ miss / 2 + np.log(root.diagonal()).sum() + (faults @ _RARITY).sum())

    def descended(faults: Bools) -> Bools:
        flips = np.eye(faults.size, dtype=bool).reshape(-1, *faults.shape)
        while True:
            before, least = faults, cost(faults)
            for flip in sorted(flips, key=lambda each: cost(before ^ each)):
                if (trial := cost(faults ^ flip)) < least:
                    faults, least = faults ^ flip, trial
            if faults is before:
                return faults

    return min((descended(np.full((len(apart), 3), each)) for each in (False, True)), key=cost)


def _mended(solved: CameraConsensus, faults: Bools, min_turn_deg: float) -> CameraConsensus:
    """Refit the `faults` alone, and keep them only if they are large and gain much."""
    given = solved.as_calibrated()
    while faults.any():
        mended = _refitted(solved, faults)
        large = faults & _is_large(mended, min_turn_deg)
        large[:, _TURNED] |= large[:, _MOVED]
        for index in np.flatnonzero(large.any(axis=1)).tolist():
            large[index] &= _gains(mended, mended.as_calibrated([index]), [index], _NEEDLESS)
        if (large == faults).all():
            changed = np.flatnonzero(faults.any(axis=1)).tolist()
            is_worth = _gains(mended, mended.as_calibrated(changed), changed, _MIN_GAIN)
            return _refitted(mended.respread(FINAL_MOMENTS), faults) if is_worth else given
        faults = large
    return given


def _refitted(solved: CameraConsensus, faults: Bools) -> CameraConsensus:
    """The sound parts stay as calibrated. Only where no camera is sound may they give a little."""
    free = faults @ _PARTS
    is_rough = faults[solved.active].any(axis=1).all()
    spread = np.where(free, 10 * _FAULTY, 2 * _SOUND * is_rough)
    starts = {}
    for index, own in enumerate(solved.corrections):
        by = difference(own.camera, own.calibrated) * free[index]
        starts[index] = replace(own, fitted=moved(own.calibrated, by) if by.any() else None)
    start = solved.amend(starts)
    prior = Prior([own.calibrated for own in start.corrections], spread)
    return refine(start, prior, [MATCHING_M]).consensus


def _is_large(mended: CameraConsensus, min_turn_deg: float) -> Bools:
    apart = np.array([difference(own.camera, own.calibrated) for own in mended.corrections])
    sizes = np.sqrt(apart**2 @ _PARTS.T)
    return np.asarray(sizes > [np.radians(min_turn_deg), _MIN_SHIFT_M, _MIN_ZOOM])


def _gains(
    after: CameraConsensus, before: CameraConsensus, cameras: list[int], least: float
) -> bool:
    """Whether `cameras` surely have more support `after`, by at least that share."""
    pairs = [pair for pair in after.pairs if not set(pair).isdisjoint(cameras)]
    was = before.support_of(pairs)
    gain = after.support_of(pairs).gave - was.gave
    least = max(least, _MIN_GAIN_OF_TWO) if len(after.active) == 2 else least
    return bool(gain.sum() > least * was.total + _FREE_GAIN) and is_sure(gain)
