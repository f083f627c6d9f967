"""The cameras' own 2D keypoints against 2D labels."""

from dataclasses import dataclass

import numpy as np

from scrubtrack_operators.evaluation.averages import share
from scrubtrack_operators.evaluation.labels import Labels
from scrubtrack_operators.evaluation.matching import pair_with_detections
from scrubtrack_operators.evaluation.pck import Pck, score_pck, upper_body
from scrubtrack_operators.model.detections import Views
from scrubtrack_operators.model.skeleton import Skeleton

# A mean joint error, in the label's longer side. A narrower gate would hide the worst poses.
_SAME_PERSON = 0.5


@dataclass(frozen=True)
class KeypointScores:
    """PCK at α = 0.2. The paper gives its model each person's box, so it misses nobody.

    Attributes:
        detected: the share of the labelled people that have a detection.
        pck: of those people, which is the nearer to the paper's protocol.
        pck_all: of everybody, with a missed person's joints as wrong.
    """

    detected: float | None
    pck: Pck
    pck_all: Pck


def score_keypoints(labels: Labels, views: Views, skeleton: Skeleton) -> KeypointScores | None:
    """None if the two have no joint of the upper body in common."""
    found = views.detections
    detections = Labels(skeleton, found.frame, found.track, found.xy, found.camera)
    scored = Skeleton(upper_body(Skeleton(labels.shared_joints(detections))))
    if not scored.joints:
        return None
    labels, partner = pair_with_detections(labels, views, skeleton, _SAME_PERSON)
    truth, paired = labels.at(scored.joints), partner >= 0
    xy = np.full_like(truth, np.nan)
    xy[paired] = detections.at(scored.joints, partner[paired])
    pck, pck_all = (score_pck(truth[rows], xy[rows], scored) for rows in (paired, slice(None)))
    return KeypointScores(share(pck.people, pck_all.people), pck, pck_all)
