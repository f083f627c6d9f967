"""Joints in 3D from matched detections (Eq. 2.4 to 2.6), for any number of joints at once.

Throughout, `seen` is (N, C, 2): where each camera has each of N joints, undistorted on its plane
z = 1, or NaN if that camera is not to be used.
"""

import numpy as np

from scrubtrack_operators.model.arrays import Bools, Floats
from scrubtrack_operators.model.camera import Rig

L2_ROUNDS = 8
FIRST_DAMPING = 1e-3


def best_views(found: Bools, quality: Floats, count: int) -> Bools:
    """Of the views that `found` (P, C, J) each joint, the `count` of highest `quality` (P, C)."""
    order = np.argsort(-quality, axis=1, kind="stable")[..., None]
    place = np.take_along_axis(found, order, axis=1).cumsum(axis=1)
    chosen: Bools = found & (np.take_along_axis(place, order.argsort(axis=1), axis=1) <= count)
    return chosen


class Triangulator:
    """Both of the thesis's methods, for one rig."""

    def __init__(self, rig: Rig) -> None:
        # The constraint ‖X‖ = 1 of Eq. 2.5 would make the result depend on the world's origin.
        self._origin = rig.centres.mean(axis=0)
        self._rotation = np.array([camera.rotation for camera in rig])
        self._translation = np.array([c.translation + c.rotation @ self._origin for c in rig])
        self._focal_px = np.array([camera.matrix.diagonal()[:2] for camera in rig])

    def linear(self, seen: Floats) -> Floats:
        """Eq. 2.4 and 2.5: (N, 3) points; NaN without two rays that meet ahead of their cameras."""
        used = np.isfinite(seen[..., 0])
        enough = used.sum(axis=1) >= 2
        projection = np.dstack([self._rotation, self._translation])
        rows = seen[enough, :, :, None] * projection[:, 2:] - projection[:, :2]
        system = np.nan_to_num(rows).reshape(-1, 2 * len(projection), 4)
        homogeneous = np.linalg.eigh(system.mT @ system).eigenvectors[..., 0]

        points = np.full((len(seen), 3), np.nan)
        scale = homogeneous[:, 3:]
        points[enough] = homogeneous[:, :3] / np.where(np.abs(scale) > 1e-6, scale, np.nan)
        points[(used & (self._in_cameras(points)[..., 2] <= 0)).any(axis=1)] = np.nan
        points += self._origin
        return points

    def l2(self, seen: Floats) -> Floats:
        """Eq. 2.6: the linear solution, refined by Levenberg-Marquardt on the error in pixels."""
        points = self.linear(seen)
        located = np.isfinite(points[:, 0])
        points[located] = self._refine(points[located] - self._origin, seen[located]) + self._origin
        return points

    def _refine(self, points: Floats, seen: Floats) -> Floats:
        damping = np.full((len(points), 1, 1), FIRST_DAMPING)
        cost = self._cost(points, seen)
        for _ in range(L2_ROUNDS):
            residual, jacobian = self._linearise(points, seen)
            normal = jacobian.mT @ jacobian
            damped = normal + damping * np.eye(3) * normal.trace(axis1=1, axis2=2)[:, None, None]
            trial = points - np.linalg.solve(damped, jacobian.mT @ residual)[..., 0]
            trial_cost = self._cost(trial, seen)
            better = trial_cost < cost
            points = np.where(better[:, None], trial, points)
            cost = np.where(better, trial_cost, cost)
            damping *= np.where(better, 0.1, 10)[:, None, None]
        return points

    def _cost(self, points: Floats, seen: Floats) -> Floats:
        """(N,) squared pixels; infinite for a point behind a camera that saw it."""
        local = self._in_cameras(points)
        error_px = (local[..., :2] / local[..., 2:] - seen) * self._focal_px
        squared = np.where(local[..., 2:] > 0, error_px**2, np.inf)
        cost: Floats = np.where(np.isfinite(seen), squared, 0).sum(axis=(1, 2))
        return cost

    def _linearise(self, points: Floats, seen: Floats) -> tuple[Floats, Floats]:
        """The residuals (N, 2C, 1) in pixels and their Jacobian (N, 2C, 3); 0 for unused views."""
        local = self._in_cameras(points)
        depth = local[..., 2:]
        plane = local[..., :2] / depth
        slope = (self._rotation[:, :2] - plane[..., None] * self._rotation[:, 2:]) / depth[
            ..., None
        ]
        weight = np.where(np.isfinite(seen), self._focal_px, 0)
        residual = weight * np.nan_to_num(plane - seen)
        rows = self._focal_px.size
        return residual.reshape(-1, rows, 1), (weight[..., None] * slope).reshape(-1, rows, 3)

    def _in_cameras(self, points: Floats) -> Floats:
        """(N, C, 3) `points`, which are relative to the origin, along each camera's axes."""
        local: Floats = np.einsum("cij,nj->nci", self._rotation, points) + self._translation
        return local
