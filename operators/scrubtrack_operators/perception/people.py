"""The people in one picture, and how their boxes are carried into the next."""

from dataclasses import dataclass, replace

import numpy as np

from scrubtrack_operators.model.arrays import Floats, Ints, Rows
from scrubtrack_operators.perception.pose import Keypoints

# Somebody whose joints lose more of their confidence from one picture to the next has gone.
_FADING = 0.5


@dataclass(frozen=True, eq=False)
class PicturePeople(Rows):
    """As in `Detections`, best first."""

    score: Floats
    track: Ints
    box: Floats
    xy: Floats
    confidence: Floats

    def carried(self, joints: Keypoints) -> "PicturePeople":
        """These people with the `joints` found in their boxes a picture later.

        A box keeps the detector's size and moves as the more confident half of its joints did. A
        box drawn round the joints would shrink behind a table, and grow over a neighbour.
        """
        confidence = np.minimum(self.confidence, joints.confidence)
        confident = (confidence > 0) & (confidence >= np.median(confidence, axis=1, keepdims=True))
        box = self.box.copy()
        for own, moves, counted in zip(box, joints.xy - self.xy, confident, strict=True):
            if counted.any():
                own += np.tile(np.median(moves[counted], axis=0), 2)
        stays = joints.confidence.sum(axis=1) > _FADING * self.confidence.sum(axis=1)
        return replace(self, box=box, xy=joints.xy, confidence=joints.confidence)[stays]
