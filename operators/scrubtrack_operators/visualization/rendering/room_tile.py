"""The tile that shows the room in 3D, from above one of its corners."""

from collections.abc import Mapping

import numpy as np

from scrubtrack_operators.analysis.settings import StudySettings
from scrubtrack_operators.model.arrays import Floats, Pixels
from scrubtrack_operators.visualization.rendering import pen
from scrubtrack_operators.visualization.rendering.moment import Moment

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

    def draw(self, moment: Moment, size: tuple[int, int]) -> Pixels:
        scale = 0.95 * (size / np.ptp(self._outline, axis=0)).min()
        shift = np.divide(size, 2) - scale * self._outline.mean(axis=0)

        def on_floor(*spots: tuple[float, float]) -> Floats:
            return np.asarray(_flatten(np.pad(spots, ((0, 0), (0, 1)))) * scale + shift)

        tile = np.full((size[1], size[0], 3), pen.GROUND, np.uint8)
        (left, near), (right, far) = self._low, self._high
        for x in np.arange(left, right + 1).tolist():
            pen.line(tile, on_floor((x, near), (x, far)), pen.LINE)
        for y in np.arange(near, far + 1).tolist():
            pen.line(tile, on_floor((left, y), (right, y)), pen.LINE)
        for corners in self._study.zones.values():
            pen.line(tile, on_floor(*corners), _ZONE, closed=True)
        for door in self._study.doors.values():
            pen.line(tile, on_floor(*door.posts), pen.MUTED, 3)
        people = moment.people[np.argsort(moment.people.place @ _DOWN[:2])]  # the farthest first
        pen.people(tile, people, _flatten(people.xyz) * scale + shift, self._labels)
        unknown = "" if moment.is_watched else ": too few cameras"
        pen.caption(tile, f"{moment.time_s:.2f} s{unknown}", (8, 20))
        return tile


def _flatten(points: Floats) -> Floats:
    return np.stack([points @ _ACROSS, points @ _DOWN], axis=-1)
