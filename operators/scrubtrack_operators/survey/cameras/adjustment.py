"""Bundle adjustment. The cameras, or the centres, that it holds keep the room's frame and scale.

The joints are eliminated: with two rays each, what is left of a joint's error is how far its rays
miss each other. Matching and Gauss-Newton steps take turns, under a tolerance that narrows.
"""

from dataclasses import dataclass

import numpy as np
from scipy.spatial.transform import Rotation

from scrubtrack_operators.model.arrays import Bools, Floats
from scrubtrack_operators.model.camera import Camera
from scrubtrack_operators.survey.cameras.consensus import CameraConsensus, Pair
from scrubtrack_operators.survey.cameras.corrections import placed
from scrubtrack_operators.survey.cameras.epipolar import TOLERANCE_M, Bundle, PairMatches, match
from scrubtrack_operators.survey.cameras.samples import SampledRays

_NARROWING_M = (0.2, 0.15, 0.1, 0.07, TOLERANCE_M, TOLERANCE_M)
_STEPS_A_MATCHING = 3
# The prior on a step, which holds still what the people don't show: radians, then metres.
_STEP_SPREAD = np.repeat([np.radians(5), 0.3], 3)
_PERSON_ERROR_M = 0.03  # the joints of one detection err together, so they count as one

_SEARCH_DEG = np.arange(-21, 22, 3.5)
_SEARCH_TOLERANCE_M = 0.12
_SEARCH_MOMENTS = 30
_SEARCH_STARTS = 3


@dataclass(frozen=True, eq=False)
class Fit:
    """A camera's pose by the others' evidence.

    Attributes:
        error_deg: the standard error of its rotation, about the axis that is least sure.
        support: (T,) what the pose would have at every moment, fitted to or not.
    """

    camera: Camera
    error_deg: float
    support: Floats


def adjust(
    consensus: CameraConsensus, index: int, start: Camera, moments: Bools, *, shift: bool = False
) -> Fit:
    """The pose near `start` that suits `moments`. It only turns, unless it may `shift` too."""
    if not consensus.partners(index):
        return Fit(start, np.inf, np.zeros(len(consensus.time_s)))
    everything, camera = consensus.people[index], start
    seen = everything[moments[everything.moment]]
    free = 6 if shift else 3
    for tolerance_m in _NARROWING_M:
        matches = consensus.match_partners(index, _aim(seen, camera), tolerance_m)
        miss_m, slopes, weight = map(np.concatenate, zip(*map(_linearise, matches), strict=True))
        step, covariance = _solve(
            miss_m, slopes[:, :free], weight, _STEP_SPREAD[:free], tolerance_m
        )
        camera = _moved(camera, *step.reshape(-1, 3))
    error_deg = np.degrees(np.sqrt(np.linalg.eigvalsh(covariance[:3, :3]).max()))
    support = consensus.support(consensus.match_partners(index, _aim(everything, camera)))
    return Fit(camera, float(error_deg), support)


def turn_together(consensus: CameraConsensus, cameras: list[int]) -> CameraConsensus:
    """Turn `cameras` at once, about their centres. They may be all that there are."""
    spread = np.tile(_STEP_SPREAD[:3], len(cameras))
    for tolerance_m in _NARROWING_M:
        rows = (_linearise_pair(consensus, pair, cameras, tolerance_m) for pair in consensus.pairs)
        miss_m, slopes, weight = map(np.concatenate, zip(*rows, strict=True))
        step, _ = _solve(miss_m, slopes, weight, spread, tolerance_m)
        for index, turn in zip(cameras, step.reshape(-1, 3), strict=True):
            own = consensus.corrections[index]
            consensus = consensus.amend(index, own.with_pose(_moved(own.camera, turn)))
    return consensus


def search(consensus: CameraConsensus, index: int, moments: Bools) -> Fit:
    """Adjust from the likeliest of a grid of pans and tilts, for a camera that is far off."""
    camera, seen = consensus.corrections[index].camera, consensus.people[index]
    chosen = np.unique(seen.moment[moments[seen.moment]])
    few = consensus.only(chosen[:: 1 + len(chosen) // _SEARCH_MOMENTS])
    grid = [(tilt, pan, 0) for tilt in _SEARCH_DEG for pan in _SEARCH_DEG]
    turns = Rotation.from_rotvec(grid, degrees=True).as_matrix()
    starts = [placed(camera, turn @ camera.rotation) for turn in turns]

    def coarse_support(start: Camera) -> float:
        bundle = _aim(few.people[index], start)
        return float(few.support(few.match_partners(index, bundle, _SEARCH_TOLERANCE_M)).sum())

    likeliest = sorted(starts, key=coarse_support)[-_SEARCH_STARTS:]
    fits = [adjust(consensus, index, start, moments) for start in likeliest]
    best = max(fits, key=lambda fit: fit.support[moments].sum())
    return adjust(consensus, index, best.camera, moments)


def _aim(seen: SampledRays, camera: Camera) -> Bundle:
    return Bundle.aim(seen, camera.rotation, camera.centre)


def _moved(camera: Camera, turn: Floats, shift: Floats | float = 0) -> Camera:
    """`turn` is a rotation vector along the world's axes."""
    rotation = camera.rotation @ Rotation.from_rotvec(turn).as_matrix().T
    return placed(camera, rotation, camera.centre + shift)


def _solve(
    miss_m: Floats, slopes: Floats, weight: Floats, spread: Floats, tolerance_m: float
) -> tuple[Floats, Floats]:
    """The step that closes the misses, under a robust loss and a prior; and its covariance."""
    step = np.zeros(len(spread))
    for _ in range(_STEPS_A_MATCHING):
        trust = weight / (1 + ((miss_m + slopes @ step) / tolerance_m) ** 2) ** 2
        pull = slopes.T * trust / _PERSON_ERROR_M**2
        covariance = np.linalg.inv(pull @ slopes + np.diag(spread**-2))
        step = -covariance @ (pull @ miss_m)
    return step, covariance


def _linearise_pair(
    consensus: CameraConsensus, pair: Pair, cameras: list[int], tolerance_m: float
) -> tuple[Floats, Floats, Floats]:
    """As `_linearise`, but for turns of each of `cameras`."""
    one, other = (consensus.bundles[index] for index in pair)
    miss_m, own, weight = _linearise(match(one, other, tolerance_m))
    by_camera = np.zeros((len(miss_m), len(consensus.bundles), 3))
    by_camera[:, pair[0]] = own[:, :3]
    by_camera[:, pair[1]] = np.cross(other.centre - one.centre, own[:, 3:]) - own[:, :3]
    return miss_m, by_camera[:, cameras].reshape(len(miss_m), 3 * len(cameras)), weight


def _linearise(matches: PairMatches) -> tuple[Floats, Floats, Floats]:
    """For each joint: its miss, how that changes as the first camera turns and shifts, a weight."""
    crossings, support = matches.crossings(), matches.support
    found = np.isfinite(crossings.miss_m) & (support > 0)[:, None]
    arm, normal = crossings.arm[found], crossings.normal[found]
    weight = support / np.maximum(found.sum(axis=1), 1)
    slopes = np.hstack([np.cross(arm, normal), normal]).astype(np.float64)
    return crossings.miss_m[found], slopes, weight[found.nonzero()[0]]
