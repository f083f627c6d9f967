"""People's joints and detections as evaluation compares them, be they truth or result."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from scrubtrack_operators.model.arrays import Bools, Floats, Ints, Rows
from scrubtrack_operators.model.poses import NO_DETECTION, Poses
from scrubtrack_operators.model.skeleton import SPINE, Skeleton


@dataclass(frozen=True, eq=False)
class Labels:
    """One row for each person at each frame in 3D, or in each view in 2D, sorted by frame.

    Attributes:
        frame, person: (N,) int64.
        points: (N, J, 3) float32 metres or (N, J, 2) pixels; NaN for a joint not given.
        camera: (N,) index into the rig; 0 in 3D.
        names: what the file called each `person`, where that was not a number.
    """

    skeleton: Skeleton
    frame: Ints
    person: Ints
    points: Floats
    camera: Ints
    names: Mapping[int, str] = field(default_factory=dict)

    @classmethod
    def of(cls, poses: Poses, skeleton: Skeleton) -> "Labels":
        """`poses`, whose joints start with those of `skeleton`."""
        points = poses.xyz[:, : len(skeleton)]
        return cls(skeleton, poses.frame, poses.person, points, np.zeros(len(poses), np.int32))

    def __len__(self) -> int:
        return len(self.frame)

    def __getitem__(self, rows: slice | Ints | Bools) -> "Labels":
        return replace(
            self,
            frame=self.frame[rows],
            person=self.person[rows],
            points=self.points[rows],
            camera=self.camera[rows],
        )

    def between(self, first: int, last: int) -> "Labels":
        """The rows from frame `first` to frame `last`."""
        return self[slice(*np.searchsorted(self.frame, [first, last + 1]))]

    def name(self, person: int) -> str:
        return self.names.get(person, str(person))

    def has_joint(self, joint: str) -> bool:
        """Whether `joint` is in the skeleton, or is a spine joint that follows from it."""
        groups = ((joint,), *SPINE.get(joint, ()))
        return any(all(end in self.skeleton for end in group) for group in groups)

    def shared_joints(self, other: "Labels") -> tuple[str, ...]:
        """The joints that both have, in the order of this skeleton."""
        joints = self.skeleton.with_spine.joints
        return tuple(joint for joint in joints if self.has_joint(joint) and other.has_joint(joint))

    def at(self, joints: Sequence[str], rows: slice | Ints = slice(None)) -> Floats:
        """(N, len(joints), D) the `joints`, each of which passes `has_joint`, of some rows."""
        points = self.points[rows]
        if not all(joint in self.skeleton for joint in joints):
            [points] = self.skeleton.add_spine(points)
        return points[:, self.skeleton.with_spine.index(*joints)]


@dataclass(frozen=True, eq=False)
class Matches(Rows):
    """Which detections are one person's: a row for each person at each frame, in that order.

    Attributes:
        frame, person: (N,) int64.
        detection: (N, C) int16, as in `Poses`.
    """

    frame: Ints
    person: Ints
    detection: Ints

    @classmethod
    def gather(
        cls, frame: Ints, person: Ints, camera: Ints, detection: Ints, cameras: int
    ) -> "Matches":
        """From one row for each detection."""
        order = np.lexsort((person, frame))
        frame, person = frame[order], person[order]
        starts = np.ones(len(order), bool)
        starts[1:] = (np.diff(frame) != 0) | (np.diff(person) != 0)
        table = np.full((np.count_nonzero(starts), cameras), NO_DETECTION, np.int16)
        table[np.cumsum(starts) - 1, camera[order]] = detection[order]
        return cls(frame[starts], person[starts], table)
