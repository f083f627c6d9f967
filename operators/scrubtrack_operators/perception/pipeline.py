"""The camera stage: detect, track, pose."""

import cv2
import numpy as np

from scrubtrack_operators.model.detections import NO_TRACK, Detections
from scrubtrack_operators.model.pictures import Pictures
from scrubtrack_operators.perception.backends import backend_of
from scrubtrack_operators.perception.catalogue import ModelFiles
from scrubtrack_operators.perception.detector import Boxes, Detector
from scrubtrack_operators.perception.pose import PoseEstimator
from scrubtrack_operators.perception.settings import PerceptionSettings
from scrubtrack_operators.perception.tracker import Tracker


class Perception:
    """Both networks, loaded once for any number of cameras. A camera's state is its `Tracker`.

    Args:
        device: "cpu", "cuda" or "cuda:N". A backend that can't use a GPU stays on the CPU.
        threads: how many the networks and OpenCV may use. It is set for the whole process.

    Attributes:
        skeleton: the joints of the detections.
        devices: where each network really runs, in words.
    """

    def __init__(
        self,
        detector: ModelFiles,
        pose: ModelFiles,
        settings: PerceptionSettings,
        *,
        device: str,
        threads: int,
    ) -> None:
        cv2.setNumThreads(threads)
        detector_network = backend_of(detector).load_detector(detector, device, threads)
        self._detect = Detector(detector_network, settings)
        pose_network = backend_of(pose).load_pose(pose, device, threads)
        self._estimate = PoseEstimator(pose_network, settings)
        self._person_score = settings.person_score
        self.skeleton = self._estimate.skeleton
        self.devices = f"detector on {detector_network.device}, pose on {pose_network.device}"

    def step(self, pictures: Pictures, tracker: Tracker) -> Detections:
        """The people in a camera's next `pictures`, by frame and then best first.

        A batch that runs out of memory is halved and tried again, and `tracker` still sees each
        picture once. If this raises, `tracker` may have moved on: resume from a checkpoint.
        """
        if not pictures:
            return Detections.empty(len(self.skeleton))
        found = self._detect([each.bgr for each in pictures.picture])
        track = np.concatenate(
            [
                tracker.update(boxes.xyxy, boxes.score, time_s)
                for boxes, time_s in zip(found, pictures.time_s, strict=True)
            ]
        )
        slot = np.repeat(np.arange(len(found)), [len(boxes) for boxes in found])
        boxes = Boxes.concatenate(found)
        # A good box needs no track, or everyone's first picture would be lost.
        keep = (track != NO_TRACK) | (boxes.score >= self._person_score)
        slot, boxes = slot[keep], boxes[keep]
        joints = self._estimate([pictures.picture[index].bgr for index in slot], boxes.xyxy)
        return Detections(
            camera=np.zeros(len(slot), np.int32),
            frame=pictures.frame[slot].astype(np.int64),
            score=boxes.score,
            track=track[keep],
            box=boxes.xyxy,
            xy=joints.xy,
            confidence=joints.confidence,
        )
