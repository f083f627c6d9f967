"""Labels for one camera's picture, from the 3D poses that three cameras agree on.

Whoever may be there but is not certain gets a box that training ignores, so that they are taught
neither as a person nor as background.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from scrubtrack_operators.evaluation.reprojection import off_ray_m
from scrubtrack_operators.model.anatomy import bones_of, joints_of
from scrubtrack_operators.model.arrays import Bools, Floats, Ints
from scrubtrack_operators.training.adaptation.fused import FusedViews
from scrubtrack_operators.training.labels import LabelledPeople

LEAST_VIEWS = 3
# A camera agrees with a shoulder if its ray passes this near. Vaguer joints get more room.
_AGREES_M = 0.08
_LEAST_SURE_SHARE = 0.4
_NEIGHBOURING_S = 1.0
# A joint with this standard error counts half.
_HALF_WEIGHT_M = 0.04
_BODY_RADIUS_M = 0.13


@dataclass(frozen=True, eq=False)
class ViewLabels:
    """One picture's labels. A joint is `visible` if no other person stands in front of it.

    Attributes:
        weight: (N, J) from 0 to 1, by the certainty of each joint.
        is_missed: (N,) who is labelled though this camera did not detect them. Equipment may
            hide them, so they are not to be taught before `check_in_picture`.
    """

    people: LabelledPeople
    weight: Floats
    is_missed: Bools

    def ignoring(self, boxes: Floats) -> "ViewLabels":
        """With these (M, 4) regions too, which are neither somebody nor background."""
        count, shape = len(boxes), (len(boxes), self.weight.shape[1])
        xy, unseen = np.full((*shape, 2), np.nan), np.zeros(shape, bool)
        regions = LabelledPeople(boxes, xy, unseen, np.ones(count, bool))
        return ViewLabels(
            LabelledPeople.concatenate([self.people, regions]),
            np.vstack([self.weight, np.zeros(shape)]),
            np.append(self.is_missed, np.zeros(count, bool)),
        )


class PseudoLabels:
    """What the N poses of `fused` can teach its C cameras.

    Attributes:
        weight: (N, J) how much the joint counts; 0 unless three cameras agree on it.
        is_sure: (N,) whether the person is certain enough to be taught.
        is_confirmed: (N,) whether two cameras saw them, and for some time. Those cameras' boxes
            are then taught as they are, or the detector would forget who is not sure.
    """

    def __init__(self, fused: FusedViews) -> None:
        self.fused = fused
        agrees = fused.error_m < _AGREES_M * joints_of(fused.scene.skeleton)["keypoint_sigma"]
        # A camera that swaps left and right still confirms the places, but only as a minority.
        views, swapping = agrees.sum(axis=1), (agrees & fused.is_swapped).sum(axis=1)
        is_agreed = (views >= LEAST_VIEWS) & (swapping < views / 2)
        self.is_confirmed = (fused.is_matched.sum(axis=1) > 1) & _lasts(fused)
        self.is_sure = (is_agreed.mean(axis=1) >= _LEAST_SURE_SHARE) & self.is_confirmed
        certainty = np.nan_to_num(1 / (1 + (fused.poses.sigma_m / _HALF_WEIGHT_M) ** 2))
        self.weight = np.where(is_agreed & self.is_sure[:, None], certainty, 0)

    @cached_property
    def in_view(self) -> Bools:
        """(N, C) whether the camera has a picture, with most of the person's sure joints in it."""
        fused, is_labelled = self.fused, self.weight > 0
        counts = []
        for camera in fused.scene.rig:
            xy = camera.project(fused.poses.xyz.astype(float))
            counts.append((((xy >= 0) & (xy < camera.size)).all(axis=-1) & is_labelled).sum(axis=1))
        mostly = np.column_stack(counts) > is_labelled.sum(axis=1, keepdims=True) / 2
        return np.asarray(mostly & fused.views.has_picture[fused.frame_index])

    def of_view(self, frame_index: int, camera: int) -> ViewLabels:
        """In the calibration's pixels."""
        fused, lens = self.fused, self.fused.scene.rig.cameras[camera]
        rows = np.flatnonzero(fused.frame_index == frame_index)
        xyz, visible = fused.poses.xyz[rows].astype(float), self._is_unobstructed(rows, camera)
        each = [LabelledPeople.projected(xyz[[n]], visible[[n]], lens) for n in range(len(rows))]
        people, rows = LabelledPeople.concatenate(each), rows[[len(own) > 0 for own in each]]
        is_taught = self.is_sure[rows] & self.in_view[rows, camera]
        weight = self.weight[rows] * is_taught[:, None] * people.labelled
        xy = np.where(weight[..., None] > 0, people.xy, np.nan)
        is_matched = fused.is_matched[rows, camera]
        is_kept = is_matched & self.is_confirmed[rows] & ~is_taught
        # Where joints were not located, the camera may well show more of the person than the pose.
        is_partial = is_matched & np.isnan(fused.poses.xyz[rows]).any(axis=(1, 2))
        box, found = people.box, fused.detection_row[rows, camera]
        own = np.full_like(box, np.nan)
        own[is_matched] = fused.views.detections.box[found[is_matched]]
        own = own.clip(0, np.tile(lens.size, 2))
        box[is_partial, :2] = np.fmin(box, own)[is_partial, :2]
        box[is_partial, 2:] = np.fmax(box, own)[is_partial, 2:]
        box[is_kept] = own[is_kept]
        people = LabelledPeople(box, xy, people.visible, ~(is_taught | is_kept))
        labels = ViewLabels(people, weight, is_taught & ~is_matched)
        detected = np.arange(*fused.views.bounds[frame_index, camera : camera + 2])
        others = np.setdiff1d(detected, found[is_matched & ~people.crowd])
        return labels.ignoring(fused.views.detections.box[others])

    def _is_unobstructed(self, rows: Ints, camera: int) -> Bools:
        """(R, J) whether the line of sight to each joint passes clear of the others' bones."""
        scene = self.fused.scene
        xyz, bones = (
            self.fused.poses.xyz[rows] - scene.rig.centres[camera],
            bones_of(scene.skeleton),
        )
        along = np.linspace(xyz[:, bones["a"]], xyz[:, bones["b"]], 4, axis=1)
        flesh = along.reshape(1, 1, len(rows), -1, 3)
        distance_m = np.linalg.norm(xyz, axis=-1)[..., None, None]
        rays = xyz[:, :, None, None] / distance_m[..., None]
        is_nearer = np.linalg.norm(flesh, axis=-1) < distance_m
        blocks = ((off_ray_m(flesh, rays) < _BODY_RADIUS_M) & is_nearer).any(axis=-1)
        return np.asarray(~(blocks & ~np.eye(len(rows), dtype=bool)[:, None]).any(axis=-1))


def _lasts(fused: FusedViews) -> Bools:
    """(N,) whether several cameras saw the person in most frames of the neighbouring seconds."""
    poses, time_s = fused.poses, fused.views.time_s
    lasts = np.zeros(len(poses), bool)
    for person in np.unique(poses.person):
        own = poses.person == person
        seen_s = poses.time_s[own & (fused.is_matched.sum(axis=1) > 1)]
        seen, frames = (_count_near(each, poses.time_s[own]) for each in (seen_s, time_s))
        lasts[own] = seen > frames / 2
    return lasts


def _count_near(sorted_s: Floats, at_s: Floats) -> Ints:
    last = np.searchsorted(sorted_s, at_s + _NEIGHBOURING_S, "right")
    return np.asarray(last - np.searchsorted(sorted_s, at_s - _NEIGHBOURING_S))
