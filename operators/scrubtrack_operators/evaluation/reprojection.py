"""How far 3D joints lie from 2D points: in the picture, and from the rays through them."""

from dataclasses import dataclass

import numpy as np

from scrubtrack_operators.evaluation.averages import median
from scrubtrack_operators.evaluation.pairing import distance, mean_of_found
from scrubtrack_operators.model.arrays import Floats, Ints
from scrubtrack_operators.model.camera import Camera, Rig
from scrubtrack_operators.model.detections import Views
from scrubtrack_operators.model.poses import NO_DETECTION, Poses
from scrubtrack_operators.model.skeleton import COCO_17, UPPER_BODY_9, Skeleton


@dataclass(frozen=True)
class CameraError:
    """How well one camera agrees with the poses.

    Attributes:
        error_px: the median reprojection error of a joint; None if no detection was used.
        error_m: the same at the person's distance, from the joint to the ray.
        matched: the share of the `detections` that went into a pose; 0 if there are none.
    """

    camera: str
    error_px: float | None
    error_m: float | None
    detections: int
    matched: float


def camera_errors(
    views: Views, poses: Poses, rig: Rig, skeleton: Skeleton | None = None
) -> tuple[CameraError, ...]:
    """Each camera's agreement with the measured joints of `poses`, at the frames of `views`.

    `skeleton` is the detections'. It tells left from right, so that a detection counts whichever
    way round fits. Without it, 17 joints are taken for COCO's and 9 for the upper body's.
    """
    joints = views.detections.xy.shape[1]
    skeleton = skeleton or {len(known): known for known in (COCO_17, UPPER_BODY_9)}.get(joints)
    mirror = skeleton.mirror if skeleton else np.arange(joints)
    poses = poses[np.isin(poses.frame, views.frame)]
    frame_index = np.searchsorted(views.frame, poses.frame)
    measured = np.where(poses.views[:, :joints, None] > 0, poses.xyz[:, :joints], np.nan)
    errors = []
    for index, camera in enumerate(rig):
        used = poses.detection[:, index] != NO_DETECTION
        rows = views.bounds[frame_index[used], index] + poses.detection[used, index]
        error_px, error_m = residuals(camera, measured[used], views.detections.xy[rows], mirror)
        count = int(np.count_nonzero(views.detections.camera == index))
        matched = len(np.unique(rows)) / max(count, 1)
        errors.append(CameraError(camera.name, median(error_px), median(error_m), count, matched))
    return tuple(errors)


def residuals(
    camera: Camera, xyz: Floats, xy: Floats, mirror: Ints | None = None
) -> tuple[Floats, Floats]:
    """Reprojection error in pixels and back-projection error in metres (Jiang, eq. 4.4 and 4.2).

    Args:
        xyz: (N, J, 3) joints. Both results are (N, J), and NaN where these or `xy` are.
        xy: (N, J, 2) where `camera` shows them.
        mirror: if given, each row of `xy` is taken in this order where that fits better.
    """
    projected = camera.project(xyz)
    if mirror is not None:
        straight, swapped = (mean_of_found(distance(projected, to)) for to in (xy, xy[:, mirror]))
        xy = np.where((swapped < straight)[:, None, None], xy[:, mirror], xy)
    error_px = distance(projected, xy)
    error_m = off_ray_m(xyz - camera.centre, camera.rays(xy))
    return error_px, np.where(np.isnan(error_px), np.nan, error_m)


def off_ray_m(points: Floats, rays: Floats) -> Floats:
    """(...) from `points` (..., 3) to the unit `rays`, both of which start at the origin."""
    along_m = np.maximum(np.sum(points * rays, axis=-1, keepdims=True), 0)
    return distance(points, along_m * rays)
