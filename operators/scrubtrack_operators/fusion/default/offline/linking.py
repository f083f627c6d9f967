"""Join tracks into chains, across occlusions and between frames that lie far apart.

The odds of each possible link become a probability in view of its rivals, and the surest links are
made first. They tell more of each person's size and heading, which then decides the harder ones.
"""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import replace

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from scipy.spatial import KDTree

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
# By round, the share that is taken of the risk which `min_link_probability` allows.
_RISK_SHARES = (0.01, 0.02, 0.05, 0.1, 0.2, 0.5, 1, 1, 1)
_REVIEWS = 6
_REVIEW_GAP_S, _REVIEW_STEP_M = 3.0, 1.6  # links further apart than this are not exchanged
_CLEARLY_BETTER = 2.0  # the odds that an exchange needs
_HINDSIGHT_TRACKS = 60  # how many tracks on either side tell of a person's size
_LYING_ABSENCE_S, _LYING_ROUNDS = 600.0, 4  # a patient may be covered up for this long
_MAX_OVERLAP_S = 0.6  # a lifted track may outlast the start of its person's next by this much
_VELOCITY_MEMORY_S = 8.0  # how long a step between two tracks tells of their velocity
_BEYOND_S, _EDGE_M = 1.0, 0.3  # whoever would soon be this far outside the used floor is leaving
_ALONE_BACKING = 0.5  # so that it takes three lifted frames to be more than a chance
_LIFTED_SEEN_S = 0.05  # the worth of a height that was only ever lifted
_MIN_ODDS = 0.05  # weaker links can't be made, and hardly weigh as rivals
_INSTANT_S = 1e-3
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
    for _ in range(_REVIEWS):
        if not chains.review():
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
        self._start_s = frames.time_s[tracklets.first.frame_index]
        self._end_s = frames.time_s[tracklets.last.frame_index]
        self._activity_hull = ActivityHull(tracklets)
        self._evidence = _evidence(tracklets, frames, usual_m)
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
        earliest_s = np.maximum(self._end_s[ends] - _MAX_OVERLAP_S, self._start_s[ends])
        low = np.searchsorted(self._start_s[starts], earliest_s, "right")
        high = np.searchsorted(self._start_s[starts], self._end_s[ends] + max_absence_s, "right")
        if not (pairs := (high - low).sum()):
            return 0
        chain, chains = self.numbers()
        (whole,) = pool(chain, chains, self._evidence)
        leaving, arriving = self._sides(whole[chain], whole[chain])
        candidates = []
        for some in np.array_split(np.arange(len(ends)), 1 + pairs // _MAX_PAIRS_AT_ONCE):
            end = np.repeat(ends[some], (high - low)[some])
            start = starts[_spans(low[some], high[some])]
            odds = self._odds(odds_of, leaving, arriving, end, start)
            candidates.append([column[odds > _MIN_ODDS] for column in (end, start, odds)])
        end, start, odds = map(np.concatenate, zip(*candidates, strict=True))
        sure = link_probabilities(end, start, odds) > 1 - risk
        self._successor[end[sure]], self._predecessor[start[sure]] = start[sure], end[sure]
        return int(sure.sum())

    def review(self) -> int:
        """Exchange the partners of two links where hindsight clearly prefers that; count those.

        When a doubtful link was made, the chains on either side were short and said little.
        """
        one, other = self._neighbouring_links()
        if not len(one):
            return 0
        chain, _ = self.numbers()
        sides = self._sides(*_either_side(self._evidence, chain))
        end = np.concatenate([one, other, one, other])
        start = self._successor[np.concatenate([one, other, other, one])]
        a, b, c, d = self._odds(odds_of_going_on, *sides, end, start).reshape(4, -1)
        gain = c * d / (a * b + 1e-300)
        # One exchange changes the evidence for the others that are near in these two chains.
        changed: dict[int, list[int]] = defaultdict(list)
        ranks, chains = _rank_in_chain(chain).tolist(), chain.tolist()
        for pair in np.argsort(-gain, kind="stable")[: (gain > _CLEARLY_BETTER).sum()]:
            ends = np.array([one[pair], other[pair]])
            if all(abs(ranks[e] - r) > _HINDSIGHT_TRACKS for e in ends for r in changed[chains[e]]):
                self._successor[ends] = self._successor[ends[::-1]]
                self._predecessor[self._successor[ends]] = ends
                for e in ends:
                    changed[chains[e]].append(ranks[e])
        return sum(map(len, changed.values())) // 2

    def _neighbouring_links(self) -> tuple[Ints, Ints]:
        """The tracks from which two links start that are near in time and place."""
        linked = np.flatnonzero(self._successor != _UNLINKED)
        place = self._tracklets.last.centre[linked, :2] / _REVIEW_STEP_M
        points = np.column_stack([place, self._end_s[linked] / _REVIEW_GAP_S])
        one, other = linked[KDTree(points).query_pairs(1, output_type="ndarray").T]
        next_s = self._start_s[self._successor]
        is_possible = (next_s[one] > self._end_s[other]) & (next_s[other] > self._end_s[one])
        return one[is_possible], other[is_possible]

    def _sides(self, before: Floats, after: Floats) -> tuple[Side, Side]:
        """Every track's end and start, given the sums of `_evidence` up to it, and from it on."""
        return (
            self._side(self._tracklets.last, self._predecessor, _BEYOND_S, before),
            self._side(self._tracklets.first, self._successor, -_BEYOND_S, after),
        )

    def _odds(
        self, odds_of: _Odds, leaving: Side, arriving: Side, end: Ints, start: Ints
    ) -> Floats:
        """(L,) of the links from the tracks `end` to the tracks `start`."""
        before, after, covered_s = leaving[end], arriving[start], self._frames.covered_s
        missed_s = covered_s[after.ends.frame_index] - covered_s[before.ends.frame_index + 1]
        gap_s = self._start_s[start] - self._end_s[end]
        is_lifted = (before.ends.range_error != 0) | (after.ends.range_error != 0)
        is_possible = (gap_s > 0) | (is_lifted & (self._end_s[start] > self._end_s[end]))
        odds = odds_of(before, after, np.maximum(np.abs(gap_s), _INSTANT_S), missed_s.clip(0))
        return np.where(is_possible, odds, 0)

    def _side(self, ends: Ends, neighbour: Ints, beyond_s: float, sums: Floats) -> Side:
        """One end of every track. A brief track takes its velocity from the step to `neighbour`.

        `beyond_s` leads from that end into the time when the track was not seen.
        """
        own = np.minimum((self._end_s - self._start_s) / SETTLING_S, 1)
        time_s = self._frames.time_s[ends.frame_index]
        step_s = np.where(neighbour == _UNLINKED, np.inf, time_s - time_s[neighbour])
        step_s[step_s == 0] = np.inf
        borrowed = np.exp(-np.abs(step_s) / _VELOCITY_MEMORY_S)
        velocity = level(ends.centre - ends.centre[neighbour]) * (borrowed / step_s)
        velocity = np.where(borrowed > own, velocity, ends.velocity)
        sizes, precision, heights_m, weight, seen_s, backing, alone = sums.T
        return Side(
            ends=replace(ends, velocity=velocity),
            certainty=np.maximum(own, borrowed),
            size=sizes / precision,
            size_variance=1 / precision,
            stature_m=heights_m / weight,
            seen_s=np.maximum(seen_s, np.where(backing > 0, 1, _LIFTED_SEEN_S)),
            is_at_edge=self._activity_hull.excludes(
                level(ends.centre) + beyond_s * velocity, _EDGE_M
            ),
            is_lying=self._tracklets.stats.is_lying,
            backing=backing + _ALONE_BACKING * alone,
        )


def _evidence(tracklets: Tracklets, frames: Frames, usual_m: Floats) -> Floats:
    """(T, 7) what adds up along a chain, in the order in which `_side` reads it."""
    stats = tracklets.stats
    size, variance = body_size(stats.bones, usual_m)
    weight, height_m = stats.centre[:, 1], spread(stats.centre)[0][:, 2]
    # Frames that lie further apart than a second are still one measurement each.
    seen_s = weight * np.minimum(frames.step_s[tracklets.last.frame_index], 1)
    sums = size / variance, 1 / variance, height_m * weight, weight, seen_s
    return np.column_stack([*sums, stats.backing, stats.alone])


def _either_side(values: Floats, chain: Ints) -> tuple[Floats, Floats]:
    """The sums of `values` over each track and those just before it in its chain; and after."""
    order, rank = np.argsort(chain, kind="stable"), _rank_in_chain(chain)
    sums = np.cumsum(np.vstack([np.zeros_like(values[0]), values[order]]), axis=0)
    own = np.argsort(order)
    low = own - np.minimum(rank, _HINDSIGHT_TRACKS)
    high = own + np.minimum(np.bincount(chain)[chain] - rank, _HINDSIGHT_TRACKS + 1)
    return sums[own] - sums[low] + values, sums[high] - sums[own + 1] + values


def _rank_in_chain(chain: Ints) -> Ints:
    order, counts = np.argsort(chain, kind="stable"), np.bincount(chain)
    rank: Ints = np.argsort(order) - (np.cumsum(counts) - counts)[chain]
    return rank


def _spans(low: Ints, high: Ints) -> Ints:
    """The ranges from each `low` to its `high`, end to end."""
    counts = high - low
    spans: Ints = np.arange(counts.sum()) + np.repeat(high - np.cumsum(counts), counts)
    return spans
