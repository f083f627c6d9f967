"""Left and right of somebody who lies, by the majority of the minute around.

Networks exchange the sides of a body on a table for seconds on end, often in most cameras at
once. A patient does not turn over and back in that time.
"""

from dataclasses import dataclass

import numpy as np

from scrubtrack_operators.fusion.default.measurements import Measurements
from scrubtrack_operators.fusion.default.offline.track_stats import pool
from scrubtrack_operators.model.anatomy import LOWER, UPPER, joints_of
from scrubtrack_operators.model.arrays import Floats, Ints, Rows
from scrubtrack_operators.model.skeleton import Skeleton

_BIN_S, _REACH_BINS = 5.0, 6  # votes are kept by the bin, and count for this many bins either way
_BINS = 2**32  # more than any recording has


@dataclass(frozen=True, eq=False)
class SideVotes(Rows):
    """(N,) tracks and bins of time, with the (N, 3) sum of the steps from right to left there."""

    track: Ints
    bin: Ints
    leftward: Floats

    @classmethod
    def of(cls, lying: Measurements, time_s: Floats, skeleton: Skeleton) -> "SideVotes":
        """The votes of the rows in which somebody is `lying`. `time_s` is the frames'."""
        bins = _bins(time_s, lying.frame_index)
        keys = lying.track * _BINS + bins
        _, first, group = np.unique(keys, return_index=True, return_inverse=True)
        leftward = _leftward(lying.xyz, skeleton, UPPER) + _leftward(lying.xyz, skeleton, LOWER)
        return cls(lying.track[first], bins[first], pool(leftward, group, len(first)))


class LyingSides:
    """The votes, by person."""

    def __init__(self, votes: SideVotes, person_of_track: Ints) -> None:
        keys = person_of_track[votes.track].astype(np.int64) * _BINS + votes.bin
        order = np.argsort(keys)
        self._keys = keys[order]
        self._sums = np.cumsum(np.vstack([np.zeros(3), votes.leftward[order]]), axis=0)

    def put_right(
        self, rows: Measurements, lying: Ints, person: Ints, time_s: Floats, skeleton: Skeleton
    ) -> None:
        """Exchange sides, in place, in those of the `lying` rows that the majority is against."""
        xyz = rows.xyz[lying]
        keys = person[lying].astype(np.int64) * _BINS + _bins(time_s, rows.frame_index[lying])
        low = np.searchsorted(self._keys, keys - _REACH_BINS)
        high = np.searchsorted(self._keys, keys + _REACH_BINS, "right")
        usual = self._sums[high] - self._sums[low]
        is_swapped = np.zeros(xyz.shape[:2], bool)
        for half in (UPPER, LOWER):
            disagrees = (_leftward(xyz, skeleton, half) * usual).sum(axis=1) < 0
            is_swapped[:, joints_of(skeleton)["half"] == half] = disagrees[:, None]
        twin = np.where(is_swapped, skeleton.mirror, np.arange(len(skeleton)))
        for column in rows.joint_columns():
            column[lying] = column[lying[:, None], twin]


def _bins(time_s: Floats, frame_index: Ints) -> Ints:
    return np.asarray((time_s[frame_index] - time_s[0]) // _BIN_S, np.int64)


def _leftward(xyz: Floats, skeleton: Skeleton, half: int) -> Floats:
    is_left = np.char.startswith(skeleton.joints, "left_")
    left = np.flatnonzero(is_left & (joints_of(skeleton)["half"] == half))
    leftward: Floats = np.nansum(xyz[:, left] - xyz[:, skeleton.mirror[left]], axis=1, dtype=float)
    return leftward
