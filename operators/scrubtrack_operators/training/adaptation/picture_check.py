"""What geometry can't tell: whether a missed person shows at all, and who else may be there."""

from dataclasses import replace

import numpy as np
from supervision import box_iou_batch

from scrubtrack_operators.model.arrays import Bools, Floats, Pixels
from scrubtrack_operators.model.pictures import Bitmap
from scrubtrack_operators.perception.detector import Detector
from scrubtrack_operators.perception.pose import PoseEstimator
from scrubtrack_operators.sources.video.framing import Framing
from scrubtrack_operators.training.adaptation.pseudo_labels import ViewLabels
from scrubtrack_operators.training.labels import LabelledPeople

# The detector's threshold for a region that it has any doubt about.
FAINT_SCORE = 0.03

# Given a box with nobody in it, a pose model still answers, but seldom this surely and rightly.
_LEAST_CONFIDENCE, _NEAR_SHARE, _LEAST_JOINTS = 0.35, 0.06, 4
# A faint box that overlaps a label by more is of that person.
_SAME_PERSON_IOU = 0.3


def check_in_picture(
    labels: ViewLabels, bgr: Pixels, detect: Detector, estimate: PoseEstimator
) -> ViewLabels:
    """`labels`, which are in the pixels of `bgr`, with whatever is in doubt ignored.

    Args:
        detect: gives every box down to `FAINT_SCORE`.
    """
    is_hidden = labels.is_missed.copy()
    is_hidden[labels.is_missed] = ~_shows(labels.people[labels.is_missed], bgr, estimate)
    people = replace(labels.people, crowd=labels.people.crowd | is_hidden)
    checked = ViewLabels(people, labels.weight * ~is_hidden[:, None], labels.is_missed & ~is_hidden)
    faint = _boxes_any_way_up(bgr, detect)
    is_labelled = (box_iou_batch(faint, people.box[~people.crowd]) > _SAME_PERSON_IOU).any(axis=1)
    return checked.ignoring(faint[~is_labelled])


def _shows(people: LabelledPeople, bgr: Pixels, estimate: PoseEstimator) -> Bools:
    """(N,) whether the pose model, given each box, finds joints where the 3D pose has them."""
    found = estimate([Bitmap(bgr)] * len(people), people.box)
    near_px = _NEAR_SHARE * (people.box[:, 2:] - people.box[:, :2]).max(axis=1, keepdims=True)
    counts = []
    for order in (slice(None), estimate.skeleton.mirror):
        is_near = np.linalg.norm(found.xy[:, order] - people.xy, axis=-1) < near_px
        is_sure = found.confidence[:, order] >= _LEAST_CONFIDENCE
        counts.append((is_near & is_sure & people.visible).sum(axis=1))
    return np.asarray(np.maximum(*counts) >= _LEAST_JOINTS)


def _boxes_any_way_up(bgr: Pixels, detect: Detector) -> Floats:
    """(N, 4). A detector that misses a lying patient may find them in the turned picture."""
    height, width = bgr.shape[:2]
    boxes = []
    for turns in (0, 3, 1):
        (found,) = detect([Bitmap(np.ascontiguousarray(np.rot90(bgr, -turns)))])
        boxes.append(Framing((width, height), turns, 1).boxes_in_picture(found.xyxy))
    return np.vstack(boxes)
