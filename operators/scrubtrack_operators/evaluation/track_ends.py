"""Where tracks begin and end. People come and go at the edge of a room, and never in its midst."""

from dataclasses import dataclass

import numpy as np
import shapely

from scrubtrack_operators.model.arrays import Bools, Floats, Ints, Rows
from scrubtrack_operators.model.poses import Poses
from scrubtrack_operators.model.scene import Floor

# A way in lies within a stride of the edge of the floor that people use.
_EDGE_M = 0.75


@dataclass(frozen=True, eq=False)
class _Ends(Rows):
    """Ends of runs of frames within one batch.

    Attributes:
        person, frame_index: (N,).
        beyond: (N,) the index of the frame before a start, or after an end.
        xyz: (N, J, 3) the pose there.
    """

    person: Ints
    frame_index: Ints
    beyond: Ints
    xyz: Floats


class TrackEnds:
    """Steps over a recording's poses in batches."""

    def __init__(self, floor: Floor) -> None:
        self._floor = floor
        self._batches: list[_Ends] = []

    def add(self, poses: Poses, frame_index: Ints) -> None:
        own = _key(poses.person, frame_index)
        for step in (-1, 1):
            rows = ~np.isin(own + step, own)
            index = frame_index[rows]
            self._batches.append(_Ends(poses.person[rows], index, index + step, poses.xyz[rows]))

    def count_stray(self, stretch: Ints, watched: Bools, sample: Poses) -> int:
        """The ends that neither the edge of the room nor a gap in the video accounts for.

        Args:
            stretch, watched: (F,) as in `Coverage` and `is_watched`.
            sample: poses that show which part of the floor is used.
        """
        if not self._batches:
            return 0
        ends = _Ends.concatenate(self._batches)
        ends = ends[~np.isin(_key(ends.person, ends.beyond), _key(ends.person, ends.frame_index))]
        used = shapely.multipoints(np.vstack([self._places(sample.xyz), self._places(ends.xyz)]))
        ends = ends[(ends.beyond >= 0) & (ends.beyond < len(stretch))]
        ends = ends[watched[ends.beyond] & (stretch[ends.beyond] == stretch[ends.frame_index])]
        inner = used.convex_hull.buffer(-_EDGE_M)
        return int(shapely.contains_xy(inner, self._places(ends.xyz)).sum())

    def _places(self, xyz: Floats) -> Floats:
        """(M, 2) on the floor, of the poses that have any joint."""
        located = xyz[np.isfinite(xyz[..., 0]).sum(axis=1) > 0]
        return self._floor.to_floor(np.nanmean(located, axis=1))[:, :2]


def _key(person: Ints, frame_index: Ints) -> Ints:
    """One number for a person at a frame, which rises by one from frame to frame."""
    return (person.astype(np.int64) << 40) + frame_index
