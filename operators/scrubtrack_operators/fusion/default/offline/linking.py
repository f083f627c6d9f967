"""Join tracks into chains, across occlusions and between frames that lie far apart.

The odds of each possible link become a probability in view of its rivals, and the surest links are
made first. They tell more of each person's size and heading, which then decides the harder ones.
"""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from scrubtrack_operators.fusion.default.offline.activity_hull import ActivityHull
from scrubtrack_operators.fusion.default.offline.continuity import (
    Side,
    odds_of_going_on,
    odds_of_lying_on,
)
from scrubtrack_operators.fusion.default.offline.coverage import Frames
from scrubtrack_operators.fusion.default.offline.track_stats import body_size, pool, spread
from scrubtrack_operators.fusion.default.offline.tracklets import SETTLING_S, Ends, Tracklets, level
from scrubtrack_operators.fusion.default.settings import FusionSettings
from scrubtrack_operators.model.arrays import Bools, Floats, Ints

_Odds = Callable[[Side, Side, Floats, Floats], Floats]

_UNLINKED = -1
_RISK_SHARES = (
    0.01,
    0.02,
    0.05,
    0.1,
    0.2,
    0.5,
    1,
    1,
    1,
)  # by round, as shares of the doubt allowed
_LYING_ABSENCE_S, _LYING_ROUNDS = 600.0, 4
_VELOCITY_MEMORY_S = 8.0
_BEYOND_S = 1.0
_MIN_ODDS = 0.05
_MAX_PAIRS_AT_ONCE = 50_000
_PROPAGATIONS = 30


def link(
    tracklets: Tracklets, frames: Frames, usual_m: Floats, settings: FusionSettings
) -> tuple[Ints, int]:
    """(T,) each track's chain, numbered in order of appearance, and how many there are."""
    chains = _Chains(tracklets, frames, usual_m)
    everybody, risk = np.ones(len(tracklets), bool), 1 - settings.min_link_probability
    for share in _RISK_SHARES:
        made = chains.extend(everybody, odds_of_going_on, settings.max_absence_s, share * risk)
        if share == 1 and not made:
            break
    for _ in range(_LYING_ROUNDS):
        if not chains.extend(tracklets.stats.is_lying, odds_of_lying_on, _LYING_ABSENCE_S, risk):
            break
    return chains.numbers()


def link_probabilities(end: Ints, start: Ints, odds: Floats) -> Floats:
    """The probability of each link, given that an `end` or a `start` is in one link at most.

    This is loopy belief propagation on the bipartite graph of the links.
    """
    start_is_free = offer = np.ones(len(odds))
    for _ in range(_PROPAGATIONS):
        offer = odds / (1 + _of_rivals(end, odds * start_is_free))
        start_is_free = 1 / (1 + _of_rivals(start, offer))
    # Seen from either side, the shares add up to less than 1: no two rivals can pass one half.
    by_end = odds * start_is_free / (1 + np.bincount(end, odds * start_is_free)[end])
    probability: Floats = np.minimum(by_end, offer / (1 + np.bincount(start, offer)[start]))
    return probability


def _of_rivals(group: Ints, values: Floats) -> Floats:
    """For each of `values`, the sum of the others in its group."""
    others: Floats = np.maximum(np.bincount(group, values)[group] - values, 0)
    return others


class _Chains:
    """The links made so far between tracks, which come in order of birth."""

    def __init__(self, tracklets: Tracklets, frames: Frames, usual_m: Floats) -> None:
        self._tracklets = tracklets
        self._frames = frames
        self._usual_m = usual_m
        self._start_s = frames.time_s[tracklets.first.frame_index]
        self._end_s = frames.time_s[tracklets.last.frame_index]
        self._activity_hull = ActivityHull(tracklets)
        self._successor = np.full(len(tracklets), _UNLINKED)
        self._predecessor = np.full(len(tracklets), _UNLINKED)

    def numbers(self) -> tuple[Ints, int]:
        count = len(self._tracklets)
        linked = np.flatnonzero(self._successor != _UNLINKED)
        links = coo_array((np.ones(len(linked)), (linked, self._successor[linked])), (count, count))
        chains, chain = connected_components(links, directed=False)
        return chain, chains

    def extend(self, eligible: Bools, odds_of: _Odds, max_absence_s: float, risk: float) -> int:
        """Make and count the links of `eligible` tracks whose chance of error is under `risk`."""
        ends = np.flatnonzero(eligible & (self._successor == _UNLINKED))
        starts = np.flatnonzero(eligible & (self._predecessor == _UNLINKED))
        low = np.searchsorted(self._start_s[starts], self._end_s[ends], "right")
        high = np.searchsorted(self._start_s[starts], self._end_s[ends] + max_absence_s, "right")
        if not (pairs := (high - low).sum()):
            return 0
        leaving = self._side(self._tracklets.last, self._predecessor, _BEYOND_S)
        arriving = self._side(self._tracklets.first, self._successor, -_BEYOND_S)
        covered_s, candidates = self._frames.covered_s, []
        for some in np.array_split(np.arange(len(ends)), 1 + pairs // _MAX_PAIRS_AT_ONCE):
            end, start = (
                np.repeat(ends[some], (high - low)[some]),
                starts[_spans(low[some], high[some])],
            )
            before, after = leaving[end], arriving[start]
            missed_s = covered_s[after.ends.frame_index] - covered_s[before.ends.frame_index + 1]
            odds = odds_of(before, after, self._start_s[start] - self._end_s[end], missed_s)
            candidates.append([column[odds > _MIN_ODDS] for column in (end, start, odds)])
        end, start, odds = map(np.concatenate, zip(*candidates, strict=True))
        sure = link_probabilities(end, start, odds) > 1 - risk
        self._successor[end[sure]], self._predecessor[start[sure]] = start[sure], end[sure]
        return int(sure.sum())

    def _side(self, ends: Ends, neighbour: Ints, beyond_s: float) -> Side:
        """One end of every track. A brief track takes its velocity from the step to `neighbour`.

        `beyond_s` leads from that end into the time when the track was not seen.
        """
        own = np.minimum((self._end_s - self._start_s) / SETTLING_S, 1)
        time_s = self._frames.time_s[ends.frame_index]
        step_s = np.where(neighbour == _UNLINKED, np.inf, time_s - time_s[neighbour])
        borrowed = np.exp(-np.abs(step_s) / _VELOCITY_MEMORY_S)
        velocity = level(ends.centre - ends.centre[neighbour]) * (borrowed / step_s)
        chain, chains = self.numbers()
        stats = self._tracklets.stats
        size, variance = body_size(pool(stats.bones, chain, chains), self._usual_m)
        centre = pool(stats.centre, chain, chains)
        # Frames that lie further apart than a second are still one look each.
        seen_s = stats.centre[:, 0] * np.minimum(self._frames.step_s[ends.frame_index], 1)
        velocity = np.where(borrowed > own, velocity, ends.velocity)
        return Side(
            replace(ends, velocity=velocity),
            np.maximum(own, borrowed),
            size[chain],
            variance[chain],
            spread(centre)[0][chain, 2],
            np.maximum(pool(seen_s, chain, chains), 1)[chain],
            self._activity_hull.excludes(level(ends.centre) + beyond_s * velocity),
            stats.is_lying,
            pool(stats.backing, chain, chains)[chain],
        )


def _spans(low: Ints, high: Ints) -> Ints:
    """The ranges from each `low` to its `high`, end to end."""
    counts = high - low
    spans: Ints = np.arange(counts.sum()) + np.repeat(high - np.cumsum(counts), counts)
    return spans
