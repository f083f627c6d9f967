"""A result's 3D poses, projected into the pictures that they were found in.

A person whom one camera's networks missed is labelled there too, by what the other cameras saw.
A 2D result has only each camera's own detections to offer.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from scrubtrack.results.result import Result
from scrubtrack.store.layout import KEYPOINTS, MATCHES, POSES
from scrubtrack_operators.model.arrays import Floats, Ints, Pixels
from scrubtrack_operators.model.depth import depth_of
from scrubtrack_operators.model.detections import Detections
from scrubtrack_operators.model.errors import UserError
from scrubtrack_operators.model.pictures import Picture
from scrubtrack_operators.model.poses import Poses
from scrubtrack_operators.model.timeline import WHOLE
from scrubtrack_operators.sources.video.framing import Framing
from scrubtrack_operators.survey.cameras.findings import OUTLIER, Finding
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
        self._pictures = result.pictures()
        self.skeleton = result.detected_skeleton

    def sample(self, count: int) -> Iterator[LabelledView]:
        """Every usable view of `count` frames, each the middle of an equal share of the frames."""
        is_2d = self._result.manifest.is_2d
        frames = np.unique(self._result.table(KEYPOINTS if is_2d else POSES, columns=["frame"])[0])
        if not len(frames):
            raise UserError("Nobody was found in it, so there is nothing to label.")
        count = min(count, len(frames))
        chosen = frames[((np.arange(count) + 0.5) * len(frames) / count).astype(int)]
        return self._as_detected(chosen) if is_2d else self._as_projected(chosen)

    def _as_detected(self, chosen: Ints) -> Iterator[LabelledView]:
        found = Detections.concatenate(list(self._result.detections(chosen)))
        for frame in chosen.tolist():
            for index, picture, framing in self._pictures_of(frame):
                own = found[(found.frame == frame) & (found.camera == index)]
                people = in_picture(LabelledPeople.detected(own), framing)
                name = self._result.rig.names[index]
                yield LabelledView(name, frame, picture.bgr, people, depth_of(picture))

    def _as_projected(self, chosen: Ints) -> Iterator[LabelledView]:
        poses = Poses.concatenate(list(self._result.poses(chosen, self.skeleton)))
        matches = self._result.table(MATCHES, filters=pc.field("frame").isin(chosen))
        for frame in chosen.tolist():
            now = matches.filter(pc.field("frame") == frame)
            yield from self._views(frame, poses[poses.frame == frame], now)

    def _views(self, frame: int, poses: Poses, matches: pa.Table) -> Iterator[LabelledView]:
        """A joint counts as visible if it was measured and this camera detected its person."""
        for index, picture, framing in self._pictures_of(frame):
            camera = self._result.rig.cameras[index]
            if not self._has_moved(camera.name, poses.time_s[0]):
                own = matches.filter(pc.field("camera") == camera.name)
                visible = (poses.views > 0) & np.isin(poses.person, own["person"])[:, None]
                people = LabelledPeople.projected(poses.xyz.astype(float), visible, camera)
                people = in_picture(people, framing)
                yield LabelledView(camera.name, frame, picture.bgr, people, depth_of(picture))

    def _pictures_of(self, frame: int) -> Iterator[tuple[int, Picture, Framing]]:
        numbers = self._result.camera_frame[np.searchsorted(self._result.coverage.frame, frame)]
        for index, number in enumerate(numbers.tolist()):
            if found := self._pictures.read(index, number):
                yield index, *found

    def _has_moved(self, camera: str, time_s: float) -> bool:
        return any(
            camera in each.cameras and each.window.holds(np.array(time_s))
            for each in self._result.manifest.survey.findings
            if has_moved(each)
        )


def has_moved(finding: Finding) -> bool:
    """Whether its cameras stood otherwise than the stored calibration says, while it holds."""
    is_passing = finding.kind == "knock" and finding.window != WHOLE
    return is_passing or finding.kind in (OUTLIER, "mirror")


def in_picture(people: LabelledPeople, framing: Framing) -> LabelledPeople:
    """From the calibration's pixels to the upright picture's."""
    dots = np.tile(people.xy.reshape(-1, 2) + 0.5, 2)  # a joint is a box of no size
    xy = framing.boxes_in_picture(dots)[:, :2].reshape(people.xy.shape) - 0.5
    return replace(people, box=framing.boxes_in_picture(people.box), xy=xy)
