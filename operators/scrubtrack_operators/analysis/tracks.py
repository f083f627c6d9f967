"""People in the floor frame, as the analysis reads them from `poses3d.parquet`."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import BinaryIO

import numpy as np

from scrubtrack_operators.analysis.coverage import Coverage
from scrubtrack_operators.model.arrays import Bools, Floats, Ints, Rows
from scrubtrack_operators.model.pose_reading import read_poses
from scrubtrack_operators.model.scene import Floor
from scrubtrack_operators.model.skeleton import COCO_17, SPINE, Skeleton

# Every result is read on these joints, and one that its skeleton lacks is never located.
BODY = Skeleton((*SPINE, *COCO_17.joints[COCO_17.joints.index("left_shoulder") :]))


@dataclass(frozen=True, eq=False)
class Tracks(Rows):
    """One row for each person at each frame of a `Coverage`.

    Attributes:
        slot: (N,) the frame's position in that coverage.
        time_s, span_s, stretch: (N,) the frame's.
        person: (N,) int32.
        xyz: (N, J, 3) float32 metres in the floor frame; NaN for a joint not located.
        measured: (N, J) false for a joint that was filled in or not located.
    """

    frame_index: Ints
    time_s: Floats
    span_s: Floats
    stretch: Ints
    person: Ints
    xyz: Floats
    measured: Bools

    @classmethod
    def empty(cls, joints: int = len(BODY)) -> "Tracks":
        whole, real = np.empty(0, np.int64), np.empty(0)
        xyz, measured = np.empty((0, joints, 3), np.float32), np.empty((0, joints), bool)
        return cls(whole, real, real, whole, np.empty(0, np.int32), xyz, measured)

    @cached_property
    def place(self) -> Floats:
        """(N, 2) where each is: below the hips, or else the shoulders, or whatever is located."""
        place = self.joint("stomach")[:, :2].astype(np.float64)
        lost = np.isnan(place[:, 0])
        place[lost] = self.joint("torso")[lost, :2]
        lost = np.isnan(place[:, 0])
        place[lost] = np.nanmean(self.xyz[lost, :, :2], axis=1)
        return place

    @cached_property
    def seen(self) -> Bools:
        """(N,) whether any joint was measured."""
        return np.asarray(self.measured.any(axis=1))

    def joint(self, name: str) -> Floats:
        """(N, 3) one joint of `BODY`, measured or filled in."""
        return self.xyz[:, BODY.joints.index(name)]

    def measured_joint(self, name: str) -> Floats:
        """(N, 3) one joint of `BODY`; NaN unless it was measured."""
        return np.where(self.measured[:, BODY.index(name)], self.joint(name), np.nan)

    def by_person(self) -> Iterator[tuple[int, "Tracks"]]:
        for person in np.unique(self.person).tolist():
            yield person, self[self.person == person]

    def unbroken_runs(self) -> list[slice]:
        """The unbroken runs in one person's rows. Missing video breaks one, as absence does."""
        breaks = np.flatnonzero((np.diff(self.frame_index) > 1) | (np.diff(self.stretch) > 0)) + 1
        return [slice(*ends) for ends in pairwise([0, *breaks.tolist(), len(self)])]


def read_tracks(
    file: BinaryIO, coverage: Coverage, floor: Floor, skeleton: Skeleton = BODY
) -> Iterator[Tracks]:
    """The poses at the frames of `coverage`, in batches, in order of time."""
    for poses in read_poses(file, skeleton, coverage.frame):
        frame_index = np.searchsorted(coverage.frame, poses.frame)
        tracks = Tracks(
            frame_index=frame_index,
            time_s=coverage.time_s[frame_index],
            span_s=coverage.span_s[frame_index],
            stretch=coverage.stretch[frame_index],
            person=poses.person,
            xyz=floor.to_floor(poses.xyz).astype(np.float32),
            measured=poses.views > 0,
        )
        yield tracks[np.isfinite(tracks.xyz[..., 0]).sum(axis=1) > 0]
