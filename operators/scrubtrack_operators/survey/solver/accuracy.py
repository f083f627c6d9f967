"""How far each camera of an adjusted rig can be trusted."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from scrubtrack_operators.model.arrays import Floats
from scrubtrack_operators.model.camera import Camera
from scrubtrack_operators.survey.cameras.similarity import AXIS_M
from scrubtrack_operators.survey.solver.adjustment import PARAMETERS, SHIFT, TURN, ZOOM, Adjusted


@dataclass(frozen=True)
class CameraAccuracy:
    """One camera's errors, and the standard errors of what was found of it.

    Attributes:
        points: how many it shares with other cameras.
        error_px, error_m: the median by which it misses them, in its picture and where they are.
        turn_sigma_deg, position_sigma_m: against the other cameras, apart from the rig's scale.
        focal_sigma_px: 0 for a lens that was given.
    """

    camera: str
    points: int
    error_px: float
    error_m: float
    turn_sigma_deg: float
    position_sigma_m: float
    focal_px: float
    focal_sigma_px: float

    @property
    def uncertainty(self) -> str:
        return f"{self.turn_sigma_deg:.1f}° and {100 * self.position_sigma_m:.1f} cm"


def accuracy_of(adjusted: Adjusted, unit_m: float = 1.0) -> tuple[CameraAccuracy, ...]:
    """Of the cameras that share any points. `unit_m` is the length of the adjustment's unit."""
    points = np.isfinite(adjusted.error_m).sum(axis=0)
    used = np.flatnonzero(points)
    rows = (used[:, None] * PARAMETERS + np.arange(PARAMETERS)).ravel()
    cameras = [adjusted.cameras[index] for index in used]
    keep = _without_frame(cameras)
    covariance = keep @ adjusted.covariance[np.ix_(rows, rows)] @ keep.T
    variances = np.maximum(covariance.diagonal(), 0).reshape(len(used), PARAMETERS)
    return tuple(
        CameraAccuracy(
            camera=camera.name,
            points=int(points[index]),
            error_px=float(np.nanmedian(adjusted.error_px[:, index])),
            error_m=float(np.nanmedian(adjusted.error_m[:, index]) * unit_m),
            turn_sigma_deg=float(np.degrees(np.sqrt(variance[TURN].sum()))),
            position_sigma_m=float(np.sqrt(variance[SHIFT].sum()) * unit_m),
            focal_px=float(camera.matrix[0, 0]),
            focal_sigma_px=float(camera.matrix[0, 0] * np.sqrt(variance[ZOOM])),
        )
        for index, camera, variance in zip(used, cameras, variances, strict=True)
    )


def frame_changes(cameras: Sequence[Camera]) -> Floats:
    """(C·K, 7) how the parameters follow a turn, a shift and a scaling of the whole rig."""
    middle = np.mean([each.centre for each in cameras], axis=0)
    changes = np.zeros((len(cameras), PARAMETERS, 7))
    for own, camera in zip(changes, cameras, strict=True):
        arm = camera.centre - middle
        own[TURN, :3] = -camera.rotation
        own[SHIFT] = np.column_stack([np.cross(np.eye(3), arm).T, np.eye(3), arm])
    return changes.reshape(-1, 7)


def _without_frame(cameras: Sequence[Camera]) -> Floats:
    """Takes out of an error what `Similarity.between` would: no picture tells the frame."""
    changes, weight = frame_changes(cameras), np.zeros((len(cameras), PARAMETERS))
    weight[:, TURN], weight[:, SHIFT] = 2 * AXIS_M**2, 1
    weighted = changes.T * weight.ravel()
    return np.asarray(
        np.eye(len(changes)) - changes @ np.linalg.solve(weighted @ changes, weighted)
    )
