"""What the camera stage remembers of one camera, and when it therefore needs the detector."""

import io
import math
from dataclasses import fields
from typing import Self

import cv2
import numpy as np

from scrubtrack_operators.model.arrays import Pixels
from scrubtrack_operators.model.pictures import Picture
from scrubtrack_operators.perception.people import PicturePeople
from scrubtrack_operators.perception.presets import ROLES, Role
from scrubtrack_operators.perception.settings import PerceptionSettings
from scrubtrack_operators.perception.tracker import BoxTracker

# Stamps jitter, and a detection that is due must not wait a whole picture for that.
_EARLY = 0.95
# A cell of this grid is about as large as a head, and its mean has next to no noise.
_THUMBNAIL = (64, 36)
_STILL_LEVELS = 4


class CameraState:
    """The detector runs on detection frames. In between, each box follows its pose.

    Attributes:
        latest: the people in the latest picture, once there has been one.
        half: whether each network may use 16-bit floats on this video; empty until that has been
            tested on its first people.
    """

    def __init__(self, settings: PerceptionSettings) -> None:
        self.tracker = BoxTracker(settings)
        self.latest: PicturePeople | None = None
        self.half: dict[Role, bool] = {}
        self._settings = settings
        self._detection_frame_s = self._detected_s = self._occupied_s = -math.inf
        self._empty_room: Pixels | None = None

    def is_detection_frame(self, time_s: float) -> bool:
        """Whether the detector is due at the next picture. Ask once for each picture."""
        if due := time_s - self._detection_frame_s >= _EARLY * self._settings.detect_every_s:
            self._detection_frame_s = time_s
        return due

    def is_still_empty(self, picture: Picture) -> bool:
        """Whether this picture shows what the detector last found nobody in."""
        if self._empty_room is None:
            return False
        return bool(cv2.absdiff(_thumbnail(picture), self._empty_room).max() <= _STILL_LEVELS)

    def may_skip(self, time_s: float) -> bool:
        return time_s - self._detected_s < self._settings.skip_empty_s

    def detected(self, picture: Picture, time_s: float, *, anybody: bool) -> None:
        """The room is not empty while a track may be waiting for somebody who was missed."""
        self._detected_s = time_s
        if anybody:
            self._occupied_s = time_s
        empty = time_s - self._occupied_s > self._settings.lost_track_s
        self._empty_room = _thumbnail(picture) if empty and self._settings.skip_empty_s else None

    def to_bytes(self) -> bytes:
        """What `from_bytes` needs. It holds no pixels, so the next detection always runs."""
        optional = dict(vars(self.latest)) if self.latest is not None else {}
        if self.half:
            optional["half"] = [self.half[role] for role in ROLES]
        tracker = np.frombuffer(self.tracker.to_bytes(), np.uint8)
        data = io.BytesIO()
        np.savez(
            data,
            tracker=tracker,
            times_s=[self._detection_frame_s, self._occupied_s],
            **optional,
        )
        return data.getvalue()

    @classmethod
    def from_bytes(cls, data: bytes, settings: PerceptionSettings) -> Self:
        """Resume. Raises `ValueError` if `data` is from another version of ByteTrack."""
        state, saved = cls(settings), np.load(io.BytesIO(data))
        state.tracker = BoxTracker.from_bytes(saved["tracker"].tobytes(), settings)
        state._detection_frame_s, state._occupied_s = saved["times_s"].tolist()
        if "half" in saved:
            state.half = dict(zip(ROLES, saved["half"].tolist(), strict=True))
        if "box" in saved:
            state.latest = PicturePeople(*(saved[field.name] for field in fields(PicturePeople)))
        return state


def _thumbnail(picture: Picture) -> Pixels:
    return np.asarray(cv2.resize(picture.bgr, _THUMBNAIL, interpolation=cv2.INTER_AREA))
