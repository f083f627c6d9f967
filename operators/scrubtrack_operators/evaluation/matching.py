"""Matching accuracy (Jiang 2022, eq. 4.6): were the right detections put together?"""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import linear_sum_assignment

from scrubtrack_operators.evaluation.averages import share
from scrubtrack_operators.evaluation.labels import Labels, Matches
from scrubtrack_operators.evaluation.pairing import (
    assign,
    costs_by_frame,
    distance,
    mean_of_found,
    partner_rows,
)
from scrubtrack_operators.model.arrays import Floats, Ints
from scrubtrack_operators.model.detections import Views
from scrubtrack_operators.model.poses import NO_DETECTION
from scrubtrack_operators.model.skeleton import Skeleton

# A detection's mean joint error, as a share of the longer side of the box around the label.
_SAME_PERSON = 0.25


@dataclass(frozen=True)
class MatchingScores:
    """Only the `detections` whose person is known count, so partial truth serves too.

    Attributes:
        accuracy: the share of them that went into their person's pose.
        accuracy_multiview: the same for people whom two or more cameras detected at that frame,
            since nobody else can be triangulated.
    """

    detections: int
    accuracy: float | None
    accuracy_multiview: float | None


def score_matching(truth: Matches, result: Matches) -> MatchingScores:
    """At each frame, people are paired one to one with poses so as to share most detections."""
    known = truth.detection != NO_DETECTION

    def in_common(rows: Ints, columns: Ints) -> Floats:
        same = known[rows] & (truth.detection[rows] == result.detection[columns])
        return np.asarray(same.sum(axis=1), np.float64)

    frame_costs = costs_by_frame(truth.frame, result.frame, in_common)
    partner = partner_rows(
        frame_costs, len(truth), lambda costs: linear_sum_assignment(costs.matrix, maximize=True)
    )
    correct, rows = np.zeros(len(truth), np.int64), np.flatnonzero(partner >= 0)
    correct[rows] = in_common(rows, partner[rows])
    total = known.sum(axis=1)
    return MatchingScores(
        detections=int(total.sum()),
        accuracy=share(correct.sum(), total.sum()),
        accuracy_multiview=share(correct[total > 1].sum(), total[total > 1].sum()),
    )


def identify(labels: Labels, views: Views, skeleton: Skeleton) -> Matches:
    """Which of the detections in `views` each labelled person is."""
    labels, partner = pair_with_detections(labels, views, skeleton, _SAME_PERSON)
    seen, number = labels[partner >= 0], views.number[partner[partner >= 0]]
    return Matches.gather(seen.frame, seen.person, seen.camera, number, views.has_picture.shape[1])


def pair_with_detections(
    labels: Labels, views: Views, skeleton: Skeleton, gate: float
) -> tuple[Labels, Ints]:
    """`labels` in the order of the views, and each one's row among the detections, or -1.

    A pair's mean joint error, either way round, is under `gate` times the label's longer side.
    """
    cameras, found = views.has_picture.shape[1], views.detections
    detections = Labels(skeleton, found.frame, found.track, found.xy, found.camera)
    joints = Skeleton(labels.shared_joints(detections))
    labels = labels[np.lexsort((labels.camera, labels.frame))]
    wanted, given = labels.at(joints.joints), detections.at(joints.joints)
    extent_px = np.fmax.reduce(labels.points, axis=1) - np.fmin.reduce(labels.points, axis=1)
    size_px = np.maximum(extent_px.max(axis=1), 1)

    def cost(rows: Ints, columns: Ints) -> Floats:
        either_way = (given[columns], given[columns][:, joints.mirror])
        errors_px = [mean_of_found(distance(wanted[rows], xy)) for xy in either_way]
        return np.asarray(np.min(errors_px, axis=0) / size_px[rows])

    view, detection_view = (rows.frame * cameras + rows.camera for rows in (labels, detections))
    frame_costs = costs_by_frame(view, detection_view, cost)
    return labels, partner_rows(frame_costs, len(labels), lambda costs: assign(costs.matrix, gate))
