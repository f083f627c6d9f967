"""The one camera convention: OpenCV's, x_camera = rotation @ x_world + translation, in metres."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import cv2
import numpy as np

from scrubtrack_operators.model.arrays import Floats

# OpenCV's default of five rounds leaves several pixels of error in the corners of a wide lens.
_UNTIL_CONVERGED = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 50, 1e-2)


@dataclass(frozen=True, eq=False)
class Camera:
    """A calibrated camera.

    Attributes:
        size: width and height in pixels.
        matrix: (3, 3) intrinsics in pixels.
        distortions: OpenCV's 4, 5, 8, 12 or 14 terms, or its 4 fisheye terms.
        rotation: (3, 3) world to camera.
        translation: (3,) world to camera, metres.
    """

    name: str
    size: tuple[int, int]
    matrix: Floats
    distortions: Floats
    rotation: Floats
    translation: Floats
    fisheye: bool = False

    @classmethod
    def uncalibrated(cls, name: str, size: tuple[int, int]) -> "Camera":
        """One of which only the pictures' size is known: a usual lens, at the origin."""
        focal, (x, y) = 0.8 * max(size), (np.array(size) - 1) / 2
        matrix = np.array([[focal, 0, x], [0, focal, y], [0, 0, 1]])
        return cls(name, size, matrix, np.zeros(5), np.eye(3), np.zeros(3))

    @property
    def centre(self) -> Floats:
        """(3,) where the camera is in the world."""
        return -self.rotation.T @ self.translation

    def scaled(self, factor: float) -> "Camera":
        """The same view in pictures `factor` times as large. Pixels lie at their centres."""
        shift = (factor - 1) / 2
        matrix = np.array([[factor, 0, shift], [0, factor, shift], [0, 0, 1]]) @ self.matrix
        width, height = (round(side * factor) for side in self.size)
        return replace(self, size=(width, height), matrix=matrix)

    def project(self, points: Floats) -> Floats:
        """(..., 3) world points to (..., 2) pixels; NaN if missing or behind the camera."""
        local = points @ self.rotation.T + self.translation
        ahead = local[..., 2] > 0
        pixels = np.full((*points.shape[:-1], 2), np.nan)
        if ahead.any():
            lens = cv2.fisheye if self.fisheye else cv2
            origin = np.zeros(3)
            found, _ = lens.projectPoints(
                local[ahead][:, None], origin, origin, self.matrix, self.distortions
            )
            pixels[ahead] = found.reshape(-1, 2)
        return pixels

    def normalise(self, pixels: Floats) -> Floats:
        """(..., 2) pixels to (..., 2) undistorted points on the camera's plane z = 1. NaN stays."""
        found = np.isfinite(pixels[..., 0])
        plane = np.full(pixels.shape, np.nan)
        if found.any():
            points = pixels[found].astype(np.float64)[:, None]
            if self.fisheye:
                flat = cv2.fisheye.undistortPoints(points, self.matrix, self.distortions)
            else:
                flat = cv2.undistortPoints(
                    points, self.matrix, self.distortions, criteria=_UNTIL_CONVERGED
                )
            plane[found] = flat.reshape(-1, 2)
        return plane

    def rays(self, pixels: Floats) -> Floats:
        """(..., 2) pixels to (..., 3) unit directions from `centre`, along the world's axes."""
        rays = self.normalise(pixels) @ self.rotation[:2] + self.rotation[2]
        unit: Floats = rays / np.linalg.norm(rays, axis=-1, keepdims=True)
        return unit


@dataclass(frozen=True, eq=False)
class Rig:
    """The cameras of one room. A camera index anywhere else points into `cameras`."""

    cameras: tuple[Camera, ...]

    def __len__(self) -> int:
        return len(self.cameras)

    def __iter__(self) -> Iterator[Camera]:
        return iter(self.cameras)

    def __getitem__(self, name: str) -> Camera:
        return self.cameras[self.names.index(name)]

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(camera.name for camera in self.cameras)

    @property
    def centres(self) -> Floats:
        """(C, 3) where the cameras are."""
        return np.array([camera.centre for camera in self.cameras])
