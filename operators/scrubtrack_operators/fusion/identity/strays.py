"""Brief tracks that are nobody's: a person neither comes from nowhere nor vanishes into it."""

import numpy as np

from scrubtrack_operators.fusion.identity.exits import AT_ONCE_S, Exits
from scrubtrack_operators.fusion.identity.fragments import Fragments
from scrubtrack_operators.model.arrays import Bools, Floats, Ints

_BRIEF_S = 20.0
_CONFIRMED = 0.3  # the share of somebody's time for which two cameras must agree on a trunk


def find_strays(fragments: Fragments, person: Ints) -> Bools:
    """Which `fragments` are of a `person` who was barely seen, away from any door.

    That is a false track, or a poor one of somebody who is counted already. It is judged only while
    somebody else is well seen before and after it, so not at a break or with a single camera,
    and only where frames are too close for anybody to come and go between them.
    """
    duration_s = fragments.duration_s
    total_s = np.bincount(person, duration_s)[person]
    confirmed_s = np.bincount(person, duration_s * fragments.confirmed)[person]
    is_confirmed = confirmed_s > _CONFIRMED * total_s
    at_door = Exits.of(fragments).at_door
    others = fragments[is_confirmed]
    is_watched = fragments.sample_s < AT_ONCE_S
    is_watched &= _is_within(fragments.start_s - AT_ONCE_S, others)
    is_watched &= _is_within(fragments.end_s + AT_ONCE_S, others)
    is_doubtful = ~is_confirmed & (total_s < _BRIEF_S) & is_watched & ~at_door
    is_stray: Bools = np.bincount(person, ~is_doubtful)[person] == 0
    return is_stray


def _is_within(time_s: Floats, fragments: Fragments) -> Bools:
    """Whether any of `fragments`, which come in order, lasts over each time."""
    until_s = np.maximum.accumulate(np.r_[-np.inf, fragments.end_s])
    within: Bools = until_s[np.searchsorted(fragments.start_s, time_s, "right")] >= time_s
    return within
