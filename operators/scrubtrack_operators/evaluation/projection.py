"""3D poses against 2D points, by joint and by camera (Jiang 2022, sections 4.3.1 and 4.3.2)."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from scrubtrack_operators.evaluation.averages import mean, median, share
from scrubtrack_operators.evaluation.labels import Labels, Matches
from scrubtrack_operators.evaluation.pairing import (
    GATE_M,
    assign,
    costs_by_frame,
    mean_of_found,
    partner_rows,
)
from scrubtrack_operators.evaluation.reprojection import off_ray_m, residuals
from scrubtrack_operators.model.arrays import Floats, Ints
from scrubtrack_operators.model.camera import Camera, Rig
from scrubtrack_operators.model.detections import Views
from scrubtrack_operators.model.poses import NO_DETECTION
from scrubtrack_operators.model.skeleton import Skeleton

Reference = Literal["labels", "detections"]


@dataclass(frozen=True)
class ProjectionError:
    """The errors of some 2D `points`. Those not called medians are means, as in the thesis.

    Attributes:
        back_projection_mm: from the 3D joint to the ray through the 2D point.
        reprojection_px: from the projected joint to the 2D point.
    """

    points: int
    back_projection_mm: float | None
    reprojection_px: float | None
    median_mm: float | None
    median_px: float | None


@dataclass(frozen=True)
class ProjectionScores:
    """Against labels these measure accuracy; against detections, only consistency.

    Attributes:
        frames: how many had 2D people to compare with.
        paired: the share of the 2D people that have a 3D pose. The others add no error.
        overall: leaves out the spine joints that were derived from other 2D joints.
    """

    against: Reference
    frames: int
    paired: float | None
    overall: ProjectionError
    by_joint: dict[str, ProjectionError]
    by_camera: dict[str, ProjectionError]


def score_against_labels(labels: Labels, poses: Labels, rig: Rig) -> ProjectionScores:
    """In each view, labels are paired one to one with the poses that lie nearest to their rays."""
    partner = np.full(len(labels), -1)
    for index, camera in enumerate(rig):
        own = labels.camera == index
        partner[own] = _pair_by_rays(labels[own], poses, camera)
    return _score(labels, poses, partner, rig, "labels")


def score_against_detections(
    views: Views, skeleton: Skeleton, poses: Labels, matches: Matches, rig: Rig
) -> ProjectionScores:
    """Each detection in `views` is compared with the pose that it went into, either way round."""
    matches = matches[np.isin(matches.frame, views.frame)]
    poses = poses[np.isin(poses.frame, views.frame)]
    pose_row = {key: row for row, key in enumerate(zip(poses.frame, poses.person, strict=True))}
    pose = np.array(
        [pose_row.get(key, -1) for key in zip(matches.frame, matches.person, strict=True)], np.int64
    )
    row, camera = np.nonzero(matches.detection != NO_DETECTION)
    first = views.bounds[np.searchsorted(views.frame, matches.frame[row]), camera]
    found = views.detections
    partner = np.full(len(found), -1)
    partner[first + matches.detection[row, camera]] = pose[row]
    detections = Labels(skeleton, found.frame, found.track, found.xy, found.camera)
    return _score(detections, poses, partner, rig, "detections")


def _pair_by_rays(labels: Labels, poses: Labels, camera: Camera) -> Ints:
    joints = labels.shared_joints(poses)
    rays = camera.rays(labels.at(joints))

    def cost(rows: Ints, columns: Ints) -> Floats:
        return mean_of_found(off_ray_m(poses.at(joints, columns) - camera.centre, rays[rows]))

    frame_costs = costs_by_frame(labels.frame, poses.frame, cost)
    return partner_rows(frame_costs, len(labels), lambda costs: assign(costs.matrix, GATE_M))


def _score(
    people: Labels, poses: Labels, partner: Ints, rig: Rig, against: Reference
) -> ProjectionScores:
    shared = Skeleton(people.shared_joints(poses))
    mirror = shared.mirror if against == "detections" else None
    error_px, error_m = np.full((2, len(people), len(shared)), np.nan, np.float32)
    for index, camera in enumerate(rig):
        rows = np.flatnonzero((people.camera == index) & (partner >= 0))
        xyz, xy = poses.at(shared.joints, partner[rows]), people.at(shared.joints, rows)
        error_px[rows], error_m[rows] = residuals(camera, xyz, xy, mirror)
    given = np.isin(shared.joints, people.skeleton.joints)
    return ProjectionScores(
        against=against,
        frames=len(np.unique(people.frame)),
        paired=share(np.count_nonzero(partner >= 0), len(people)),
        overall=_summary(error_px[:, given], error_m[:, given]),
        by_joint={
            joint: _summary(error_px[:, column], error_m[:, column])
            for column, joint in enumerate(shared.joints)
        },
        by_camera={
            name: _summary(
                *(error[people.camera == index][:, given] for error in (error_px, error_m))
            )
            for index, name in enumerate(rig.names)
        },
    )


def _summary(error_px: Floats, error_m: Floats) -> ProjectionError:
    points, error_mm = int(np.isfinite(error_px).sum()), 1000 * error_m
    return ProjectionError(
        points, mean(error_mm), mean(error_px), median(error_mm), median(error_px)
    )
