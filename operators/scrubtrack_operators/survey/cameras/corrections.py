"""How one camera is to be used, where that differs from what its files say."""

from dataclasses import dataclass, replace

import numpy as np

from scrubtrack_operators.model.arrays import Bools, Floats, Ints
from scrubtrack_operators.model.camera import Camera, Rig
from scrubtrack_operators.model.timeline import WHOLE, Window


@dataclass(frozen=True)
class Lag:
    """What happened at time t, the camera stamped `t - at(t)`. `drift` is in seconds a second."""

    at_zero_s: float = 0.0
    drift: float = 0.0

    def at(self, time_s: Floats) -> Floats:
        return self.at_zero_s + self.drift * time_s

    def __add__(self, other: "Lag") -> "Lag":
        return Lag(self.at_zero_s + other.at_zero_s, self.drift + other.drift)


NO_LAG = Lag()


@dataclass(frozen=True, eq=False)
class Turn:
    """During `window`, the camera had this (3, 3) `rotation` about the same centre."""

    window: Window
    rotation: Floats


@dataclass(frozen=True, eq=False)
class Correction:
    """One camera as it really was. All times are the recording's, not the camera's own.

    Attributes:
        pose: what takes the place of `calibrated`, if anything.
        turns: where two overlap, the later in this order holds.
        left_out: the times at which it is not to be believed.
        is_depth_sound: whether its depth is to be believed, if it has any.
    """

    calibrated: Camera
    pose: Camera | None = None
    lag: Lag = NO_LAG
    turns: tuple[Turn, ...] = ()
    left_out: tuple[Window, ...] = ()
    is_depth_sound: bool = True

    @property
    def camera(self) -> Camera:
        """The camera wherever no turn says otherwise."""
        return self.pose or self.calibrated

    @property
    def is_knocked(self) -> bool:
        return bool(self.pose or self.turns)

    @property
    def is_shifted(self) -> bool:
        return not np.allclose(self.shift, 0)

    @property
    def shift(self) -> Floats:
        """(3,) from its calibrated centre to its true one."""
        return self.camera.centre - self.calibrated.centre

    def turn_at(self, time_s: Floats) -> Ints:
        """Which of `turns` holds at each time, or -1 for none."""
        which = np.full(len(time_s), -1)
        for index, turn in enumerate(self.turns):
            which[turn.window.holds(time_s)] = index
        return which

    def rotation_at(self, time_s: Floats) -> Floats:
        """(T, 3, 3) world to camera."""
        rotations = np.array([*(turn.rotation for turn in self.turns), self.camera.rotation])
        at: Floats = rotations[self.turn_at(time_s)]
        return at

    def is_used(self, time_s: Floats) -> Bools:
        used = np.ones(len(time_s), bool)
        for window in self.left_out:
            used &= ~window.holds(time_s)
        return used

    def with_pose(self, camera: Camera, window: Window = WHOLE) -> "Correction":
        """With the pose of `camera` during `window`. For a part of the time it can only turn."""
        if window == WHOLE:
            return replace(self, pose=camera, turns=())
        return replace(self, turns=(*self.turns, Turn(window, camera.rotation)))


def in_metres(rig: Rig, unit_m: float) -> Rig:
    return Rig(tuple(replace(camera, translation=camera.translation * unit_m) for camera in rig))


def placed(camera: Camera, rotation: Floats, centre: Floats | None = None) -> Camera:
    """`camera` with another rotation, about `centre` or else about its own."""
    centre = camera.centre if centre is None else centre
    return replace(camera, rotation=rotation, translation=-rotation @ centre)


def angle_deg(rotations: Floats, other: Floats) -> Floats:
    """(...) the angles from (..., 3, 3) `rotations` to a (3, 3) one."""
    cosine = (np.sum(rotations * other, axis=(-2, -1)) - 1) / 2
    angle: Floats = np.degrees(np.arccos(np.clip(cosine, -1, 1)))
    return angle
