"""Detections in the form that the thesis's equations take."""

from dataclasses import dataclass

import numpy as np

from scrubtrack_operators.model.arrays import Floats, Ints, Rows
from scrubtrack_operators.model.detections import Detections
from scrubtrack_operators.model.errors import UserError
from scrubtrack_operators.model.scene import Scene
from scrubtrack_operators.model.skeleton import SPINE, UPPER_BODY_9, Skeleton


@dataclass(frozen=True, eq=False)
class DetectionRays(Rows):
    """One row for each detection.

    Attributes:
        camera: (N,) index into the rig.
        track: (N,) 2D identity within that camera, or `NO_TRACK`.
        joints: (N, J, 2) undistorted, on the camera's plane z = 1; NaN for a joint not found.
        upper_body: (N, 9, 2) the same for the thesis's nine joints, or those that the skeleton has.
        confidence: (N, J) of `joints`, from 0 to 1.
        quality: (N,) C of Eq. 3.7.
        embedding: (N, D) appearance; D is 0 unless the settings ask for it.
    """

    camera: Ints
    track: Ints
    joints: Floats
    upper_body: Floats
    confidence: Floats
    quality: Floats
    embedding: Floats


def require_spine(skeleton: Skeleton) -> None:
    """Refuse a skeleton that gives none of the joints by which people are tracked."""
    (points,) = skeleton.add_spine(np.zeros((1, len(skeleton), 1)))
    if np.isnan(points[0, skeleton.with_spine.index(*SPINE)]).all():
        raise UserError(
            "The method jiang2022 tracks people by head, torso and stomach, which it can also take "
            "from a nose or from left_ and right_ ears, eyes, shoulders or hips. These keypoints "
            f"have only {', '.join(skeleton.joints)}. Rename the joints or use another pose model."
        )


def detection_rays(
    detections: Detections, embedding: Floats, scene: Scene, min_confidence: float
) -> DetectionRays:
    """Undistort `detections`, drop their doubtful joints and derive the thesis's nine."""
    confidence = np.clip(detections.confidence, 0, 1)
    joints = np.full(detections.xy.shape, np.nan)
    for index, camera in enumerate(scene.rig):
        found = (detections.camera == index)[:, None] & (confidence >= min_confidence)
        joints[found] = camera.normalise(detections.xy[found])

    whole = scene.skeleton.with_spine
    nine = whole.index(*(joint for joint in UPPER_BODY_9.joints if joint in whole))
    all_joints, all_confidence = scene.skeleton.add_spine(joints, confidence)
    return DetectionRays(
        camera=detections.camera,
        track=detections.track,
        joints=joints,
        upper_body=all_joints[:, nine],
        confidence=confidence,
        quality=quality(detections.score, all_confidence[:, nine]),
        embedding=embedding,
    )


def quality(score: Floats, confidence: Floats) -> Floats:
    """Eq. 3.7: the detector's `score` (N,) plus the mean `confidence` (N, J) of the joints.

    The mean stands in for an unknown score, so that cameras with and without one compare fairly.
    """
    joints = confidence.mean(axis=1, dtype=np.float64)
    total: Floats = np.where(np.isnan(score), joints, score) + joints
    return total
