"""Why tracks begin and end: at a door, at a break in the video, or because somebody was hidden.

Doors are wherever tracks begin or end on the move, or with no other track to continue.
"""

from dataclasses import dataclass

import numpy as np
from scipy.spatial import KDTree

from scrubtrack_operators.fusion.identity.fragments import NO_FRAGMENT, Fragments, successors
from scrubtrack_operators.model.arrays import Bools, Floats, Ints

ROOM_M2 = 40.0
CONTINUED_S = 10.0  # a track that begins this soon after another has ended may continue it
AT_ONCE_S = 2.0

_CONTINUED_M, _DOOR_RADIUS_M = 1.5, 0.7
# Of the tracks that end, the shares that do so by leaving, and how much those count for.
_WALKERS_LEAVE, _OTHERS_LEAVE, _PRIOR_ENDS = 0.85, 0.3, 3
_AT_DOOR = 0.65  # the least such share at a door


@dataclass(frozen=True, eq=False)
class Exits:
    """For each of N fragments.

    Attributes:
        leaves: the chance that it ends by leaving, from what the other tracks did at that place.
        entry: of the people who come in, the share per m² who appear where it starts.
        is_resumed: whether it begins with the recording, or after a break.
        resumes_s: when the break at its end is over: infinite at the recording's end, NaN if there
            is none. In a break everybody vanishes at once: several people, who don't all walk out.
    """

    leaves: Floats
    entry: Floats
    is_resumed: Bools
    resumes_s: Floats

    @classmethod
    def of(cls, fragments: Fragments) -> "Exits":
        """`fragments` come in order of their start."""
        is_resumed, resumes_s = _breaks(fragments)
        successor = successors(fragments.subtrack)
        appears = ~np.isin(np.arange(len(fragments)), successor) & ~is_resumed
        vanishes = (successor == NO_FRAGMENT) & np.isnan(resumes_s)
        leaves, entry = _doors(fragments, appears, vanishes)
        return cls(leaves, np.where(is_resumed, 1 / ROOM_M2, entry), is_resumed, resumes_s)

    @property
    def at_door(self) -> Bools:
        """Whether it ends at a door."""
        return self.leaves > _AT_DOOR


def _breaks(fragments: Fragments) -> tuple[Bools, Floats]:
    """`Exits.is_resumed` and `resumes_s`, from the spells in which anybody is tracked."""
    start_s, until_s = fragments.start_s, np.maximum.accumulate(fragments.end_s)
    begins = np.r_[True, start_s[1:] > until_s[:-1] + AT_ONCE_S]
    spell = np.cumsum(begins) - 1
    ends_spell = fragments.end_s > until_s[np.roll(begins, -1)][spell] - AT_ONCE_S
    any_stands = np.bincount(spell, ends_spell & ~fragments.walks_out) > 0
    breaks_off = (np.bincount(spell, ends_spell) > 1) & any_stands
    breaks_off[-1] = True
    is_resumed = np.roll(breaks_off, 1)[spell] & (start_s < start_s[begins][spell] + AT_ONCE_S)
    next_s = np.r_[start_s[begins][1:], np.inf][spell]
    return is_resumed, np.where(ends_spell & breaks_off[spell], next_s, np.nan)


def _doors(fragments: Fragments, appears: Bools, vanishes: Bools) -> tuple[Floats, Floats]:
    """`Exits.leaves` and `entry`, given the fragments with which somebody appears or vanishes."""
    start, end = fragments.start[:, :2], fragments.end[:, :2]

    def events(places: Floats, time_s: Floats) -> Floats:
        return np.column_stack([places, time_s * 2 * _CONTINUED_M / CONTINUED_S])

    # A box in space and time, whose middle lies half of `CONTINUED_S` after each end.
    starts, ends = events(start, fragments.start_s), events(end, fragments.end_s + CONTINUED_S / 2)
    enters = appears & (fragments.walks_in | ~_has_neighbour(starts, ends[vanishes]))
    exits = vanishes & (fragments.walks_out | ~_has_neighbour(ends, starts[appears]))
    crossings = np.vstack([start[enters], end[exits]])
    share = (_count_near(start, crossings) - enters) / (np.pi * _DOOR_RADIUS_M**2)
    entry = (share + _PRIOR_ENDS / ROOM_M2) / (len(crossings) + _PRIOR_ENDS)
    usual = np.where(vanishes & fragments.walks_out, _WALKERS_LEAVE, _OTHERS_LEAVE)
    leaves = _count_near(end, crossings) - exits + _PRIOR_ENDS * usual
    leaves /= _count_near(end, np.vstack([start[appears], end[vanishes]])) - vanishes + _PRIOR_ENDS
    return leaves, entry


def _has_neighbour(points: Floats, others: Floats) -> Bools:
    found: Bools = KDTree(others).query(points, p=np.inf)[0] < _CONTINUED_M
    return found


def _count_near(points: Floats, others: Floats) -> Ints:
    return np.asarray(KDTree(others).query_ball_point(points, _DOOR_RADIUS_M, return_length=True))
