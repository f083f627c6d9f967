"""What is known of a room before anybody is tracked in it."""

from dataclasses import dataclass

import numpy as np

from scrubtrack_operators.model.arrays import Floats
from scrubtrack_operators.model.camera import Rig
from scrubtrack_operators.model.skeleton import Skeleton

# Teams differ by this much in what they show of one floor, where their legs are hidden.
_SAME_LEVEL_M, _SAME_TILT_RAD = 0.18, np.radians(6)


@dataclass(frozen=True, eq=False)
class Floor:
    """The plane of points p with `up @ p == level_m`, along the calibration's axes.

    Attributes:
        up: (3,) unit vector.
        measured: whether people showed the floor. If not, it is a guess from how the cameras hang.
    """

    up: Floats
    level_m: float
    measured: bool

    @property
    def origin(self) -> Floats:
        """(3,) the point of the floor that is nearest to the calibration's origin."""
        return self.up * self.level_m

    @property
    def axes(self) -> Floats:
        """(3, 3) the floor frame's x, y and z as rows: right-handed, with z up.

        Its x follows the calibration's x axis, or its y axis where x is the steepest of the three.
        """
        along = np.eye(3)[1 if np.abs(self.up).argmax() == 0 else 0]
        x = along - (along @ self.up) * self.up
        x /= np.linalg.norm(x)
        return np.array([x, np.cross(self.up, x), self.up])

    def is_like(self, other: "Floor", at: Floats, slack: float = 1) -> bool:
        """Whether the two are one floor, measured twice.

        Args:
            at: (3,) a point in the room.
            slack: how many times the usual difference is allowed.
        """
        apart_m = abs(self.to_floor(at)[2] - other.to_floor(at)[2])
        is_level = self.up @ other.up > np.cos(slack * _SAME_TILT_RAD)
        return bool(is_level and apart_m < slack * _SAME_LEVEL_M)

    def to_floor(self, points: Floats) -> Floats:
        """(..., 3) points from the calibration's axes to the floor frame, where z is height."""
        return (points - self.origin) @ self.axes.T

    def to_world(self, points: Floats) -> Floats:
        """(..., 3) points from the floor frame back to the calibration's axes."""
        return points @ self.axes + self.origin


UNKNOWN_FLOOR = Floor(np.array([0.0, 0.0, 1.0]), 0, measured=False)


@dataclass(frozen=True, eq=False)
class Scene:
    """The survey's findings, on which a fusion method is built. `skeleton` is the detections'."""

    rig: Rig
    floor: Floor
    skeleton: Skeleton
