"""What one camera can tell alone from people who stand: its tilt and height, and where they are.

Each detection is fitted with an adult of usual build who stands on the floor z = 0. A place on
the floor is a complex number, x + iy in metres.
"""

from dataclasses import dataclass

import numpy as np
import scipy  # its optimisers load at their first use
from numpy.typing import NDArray
from scipy.spatial.transform import Rotation

from scrubtrack_operators.model.anatomy import ANKLE_HEIGHT_M, SHOULDER_HEIGHT_M
from scrubtrack_operators.model.arrays import Bools, Floats, Rows
from scrubtrack_operators.model.camera import Camera
from scrubtrack_operators.model.skeleton import Skeleton
from scrubtrack_operators.survey.cameras.corrections import placed, zoomed
from scrubtrack_operators.survey.cameras.samples import thinned

Places = NDArray[np.complex128]

# Metres ahead, to the side and up, and by how much a joint strays from there. Wrists go anywhere.
_STANDING_M = {
    "nose": (0.11, 0, 1.59, 0.07),
    "head": (0.02, 0, 1.61, 0.07),
    "torso": (0, 0, SHOULDER_HEIGHT_M, 0.05),
    "shoulder": (0, 0.18, SHOULDER_HEIGHT_M, 0.045),
    "elbow": (0.04, 0.22, 1.15, 0.12),
    "stomach": (0, 0, 0.91, 0.06),
    "hip": (0, 0.11, 0.91, 0.06),
    "knee": (0.02, 0.11, 0.49, 0.09),
    "ankle": (-0.02, 0.11, ANKLE_HEIGHT_M, 0.1),
}
_STATURE_SPREAD, _BREADTH_SPREAD = 0.05, 0.05
_MIN_TALL_M = 0.4  # between the highest and the lowest joint seen; less tells nothing of distance
_MAX_MISFIT = 2.0  # root mean square, in each joint's strays; who sits or lies has more
_MAX_DISTANCE_M = 25.0
_PRIOR_WEIGHTS = np.array([0.3, 0.6])  # of the height and the zoom, against one person
_PEOPLE = 120
_STARTS = ((8, -1), (28, 0), (55, 0))  # tilts in degrees, and heights in spreads
_USUAL_HEIGHT_M, _HEIGHT_SPREAD = 2.4, 0.5  # the spread is of the logarithm


@dataclass(frozen=True, eq=False)
class Standing(Rows):
    """People as they would stand.

    Attributes:
        place: (N,) on the floor.
        facing: (N,) the way ahead: about 1 long where it is clear, and shorter where not.
        miss: (N, J, 3) from each joint's ray to the fitted body, in that joint's strays.
        is_upright: (N,) whether the body fits, and shows enough to be placed.
    """

    place: Places
    facing: Places
    miss: Floats
    is_upright: Bools


@dataclass(frozen=True, eq=False)
class Levelled:
    """A `camera` above the origin that looks along y, with the tilt, roll and height of the floor.

    Attributes:
        sigma_rad: the standard error of that tilt and roll.
    """

    camera: Camera
    sigma_rad: float


def can_stand(skeleton: Skeleton) -> bool:
    """Whether it has known joints at heights far enough apart to place a body."""
    _, _, up, stray = _template(skeleton)
    return bool(np.isfinite(stray).any() and np.ptp(up[np.isfinite(stray)]) > _MIN_TALL_M)


def stand(rays: Floats, centre: Floats, skeleton: Skeleton) -> Standing:
    """The bodies that suit (N, J, 3) `rays` from a camera at `centre`, by linear least squares."""
    ahead, left, up, stray = _template(skeleton)
    trust = np.isfinite(rays[..., 0]) / stray
    rays, zero, one = np.nan_to_num(rays), np.zeros_like(up), np.ones_like(up)
    # (J, 3, 5) how each joint follows x, y, the cosine and sine of the heading, and the stature.
    slopes = np.array(
        [
            [one, zero, ahead, -left, zero],
            [zero, one, left, ahead, zero],
            [zero, zero, zero, zero, up],
        ]
    ).transpose(2, 0, 1)
    arm = np.column_stack([zero, zero, up]) - centre
    slopes_along = np.einsum("njk,jkp->njp", rays, slopes, optimize=True)
    weighted = slopes_along * trust[..., None] ** 2
    normal = (trust**2 @ (slopes.mT @ slopes).reshape(-1, 25)).reshape(
        -1, 5, 5
    ) - weighted.mT @ slopes_along
    pull = np.einsum("njp,nj->np", weighted, (rays * arm).sum(axis=2)) - trust**2 @ np.einsum(
        "jkp,jk->jp", slopes, arm
    )
    prior = np.diag([1e-4, 1e-4, 1, 1, _STATURE_SPREAD**-2])
    body = np.linalg.solve(normal + prior, pull[..., None])[..., 0]
    facing = body[:, 2] + 1j * body[:, 3]
    # The linear fit may shrink a body's breadth to nothing, so it is made again at full breadth.
    body[:, 2], body[:, 3] = np.cos(np.angle(facing)), np.sin(np.angle(facing))
    stiff = np.diag([0, 0, 1, 1, 0]) / _BREADTH_SPREAD**2
    body = np.linalg.solve(normal + prior + stiff, (pull + body @ stiff)[..., None])[..., 0]
    joints = (body @ slopes.reshape(-1, 5).T).reshape(rays.shape) + arm
    depth_m = (joints * rays).sum(axis=2)
    miss = (joints - np.maximum(depth_m, 0)[..., None] * rays) * trust[..., None]
    stature = np.zeros((len(body), 1, 3))
    stature[:, 0, 0] = body[:, 4] / _STATURE_SPREAD
    miss = np.concatenate([miss, stature], axis=1)
    seen = trust > 0
    tall_m = np.max(up * seen, axis=1) - np.min(np.where(seen, up, np.inf), axis=1)
    place = body[:, 0] + 1j * body[:, 1]
    is_upright = (
        ((miss**2).sum(axis=(1, 2)) < _MAX_MISFIT**2 * seen.sum(axis=1))
        & (tall_m > _MIN_TALL_M)
        & (np.abs(place - complex(*centre[:2])) < _MAX_DISTANCE_M)
    )
    return Standing(place, facing, miss, is_upright)


def level(
    camera: Camera, xy: Floats, weight: Floats, skeleton: Skeleton, zoom_spread: float = 0
) -> Levelled:
    """From people's (N, J, 2) pixels, whose `weight` counts places.

    The focal length is fitted too, within `zoom_spread` of its logarithm.
    """
    rows, weight = thinned(weight, _PEOPLE)
    plane, share = camera.normalise(xy[rows]), np.sqrt(weight / weight.mean())
    joints = np.isfinite(plane[..., 0]).sum(axis=1)

    def misses(guess: Floats) -> Floats:
        tilt, roll, height, zoom = guess
        rays = np.dstack([plane / np.exp(zoom * zoom_spread), np.ones(plane.shape[:2])])
        rays = rays / np.linalg.norm(rays, axis=2, keepdims=True) @ _rotation(tilt, roll)
        centre = np.array([0, 0, _height_m(height)])
        miss = stand(rays, centre, skeleton).miss.reshape(len(rays), -1)
        # Bounded for each person, since some sit, stoop or lie.
        bounded = miss / np.sqrt(joints + (miss**2).sum(axis=1))[:, None]
        return np.append(bounded * share[:, None], _PRIOR_WEIGHTS * guess[2:])

    roll = _roll(plane, skeleton, weight)
    starts = (np.array([np.radians(tilt), roll, height, 0]) for tilt, height in _STARTS)
    fits = [
        scipy.optimize.least_squares(
            misses, own, x_scale=[0.1, 0.1, 0.3, 1], ftol=3e-3, max_nfev=12
        )
        for own in starts
    ]
    best = min(fits, key=lambda fit: fit.cost)
    tilt, roll, height, zoom = best.x
    lens = zoomed(camera, np.exp(zoom * zoom_spread))
    information = best.jac.T @ best.jac * weight.mean() * joints.mean()
    return Levelled(
        placed(lens, _rotation(tilt, roll), np.array([0, 0, _height_m(height)])),
        float(np.sqrt(np.linalg.pinv(information)[:2, :2].trace())),
    )


def _template(skeleton: Skeleton) -> Floats:
    """(4, J) the columns of `_STANDING_M`, with the side towards the left."""
    rows = []
    for joint in skeleton.joints:
        side, _, part = joint.rpartition("_")
        ahead, aside, up, stray = _STANDING_M.get(part, (0, 0, 0, np.inf))
        rows.append((ahead, -aside if side == "right" else aside, up, stray))
    return np.transpose(rows)


def _roll(plane: Floats, skeleton: Skeleton, weight: Floats) -> float:
    """From which way people's heads point in the picture. A camera may hang on its side."""
    _, _, up, stray = _template(skeleton)
    seen = np.isfinite(plane[..., 0]) & np.isfinite(stray)
    above = (up - (seen @ up / np.maximum(seen.sum(axis=1), 1))[:, None]) * seen
    axis = (np.nan_to_num(plane) @ [1j, -1] * above).sum(axis=1)
    return float(np.angle(weight @ (axis / np.maximum(np.abs(axis), 1e-9))))


def _rotation(tilt: float, roll: float) -> Floats:
    """World to camera, for one that looks along y and down by `tilt`."""
    return np.asarray(Rotation.from_euler("xz", [np.pi / 2 + tilt, roll]).as_matrix())


def _height_m(deviations: float) -> float:
    return float(_USUAL_HEIGHT_M * np.exp(_HEIGHT_SPREAD * deviations))
