"""How sure each joint is.

A measurement is as good as its rays' geometry, this recording's keypoints and its body's range
allow, and has the network's bias besides. A joint is as good as the best measurement near in time,
plus what it may have moved since. The constants were fitted to hold 90% of errors on Shelf and on
MVOR's day 2.
"""

import math

import numpy as np

from scrubtrack_operators.fusion.default.measurements import Measurements
from scrubtrack_operators.model.arrays import Bools, Floats, Ints
from scrubtrack_operators.model.kernel import Records, entry_kernel

# A network misplaces a joint alike in all views, so that no agreement between them shows it. This
# is for a sure shoulder. It grows for vaguer and more agile joints, and with fewer views.
_BIAS_M, _FEWEST_VIEWS, _ENOUGH_VIEWS = 0.016, 2, 4
_LEAST_SCATTER = 1.0  # real cameras that agree better than this are no nearer to the truth
_LASTING_SHARE = 0.14  # of the rays' variance, that averaging over frames does not remove
_OWN_SCATTER_SHARE = 0.25  # the weight of a joint's own scatter, beside the recording's
_MAX_SCATTER = 8.0
_BONE_HOLD_M = 0.062  # how well the bones hold a trunk joint along a ray; limbs are freer
_RANGE_SHARE = 0.5  # of an error along one axis, as the error along each of three
_OUTLIER_M = 0.2  # of a measurement that the smoother set aside
_WANDER_M = 0.06  # how far a trunk joint strays from its smoothed path in a second


def measurement_variance(
    rows: Measurements, independence: Floats, joints: Records, scatter: float
) -> Floats:
    """(N, J) m² along an axis; infinite for a joint that was not measured.

    Args:
        independence: (N,) as in `Frames`.
        scatter: the recording's mean `Measurements.scatter`.
    """
    variance = np.empty(rows.variance.shape, np.float32)
    range_m = np.linalg.norm(rows.range_error, axis=1)
    measured, scatter = (
        (rows.variance, rows.information, rows.scatter),
        max(scatter, _LEAST_SCATTER),
    )
    _rate_measurements(*measured, range_m, independence, joints, scatter, variance)
    bias = (_ENOUGH_VIEWS * _BIAS_M**2 * joints["keypoint_sigma"] * joints["agility"]).astype("f4")
    with np.errstate(divide="ignore"):
        variance += bias / (rows.score * rows.views.clip(_FEWEST_VIEWS, _ENOUGH_VIEWS))
    return variance


def joint_sigma_m(
    variance: Floats,
    is_measured: Bools,
    is_inlier: Bools,
    time_s: Floats,
    bounds: Ints,
    joints: Records,
) -> Floats:
    """(N, J) along runs of frames that start at `bounds`."""
    variance = np.where(is_measured, variance, np.float32(np.inf))
    variance[~is_inlier] += _OUTLIER_M**2
    _spread_in_time(variance, time_s, bounds, (_WANDER_M * joints["agility"]) ** 2)
    sigma_m: Floats = np.sqrt(variance)
    return sigma_m


@entry_kernel
def _rate_measurements(
    geometric: Floats,
    information: Floats,
    own_scatter: Floats,
    range_error_m: Floats,
    independence: Floats,
    joints: Records,
    scatter: float,
    variance: Floats,
) -> None:
    for row in range(len(variance)):
        for j, joint in enumerate(joints):
            variance[row, j] = math.inf
            trace = information[row, j, 0] + information[row, j, 1] + information[row, j, 2]
            if trace > 0:
                noise = scatter + _OWN_SCATTER_SHARE * min(own_scatter[row, j], _MAX_SCATTER)
                noise *= _LASTING_SHARE + independence[row]
                across = noise * 2 / trace
                along = max(noise * geometric[row, j] - across, 0.0)
                held = (_BONE_HOLD_M * joint.agility**2) ** 2
                by_range = (_RANGE_SHARE * range_error_m[row]) ** 2
                variance[row, j] = across + along * held / (along + held) + by_range


@entry_kernel
def _spread_in_time(variance: Floats, time_s: Floats, bounds: Ints, growth: Floats) -> None:
    """Lower each `variance` to its neighbours', plus their `growth` (J,) in m² a second."""
    for run in range(len(bounds) - 1):
        for step in (1, -1):
            first, last = bounds[run], bounds[run + 1] - 1
            for row in range(first, last) if step > 0 else range(last, first, -1):
                step_s = abs(time_s[row + step] - time_s[row])
                for j in range(len(growth)):
                    grown = variance[row, j] + growth[j] * step_s
                    variance[row + step, j] = min(variance[row + step, j], grown)
