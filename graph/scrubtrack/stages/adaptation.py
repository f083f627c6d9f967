"""The tasks of an adaptation that look at an excerpt's pictures, which never leave the worker."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path

import cv2
import numpy as np

from scrubtrack.results.excerpts import Excerpt
from scrubtrack.results.first_labels import in_picture
from scrubtrack.stages.task import WorkerContext
from scrubtrack_operators.model.detections import Detections
from scrubtrack_operators.model.errors import UserError
from scrubtrack_operators.model.pictures import Picture, Pictures
from scrubtrack_operators.perception.camera_state import CameraState
from scrubtrack_operators.perception.catalogue import ModelFiles
from scrubtrack_operators.perception.detector import Detector
from scrubtrack_operators.perception.pipeline import Perception
from scrubtrack_operators.perception.pose import PoseEstimator
from scrubtrack_operators.sources.video.framing import Framing
from scrubtrack_operators.training.adaptation.lying import LyingSearch, well_posed
from scrubtrack_operators.training.adaptation.picture_check import FAINT_SCORE, check_in_picture
from scrubtrack_operators.training.adaptation.pseudo_labels import PseudoLabels
from scrubtrack_operators.training.adaptation.selection import choose_views
from scrubtrack_operators.training.labels import LabelledPicture

_JPEG = (cv2.IMWRITE_JPEG_QUALITY, 95)


@dataclass(frozen=True)
class ModelPair:
    detector: ModelFiles
    pose: ModelFiles


@dataclass(frozen=True, eq=False)
class DetectTask:
    """Runs `models` on an excerpt, with the settings of its result."""

    excerpt: Excerpt
    models: ModelPair

    def __call__(self, context: WorkerContext) -> Detections:
        perception, settings = _load(self.excerpt, self.models, context), self.excerpt.perception
        frames = self.excerpt.result.coverage
        found = [Detections.empty(len(perception.skeleton))]
        for camera in range(len(self.excerpt.result.rig)):
            state, upcoming = CameraState(settings), _pictures(self.excerpt, camera)
            while batch := list(islice(upcoming, settings.frames_at_once(context.device))):
                rows, pictures, framings = zip(*batch, strict=True)
                own = frames[np.array(rows)]
                people = perception.step(Pictures(own.frame, own.time_s, pictures), state)
                people = framings[0].to_calibration(people)
                found.append(replace(people, camera=np.full_like(people.camera, camera)))
        return Detections.concatenate(found)


@dataclass(frozen=True, eq=False)
class LabelTask:
    """Labels up to `count` of an excerpt's pictures from `found`, and writes them into `folder`."""

    excerpt: Excerpt
    found: Detections
    models: ModelPair
    count: int
    folder: Path

    def __call__(self, context: WorkerContext) -> list[LabelledPicture]:
        result, perception = self.excerpt.result, _load(self.excerpt, self.models, context)
        faint = self.excerpt.perception.model_copy(update={"tracked_score": FAINT_SCORE})
        detect = Detector(perception.detect.network, faint)
        found = Detections.concatenate([self.found, *self._lying(detect, perception.estimate)])
        labels = PseudoLabels(self.excerpt.fuse(found))
        chosen = self.excerpt.pictures(choose_views(labels, self.count))
        self.folder.mkdir(parents=True, exist_ok=True)
        pictures = []
        for frame_index, camera, picture, framing in chosen:
            bgr, view = picture.bgr, labels.of_view(frame_index, camera)
            view = replace(view, people=in_picture(view.people, framing))
            view = check_in_picture(view, bgr, detect, perception.estimate)
            if not view.people.crowd.all():
                file = self.folder / f"{camera}-{frame_index}.jpg"
                file.write_bytes(cv2.imencode(".jpg", bgr, _JPEG)[1].tobytes())
                size = bgr.shape[1], bgr.shape[0]
                pictures.append(
                    LabelledPicture(file, size, result.name, view.people, joint_weight=view.weight)
                )
        return pictures

    def _lying(self, detect: Detector, estimate: PoseEstimator) -> Iterator[Detections]:
        frames, posed = self.excerpt.result.coverage, well_posed(self.found)
        for camera in range(len(self.excerpt.result.rig)):
            search = LyingSearch(detect, estimate)
            for row, picture, framing in _pictures(self.excerpt, camera):
                frame = frames.frame[row]
                upright = posed.box[(posed.camera == camera) & (posed.frame == frame)]
                found = search(picture.bgr, frames.time_s[row], framing.boxes_in_picture(upright))
                found = replace(found, camera=found.camera + camera, frame=found.frame + frame)
                yield framing.to_calibration(found)


def _pictures(excerpt: Excerpt, camera: int) -> Iterator[tuple[int, Picture, Framing]]:
    """All of one camera's, each with its row in the result's `coverage`."""
    views = ((frame_index, camera) for frame_index in range(len(excerpt.rows)))
    for frame_index, _, picture, framing in excerpt.pictures(views):
        yield int(excerpt.rows[frame_index]), picture, framing


def _load(excerpt: Excerpt, models: ModelPair, context: WorkerContext) -> Perception:
    settings = excerpt.perception
    perception = context.hold(
        (models, settings),
        lambda: Perception(
            models.detector, models.pose, settings, device=context.device, threads=context.threads
        ),
    )
    if perception.skeleton != excerpt.result.detected_skeleton:
        raise UserError(
            f"{models.pose.name} has other joints than the result of {excerpt.result.name}. Name a "
            "pose model with the same, or run the archive with this one first."
        )
    return perception
