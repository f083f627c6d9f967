"""Join tracks into people, across occlusions and between frames that lie far apart.

Every way to go on from one track to a later one gets odds from motion, facing, body size and 2D
identities. Odds become probabilities in view of all rival links, and the surest links are made
first: they tell more of each person's size and heading, which then decides the harder ones.
"""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from scipy.special import i0

from scrubtrack_operators.fusion.default.coverage import Frames
from scrubtrack_operators.fusion.default.settings import FusionSettings
from scrubtrack_operators.fusion.default.tracklets import (
    SETTLING_S,
    Complexes,
    Ends,
    Tracklets,
    level,
)
from scrubtrack_operators.model.arrays import Bools, Floats, Ints
from scrubtrack_operators.model.detections import NO_TRACK

_STRANGERS = 2e-4  # per m²: the density of tracks that start with no past
_MISS_S = 0.3
_MISS_P = 2.0
_PLACE_M = 0.08
_SWAY = 0.04
_STAY_S = 8.0
_WALK_M_S = 0.7
_HEADING_S = 1.2
_HEIGHT_M = 0.04
_SIZE_SPREAD = 0.06
_SIZE_ERROR = 0.015
_LABEL_ODDS = 10.0
_TURN = 5.0
_AHEAD = 2.5
_LYING_ABSENCE_S = 600.0
_CHUNK = 1000
_MIN_ODDS = 0.05


@dataclass(frozen=True, eq=False)
class _Motion:
    """(T,) velocities at one end of each track, and from 0 to 1 how well those are known."""

    velocity: Complexes
    certainty: Floats


class Linker:
    """Chains of tracks. `successor` and `predecessor` are (T,) indices, or -1."""

    def __init__(self, tracklets: Tracklets, frames: Frames, usual_m: Floats) -> None:
        self._tracklets = tracklets
        self._frames = frames
        self._usual_m = usual_m
        self._start_s = frames.time_s[tracklets.first.slot]
        self._end_s = frames.time_s[tracklets.last.slot]
        self._successor = np.full(len(tracklets), -1)
        self._predecessor = np.full(len(tracklets), -1)

    def link(self, settings: FusionSettings) -> tuple[Ints, int]:
        """(T,) each track's chain, numbered in order of appearance, and how many there are."""
        everybody = np.ones(len(self._tracklets), bool)
        for doubt in (0.05, 0.15, 0.3, 0.6, 1, 1, 1):
            self._round(
                everybody, settings.max_absence_s, 1 - doubt * (1 - settings.min_link_probability)
            )
        for _ in range(3):
            self._round(
                self._tracklets.tallies.is_lying, _LYING_ABSENCE_S, settings.min_link_probability
            )
        return self._chains()

    def _chains(self) -> tuple[Ints, int]:
        count = len(self._tracklets)
        linked = np.flatnonzero(self._successor >= 0)
        links = coo_array((np.ones(len(linked)), (linked, self._successor[linked])), (count, count))
        chains, chain = connected_components(links, directed=False)
        return chain, chains

    def _round(self, eligible: Bools, max_absence_s: float, min_probability: float) -> None:
        ends = np.flatnonzero(eligible & (self._successor < 0))
        starts = np.flatnonzero(eligible & (self._predecessor < 0))
        if not len(ends):
            return
        chain, chains = self._chains()
        size, precision = self._tracklets.tallies.pooled(chain, chains).size(self._usual_m)
        size, size_variance = size[chain], (1 / (precision + 1e-9) + _SIZE_ERROR**2)[chain]
        first, last = self._tracklets.first, self._tracklets.last
        leaving = self._motion(last, self._predecessor)
        arriving = self._motion(first, self._successor)
        found = []
        for chunk in np.array_split(ends, 1 + len(ends) // _CHUNK):
            a, b = self._candidates(chunk, starts, max_absence_s)
            odds = self._odds(a, b, leaving, arriving)
            odds *= _size_odds(size[a], size_variance[a], size[b], size_variance[b])
            found.append((a[odds > _MIN_ODDS], b[odds > _MIN_ODDS], odds[odds > _MIN_ODDS]))
        a, b, odds = map(np.concatenate, zip(*found, strict=True))
        probability = _probabilities(a, b, odds)
        sure = np.flatnonzero(probability > min_probability)
        self._successor[a[sure]], self._predecessor[b[sure]] = b[sure], a[sure]

    def _candidates(self, ends: Ints, starts: Ints, max_absence_s: float) -> tuple[Ints, Ints]:
        """Every pair of an end and a start that follows it in time."""
        low = np.searchsorted(self._start_s[starts], self._end_s[ends], "right")
        high = np.searchsorted(self._start_s[starts], self._end_s[ends] + max_absence_s, "right")
        counts = high - low
        offsets = np.arange(counts.sum()) - np.repeat(np.cumsum(counts) - counts, counts)
        return np.repeat(ends, counts), starts[np.repeat(low, counts) + offsets]

    def _motion(self, ends: Ends, neighbour: Ints) -> _Motion:
        """A track's own velocity, or if it is too brief, that of the step to its `neighbour`."""
        own = np.minimum((self._end_s - self._start_s) / SETTLING_S, 1)
        time_s = self._frames.time_s[ends.slot]
        step_s = np.where(neighbour < 0, np.inf, time_s - time_s[neighbour])
        velocity = level(ends.centre - ends.centre[neighbour]) / step_s
        borrowed = np.exp(-np.abs(step_s) / (4 * _HEADING_S))
        use = borrowed > own
        return _Motion(np.where(use, borrowed * velocity, ends.velocity), np.maximum(own, borrowed))

    def _odds(self, a: Ints, b: Ints, leaving: _Motion, arriving: _Motion) -> Floats:
        end, start = self._tracklets.last[a], self._tracklets.first[b]
        gap_s = self._start_s[b] - self._end_s[a]
        is_lying = self._tracklets.tallies.is_lying
        lying = is_lying[a] & is_lying[b]
        step = level(start.centre - end.centre)
        va, vb = leaving.velocity[a], arriving.velocity[b]
        known = (leaving.certainty[a] + arriving.certainty[b]) / 2

        rest_s = np.where(lying, 0, gap_s)
        stays = np.exp(-rest_s / _STAY_S) * (
            0.05 + 0.6 * np.exp(-(np.abs(va) ** 2 + np.abs(vb) ** 2) / 0.5**2)
        )
        staying = _normal(step, _PLACE_M**2 + _SWAY**2 * rest_s) * _aligned(
            end.facing * start.facing.conj(), _TURN
        )

        reach_s = _HEADING_S * np.tanh(gap_s / (2 * _HEADING_S))
        free = _WALK_M_S**2 * gap_s**2 / (1 + gap_s / (2 * _HEADING_S))
        variance = _PLACE_M**2 + free * (1 - 0.7 * known / (1 + gap_s / 4))
        heading = step / np.maximum(np.abs(step), 0.3)
        sureness = _AHEAD / (1 + gap_s / 2) * 1.5
        walking = _normal(step - reach_s * (va + vb), variance)
        walking *= _aligned(end.facing * heading.conj(), sureness) * _aligned(
            start.facing * heading.conj(), sureness
        )
        walking *= _aligned(end.facing * start.facing.conj(), 3 * np.exp(-gap_s / 0.7))

        missed_s = self._frames.watched_s[start.slot] - self._frames.watched_s[end.slot + 1]
        hidden = np.where(
            lying, 1 / (1 + missed_s / _MISS_S) ** 0.5, 1 / (1 + missed_s / _MISS_S) ** _MISS_P
        )
        rise = (start.centre[:, 2] - end.centre[:, 2]) / _HEIGHT_M
        height = 0.1 + 1.5 * np.exp(-(rise**2) / 2)
        shared = ((end.label == start.label) & (end.label != NO_TRACK)).sum(axis=1)
        density = stays * staying + (1 - stays) * walking * ~lying
        odds: Floats = density / _STRANGERS * hidden * height * _LABEL_ODDS ** np.minimum(shared, 3)
        return odds * np.where(is_lying[a] == is_lying[b], 1, 0.05)


def _normal(miss: Complexes, variance: Floats) -> Floats:
    """The density per m² of a round Gaussian along the floor."""
    density: Floats = np.exp(-(np.abs(miss) ** 2) / (2 * variance)) / (2 * np.pi * variance)
    return density


def _aligned(turn: Complexes, sureness: Floats | float) -> Floats:
    """The odds of a `turn` that should be small against any turn: von Mises's, with outliers."""
    odds: Floats = 0.1 + 0.9 * np.exp(sureness * turn.real) / i0(sureness * np.abs(turn))
    return odds


def _size_odds(a: Floats, a_variance: Floats, b: Floats, b_variance: Floats) -> Floats:
    """The odds that two measured sizes are one person's rather than two people's."""
    same = a_variance + b_variance
    other = same + 2 * _SIZE_SPREAD**2
    odds: Floats = np.sqrt(other / same) * np.exp((a - b) ** 2 / 2 * (1 / other - 1 / same))
    return 0.02 + odds


def _probabilities(a: Ints, b: Ints, odds: Floats) -> Floats:
    """The probability of each link from end `a` to start `b`, given that each is used only once.

    This is belief propagation on the links' bipartite graph (Williams and Lau, 2014).
    """
    free = np.ones(len(odds))
    for _ in range(30):
        wish = odds * free
        offer = odds / (1 + np.maximum(np.bincount(a, wish)[a] - wish, 0))
        free = 1 / (1 + np.maximum(np.bincount(b, offer)[b] - offer, 0))
    wish = odds * free
    by_end = wish / (1 + np.bincount(a, wish)[a])
    by_start = offer / (1 + np.bincount(b, offer)[b])
    return np.minimum(by_end, by_start)
