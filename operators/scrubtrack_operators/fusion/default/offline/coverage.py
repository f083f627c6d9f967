"""When and where a person could have been seen. Only there is not seeing them evidence."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from scrubtrack_operators.model.arrays import Bools, Floats, Ints, Rows
from scrubtrack_operators.model.scene import Scene

ERROR_MEMORY_S = 0.3  # a network repeats its errors, so frames this close share their evidence
_ALL_ROUND = 4  # this many cameras seldom all lose somebody; two do four times as readily


@dataclass(frozen=True, eq=False)
class Frames(Rows):
    """The frames of a recording, as in `Views`. A frame index is a position here."""

    frame: Ints
    time_s: Floats
    has_picture: Bools

    @classmethod
    def empty(cls, cameras: int) -> "Frames":
        return cls(np.empty(0, np.int64), np.empty(0), np.empty((0, cameras), bool))

    @cached_property
    def step_s(self) -> Floats:
        """(F,) the time that each frame stands for: that to its nearer neighbour."""
        before_s = np.diff(self.time_s, prepend=-np.inf)
        after_s = np.diff(self.time_s, append=np.inf)
        step_s: Floats = np.nan_to_num(np.minimum(before_s, after_s), posinf=1)
        return step_s

    @cached_property
    def independence(self) -> Floats:
        """(F,) the share of a frame's evidence that the frame before did not give already."""
        return self.step_s / (self.step_s + ERROR_MEMORY_S)

    @cached_property
    def covered(self) -> Ints:
        """(F + 1,) how many frames before each index had a picture."""
        return np.cumsum(np.append(0, self.has_picture.any(axis=1)))

    @cached_property
    def covered_s(self) -> Floats:
        """(F + 1,) the time that those frames stand for, less where few cameras had one."""
        share = np.minimum(self.has_picture.sum(axis=1) / _ALL_ROUND, 1) ** 2
        return np.cumsum(np.append(0, share * self.step_s))


class FieldsOfView:
    """The rig's fields of view, each as a rectangle through the middles of the picture's edges."""

    def __init__(self, scene: Scene) -> None:
        self.origins = scene.floor.to_floor(scene.rig.centres)
        edges = np.array([[0, 0.5], [0.5, 0], [1, 0.5], [0.5, 1]])
        inward = []
        for camera in scene.rig:
            plane = camera.normalise(edges * camera.size)
            across, ahead = camera.rotation[:2], camera.rotation[2]
            low, high = plane.min(axis=0)[:, None], plane.max(axis=0)[:, None]
            inward.append(np.vstack([across - low * ahead, high * ahead - across]))
        self._normals = np.stack(inward, axis=1) @ scene.floor.axes.T  # (4, C, 3)
        self._offsets = (self._normals * self.origins).sum(axis=2, keepdims=True)

    def cover(self, points: Floats) -> Bools:
        """(N, C) which cameras have (N, 3) `points` of the floor's frame in the picture."""
        inside: Bools = (self._normals @ points.T > self._offsets).all(axis=0).T
        return inside
