"""The tile that shows the room in 3D, from above one of its corners."""

from collections.abc import Mapping

import numpy as np

from scrubtrack_operators.analysis.settings import StudySettings
from scrubtrack_operators.model.arrays import Floats, Pixels
from scrubtrack_operators.visualization.rendering import strokes
from scrubtrack_operators.visualization.rendering.frame import ReplayFrame

_YAW, _PITCH = np.radians(-25), np.radians(25)
_ACROSS = np.array([np.cos(_YAW), np.sin(_YAW), 0])
_DOWN = -np.array([-np.sin(_YAW) * np.sin(_PITCH), np.cos(_YAW) * np.sin(_PITCH), np.cos(_PITCH)])
_HEADROOM_M = 2.2
_ZONE = (197, 209, 79)


class RoomTile:
    """`extent` (2, 2) is the low and the high corner of the floor that it shows."""

    def __init__(self, extent: Floats, study: StudySettings, labels: Mapping[int, str]) -> None:
        self._low, self._high = np.floor(extent[0]), np.ceil(extent[1])
        self._study, self._labels = study, labels
        (left, near), (right, far) = self._low, self._high
        box = np.stack(np.meshgrid([left, right], [near, far], [0, _HEADROOM_M]), axis=-1)
        self._outline = _flatten(box.reshape(-1, 3))

    def draw(self, frame: ReplayFrame, size: tuple[int, int]) -> Pixels:
        scale = 0.95 * (size / np.ptp(self._outline, axis=0)).min()
        shift = np.divide(size, 2) - scale * self._outline.mean(axis=0)

        def on_floor(*spots: tuple[float, float]) -> Floats:
            return np.asarray(_flatten(np.pad(spots, ((0, 0), (0, 1)))) * scale + shift)

        tile = np.full((size[1], size[0], 3), strokes.BACKGROUND, np.uint8)
        (left, near), (right, far) = self._low, self._high
        for x in np.arange(left, right + 1).tolist():
            strokes.line(tile, on_floor((x, near), (x, far)), strokes.LINE)
        for y in np.arange(near, far + 1).tolist():
            strokes.line(tile, on_floor((left, y), (right, y)), strokes.LINE)
        for corners in self._study.zones.values():
            strokes.line(tile, on_floor(*corners), _ZONE, closed=True)
        for door in self._study.doors.values():
            strokes.line(tile, on_floor(*door.posts), strokes.MUTED, 3)
        people = frame.people[np.argsort(frame.people.place @ _DOWN[:2])]  # the farthest first
        strokes.people(tile, people, _flatten(people.xyz) * scale + shift, self._labels)
        unknown = "" if frame.is_watched else ": too few cameras"
        strokes.caption(tile, f"{frame.time_s:.2f} s{unknown}", (8, 20))
        return tile


def _flatten(points: Floats) -> Floats:
    return np.stack([points @ _ACROSS, points @ _DOWN], axis=-1)
