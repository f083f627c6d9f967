"""How likely it is that one fragment is the next of another's person, by time and place alone.

Somebody whose track ends is hidden nearby, or has left by a door, and then may come back. All
values are densities per second and square metre, so a return can be weighed against a newcomer.
"""

import math
from typing import Annotated

import numpy as np

from scrubtrack_operators.fusion.identity.body import level
from scrubtrack_operators.fusion.identity.exits import AT_ONCE_S, CONTINUED_S, ROOM_M2, Exits
from scrubtrack_operators.fusion.identity.fragments import NO_FRAGMENT, Fragments, successors
from scrubtrack_operators.model.arrays import Floats, Ints
from scrubtrack_operators.model.kernel import Records, kernel, records

_HIDDEN_S, _HIDDEN_LYING_S, _AWAY_S = 3.0, 60.0, 120.0  # the medians of those absences
_SAME_SPOT_M, _SAME_DOOR_M = 0.3, 0.5  # how far from where they vanished people reappear
_WALK_M_PER_S, _FURTHEST_WALK_M = 0.6, 1.5  # the spread of that distance for a hidden walker
_WALKERS_STAY, _OTHERS_STAY = 0.1, 0.5  # the shares of the hidden who keep to their spot
_TRACKER_ODDS = 40.0  # for a link that the method made, away from doors: it saw every frame
_CHANGED_BODY = 0.05  # the odds for such a link instead, where the measures change at it
_DECLINED = 0.1  # and for a brief gap that it did not link, or at a door, where it links anybody
_OVERLAP, _OVERLAP_S = 0.3, 8.0  # the odds of a track drifting on beside its successor; how long
_MISPLACED = 0.02  # the share of tracks that end or begin far from their person
_NEW_POSTURE = 0.03  # the odds of lying down or getting up unseen
_LEAVE_ANYWHERE = 0.8  # the share of tracks that end by leaving, where places don't count
_FEWEST_LEAVE, _MOST_LEAVE = 0.1, 0.97  # and its bounds where they do
# New faces grow rarer: so many for each e-fold of time, on top of one in so many seconds.
_EARLY_NEWCOMERS, _SETTLING_S, _NEWCOMER_S = 0.5, 200.0, 700.0
_PRIOR_NEWCOMERS = 0.5  # how much that counts for, against what the recording shows
# So many leavers count as back, and as gone for good, before the recording shows any. A lone link
# must then rest on the build, or a newcomer would be taken for whoever had just left.
_PRIOR_BACK, _PRIOR_GONE = 0.35, 0.9


class FragmentEnds:
    """A fragment, as its links see it.

    Attributes:
        start_s, end_s: when it began, and was last seen.
        start, end: where, as x + iy in metres.
        busy_s: until when its person can have no other fragment.
        begins_track: whether a track begins with it, or a new body within a track.
        successor: the next fragment of the method's track, or `NO_FRAGMENT`.
        place_memory_s: the longest absence after which the place of its end still counts.
        leaves: the chance that it ends by leaving the room.
        stays: the chance that its person, if only hidden, keeps to the spot where it ends.
        comes_back: the chance that somebody who leaves ever returns.
        entry, resumes_s: as in `Exits`.
        first, last: the density of being a person's first fragment; the chance of being their last.
    """

    start_s: Annotated[float, "f8"]
    end_s: Annotated[float, "f8"]
    busy_s: Annotated[float, "f8"]
    start: Annotated[complex, "c16"]
    end: Annotated[complex, "c16"]
    is_lying: Annotated[bool, "?"]
    begins_track: Annotated[bool, "?"]
    successor: Annotated[int, "i8"]
    place_memory_s: Annotated[float, "f8"]
    leaves: Annotated[float, "f8"]
    stays: Annotated[float, "f8"]
    comes_back: Annotated[float, "f8"]
    entry: Annotated[float, "f8"]
    resumes_s: Annotated[float, "f8"]
    first: Annotated[float, "f8"]
    last: Annotated[float, "f8"]


def fragment_ends(fragments: Fragments, use_place: bool) -> Records:
    """(N,) `FragmentEnds` of `fragments`, which come in order. See `with_turnover` too."""
    ends = records(FragmentEnds, len(fragments))
    ends["start_s"], ends["end_s"] = fragments.start_s, fragments.seen_until_s
    ends["start"], ends["end"] = level(fragments.start), level(fragments.end)
    ends["busy_s"] = busy_until_s(fragments)
    ends["is_lying"] = fragments.lying > 0.5
    ends["successor"] = successors(fragments.track)
    ends["begins_track"] = ~np.isin(np.arange(len(fragments)), successors(fragments.subtrack))
    ends["place_memory_s"] = np.inf if use_place else CONTINUED_S
    ends["stays"] = np.where(fragments.walks_out, _WALKERS_STAY, _OTHERS_STAY)
    exits = Exits.of(fragments)
    leaves, entry = (exits.leaves, exits.entry) if use_place else (_LEAVE_ANYWHERE, 1 / ROOM_M2)
    break_s = exits.resumes_s - fragments.end_s
    leaves = np.where(np.isnan(break_s), leaves, 1 - _AWAY_S / (_AWAY_S + break_s))
    ends["leaves"] = np.where(ends["is_lying"], 0, leaves).clip(_FEWEST_LEAVE, _MOST_LEAVE)
    ends["entry"], ends["resumes_s"] = entry, exits.resumes_s
    return ends


def with_turnover(ends: Records, person: Ints) -> Records:
    """`ends`, with newcomers and returns about as frequent as if these were the people."""
    elapsed_s = ends["start_s"] - ends["start_s"][0]
    length_s = ends["end_s"].max() - ends["start_s"][0]
    expected = _EARLY_NEWCOMERS * np.log1p(length_s / _SETTLING_S) + length_s / _NEWCOMER_S
    newcomers = np.count_nonzero(elapsed_s[np.unique(person, return_index=True)[1]] > _HIDDEN_S)
    rate = _EARLY_NEWCOMERS / (elapsed_s + _SETTLING_S) + 1 / _NEWCOMER_S
    rate *= (newcomers + _PRIOR_NEWCOMERS) / (expected + _PRIOR_NEWCOMERS)
    ends = ends.copy()
    ends["first"] = rate * ends["entry"] + _HIDDEN_S / (_HIDDEN_S + elapsed_s) ** 2 / ROOM_M2

    remaining_s = ends["end_s"].max() - ends["end_s"]
    not_yet_back = _AWAY_S / (_AWAY_S + remaining_s)
    following = successors(person)
    is_last = following == NO_FRAGMENT
    is_back = ~is_last & (ends["start_s"][following] - ends["end_s"] > CONTINUED_S)
    # A return is no evidence for itself.
    back = max(int(is_back.sum()) - 1, 0) + _PRIOR_BACK
    gone = (ends["leaves"] * (1 - not_yet_back))[is_last].sum() + _PRIOR_GONE
    ends["comes_back"] = back / (back + gone)
    still_away = 1 - ends["comes_back"] * (1 - not_yet_back)
    still_hidden = _HIDDEN_S / (_HIDDEN_S + remaining_s)
    ends["last"] = ends["leaves"] * still_away + (1 - ends["leaves"]) * still_hidden
    return ends


def busy_until_s(fragments: Fragments) -> Floats:
    """(N,) their ends, but for the last moments of a track, which may overlap its successor."""
    overlap_s = _OVERLAP_S * (fragments.sample_s < AT_ONCE_S)
    until_s: Floats = (fragments.track_end_s() - overlap_s).clip(fragments.start_s, fragments.end_s)
    return until_s


@kernel
def link_density(ends: Records, earlier: int, later: int) -> float:
    """That `later` follows `earlier` in one person. Either may be `NO_FRAGMENT`."""
    if earlier == NO_FRAGMENT:
        return 1.0 if later == NO_FRAGMENT else float(ends[later].first)
    if later == NO_FRAGMENT:
        return float(ends[earlier].last)
    before, after = ends[earlier], ends[later]
    gap_s, step = abs(after.start_s - before.end_s), after.start - before.end
    nearby = by_door = after.entry
    if gap_s < before.place_memory_s:
        squared = step.real**2 + step.imag**2
        walk_m = _WALK_M_PER_S * gap_s
        walked = _SAME_SPOT_M**2 + walk_m**2 / (1 + (walk_m / _FURTHEST_WALK_M) ** 2)
        nearby = before.stays * _normal(squared, _SAME_SPOT_M**2)
        nearby += (1 - before.stays) * _normal(squared, walked) + _MISPLACED / ROOM_M2
        by_door = (after.entry + _normal(squared, _SAME_DOOR_M**2)) / 2
    hidden = _lasting(gap_s, _HIDDEN_LYING_S if before.is_lying else _HIDDEN_S)
    if abs(after.start_s - before.resumes_s) < AT_ONCE_S:
        hidden += 1 / gap_s  # against newcomers, who have had all of the break to come in
    density = (1 - before.leaves) * nearby * hidden
    if after.start_s <= before.end_s:
        return float(_OVERLAP * density)
    density += before.leaves * before.comes_back * by_door * _lasting(gap_s, _AWAY_S)
    if before.successor == later:
        density += (1 - before.leaves) * hidden / ROOM_M2
        trust = _DECLINED + _TRACKER_ODDS * (1 - before.leaves) ** 2
        return float(density * (_CHANGED_BODY if after.begins_track else trust))
    if before.successor == NO_FRAGMENT and gap_s < CONTINUED_S:
        density *= _DECLINED
    return float(density if before.is_lying == after.is_lying else _NEW_POSTURE * density)


@kernel
def _lasting(gap_s: float, median_s: float) -> float:
    """The density of an absence's length. Its tail is long: nobody is ever given up."""
    return median_s / (median_s + gap_s) ** 2


@kernel
def _normal(squared_m2: float, variance: float) -> float:
    if squared_m2 > 30 * variance:
        return 0.0
    return math.exp(-squared_m2 / (2 * variance)) / (2 * math.pi * variance)
