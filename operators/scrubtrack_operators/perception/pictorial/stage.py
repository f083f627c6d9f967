"""The camera stage with a mixture of parts, which finds people itself or poses a detector's."""

from dataclasses import replace

import cv2
import numpy as np

from scrubtrack_operators.model.arrays import Floats, Ints, Pixels
from scrubtrack_operators.model.depth import at_size, depth_of, size_of
from scrubtrack_operators.model.detections import NO_TRACK, Detections
from scrubtrack_operators.model.pictures import Picture, Pictures
from scrubtrack_operators.perception.camera_state import CameraState
from scrubtrack_operators.perception.catalogue import ModelFiles
from scrubtrack_operators.perception.detector import Detector
from scrubtrack_operators.perception.loading import load_detector
from scrubtrack_operators.perception.network import LOG, Note
from scrubtrack_operators.perception.pictorial.finder import Found, PartsFinder
from scrubtrack_operators.perception.pictorial.model import PartsModel
from scrubtrack_operators.perception.settings import PerceptionSettings
from scrubtrack_operators.perception.tracker import BoxTracker

_Input = tuple[Pixels | None, Floats | None]


class PartsPerception:
    """As `Perception`. Where `detector` is the parts model too, no network is loaded."""

    def __init__(
        self,
        detector: ModelFiles,
        pose: ModelFiles,
        settings: PerceptionSettings,
        *,
        device: str,
        threads: int,
        note: Note = LOG,
    ) -> None:
        cv2.setNumThreads(threads)
        self._model, self._settings = PartsModel.load(pose.weights), settings
        self._finder = PartsFinder(self._model)
        self._detect: Detector | None = None
        self.skeleton = self._model.skeleton
        self.devices = "parts on cpu"
        if detector.backend != "parts":
            network = load_detector(detector, settings, device, threads, note)
            self._detect = Detector(network, settings)
            self.devices = f"detector on {network.device}, {self.devices}"

    def can_use(self, picture: Picture) -> bool:
        """Whether it has what the model needs. One that has not counts as missing video."""
        return not self._model.needs_depth or depth_of(picture) is not None

    def step(self, pictures: Pictures, state: CameraState) -> Detections:
        """The people in a camera's next `pictures`, by frame and then best first."""
        batch = [Detections.empty(len(self.skeleton))]
        for index, picture in enumerate(pictures.picture):
            if self.can_use(picture):
                people, track = self._people(picture, float(pictures.time_s[index]), state.tracker)
                batch.append(_detections(people, track, int(pictures.frame[index])))
        return Detections.concatenate(batch)

    def _people(self, picture: Picture, time_s: float, tracker: BoxTracker) -> tuple[Found, Ints]:
        settings = self._settings
        if self._detect is None:
            people = self._finder.find(*self._input(picture), settings.max_people)
            people = people[people.score >= settings.tracked_score]
            track = tracker.update(people.box, people.score, time_s)
            kept = (track != NO_TRACK) | (people.score >= settings.person_score)
            return people[kept], track[kept]
        [boxes] = self._detect([picture])
        track = tracker.update(boxes.xyxy, boxes.score, time_s)
        kept = (track != NO_TRACK) | (boxes.score >= settings.person_score)
        people = self._finder.within(*self._input(picture), boxes.xyxy[kept])
        return replace(people, box=boxes.xyxy[kept], score=boxes.score[kept]), track[kept]

    def _input(self, picture: Picture) -> _Input:
        """Colour and depth, as far as the model needs them, both of the colour's size."""
        depth_m = depth_of(picture) if self._model.needs_depth else None
        if depth_m is not None:
            depth_m = np.ascontiguousarray(at_size(depth_m, size_of(picture)))
        return picture.bgr if self._model.needs_colour else None, depth_m


def _detections(people: Found, track: Ints, frame: int) -> Detections:
    return Detections(
        camera=np.zeros(len(people), np.int32),
        frame=np.full(len(people), frame, np.int64),
        score=people.score,
        track=track,
        box=people.box,
        xy=people.xy,
        confidence=people.confidence,
    )
