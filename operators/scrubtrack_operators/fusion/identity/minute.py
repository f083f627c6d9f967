"""A minute of poses: the unit in which a recording is summarised, so that memory stays flat."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from scrubtrack_operators.fusion.identity.body import Complexes, joint, level
from scrubtrack_operators.model.arrays import Bools, Floats, Ints
from scrubtrack_operators.model.poses import NO_DETECTION, Poses
from scrubtrack_operators.model.scene import Floor
from scrubtrack_operators.model.skeleton import Skeleton

MINUTE_S = 60.0
SAMPLE_S = 0.4  # a detector repeats its errors, so closer frames tell little more


@dataclass(frozen=True, eq=False)
class Minute:
    """The poses of one minute, whose `person` is still the method's track."""

    poses: Poses
    skeleton: Skeleton
    floor: Floor
    has_depth: bool = False

    @cached_property
    def centre(self) -> Floats:
        """(N, 3) in the floor frame: between the shoulders, or failing that, amid the joints."""
        centre = joint(self.poses.xyz, self.skeleton, "torso")
        if (lacking := np.isnan(centre[:, 0])).any():
            xyz = self.poses.xyz[lacking]
            centre[lacking] = np.nansum(xyz, axis=1) / np.isfinite(xyz).sum(axis=1).clip(min=1)
        return self.floor.to_floor(centre)

    @cached_property
    def place(self) -> Complexes:
        """(N,) the same along the floor."""
        return level(self.centre)

    @cached_property
    def sample(self) -> Ints:
        """(S,) the rows of one frame in each `SAMPLE_S`."""
        time_s = self.poses.time_s
        period = np.floor(time_s / SAMPLE_S + 1e-6)
        return np.flatnonzero(time_s == time_s[np.searchsorted(period, period)])

    @cached_property
    def sample_s(self) -> float:
        """The time for which a row of the sample stands."""
        steps_s = np.diff(np.unique(self.poses.time_s[self.sample]))
        return max(float(steps_s.min()), SAMPLE_S) if len(steps_s) else SAMPLE_S

    @cached_property
    def sample_xyz(self) -> Floats:
        """(S, J, 3) the sample's joints in the floor frame."""
        xyz = self.poses.xyz[self.sample]
        return self.floor.to_floor(xyz.reshape(-1, 3)).reshape(xyz.shape)

    @cached_property
    def sample_pairs(self) -> tuple[Ints, Ints]:
        """All pairs of positions in the sample that are of one frame."""
        return pairs_within(self.poses.frame[self.sample])

    @cached_property
    def by_track(self) -> Ints:
        """(N,) the rows, by track and then by time."""
        return np.argsort(self.poses.person, kind="stable")

    @cached_property
    def seen_by_track(self) -> Ints:
        """Those of them that some camera saw, and that were not filled in."""
        is_seen: Bools = self.poses.detection.max(axis=1) != NO_DETECTION
        return self.by_track[is_seen[self.by_track]]

    def without(self, rows: Bools) -> "Minute":
        return replace(self, poses=self.poses[~rows]) if rows.any() else self


def runs(values: Ints | Floats) -> list[tuple[int, int]]:
    """Where each run of equal `values` starts and stops."""
    starts = np.flatnonzero(np.diff(values, prepend=np.nan) != 0).tolist()
    return list(zip(starts, [*starts[1:], len(values)], strict=False))


def pairs_within(group: Ints | Floats) -> tuple[Ints, Ints]:
    """Every pair of positions, the lower first, that have one value of the sorted `group`."""
    position = np.arange(len(group))
    partners = np.searchsorted(group, group, "right") - position - 1
    first = np.repeat(position, partners)
    return first, first + 1 + np.arange(len(first)) - (np.cumsum(partners) - partners)[first]


def pair_numbers(first: Ints, second: Ints) -> Ints:
    """One number for each ordered pair of tracks."""
    return (first.astype(np.int64) << 32) | second
