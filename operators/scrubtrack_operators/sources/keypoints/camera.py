"""Other tools' keypoints as a camera's detections, with its times and the usual joints."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from scrubtrack_operators.model.arrays import Ints
from scrubtrack_operators.model.detections import NO_TRACK, Detections
from scrubtrack_operators.model.errors import UserError
from scrubtrack_operators.model.limits import MAX_JOINTS
from scrubtrack_operators.model.skeleton import COCO_17, Skeleton
from scrubtrack_operators.model.timeline import WHOLE, Clock, Window
from scrubtrack_operators.sources.keypoints.aligned import AlignedRecording
from scrubtrack_operators.sources.keypoints.camera_files import KeypointFiles, stride
from scrubtrack_operators.sources.keypoints.formats.people import People
from scrubtrack_operators.sources.keypoints.joint_names import usual_skeleton
from scrubtrack_operators.sources.keypoints.layouts import ABSENT, LAYOUTS, pick, with_points
from scrubtrack_operators.sources.keypoints.table import usable_joints
from scrubtrack_operators.sources.sync.clocks import join_clocks


@dataclass(frozen=True, eq=False)
class CameraKeypoints:
    """One camera's `files`, which messages call `location`.

    Attributes:
        named: their joints, if they name them. Otherwise COCO's are taken from their layout.
        layout: the name of that; None where no sample showed it, for the usual one.
    """

    files: KeypointFiles
    location: object
    fps: float
    offset_s: float
    named: Skeleton | None = None
    layout: str | None = None
    keeps_tracks: bool = True

    @property
    def span_s(self) -> tuple[float, float]:
        frame = self.files.frame
        return self._time_s(frame[0]), self._time_s(frame[-1] + stride(frame))

    @property
    def gaps_s(self) -> list[tuple[float, float]]:
        frame, step = self.files.frame, stride(self.files.frame)
        before = np.flatnonzero(np.diff(frame) > step)
        return [(self._time_s(frame[i] + step), self._time_s(frame[i + 1])) for i in before]

    def clock(self) -> Clock:
        """Its frames, with those that are missing."""
        own = self.files.frame
        frame = np.arange(own[0], own[-1] + 1, stride(own))
        return Clock(frame, frame / self.fps + self.offset_s, np.isin(frame, own))

    def detections(self, camera: int, frames: Ints, skeleton: Skeleton) -> Iterator[Detections]:
        for people in filter(len, self.files.people(frames)):
            yield self.converted(people, camera, skeleton)

    def converted(self, people: People, camera: int, skeleton: Skeleton) -> Detections:
        if not len(people):
            return Detections.empty(len(skeleton))
        columns = self._columns(people.points.shape[1])
        points = pick(people.points, tuple(columns.get(name, ABSENT) for name in skeleton.joints))
        xy, confidence = usable_joints(points, self.location)
        return Detections(
            camera=np.full(len(xy), camera, np.int32),
            frame=people.frame,
            score=np.full(len(xy), np.nan, np.float32),
            track=np.maximum(people.track, NO_TRACK)
            if self.keeps_tracks
            else np.full(len(xy), NO_TRACK),
            box=np.full((len(xy), 4), np.nan, np.float32),
            xy=xy,
            confidence=confidence,
        )

    def _columns(self, count: int) -> dict[str, int]:
        if self.named and len(self.named) == count:
            return {joint: column for column, joint in enumerate(self.named.joints)}
        names = with_points(count, self.location)
        layout = LAYOUTS[self.layout if self.layout and self.layout in names else names[0]]
        return dict(zip(COCO_17.joints, layout.coco, strict=True))

    def _time_s(self, frame: int) -> float:
        return float(frame / self.fps + self.offset_s)


def named_skeleton(people: People, where: object) -> Skeleton | None:
    return usual_skeleton(people.names, where) if people.names else None


def shared_skeleton(cameras: Sequence[CameraKeypoints]) -> Skeleton:
    """COCO's joints if some camera has them all, or else every joint that any has."""
    named = dict.fromkeys(joint for own in cameras for joint in (own.named or COCO_17).joints)
    if len(named) > MAX_JOINTS:
        raise UserError(f"{cameras[0].location} and the others have over {MAX_JOINTS} joints.")
    return COCO_17 if named.keys() >= set(COCO_17.joints) else Skeleton(tuple(named))


def align_cameras(
    keypoints: Mapping[str, CameraKeypoints], cameras: Sequence[str], window: Window = WHOLE
) -> AlignedRecording:
    """Read the `keypoints` of some of the `cameras` into batches."""
    clocks = [keypoints[name].clock() if name in keypoints else Clock.empty() for name in cameras]
    timeline, skeleton = join_clocks(clocks), shared_skeleton(list(keypoints.values()))
    timeline = timeline[window.holds(timeline.time_s)]
    detections = (
        batch
        for index, name in enumerate(cameras)
        if name in keypoints
        for batch in keypoints[name].detections(index, timeline.camera_frame[:, index], skeleton)
    )
    return AlignedRecording(timeline, skeleton, detections)
