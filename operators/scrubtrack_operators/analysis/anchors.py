"""Keep places on the same patch of floor when a new calibration moves the floor frame.

The cameras stay where they hang, so their places in two frames show how one lies in the other.
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy.spatial.transform import Rotation

from scrubtrack_operators.analysis.settings import Spot
from scrubtrack_operators.model.arrays import Floats
from scrubtrack_operators.model.camera import Rig
from scrubtrack_operators.model.scene import Floor

# By camera, its centre and a point along its line of sight, as six coordinates in a floor frame.
Anchor = dict[str, tuple[float, ...]]

_AHEAD_M = 2.0
# Two sound calibrations of cameras that were left alone agree this well.
_AGREEMENT_M = 0.2
# A rig that is solved from people takes its scale from their size, and teams differ.
_MOST_RESCALING = 0.15
# A smaller shift is within the error of a pose.
_NEGLIGIBLE_M = 0.05
# Zones and corrections are about hips, which matters where the two floors are not parallel.
_HIPS_M = 0.9


@dataclass(frozen=True, eq=False)
class FrameChange:
    """The similarity from one floor frame to another, which is known to about `error_m`."""

    rotation: Floats
    shift: Floats
    error_m: float = 0.0
    scale: float = 1.0

    def carry(self, *spots: Spot) -> tuple[Spot, ...]:
        """`spots` in the new frame. They stay as typed unless one clearly moves."""
        points = np.array([(self.scale * x, self.scale * y, _HIPS_M) for x, y in spots])
        moved = (points @ self.rotation.T + self.shift)[:, :2]
        if np.linalg.norm(moved - spots, axis=1).max() <= max(_NEGLIGIBLE_M, 2 * self.error_m):
            return spots
        return tuple((x, y) for x, y in moved.round(2).tolist())


NO_CHANGE = FrameChange(np.eye(3), np.zeros(3))


def anchor_of(rig: Rig, floor: Floor) -> Anchor:
    marks = {own.name: own.centre + np.outer([0, _AHEAD_M], own.rotation[2]) for own in rig}
    return {
        name: tuple(floor.to_floor(own).ravel().round(3).tolist()) for name, own in marks.items()
    }


def frame_change(old: Anchor, new: Anchor) -> FrameChange | None:
    """How the frame of `old` lies in that of `new`; None unless most cameras agree on it."""
    names = sorted(old.keys() & new.keys())
    before, after = (np.reshape([own[name] for name in names], (-1, 2, 3)) for own in (old, new))
    if (np.abs(after - before) <= _NEGLIGIBLE_M).all(axis=(1, 2)).sum() > len(names) / 2:
        return NO_CHANGE
    if (rigid := _fit(before, after)) or len(names) < 3:
        return rigid
    scale = _spread_m(after) / max(_spread_m(before), _NEGLIGIBLE_M)
    if abs(scale - 1) > _MOST_RESCALING:
        return None
    # The points ahead of the cameras are set in metres, so only the centres scale.
    scaled = _fit(before + (scale - 1) * before[:, :1], after)
    return scaled and replace(scaled, scale=scale)


def _spread_m(marks: Floats) -> float:
    return float(np.linalg.norm(marks[:, 0].std(axis=0)))


def _fit(before: Floats, after: Floats) -> FrameChange | None:
    """The rigid motion that takes most of (C, 2, 3) marks from `before` to `after`."""
    cameras = len(before)
    # One camera fits any other, and two of three fit another room's by chance.
    while len(before) > max(cameras / 2, 1 if cameras < 3 else 2):
        middle_before, middle_after = before.mean(axis=(0, 1)), after.mean(axis=(0, 1))
        rotation = Rotation.align_vectors(
            (after - middle_after).reshape(-1, 3), (before - middle_before).reshape(-1, 3)
        )[0].as_matrix()
        shift = middle_after - rotation @ middle_before
        off_m = np.linalg.norm(before @ rotation.T + shift - after, axis=2).max(axis=1)
        if off_m.max() <= _AGREEMENT_M:
            return FrameChange(rotation, shift, float(off_m.mean()))
        before, after = (np.delete(own, off_m.argmax(), axis=0) for own in (before, after))
    return None
