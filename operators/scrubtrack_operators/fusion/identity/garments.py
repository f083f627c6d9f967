"""Lead aprons and coats on hooks, which a detector may take for people as surely as anybody."""

import numpy as np

from scrubtrack_operators.fusion.identity.body import level
from scrubtrack_operators.fusion.identity.fragments import Fragments
from scrubtrack_operators.model.arrays import Bools, Ints

_HOOK_M = 0.3
_MOSTLY = 0.75


def find_garments(parts: Fragments, fragment: Ints, max_still_s: float) -> Bools:
    """(N,) the fragments, given their `parts` of up to a minute, that are of such a thing.

    It hangs upright at one place for over `max_still_s`, its hands never move, and it never walked
    there. A patient lies, sits or reclines, and somebody who watches has come from somewhere.
    """
    count, place, duration_s = fragment.max() + 1, level(parts.place), parts.duration_s
    unjudged = (parts.hanging > 0.5) & parts.is_frozen
    is_garment = np.zeros(count, bool)
    while duration_s[unjudged].sum() > max_still_s:
        hook = place[np.argmax(duration_s * unjudged)]
        there = np.abs(place - hook) < _HOOK_M
        stays = np.bincount(fragment, ~there | (parts.reach_m > 2 * _HOOK_M), count) == 0
        frozen_s = duration_s[unjudged & there & stays[fragment]].sum()
        if frozen_s > max(max_still_s, _MOSTLY * duration_s[there].sum()):
            is_garment |= stays
        unjudged &= ~there
    return is_garment
