"""Things that pass for people but stay in one place: aprons and coats on hooks, and pictures."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from scrubtrack_operators.fusion.identity.body import level
from scrubtrack_operators.fusion.identity.fragments import Fragments
from scrubtrack_operators.model.arrays import Bools, Floats, Ints

_HOOK_M, _MOSTLY = 0.3, 0.75
_SPOT_M, _WALK_M = 0.8, 2.0  # wide, since one camera tells little of a thing's distance
_FEWEST_APPEARANCES = 3
_STANDING_SHOULDERS_M = 1.15


def find_garments(parts: Fragments, fragment: Ints, max_still_s: float) -> Bools:
    """Which `parts`, of these fragments, are of a garment that several cameras see.

    It hangs upright at one place for over `max_still_s`, its hands never move, and it never walked
    there. A patient lies, sits or reclines, and somebody who watches has come from somewhere.
    """
    place, duration_s = level(parts.place), parts.duration_s
    unjudged = (parts.hanging > 0.5) & parts.is_frozen
    is_garment = np.zeros(len(parts), bool)
    while duration_s[unjudged].sum() > max_still_s:
        there = np.abs(place - place[np.argmax(duration_s * unjudged)]) < _HOOK_M
        stays = _holds_throughout(there & (parts.reach_m < 2 * _HOOK_M), fragment)
        frozen_s = duration_s[unjudged & stays].sum()
        if frozen_s > max(max_still_s, _MOSTLY * duration_s[there].sum()):
            is_garment |= stays
        unjudged &= ~there
    return is_garment


def find_recurring_glimpses(parts: Fragments, max_still_s: float) -> Bools:
    """Which `parts` are of something that one camera takes for a standing person now and then.

    Its tracks begin and end on one spot for over `max_still_s`, and no two cameras ever agree on
    its trunk. Somebody who is often hidden at their post has come there in plain view.
    """
    place, duration_s = level(parts.place), parts.duration_s

    def of_track(values: NDArray[Any]) -> Floats:
        total_s = np.bincount(parts.track, duration_s)[parts.track]
        return np.asarray(np.bincount(parts.track, duration_s * values)[parts.track] / total_s)

    spot = of_track(place.real) + 1j * of_track(place.imag)
    away_m = np.abs(place - spot) + parts.reach_m
    stands = (parts.lying < 0.5) & (parts.place[:, 2] > _STANDING_SHOULDERS_M)
    is_confirmed = of_track(parts.confirmed) > 0
    unjudged = ~is_confirmed & (of_track(stands) > _MOSTLY) & (of_track(away_m < _WALK_M) > _MOSTLY)
    unjudged &= is_confirmed.any()  # or one camera is all there is, and everybody is a glimpse
    is_thing = np.zeros(len(parts), bool)
    while unjudged.any():
        middle = spot[np.argmax(unjudged * duration_s)]
        there = unjudged & (np.abs(spot - middle) < _SPOT_M)
        recurs = len(np.unique(parts.track[there])) >= _FEWEST_APPEARANCES
        if recurs and np.ptp(parts.start_s[there]) > max_still_s:
            is_post = (np.abs(place[is_confirmed] - middle) < _HOOK_M).any()
            is_thing |= there & ~is_post
        unjudged &= ~there
    return is_thing


def _holds_throughout(holds: Bools, group: Ints) -> Bools:
    """For each row, whether all rows of its group hold."""
    throughout: Bools = np.bincount(group, ~holds)[group] == 0
    return throughout
