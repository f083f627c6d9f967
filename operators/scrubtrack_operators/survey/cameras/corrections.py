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

    def stamp_s(self, time_s: Floats) -> Floats:
        """The camera's times for true ones."""
        return time_s - self.at(time_s)

    def true_s(self, stamp_s: Floats) -> Floats:
        """The true times for the camera's."""
        return (stamp_s + self.at_zero_s) / (1 - self.drift)

    def after(self, other: "Lag") -> "Lag":
        """This clock against true time, if the one that it was measured by has the lag `other`."""
        rate = 1 - self.drift
        return Lag(self.at_zero_s + rate * other.at_zero_s, self.drift + rate * other.drift)

    def inverse(self) -> "Lag":
        """The lag of true time against this clock."""
        rate = 1 - self.drift
        return Lag(-self.at_zero_s / rate, -self.drift / rate)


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
        fitted: what takes the place of `calibrated`, if anything.
        turns: where two overlap, the later in this order holds.
        left_out: the times at which it is not to be believed.
        is_mirrored: whether its pictures have left and right exchanged.
        is_depth_sound: whether its depth is to be believed, if it has any.
    """

    calibrated: Camera
    fitted: Camera | None = None
    lag: Lag = NO_LAG
    turns: tuple[Turn, ...] = ()
    left_out: tuple[Window, ...] = ()
    is_mirrored: bool = False
    is_depth_sound: bool = True

    @property
    def camera(self) -> Camera:
        """The camera wherever no turn says otherwise."""
        return self.fitted or self.calibrated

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

    def unused(self) -> "Correction":
        """Left out throughout."""
        return replace(self, left_out=(WHOLE,))


def in_metres(rig: Rig, unit_m: float) -> Rig:
    return Rig(tuple(replace(camera, translation=camera.translation * unit_m) for camera in rig))


def placed(camera: Camera, rotation: Floats, centre: Floats | None = None) -> Camera:
    """`camera` with another rotation, about `centre` or else about its own."""
    centre = camera.centre if centre is None else centre
    return replace(camera, rotation=rotation, translation=-rotation @ centre)


def zoomed(camera: Camera, factor: float) -> Camera:
    return replace(camera, matrix=camera.matrix * [factor, factor, 1])


def mirrored(xy: Floats, camera: Camera) -> Floats:
    """(..., 2) pixels as a mirror image of the camera's picture has them."""
    return (xy * [-1, 1] + [camera.size[0] - 1, 0]).astype(xy.dtype)


def angle_deg(rotations: Floats, other: Floats) -> Floats:
    """(...) the angles from (..., 3, 3) `rotations` to a (3, 3) one."""
    cosine = (np.sum(rotations * other, axis=(-2, -1)) - 1) / 2
    angle: Floats = np.degrees(np.arccos(np.clip(cosine, -1, 1)))
    return angle
