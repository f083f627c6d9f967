"""One camera's tile: its picture, its detections in white, and the 3D poses in colour."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import cast

import cv2
import numpy as np

from scrubtrack_operators.analysis.tracks import BODY
from scrubtrack_operators.model.arrays import Floats, Pixels
from scrubtrack_operators.model.camera import Camera, Rig
from scrubtrack_operators.model.scene import Floor
from scrubtrack_operators.model.skeleton import Skeleton
from scrubtrack_operators.model.timeline import WHOLE
from scrubtrack_operators.sources.video.framing import Framing
from scrubtrack_operators.survey.cameras.corrections import Correction, Turn, mirrored, placed
from scrubtrack_operators.survey.cameras.findings import SurveyReport
from scrubtrack_operators.visualization.drawing import bones
from scrubtrack_operators.visualization.rendering import strokes
from scrubtrack_operators.visualization.rendering.frame import ReplayFrame
from scrubtrack_operators.visualization.rendering.obscuring import Exposure, blur_heads, blurred

_HEAD_RADIUS_M = 0.22
_HEAD_RADIUS_OF_BOX = 0.14
_FACE = ("head", "nose", "left_eye", "right_eye", "left_ear", "right_ear")


@dataclass(frozen=True)
class CameraTile:
    """Draws the camera at `index` of the rig.

    Attributes:
        correction: the stored camera, and how it was turned or mirrored. Stored keypoints are as
            if it never had been, while boxes are the picture's.
        skeleton: that of its detections.
    """

    index: int
    correction: Correction
    framing: Framing
    floor: Floor
    skeleton: Skeleton
    exposure: Exposure
    labels: Mapping[int, str]

    def draw(self, frame: ReplayFrame, size: tuple[int, int]) -> Pixels:
        """A tile of this width and height, which must have the picture's shape."""
        scale = size[0] / self.framing.size[0]
        found = frame.detections[frame.detections.camera == self.index]
        camera, xy = self.correction.camera, found.xy
        if (turn := self.correction.turn_at(np.array([frame.time_s]))[0]) >= 0:
            camera = placed(camera, self.correction.turns[turn].rotation)
            xy = camera.project(camera.centre + self.correction.camera.rays(xy))
        joints = self._upright(xy) * scale
        boxes = self.framing.boxes_in_picture(found.box) * scale
        world = self.floor.to_world(frame.people.xyz)
        poses = self._upright(_project(camera, world)) * scale

        tile = np.full((size[1], size[0], 3), strokes.BACKGROUND, np.uint8)
        if (picture := frame.pictures[self.index]) is not None:
            tile = cast(Pixels, cv2.resize(picture, size, interpolation=cv2.INTER_AREA))
            if self.exposure == "faces-blurred":
                blur_heads(tile, self._detected_heads(joints, boxes))
                blur_heads(tile, self._tracked_heads(camera, world, poses, scale))
            elif self.exposure != "clear":
                tile = blurred(tile)

        for box in boxes:
            strokes.line(tile, box[[[0, 1], [2, 1], [2, 3], [0, 3]]], strokes.WHITE, closed=True)
        strokes.people(tile, frame.people, poses, self.labels)
        for own in joints:
            strokes.limbs(tile, own, bones(self.skeleton), strokes.WHITE)
        missing = "" if frame.has_picture[self.index] else ": no picture"
        strokes.caption(tile, camera.name + missing, (8, 20))
        return tile

    def _upright(self, points: Floats) -> Floats:
        """(..., 2) from the calibration's pixels to the picture's, each as a box of no size."""
        if self.correction.is_mirrored:
            points = mirrored(points, self.correction.camera)
        boxes = self.framing.boxes_in_picture(np.tile(points.reshape(-1, 2), 2))
        return boxes[:, :2].reshape(points.shape)

    def _detected_heads(self, joints: Floats, boxes: Floats) -> Floats:
        """(N, 3) around each face's joints, or the top of its box where none was found."""
        face = self.skeleton.index(*(joint for joint in _FACE if joint in self.skeleton))
        heads = np.empty((len(boxes), 3))
        for head, own, (left, top, right, bottom) in zip(heads, joints, boxes, strict=True):
            seen = own[face][np.isfinite(own[face, 0])]
            radius = _HEAD_RADIUS_OF_BOX * max(right - left, bottom - top)
            if len(seen):
                head[:] = *seen.mean(axis=0), np.fmax(radius, 1.2 * np.ptp(seen, axis=0).max())
            else:
                head[:] = (left + right) / 2, top + radius / 2, max(radius, (right - left) / 2)
        return heads

    def _tracked_heads(self, camera: Camera, world: Floats, poses: Floats, scale: float) -> Floats:
        """(N, 3) around each 3D head, which covers a face that only the other cameras found."""
        head = BODY.joints.index("head")
        depth_m = (world[:, head] - camera.centre) @ camera.rotation[2]
        focal_px = camera.matrix[0, 0] / self.framing.scale * scale
        return np.column_stack([poses[:, head], _HEAD_RADIUS_M * focal_px / depth_m])


def camera_tiles(
    rig: Rig,
    floor: Floor,
    survey: SurveyReport,
    skeleton: Skeleton,
    *,
    framings: Mapping[str, Framing],
    exposure: Exposure,
    labels: Mapping[int, str],
) -> list[CameraTile]:
    """A tile for each camera. One without a framing is drawn at its calibrated size."""
    faulty = {check.camera for check in survey.cameras if check.verdict in ("faulty", "left out")}
    return [
        CameraTile(
            index,
            _stored_correction(camera, survey),
            framings.get(camera.name, Framing(camera.size, 0, 1)),
            floor,
            skeleton,
            # With a wrong calibration, the 3D heads would miss the faces.
            "blurred" if exposure == "faces-blurred" and camera.name in faulty else exposure,
            labels,
        )
        for index, camera in enumerate(rig)
    ]


def _stored_correction(camera: Camera, survey: SurveyReport) -> Correction:
    """The stored camera, and the turns and mirroring that were taken out of its keypoints."""
    knocks = (each for each in survey.findings if each.kind == "knock" and survey.corrected)
    turns = (
        Turn(each.window, np.array(each.rotation))
        for each in knocks
        if camera.name in each.cameras and each.window != WHOLE
    )
    is_mirrored = survey.corrected and any(
        each.kind == "mirror" and camera.name in each.cameras for each in survey.findings
    )
    return Correction(camera, turns=tuple(turns), is_mirrored=is_mirrored)


def _project(camera: Camera, world: Floats) -> Floats:
    """As `camera` does, but NaN where its lens model folds a point back into the picture."""
    pixels = camera.project(world)
    towards = world - camera.centre
    towards /= np.linalg.norm(towards, axis=-1, keepdims=True)
    agrees = (camera.rays(pixels) * towards).sum(axis=-1) > np.cos(np.radians(5))
    return np.where(agrees[..., None], pixels, np.nan)
