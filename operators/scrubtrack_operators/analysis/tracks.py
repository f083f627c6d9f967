"""People in the floor frame, as the analysis reads them from `poses3d.parquet`."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise
from typing import BinaryIO

import numpy as np

from scrubtrack_operators.analysis.coverage import Coverage
from scrubtrack_operators.model.arrays import OMITTED, Bools, Floats, Ints, Rows
from scrubtrack_operators.model.pose_reading import read_poses, stored_skeleton
from scrubtrack_operators.model.scene import Floor
from scrubtrack_operators.model.skeleton import COCO_17, SPINE, Skeleton

# Every result is read on these joints, and one that its skeleton lacks is never located.
BODY = Skeleton((*SPINE, *COCO_17.joints[COCO_17.joints.index("left_shoulder") :]))


@dataclass(frozen=True, eq=False)
class Tracks(Rows):
    """One row for each person at each frame of a `Coverage`.

    Attributes:
        frame_index: (N,) the frame's position in that coverage.
        time_s, span_s, stretch: (N,) the frame's.
        person: (N,) int32.
        xyz: (N, J, 3) float32 metres in the floor frame; NaN for a joint not located.
        measured: (N, J) false for a joint that was filled in or not located.
        sigma_m: (N, J) float32, the standard error along each axis; NaN where it is not known.
        place: (N, 2) below the hips, or else the shoulders, or else whatever is located.
        seen: (N,) whether any joint was measured.
    """

    frame_index: Ints
    time_s: Floats
    span_s: Floats
    stretch: Ints
    person: Ints
    xyz: Floats
    measured: Bools
    sigma_m: Floats = OMITTED
    place: Floats = OMITTED
    seen: Bools = OMITTED

    def __post_init__(self) -> None:
        if self.sigma_m is OMITTED:
            object.__setattr__(self, "sigma_m", np.full(self.measured.shape, np.nan, np.float32))
        if self.place is OMITTED:
            object.__setattr__(self, "place", _place(self.xyz, BODY))
        if self.seen is OMITTED:
            object.__setattr__(self, "seen", self.measured.any(axis=1))

    @classmethod
    def empty(cls, joints: int = len(BODY)) -> "Tracks":
        whole, real = np.empty(0, np.int64), np.empty(0)
        xyz, measured = np.empty((0, joints, 3), np.float32), np.empty((0, joints), bool)
        person, place = np.empty(0, np.int32), np.empty((0, 2))
        return cls(whole, real, real, whole, person, xyz, measured, place=place)

    def joint(self, name: str) -> Floats:
        """(N, 3) one joint of `BODY`, measured or filled in."""
        return self.xyz[:, BODY.joints.index(name)]

    def measured_joint(self, name: str) -> Floats:
        """(N, 3) one joint of `BODY`; NaN unless it was measured."""
        return np.where(self.measured[:, BODY.index(name)], self.joint(name), np.nan)

    def joint_sigma_m(self, name: str) -> Floats:
        """(N,) one joint's standard error; NaN where it is not known."""
        return self.sigma_m[:, BODY.joints.index(name)]

    def by_person(self) -> Iterator[tuple[int, "Tracks"]]:
        for person in np.unique(self.person).tolist():
            yield person, self[self.person == person]

    def unbroken_runs(self) -> list[slice]:
        """The runs in rows that are sorted by person. Absence ends one, and so does lost video."""
        return slices_between(run_starts(self.person, self.frame_index, self.stretch))


def run_starts(person: Ints, frame_index: Ints, stretch: Ints) -> Bools:
    """(N,) which rows of tracks that are sorted by person begin an unbroken run."""
    starts = np.ones(len(person), bool)
    starts[1:] = (np.diff(person) != 0) | (np.diff(frame_index) > 1) | (np.diff(stretch) > 0)
    return starts


def slices_between(starts: Bools) -> list[slice]:
    """The rows from each of `starts` up to the next."""
    return [slice(*ends) for ends in pairwise([*np.flatnonzero(starts).tolist(), len(starts)])]


def read_tracks(
    file: BinaryIO, coverage: Coverage, floor: Floor, skeleton: Skeleton = BODY
) -> Iterator[Tracks]:
    """The poses at the frames of `coverage`, in batches, in order of time."""
    stored, joints = stored_skeleton(file), len(skeleton)
    if not any(joint in stored for joint in BODY.joints if joint not in SPINE):
        # Joints of unknown names still show where somebody is.
        skeleton = Skeleton(tuple(dict.fromkeys(skeleton.joints + stored.joints)))
    for poses in read_poses(file, skeleton, coverage.frame):
        poses = poses[np.isfinite(poses.xyz[..., 0]).sum(axis=1) > 0]
        frame_index = np.searchsorted(coverage.frame, poses.frame)
        xyz, measured = floor.to_floor(poses.xyz).astype(np.float32), poses.views > 0
        yield Tracks(
            frame_index=frame_index,
            time_s=coverage.time_s[frame_index],
            span_s=coverage.span_s[frame_index],
            stretch=coverage.stretch[frame_index],
            person=poses.person,
            xyz=xyz[:, :joints],
            measured=measured[:, :joints],
            sigma_m=poses.sigma_m[:, :joints],
            place=_place(xyz, skeleton),
            seen=measured.sum(axis=1) > 0,
        )


def _place(xyz: Floats, skeleton: Skeleton) -> Floats:
    place = np.full((len(xyz), 2), np.nan)
    for joint in ("stomach", "torso"):
        if joint in skeleton:
            lost = np.isnan(place[:, 0])
            place[lost] = xyz[lost, skeleton.joints.index(joint), :2]
    lost = np.isnan(place[:, 0])
    place[lost] = np.nanmean(xyz[lost, :, :2], axis=1)
    return place
