"""Finding people who lie. Networks know people upright, so the picture is turned until they are.

What is found here is a guess, and often a wrong one. It teaches only where other cameras agree.
"""

import math

import numpy as np
from supervision import box_iou_batch

from scrubtrack_operators.model.arrays import Floats, Pixels
from scrubtrack_operators.model.detections import NO_TRACK, Detections
from scrubtrack_operators.model.pictures import Bitmap
from scrubtrack_operators.perception.detector import Detector
from scrubtrack_operators.perception.pose import PoseEstimator
from scrubtrack_operators.sources.video.framing import Framing

# Whoever lies stays where they are, so their boxes serve for this long.
_SEARCH_EVERY_S = 2.0
# Of a pose's mean confidence. A pose model has less where the person is not upright in its crop.
_LEAST_CONFIDENCE, _WELL_POSED = 0.35, 0.5
_SAME_PERSON_IOU = 0.4


def well_posed(found: Detections) -> Detections:
    """Those whose pose leaves no reason to look at them another way up."""
    return found[found.confidence.mean(axis=1) >= _WELL_POSED]


class LyingSearch:
    """Takes one camera's pictures in order.

    Args:
        detect: gives faint boxes too.
    """

    def __init__(self, detect: Detector, estimate: PoseEstimator) -> None:
        self._detect, self._estimate = detect, estimate
        self._searched_s = -math.inf
        self._boxes: dict[int, Floats] = {}  # by quarter turns, in the picture that is so turned

    def __call__(self, bgr: Pixels, time_s: float, upright: Floats) -> Detections:
        """The people who are at none of the (N, 4) boxes in which somebody was posed `upright`."""
        is_due = time_s - self._searched_s >= _SEARCH_EVERY_S
        pictures = {
            turns: Bitmap(np.ascontiguousarray(np.rot90(bgr, turns)))
            for turns in ((1, 2, 3) if is_due else self._boxes)
        }
        if is_due:
            self._searched_s = time_s
            self._boxes = {turns: self._detect([own])[0].xyxy for turns, own in pictures.items()}
        nobody = Detections.empty(len(self._estimate.skeleton))
        found = Detections.concatenate([nobody, *map(self._posed, pictures, pictures.values())])
        is_kept = np.isin(np.arange(len(found)), _best_of_each_person(found, upright))
        if is_due:
            ends = np.cumsum([len(boxes) for boxes in self._boxes.values()])
            by_turn = zip(self._boxes.items(), np.split(is_kept, ends[:-1]), strict=True)
            self._boxes = {turns: boxes[kept] for (turns, boxes), kept in by_turn if kept.any()}
        return found[is_kept]

    def _posed(self, turns: int, picture: Bitmap) -> Detections:
        """In the pixels of the picture before it was turned."""
        boxes = self._boxes[turns].astype(np.float32)
        joints, zeros = self._estimate([picture] * len(boxes), boxes), np.zeros(len(boxes), int)
        score = joints.confidence.mean(axis=1)
        camera, track = zeros.astype(np.int32), zeros + NO_TRACK
        found = Detections(camera, zeros, score, track, boxes, joints.xy, joints.confidence)
        height, width = picture.bgr.shape[:2]
        return Framing((width, height), turns, 1).to_calibration(found)


def _best_of_each_person(found: Detections, taken: Floats) -> list[int]:
    """The rows of those who are confident, and overlap no better one and none of `taken`."""
    rows = []
    for row in np.argsort(-found.score).tolist():
        is_new = not (box_iou_batch(found.box[[row]], taken) > _SAME_PERSON_IOU).any()
        if is_new and found.score[row] >= _LEAST_CONFIDENCE:
            rows.append(row)
            taken = np.vstack([taken, found.box[row]])
    return rows
