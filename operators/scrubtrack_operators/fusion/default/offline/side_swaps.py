"""Left and right, decided with hindsight.

Networks exchange a body's sides for seconds on end, and the first pass can only follow them until
it is outvoted. Nobody turns round in an instant, though. So each frame has its own votes, and is
tied to its neighbours by how little the body can have turned in between. Nor does a patient turn
over and back within a minute.
"""

import numpy as np

from scrubtrack_operators.fusion.default.measurements import Measurements
from scrubtrack_operators.fusion.default.offline.coverage import Frames
from scrubtrack_operators.model.anatomy import LOWER, UPPER, joints_of
from scrubtrack_operators.model.arrays import Bools, Floats, Ints
from scrubtrack_operators.model.kernel import entry_kernel
from scrubtrack_operators.model.skeleton import Skeleton

# Evidence is counted in one camera's votes, over as long as it repeats its errors.
_CONTINUITY, _TURN_S = 12.0, 0.4  # against turning round in an instant; when half of that is left
_LYING_VOTES, _LYING_S = 100.0, 30.0  # for lying as one mostly does, this long before and after
_WALKING_VOTES_S_M = 3.0  # for each m/s: people walk forwards
_TRUNK_VOTES = 2.0  # for hips that face as the shoulders do
_CLEAR_WIDTH_M = 0.5  # the sum over the joints; a narrower body leaves its sides in doubt


def undo_side_swaps(
    rows: Measurements,
    order: Ints,
    person: Ints,
    is_lying: Bools,
    frames: Frames,
    skeleton: Skeleton,
) -> None:
    """Exchange the sides, in place, of those halves of bodies that are the wrong way round.

    Args:
        order: (N,) the rows to judge, sorted by person and frame.
        person, is_lying: (N,) of those.
    """
    frame_index, halves = rows.frame_index[order], joints_of(skeleton)["half"]
    time_s, independence = frames.time_s[frame_index], frames.independence[frame_index]
    continuity = (np.diff(person) == 0) * _CONTINUITY / (1 + (np.diff(time_s) / _TURN_S) ** 2)
    x, y, _ = _WALKING_VOTES_S_M * rows.velocity[order].T
    expected = np.column_stack([-y, x, np.zeros(len(order))])
    for half in (UPPER, LOWER):
        leftward = _leftward(rows.xyz, skeleton, halves == half)[order]
        votes = rows.side_votes[order, half]
        voted = (votes[:, None] * leftward)[is_lying]
        expected[is_lying] = _LYING_VOTES * _usual(voted, person[is_lying], time_s[is_lying])
        votes = (votes + _dots(leftward, expected)) * independence
        backing = votes.copy()
        _add_neighbours(votes, continuity * _dots(leftward[1:], leftward[:-1]), backing)
        is_swapped = backing < 0
        swapped = order[is_swapped]
        twin = np.where(halves == half, skeleton.mirror, np.arange(len(skeleton)))
        for column in rows.joint_columns():
            column[swapped] = column[swapped[:, None], twin]
        expected = np.where(is_swapped, -_TRUNK_VOTES, _TRUNK_VOTES)[:, None] * leftward


def _leftward(xyz: Floats, skeleton: Skeleton, counts: Bools) -> Floats:
    """(N, 3) from right to left, by the joints that `counts`; shorter than 1 if that is unsure."""
    left = np.flatnonzero(np.char.startswith(skeleton.joints, "left_") & counts)
    across = np.nansum(xyz[:, left] - xyz[:, skeleton.mirror[left]], axis=1, dtype=float)
    return _shortened(across, _CLEAR_WIDTH_M)


def _usual(vectors: Floats, person: Ints, time_s: Floats) -> Floats:
    """(N, 3) the direction of the sum of each person's `vectors` within `_LYING_S`."""
    keys = person + 1j * time_s  # complex numbers sort by their real part first
    low, high = (np.searchsorted(keys, keys + 1j * reach_s) for reach_s in (-_LYING_S, _LYING_S))
    sums = np.cumsum(np.vstack([np.zeros(3), vectors]), axis=0)
    return _shortened(sums[high] - sums[low], 1.0)


def _shortened(vectors: Floats, clear_length: float) -> Floats:
    """To a length of 1, or less in proportion where they fall short of `clear_length`."""
    length = np.sqrt(_dots(vectors, vectors))
    shortened: Floats = vectors / np.maximum(length, clear_length)[:, None]
    return shortened


def _dots(a: Floats, b: Floats) -> Floats:
    dots: Floats = np.einsum("ni,ni->n", a, b)
    return dots


@entry_kernel
def _add_neighbours(votes: Floats, ties: Floats, total: Floats) -> None:
    """Add to each `total` what the other rows' `votes` tell of it: max-product on a chain.

    `ties` (N - 1,) are the evidence that two neighbours are both right, or both wrong.
    """
    earlier = later = 0.0
    for i in range(len(ties)):
        k = len(ties) - 1 - i
        earlier = np.sign(ties[i]) * min(max(votes[i] + earlier, -abs(ties[i])), abs(ties[i]))
        later = np.sign(ties[k]) * min(max(votes[k + 1] + later, -abs(ties[k])), abs(ties[k]))
        total[i + 1] += earlier
        total[k] += later
