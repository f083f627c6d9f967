"""Cameras on the ceiling, and the calibration that somebody once made of them."""

from dataclasses import replace

import numpy as np
from scipy.spatial.transform import Rotation

from scrubtrack_operators.model.arrays import Floats
from scrubtrack_operators.model.camera import Camera, Rig
from scrubtrack_operators.simulation.room import Room

_SIZE_PX = (1280, 720)
_WALL_GAP_M = 0.2
_SHIFT_M_PER_DEG = 0.04
_ZOOM_PER_DEG = 0.02


def mount_cameras(
    room: Room, count: int, lens_deg: float, rng: np.random.Generator, off_centre_px: float
) -> Rig:
    """`count` cameras, unevenly spread along the walls, which look roughly at the table."""
    turns = rng.random() + (np.arange(count) + rng.uniform(-0.25, 0.25, count)) / count
    bearings = np.column_stack([np.cos(2 * np.pi * turns), np.sin(2 * np.pi * turns)])
    reach_m = np.array([room.length_m, room.width_m]) / 2 - _WALL_GAP_M
    places = bearings / np.abs(bearings).max(axis=1, keepdims=True) * reach_m
    centres = np.column_stack([places, room.height_m - rng.uniform(0.1, 0.5, count)])
    digits = len(str(count))  # so that the order of the names is that of the numbers
    names = (f"cam{number + 1:0{digits}}" for number in range(count))
    mounts = zip(names, centres, strict=True)
    return Rig(
        tuple(_camera(name, centre, lens_deg, rng, off_centre_px) for name, centre in mounts)
    )


def miscalibrate(rig: Rig, error_deg: float, rng: np.random.Generator) -> Rig:
    """`rig` with each camera turned by about `error_deg`, and shifted and zoomed to match."""
    cameras = []
    for camera in rig:
        turn = Rotation.from_rotvec(rng.normal(0, error_deg, 3), degrees=True)
        rotation = turn.as_matrix() @ camera.rotation
        centre = camera.centre + rng.normal(0, error_deg * _SHIFT_M_PER_DEG, 3)
        zoom = np.exp(rng.normal(0, error_deg * _ZOOM_PER_DEG))
        matrix = camera.matrix * [zoom, zoom, 1]
        cameras.append(
            replace(camera, matrix=matrix, rotation=rotation, translation=-rotation @ centre)
        )
    return Rig(tuple(cameras))


def _camera(
    name: str, centre: Floats, lens_deg: float, rng: np.random.Generator, off_centre_px: float
) -> Camera:
    target = rng.normal([0, 0, 0.8], [0.4, 0.3, 0.1])
    ahead = _unit(target - centre)
    right = _unit(np.cross(ahead, rng.normal([0, 0, 1], 0.03)))
    rotation = np.array([right, np.cross(ahead, right), ahead])

    focal_px = _SIZE_PX[0] / 2 / np.tan(np.radians(rng.uniform(lens_deg - 10, lens_deg + 10)) / 2)
    cx, cy = rng.normal(np.divide(_SIZE_PX, 2), off_centre_px)
    matrix = np.array([[focal_px, 0, cx], [0, focal_px, cy], [0, 0, 1]])
    # With k2 = k1², the lens never folds a point from outside its view back into the picture.
    k1 = rng.uniform(-0.18, -0.04)
    distortions = np.array([k1, k1**2, *rng.normal(0, 3e-4, 2), 0])
    return Camera(name, _SIZE_PX, matrix, distortions, rotation, -rotation @ centre)


def _unit(vector: Floats) -> Floats:
    return vector / np.linalg.norm(vector)
