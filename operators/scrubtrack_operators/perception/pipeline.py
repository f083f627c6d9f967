"""The camera stage: detect and track now and then, and pose in every picture."""

from collections.abc import Callable, Iterator, Mapping
from functools import partial
from typing import TypeVar

import cv2
import numpy as np

from scrubtrack_operators.model.arrays import Floats, Ints
from scrubtrack_operators.model.detections import NO_TRACK, Detections
from scrubtrack_operators.model.pictures import Picture, Pictures
from scrubtrack_operators.perception import half_precision
from scrubtrack_operators.perception.camera_state import CameraState
from scrubtrack_operators.perception.catalogue import ModelFiles
from scrubtrack_operators.perception.detector import Detector
from scrubtrack_operators.perception.imaging import Boxes
from scrubtrack_operators.perception.loading import load_detector, load_pose
from scrubtrack_operators.perception.network import LOG, Network, Note, NotFiniteError
from scrubtrack_operators.perception.people import PicturePeople
from scrubtrack_operators.perception.pose import Keypoints, PoseEstimator
from scrubtrack_operators.perception.presets import Role
from scrubtrack_operators.perception.settings import PerceptionSettings

T = TypeVar("T")

_NOBODY = Boxes(np.empty((0, 4), np.float32), np.empty(0, np.float32))


class Perception:
    """Both networks, loaded once for any number of cameras. A camera's state is its `CameraState`.

    Args:
        device: see `loading`.
        threads: how many the networks and OpenCV may use. It is set for the whole process.
        note: hears of each fast path that is given up.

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
        note: Note = LOG,
    ) -> None:
        cv2.setNumThreads(threads)
        self._note, self._settings = note, settings
        self._noted: set[Role] = set()
        self.detect = Detector(load_detector(detector, settings, device, threads, note), settings)
        self.estimate = PoseEstimator(load_pose(pose, settings, device, threads, note), settings)
        self._networks: dict[Role, Network] = {
            "detector": self.detect.network,
            "pose": self.estimate.network,
        }
        self.skeleton = self.estimate.skeleton
        self.devices = (
            f"detector on {self.detect.network.device}, pose on {self.estimate.network.device}"
        )

    def step(self, pictures: Pictures, state: CameraState) -> Detections:
        """The people in a camera's next `pictures`, by frame and then best first.

        A batch that runs out of memory is halved and tried again, and `state` still sees each
        picture once. If this raises, `state` may have moved on: resume from a checkpoint.
        """
        if not pictures:
            return Detections.empty(len(self.skeleton))
        for imaging in dict.fromkeys(each.imaging for each in self._networks.values()):
            imaging.upload(pictures.picture)
        due = [i for i, time_s in enumerate(pictures.time_s) if state.is_detection_frame(time_s)]
        people = self._detect_people(pictures, due, state)
        if state.latest is not None:
            people[-1] = state.latest
        self._follow(pictures, people, state)
        in_order = [people[index] for index in range(len(pictures))]
        state.latest = in_order[-1]
        frame = np.repeat(pictures.frame, [len(own) for own in in_order]).astype(np.int64)
        rows = PicturePeople.concatenate(in_order)
        return Detections(camera=np.zeros(len(rows), np.int32), frame=frame, **vars(rows))

    def _detect_people(
        self, pictures: Pictures, due: list[int], state: CameraState
    ) -> dict[int, PicturePeople]:
        """The people of the detection frames `due`, by their index in `pictures`."""
        boxes: dict[int, Boxes] = {}
        tracks: dict[int, Ints] = {}
        for index, found in zip(due, self._boxes(pictures, due, state), strict=True):
            track = state.tracker.update(found.xyxy, found.score, pictures.time_s[index])
            # A good box needs no track, or everyone's first pictures would be lost.
            keep = (track != NO_TRACK) | (found.score >= self._settings.person_score)
            boxes[index], tracks[index] = found[keep], track[keep]
        posed = self._pose(pictures, {index: own.xyxy for index, own in boxes.items()}, state)
        return {
            index: PicturePeople(
                boxes[index].score, tracks[index], boxes[index].xyxy, own.xy, own.confidence
            )
            for index, own in posed.items()
        }

    def _boxes(self, pictures: Pictures, due: list[int], state: CameraState) -> Iterator[Boxes]:
        """The detector runs a batch ahead, but what is skipped does not depend on that."""
        ahead: dict[int, Boxes] = {}
        for position, index in enumerate(due):
            picture, time_s = pictures.picture[index], pictures.time_s[index]
            still = state.is_still_empty(picture)
            if still and state.may_skip(time_s):
                yield _NOBODY
                continue
            if index not in ahead:
                # The detection frames after a still one will most likely be skipped, and those
                # after an untested one may get another precision.
                alone = still or self._is_untested(state)
                batch = due[position : position + (1 if alone else self.detect.batcher.size)]
                detect = partial(self.detect, [pictures.picture[each] for each in batch])
                found = self._guarded("detector", detect, state)
                ahead = dict(zip(batch, found, strict=True))
            if self._is_untested(state):
                self._test_half_precision(picture, ahead[index], state)
            state.detected(picture, time_s, anybody=len(ahead[index]) > 0)
            yield ahead[index]

    def _follow(
        self, pictures: Pictures, people: dict[int, PicturePeople], state: CameraState
    ) -> None:
        """Fill in the other pictures. Each needs the one before it, so a batch is one picture
        further on from every detection frame."""
        while indices := [s for s in range(len(pictures)) if s not in people and s - 1 in people]:
            posed = self._pose(pictures, {index: people[index - 1].box for index in indices}, state)
            people |= {index: people[index - 1].carried(own) for index, own in posed.items()}

    def _pose(
        self, pictures: Pictures, boxes: Mapping[int, Floats], state: CameraState
    ) -> dict[int, Keypoints]:
        """The joints in the boxes of several pictures, found in one go."""
        counts = [len(own) for own in boxes.values()]
        index = np.repeat(list(boxes), counts)
        own_pictures = [pictures.picture[each] for each in index]
        estimate = partial(self.estimate, own_pictures, np.vstack([_NOBODY.xyxy, *boxes.values()]))
        joints = self._guarded("pose", estimate, state)
        return {each: joints[index == each] for each in boxes}

    def _is_untested(self, state: CameraState) -> bool:
        return not state.half and any(each.half_forward for each in self._networks.values())

    def _test_half_precision(self, picture: Picture, found: Boxes, state: CameraState) -> None:
        """Decide each network's precision for this video, if `picture` has somebody to go by."""
        boxes = found.xyxy[found.score >= self._settings.person_score]
        if not len(boxes):
            return
        tests: dict[Role, Callable[[], half_precision.Departure]] = {
            "detector": partial(
                half_precision.of_detector, self.detect, picture, self._settings.tracked_score
            ),
            "pose": partial(half_precision.of_pose_net, self.estimate, picture, boxes),
        }
        for role, network in self._networks.items():
            state.half[role] = False
            if network.half_forward:
                try:
                    departure = tests[role]()
                    state.half[role], cause = departure.is_small, str(departure)
                except NotFiniteError:
                    cause = "it overflows"
                if not state.half[role]:
                    self._note_32_bits(role, f"in 16, {cause}")

    def _guarded(self, role: Role, work: Callable[..., T], state: CameraState) -> T:
        """Do `work` in 16 bits where they passed their test, and in 32 from any overflow on."""
        if state.half.get(role):
            try:
                return work(half=True)
            except NotFiniteError:
                state.half[role] = False
                self._note_32_bits(role, "it overflowed in 16")
        return work(half=False)

    def _note_32_bits(self, role: Role, cause: str) -> None:
        """Once, since it is likely to be so for every video of an archive."""
        if role not in self._noted:
            self._noted.add(role)
            self._note(f"{self._networks[role].name} keeps to 32 bits on a video: {cause}.")
