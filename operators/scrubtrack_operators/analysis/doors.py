"""Crossings of a doorway. They say nothing of whether a door opened: several can share one."""

from typing import Literal, NamedTuple

import numpy as np

from scrubtrack_operators.analysis.hysteresis import latch
from scrubtrack_operators.analysis.settings import AnalysisSettings, Door
from scrubtrack_operators.model.arrays import Floats
from scrubtrack_operators.model.errors import UserError

# Somebody who is lost and found again while standing by the door has not used it.
_APPROACH_M = 0.5


class Crossing(NamedTuple):
    """`observed` is false where the person appeared or vanished at the door."""

    row: int
    direction: Literal["in", "out"]
    observed: bool


class Doorway:
    """A door's line, with `inward`, the unit vector across it into the room."""

    def __init__(self, name: str, door: Door, middle: Floats, settings: AnalysisSettings) -> None:
        """`middle` (2,) lies in the room, and serves where the door names no spot that does."""
        self.posts = np.array(door.posts)
        self._width_m = float(np.linalg.norm(self.posts[1] - self.posts[0]))
        self._along = (self.posts[1] - self.posts[0]) / self._width_m
        left = np.array([-self._along[1], self._along[0]])
        side_m = (np.asarray(door.inside or middle) - self.posts[0]) @ left
        if abs(side_m) < (0.01 if door.inside else 0.5):
            raise UserError(
                f"It is not clear which side of the door {name!r} is the room. Give it "
                "`inside = [x, y]`, a spot well away from its line."
            )
        self.inward = left * np.sign(side_m)
        self._settings = settings

    def away_m(self, place: Floats) -> Floats:
        """(...) from places (..., 2) to the nearest spot between the posts."""
        along_m = np.clip((place - self.posts[0]) @ self._along, 0, self._width_m)
        nearest = self.posts[0] + along_m[..., None] * self._along
        return np.asarray(np.linalg.norm(place - nearest, axis=-1))

    def crossings(self, place: Floats, appears: bool, vanishes: bool) -> list[Crossing]:
        """The crossings along an unbroken path (N, 2), in order.

        Cameras seldom see beyond a door, so a path that begins or ends at it counts too, provided
        that the person `appears` or `vanishes` there while the video goes on.
        """
        margin_m = self._settings.margin_m
        depth_m, along_m = ((place - self.posts[0]) @ axis for axis in (self.inward, self._along))
        side = latch(depth_m > margin_m, depth_m < -margin_m)
        over_line = np.flatnonzero(np.diff(depth_m > 0)) + 1
        found = []
        for settled in np.flatnonzero(side[1:] * side[:-1] < 0) + 1:
            row = int(over_line[np.searchsorted(over_line, settled, "right") - 1])
            share = depth_m[row - 1] / (depth_m[row - 1] - depth_m[row])
            through_m = along_m[row - 1] + share * (along_m[row] - along_m[row - 1])
            if -margin_m <= through_m <= self._width_m + margin_m:
                found.append(Crossing(row, "in" if side[settled] > 0 else "out", True))

        away_m = self.away_m(place)
        at_door = (away_m < self._settings.door_reach_m) & (away_m < away_m.max() - _APPROACH_M)
        if appears and at_door[0] and side[np.argmax(side != 0)] > 0:
            found.insert(0, Crossing(0, "in", False))
        if vanishes and at_door[-1] and side[-1] > 0:
            found.append(Crossing(len(place) - 1, "out", False))
        return found
