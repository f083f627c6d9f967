"""Whether 16-bit floats find the same as 32, on the first people of a video.

Pixels here are those of a network's input, so the limits hold at any resolution and distance.
"""

from dataclasses import dataclass

import numpy as np

from scrubtrack_operators.model.arrays import Floats
from scrubtrack_operators.model.pictures import Picture
from scrubtrack_operators.perception.detector import Detector
from scrubtrack_operators.perception.pose import PoseEstimator

# The mean shift of a box's edges. A box only places a crop, which has a margin of ten times this.
BOX_LIMIT_PX = 1.0
# The mean shift of the joints. Trained networks err by several times this.
JOINT_LIMIT_PX = 0.25
# The largest change of any score or confidence.
SCORE_LIMIT = 0.05
# A joint with two equal peaks jumps at the least change, so it counts as no more than this.
_JUMP_PX = 2.0
# Below this confidence a joint has no clear place, and fusion makes little of it.
_SURE = 0.3
# One person is a thin sample, so few boxes are cropped again, a little larger each time.
_CROPS, _GROWTH = 4, 0.03


@dataclass(frozen=True)
class Departure:
    """How far what 16 bits find lies from what 32 find."""

    shift_px: float
    score_change: float
    limit_px: float

    @property
    def is_small(self) -> bool:
        return self.shift_px <= self.limit_px and self.score_change <= SCORE_LIMIT

    def __str__(self) -> str:
        return f"positions move by {self.shift_px:.2f} px, scores by {self.score_change:.3f}"


def of_detector(detect: Detector, picture: Picture, least_score: float) -> Departure:
    """Anchor by anchor, since suppression may keep either of two boxes that score alike."""
    full, half = (detect.every_anchor(picture, half=half) for half in (False, True))
    shifts_px = np.abs(half.xyxy - full.xyxy)[full.score >= least_score]
    return Departure(_mean(shifts_px), float(np.abs(half.score - full.score).max()), BOX_LIMIT_PX)


def of_pose_net(estimate: PoseEstimator, picture: Picture, boxes: Floats) -> Departure:
    sides = np.tile(boxes[:, 2:] - boxes[:, :2], 2) * [-1, -1, 1, 1]
    copies = range(-(-_CROPS // len(boxes)))
    boxes = np.vstack([boxes + copy * _GROWTH * sides for copy in copies])
    full, half = (estimate([picture] * len(boxes), boxes, half=half) for half in (False, True))
    shifts_px = np.linalg.norm(half.xy - full.xy, axis=-1) / estimate.input_px(boxes)[:, None]
    shift_px = _mean(np.fmin(shifts_px, _JUMP_PX)[full.confidence >= _SURE])
    return Departure(
        shift_px, float(np.abs(half.confidence - full.confidence).max()), JOINT_LIMIT_PX
    )


def _mean(values: Floats) -> float:
    return float(values.mean()) if values.size else 0.0
