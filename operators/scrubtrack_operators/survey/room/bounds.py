"""The room's outline on the floor. A reflection is as good as a person, but beyond the wall."""

from dataclasses import replace

import numpy as np
import shapely

from scrubtrack_operators.model.poses import Poses
from scrubtrack_operators.model.scene import Floor
from scrubtrack_operators.survey.room.settings import RoomLimits


class Bounds:
    """Steps over one recording's poses, and keeps those in the room.

    Attributes:
        dropped: how many poses were outside so far.
    """

    def __init__(self, limits: RoomLimits, floor: Floor) -> None:
        self._outline = shapely.Polygon(limits.bounds_m) if limits.bounds_m else None
        self._floor = floor
        self._numbers: dict[int, int] = {}
        self.dropped = 0

    def step(self, poses: Poses) -> Poses:
        """Those whose median joint is inside, numbered afresh in order of appearance."""
        if self._outline is None:
            return poses
        located = poses[np.flatnonzero(np.isfinite(poses.xyz).any(axis=(1, 2)))]
        x, y, _ = np.nanmedian(self._floor.to_floor(located.xyz), axis=1).T
        kept = located[shapely.intersects_xy(self._outline, x, y)]
        self.dropped += len(poses) - len(kept)
        numbers = self._numbers
        person = [numbers.setdefault(each, len(numbers)) for each in kept.person.tolist()]
        kept = replace(kept, person=np.array(person, np.int32))
        return kept[np.lexsort((kept.person, kept.frame))]
