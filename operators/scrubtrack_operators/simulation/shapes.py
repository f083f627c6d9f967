"""The two solids from which everything in the room is built."""

from dataclasses import dataclass

import numpy as np

from scrubtrack_operators.model.arrays import Bools, Floats

Point = tuple[float, float, float]


@dataclass(frozen=True)
class Box:
    """A solid that lies along the room's axes, given by two corners in metres."""

    low: Point
    high: Point

    def hides(self, points: Floats, eye: Floats) -> Bools:
        """(...) whether the box is on the line of sight from `eye` to `points` (..., 3)."""
        enters, leaves = np.zeros(points.shape[:-1]), np.ones(points.shape[:-1])
        for axis, (low, high) in enumerate(zip(self.low, self.high, strict=True)):
            with np.errstate(divide="ignore", invalid="ignore"):
                per_m = 1 / (points[..., axis] - eye[axis])
                faces = (low - eye[axis]) * per_m, (high - eye[axis]) * per_m
            enters = np.maximum(enters, np.minimum(*faces))
            leaves = np.minimum(leaves, np.maximum(*faces))
        return enters < leaves


@dataclass(frozen=True)
class Tube:
    """Everything within `radius_m` of the line from `start` to `end`."""

    start: Point
    end: Point
    radius_m: float

    def hides(self, points: Floats, eye: Floats) -> Bools:
        """(...) whether the tube is on the line of sight from `eye` to `points` (..., 3)."""
        start, axis = np.subtract(self.start, eye), np.subtract(self.end, self.start)
        sight = points - eye
        length_m = np.sqrt(np.einsum("...i,...i", sight, sight))
        start_m, axis_m = sight @ start / length_m, sight @ axis / length_m
        # The point of the tube's axis that is nearest to the line of sight.
        share = ((start_m * axis_m - start @ axis) / (axis @ axis - axis_m**2 + 1e-12)).clip(0, 1)
        along_m = start_m + share * axis_m
        squared = start @ start + share * (2 * start @ axis + share * (axis @ axis)) - along_m**2
        return np.asarray((squared < self.radius_m**2) & (along_m > 0) & (along_m < length_m))
