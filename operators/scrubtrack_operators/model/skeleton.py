"""Skeletons are data: a list of joint names, from which everything else follows."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from scrubtrack_operators.model.arrays import Floats, Ints

# A spine joint is the middle of the first of its groups that was found whole.
SPINE = {
    "head": (("left_ear", "right_ear"), ("left_eye", "right_eye"), ("nose",)),
    "torso": (("left_shoulder", "right_shoulder"),),
    "stomach": (("left_hip", "right_hip"),),
}


@dataclass(frozen=True)
class Skeleton:
    """Joint names, in the order of the joint axis of every array. Sides are `left_`, `right_`."""

    joints: tuple[str, ...]

    def __len__(self) -> int:
        return len(self.joints)

    def __contains__(self, joint: str) -> bool:
        return joint in self.joints

    def index(self, *joints: str) -> Ints:
        """Where `joints` lie on the joint axis."""
        return np.array([self.joints.index(joint) for joint in joints], np.int64)

    @cached_property
    def mirror(self) -> Ints:
        """(J,) the order of the joints that swaps left and right."""
        other_side = {"left": "right", "right": "left"}
        twins = []
        for joint in self.joints:
            side, _, part = joint.partition("_")
            twin = f"{other_side.get(side, side)}_{part}"
            twins.append(twin if twin in self else joint)
        return self.index(*twins)

    @cached_property
    def with_spine(self) -> "Skeleton":
        """This skeleton, followed by those of head, torso and stomach that it lacks."""
        return Skeleton(self.joints + tuple(joint for joint in SPINE if joint not in self))

    def add_spine(self, points: Floats, *qualities: Floats) -> tuple[Floats, ...]:
        """Extend `points` (N, J, D), NaN where missing, to the joints of `with_spine`.

        Each of `qualities` (N, J), such as a score, is extended too: a middle is as good as the
        worst of its ends, and 0 where it is missing.
        """
        added = self.with_spine.joints[len(self) :]
        points = np.pad(points, ((0, 0), (0, len(added)), (0, 0)), constant_values=np.nan)
        padded = [np.pad(quality, ((0, 0), (0, len(added)))) for quality in qualities]
        for column, joint in enumerate(added, len(self)):
            for group in reversed(SPINE[joint]):
                if all(end in self for end in group):
                    ends = self.index(*group)
                    middle = points[:, ends].mean(axis=1)
                    found = np.isfinite(middle[:, 0])
                    points[found, column] = middle[found]
                    for quality in padded:
                        quality[found, column] = quality[:, ends].min(axis=1)[found]
        return points, *padded


def _both_sides(*parts: str) -> tuple[str, ...]:
    return tuple(f"{side}_{part}" for part in parts for side in ("left", "right"))


COCO_17 = Skeleton(
    ("nose", *_both_sides("eye", "ear", "shoulder", "elbow", "wrist", "hip", "knee", "ankle"))
)
UPPER_BODY_9 = Skeleton((*SPINE, *_both_sides("shoulder", "elbow", "wrist")))
