"""The bundle adjustment: poses, lenses and clocks from points that several cameras saw.

It takes Gauss-Newton steps under a Cauchy loss, with the points eliminated by Schur's complement.
What is known beforehand enters as a Gaussian prior on each parameter, which also keeps the world's
frame and scale. It knows nothing of people, so the points may as well be a board's corners.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import cv2
import numpy as np
from scipy.spatial.transform import Rotation

from scrubtrack_operators.model.arrays import OMITTED, Bools, Floats, Ints, Rows
from scrubtrack_operators.model.camera import Camera
from scrubtrack_operators.survey.cameras.corrections import placed, zoomed

# Where each kind of parameter lies among a camera's. `Spread` says what they are.
TURN, SHIFT, PRINCIPAL = slice(0, 3), slice(3, 6), slice(7, 9)
ZOOM, BARREL, BARREL_EDGE, LAG, SLIP = 6, 9, 10, 11, 12
PARAMETERS = 13

_CAUCHY = 1.0  # times the median error: a miss of this much counts half. Keypoints have long tails
_MIN_ERROR_M = 1e-4
_MIN_DEPTH_M = 0.05
_MAX_SLOPE = 3.0  # a point further from the axis than this is outside any lens's model
_DAMPING = 1e-3  # of a point whose rays hardly cross


@dataclass(frozen=True)
class Spread:
    """How far a camera may be from its prior, as standard deviations. 0 holds a parameter.

    Attributes:
        zoom: the logarithm of the focal length's factor.
        principal: of the principal point, as a share of the focal length.
        barrel: OpenCV's k1. With it k2 follows k1², which never folds the picture's corners.
        barrel_edge: k2, apart from that.
        lag_s: of the clock in the middle of the recording.
        slip_s: by how much more it lags at the end.
    """

    turn_deg: float = 0
    shift_m: float = 0
    zoom: float = 0
    principal: float = 0
    barrel: float = 0
    barrel_edge: float = 0
    lag_s: float = 0
    slip_s: float = 0

    def array(self) -> Floats:
        """(K,) by parameter."""
        pose = np.repeat([np.radians(self.turn_deg), self.shift_m], 3)
        lens = self.zoom, self.principal, self.principal, self.barrel, self.barrel_edge
        return np.array([*pose, *lens, self.lag_s, self.slip_s])


@dataclass(frozen=True, eq=False)
class Prior:
    """The likeliest `cameras`, and the (C, K) `spread` about them."""

    cameras: Sequence[Camera]
    spread: Floats

    @classmethod
    def about(cls, cameras: Sequence[Camera], spread: Spread) -> "Prior":
        return cls(cameras, np.tile(spread.array(), (len(cameras), 1)))


@dataclass(frozen=True, eq=False)
class ImagePoints(Rows):
    """One row for each point in space at one time.

    Attributes:
        xy: (N, C, 2) pixels; NaN in the cameras that did not see it.
        weight: (N,) 1 for a point whose errors are its own, less where others share them.
        kind: (N,) points of one kind, such as hips, are found equally well.
        velocity: (N, C, 2) pixels a second. Only what moves tells of the clocks.
        phase: (N,) its time, from -1 at the recording's start to 1 at its end.
    """

    xy: Floats
    weight: Floats
    kind: Ints = OMITTED
    velocity: Floats = OMITTED
    phase: Floats = OMITTED

    def __post_init__(self) -> None:
        rows = len(self.xy)
        blank = {"kind": np.zeros(rows, int), "velocity": np.zeros_like(self.xy)}
        for name, zeros in (blank | {"phase": np.zeros(rows)}).items():
            if getattr(self, name) is OMITTED:
                object.__setattr__(self, name, zeros)

    @property
    def seen(self) -> Bools:
        """(N, C)"""
        return np.isfinite(self.xy[..., 0])


@dataclass(frozen=True, eq=False)
class Adjusted:
    """The cameras that suit the points and the prior best.

    Attributes:
        clocks_s: (C, 2) each camera's further `LAG` and `SLIP`.
        xyz: (N, 3) the points; NaN where fewer than two cameras saw one.
        error_m, error_px: (N, C) by how much each camera misses each point; else NaN.
        covariance: (C·K, C·K) of the parameters; 0 for those that are held.
    """

    cameras: list[Camera]
    clocks_s: Floats
    xyz: Floats
    error_m: Floats
    error_px: Floats
    covariance: Floats


def adjust(cameras: Sequence[Camera], points: ImagePoints, prior: Prior, steps: int) -> Adjusted:
    """Improve `cameras` by so many `steps`. They must be near enough to tell outliers."""
    cameras, clocks_s = list(cameras), np.zeros((len(cameras), 2))
    xyz = triangulate(cameras, points.xy)
    free = (prior.spread > 0) & (points.seen.sum(axis=0) > 0)[:, None]
    chosen, precision = np.flatnonzero(free), prior.spread[free] ** -2
    covariance = np.zeros((free.size, free.size))
    for _ in range(steps):
        views = [_linearise(own, i, xyz, points, clocks_s[i]) for i, own in enumerate(cameras)]
        error_m, error_px = _errors(views, len(xyz))
        system = _NormalEquations(views, _trust(error_m, points), free)
        offset = np.array([*map(difference, cameras, prior.cameras)])
        offset[:, LAG:] = clocks_s
        inverse = np.linalg.inv(system.information + np.diag(precision))
        step = np.zeros(free.shape)
        step[free] = inverse @ (system.pull - precision * offset[free])
        covariance[np.ix_(chosen, chosen)] = inverse
        cameras = [
            moved(own, by) if by.any() else own for own, by in zip(cameras, step, strict=True)
        ]
        clocks_s, xyz = clocks_s + step[:, LAG:], xyz + system.point_step(step[free])
    return Adjusted(cameras, clocks_s, xyz, error_m, error_px, covariance)


def triangulate(cameras: Sequence[Camera], xy: Floats) -> Floats:
    """(N, 3) nearest to the rays through (N, C, 2) pixels; NaN with fewer than two."""
    seen = np.isfinite(xy[..., 0])
    rays = np.nan_to_num(np.stack([own.rays(xy[:, i]) for i, own in enumerate(cameras)], axis=1))
    centres = np.array([own.centre for own in cameras])
    along = np.sum(rays * centres, axis=2, keepdims=True)
    across = seen.sum(axis=1)[:, None, None] * np.eye(3) - rays.mT @ rays
    pull = seen @ centres - np.sum(rays * along, axis=1)
    xyz = np.linalg.solve(across + 1e-7 * np.eye(3), pull[..., None])[..., 0]
    return np.where(seen.sum(axis=1, keepdims=True) > 1, xyz, np.nan)


def moved(camera: Camera, by: Floats) -> Camera:
    """`camera` with its (K,) parameters changed `by` so much. It turns about its own axes."""
    rotation = Rotation.from_rotvec(by[TURN]).as_matrix() @ camera.rotation
    camera = zoomed(placed(camera, rotation, camera.centre + by[SHIFT]), np.exp(by[ZOOM]))
    matrix, distortions = camera.matrix.copy(), camera.distortions.copy()
    matrix[:2, 2] += by[PRINCIPAL] * matrix[0, 0]
    distortions[1] += by[BARREL_EDGE] + by[BARREL] * (2 * distortions[0] + by[BARREL])
    distortions[0] += by[BARREL]
    return replace(camera, matrix=matrix, distortions=distortions)


def difference(camera: Camera, base: Camera) -> Floats:
    """(K,) by how much `base` must be `moved` to become `camera`."""
    by = np.zeros(PARAMETERS)
    by[TURN] = Rotation.from_matrix(camera.rotation @ base.rotation.T).as_rotvec()
    by[SHIFT] = camera.centre - base.centre
    by[ZOOM] = np.log(camera.matrix[0, 0] / base.matrix[0, 0])
    by[PRINCIPAL] = (camera.matrix[:2, 2] - base.matrix[:2, 2]) / camera.matrix[0, 0]
    (k1, k2), (base_k1, base_k2) = camera.distortions[:2], base.distortions[:2]
    by[BARREL], by[BARREL_EDGE] = k1 - base_k1, k2 - k1**2 - (base_k2 - base_k1**2)
    return by


@dataclass(frozen=True, eq=False)
class _View:
    """The `rows` of the points that one camera saw, with misses in metres at their distance.

    Attributes:
        miss_m: (M, 2) from the projection to what was seen.
        by_point, by_camera: (M, 2, 3) and (M, 2, K), how the projection follows those.
    """

    rows: Ints
    px_per_m: Floats
    miss_m: Floats
    by_point: Floats
    by_camera: Floats


def _linearise(
    camera: Camera, index: int, xyz: Floats, points: ImagePoints, clock_s: Floats
) -> _View:
    local = xyz @ camera.rotation.T + camera.translation
    depth_m = local[:, 2]
    is_ahead = (depth_m > _MIN_DEPTH_M) & (np.hypot(*local.T[:2]) < _MAX_SLOPE * depth_m)
    rows = np.flatnonzero(is_ahead & np.isfinite(points.xy[:, index, 0]))
    local, velocity, phase = local[rows], points.velocity[rows, index], points.phase[rows, None]
    xy, by_local, by_barrel = _project(camera, local)
    focal_px = camera.matrix[0, 0]
    by_point = by_local @ camera.rotation
    by_camera = np.empty((len(rows), 2, PARAMETERS))
    by_camera[..., TURN] = np.cross(local[:, None], by_local)
    by_camera[..., SHIFT] = -by_point
    by_camera[..., ZOOM] = xy - camera.matrix[:2, 2]
    by_camera[..., PRINCIPAL] = focal_px * np.eye(2)
    by_camera[..., BARREL] = by_barrel @ [1, 2 * camera.distortions[0]]
    by_camera[..., BARREL_EDGE] = by_barrel[..., 1]
    by_camera[..., LAG], by_camera[..., SLIP] = velocity, velocity * phase
    miss_px = points.xy[rows, index] - xy - by_camera[..., LAG:] @ clock_s
    px_per_m = focal_px / local[:, 2]
    scale = 1 / px_per_m[:, None, None]
    return _View(rows, px_per_m, miss_px * scale[:, 0], by_point * scale, by_camera * scale)


def _project(camera: Camera, local: Floats) -> tuple[Floats, Floats, Floats]:
    """(M, 2) pixels of points along the camera's axes, and their slopes by those and by k1, k2."""
    if not len(local):
        return np.empty((0, 2)), np.empty((0, 2, 3)), np.empty((0, 2, 2))
    lens, origin = cv2.fisheye if camera.fisheye else cv2, np.zeros(3)
    xy, slopes = lens.projectPoints(
        local[:, None], origin, origin, camera.matrix, camera.distortions
    )
    slopes = slopes.reshape(len(local), 2, -1)
    shift, barrel = (11, 4) if camera.fisheye else (3, 10)  # OpenCV's order of the slopes
    return xy.reshape(-1, 2), slopes[..., shift : shift + 3], slopes[..., barrel : barrel + 2]


def _errors(views: Sequence[_View], points: int) -> tuple[Floats, Floats]:
    error_m, error_px = np.full((2, points, len(views)), np.nan)
    for index, view in enumerate(views):
        error_m[view.rows, index] = own_m = np.hypot(*view.miss_m.T)
        error_px[view.rows, index] = own_m * view.px_per_m
    return error_m, error_px


def _trust(error_m: Floats, points: ImagePoints) -> Floats:
    """(N, C) the weight of each miss, in 1/m²: by the usual error of its kind, and by its own."""
    views = np.isfinite(error_m).sum(axis=1, keepdims=True)
    # A point soaks up three of its views' degrees of freedom, and so looks better than it is.
    error_m = error_m / np.sqrt(np.where(views > 1, 1 - 1.5 / np.maximum(views, 2), np.nan))
    usual_m = np.ones((len(error_m), 1))
    for kind in np.unique(points.kind):
        own_m = error_m[points.kind == kind]
        if len(own_m := own_m[np.isfinite(own_m)]):
            usual_m[points.kind == kind] = max(float(np.median(own_m)), _MIN_ERROR_M)
    return np.nan_to_num(points.weight[:, None] / (usual_m**2 + (error_m / _CAUCHY) ** 2))


class _NormalEquations:
    """`information @ step = pull` for the free parameters, with the points eliminated."""

    def __init__(self, views: Sequence[_View], trust: Floats, free: Bools) -> None:
        count, size = len(trust), int(free.sum())
        points = (
            np.tile(np.eye(3), (count, 1, 1)) * (trust.max(axis=1) * _DAMPING + 1e-9)[:, None, None]
        )
        self._point_pull, coupling = np.zeros((count, 3, 1)), np.zeros((count, 3, size))
        self.information, self.pull = np.zeros((size, size)), np.zeros(size)
        ends = np.cumsum(free.sum(axis=1))
        for index, view in enumerate(views):
            own = slice(ends[index] - free[index].sum(), ends[index])
            root = np.sqrt(trust[view.rows, index])[:, None, None]
            by_point, by_camera = root * view.by_point, root * view.by_camera[..., free[index]]
            miss = root * view.miss_m[..., None]
            points[view.rows] += by_point.mT @ by_point
            self._point_pull[view.rows] += by_point.mT @ miss
            coupling[view.rows, :, own] = by_point.mT @ by_camera
            flat = by_camera.reshape(miss.size, by_camera.shape[2])
            self.information[own, own], self.pull[own] = flat.T @ flat, flat.T @ miss.ravel()
        inverse = np.linalg.inv(points)
        self._own_step, self._following = inverse @ self._point_pull, inverse @ coupling
        flat = coupling.reshape(3 * count, size).T
        self.information -= flat @ self._following.reshape(3 * count, size)
        self.pull -= flat @ self._own_step.ravel()

    def point_step(self, step: Floats) -> Floats:
        """(N, 3) how the points move when the cameras take `step`."""
        return np.asarray(self._own_step[..., 0] - self._following @ step)
