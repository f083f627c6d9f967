"""A result's 3D poses, projected into the pictures that they were found in.

A person whom one camera's networks missed is labelled there too, by what the other cameras saw.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from scrubtrack.archive.inputs import VideoInput, read_input
from scrubtrack.archive.inputs.video import CameraClip
from scrubtrack.archive.tree import Archive
from scrubtrack.results.result import Result
from scrubtrack.store.layout import KEYPOINTS, MATCHES, POSES
from scrubtrack.store.paths import StoragePath
from scrubtrack_operators.model.arrays import Floats, Pixels
from scrubtrack_operators.model.depth import depth_of
from scrubtrack_operators.model.errors import UserError
from scrubtrack_operators.model.pictures import Picture
from scrubtrack_operators.model.timeline import WHOLE
from scrubtrack_operators.sources.keypoints.table import KeypointTable
from scrubtrack_operators.sources.settings import InputSettings
from scrubtrack_operators.sources.video.framing import Framing
from scrubtrack_operators.training.labels import LabelledPeople


@dataclass(frozen=True, eq=False)
class LabelledView:
    """A camera's upright picture of a frame, and the people in its own pixels.

    Attributes:
        depth_m: (H, W) of the same view, at any resolution; None where it has none.
    """

    camera: str
    frame: int
    bgr: Pixels
    people: LabelledPeople
    depth_m: Floats | None


class FirstLabels:
    """Labels for a result that was made from video, on the joints of its pose model."""

    def __init__(self, result: Result) -> None:
        self._result = result
        self._clips = _footage(result).clips
        with (result.location / KEYPOINTS).open() as file:
            self.skeleton = KeypointTable(file, str(result.location / KEYPOINTS)).skeleton

    def sample(self, count: int) -> Iterator[LabelledView]:
        """Every usable view of `count` frames, each the middle of an equal share of the frames."""
        frames = np.unique(self._read(POSES, columns=["frame"])["frame"])
        if not len(frames):
            raise UserError("Nobody was found in it, so there is nothing to label.")
        count = min(count, len(frames))
        chosen = frames[((np.arange(count) + 0.5) * len(frames) / count).astype(int)]
        sampled = pc.field("frame").isin(chosen)
        poses, matches = (self._read(name, filters=sampled) for name in (POSES, MATCHES))
        for frame in chosen:
            now = pc.field("frame") == frame
            yield from self._views(int(frame), poses.filter(now), matches.filter(now))

    def _views(self, frame: int, poses: pa.Table, matches: pa.Table) -> Iterator[LabelledView]:
        """A joint counts as visible if it was measured and this camera detected its person."""
        xyz = np.stack([self._by_joint(poses, axis) for axis in "xyz"], axis=-1)
        measured = self._by_joint(poses, "views") > 0
        for camera in self._result.rig:
            if found := self._picture(camera.name, poses["time_s"][0].as_py()):
                source, picture = found
                own = matches.filter(pc.field("camera") == camera.name)
                detected = np.isin(poses["person"], own["person"])
                people = LabelledPeople.projected(xyz, measured & detected[:, None], camera)
                people = _in_picture(people, source.framing)
                yield LabelledView(camera.name, frame, picture.bgr, people, depth_of(picture))

    def _picture(self, camera: str, time_s: float) -> tuple[CameraClip, Picture] | None:
        """None where the camera had no picture, or where the stored calibration did not hold."""
        stamp_s = time_s
        for finding in self._result.manifest.survey.findings:
            if camera in finding.cameras and finding.window.holds(np.array(time_s)):
                if finding.kind == "outcast" or (
                    finding.kind == "knock" and finding.window != WHOLE
                ):
                    return None
                stamp_s -= (finding.lag_s or 0) + (finding.drift or 0) * time_s
        for source in self._clips:
            own_s = (stamp_s - source.placement.start_s) / source.placement.stretch
            slack_s = 0.5 / source.clip.fps
            if source.camera == camera and -slack_s < own_s < source.clip.duration_s:
                for _, picture in source.clip.pictures(max(own_s - slack_s, 0), own_s + slack_s):
                    return source, picture
        return None

    def _by_joint(self, poses: pa.Table, part: str) -> Floats:
        columns = [poses[f"{joint}_{part}"].to_numpy() for joint in self.skeleton.joints]
        return np.column_stack(columns).astype(float)

    def _read(self, name: str, **selection: object) -> pa.Table:
        with (self._result.location / name).open() as file:
            return pq.read_table(file, **selection)


def _footage(result: Result) -> VideoInput:
    manifest, folder = result.manifest, StoragePath.parse(result.manifest.source)
    if manifest.models is None:
        raise UserError("It was made from keypoints, so it has no pictures to label.")
    if not folder.is_local:  # a stored address names no server, so OUT's is assumed
        folder = replace(folder, s3_options=result.location.s3_options or "")
    if folder.is_folder():
        archive, settings = Archive(folder, ()), InputSettings(**manifest.settings["input"])
        for contents in archive.recordings():
            if contents.folder == folder:
                source = read_input(contents, archive.calibration(folder), settings)
                if isinstance(source, VideoInput) and source.digests == manifest.inputs:
                    return source
    raise UserError(f"The videos in {folder} have changed or gone. Restore them, or run it again.")


def _in_picture(people: LabelledPeople, framing: Framing) -> LabelledPeople:
    dots = np.tile(people.xy.reshape(-1, 2) + 0.5, 2)  # a joint is a box of no size
    xy = framing.boxes_in_picture(dots)[:, :2].reshape(people.xy.shape) - 0.5
    return replace(people, box=framing.boxes_in_picture(people.box), xy=xy)
