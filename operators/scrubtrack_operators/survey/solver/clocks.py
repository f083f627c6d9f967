"""Clocks that are too far off for the adjustment: a walker's rays meet at one pair of times only.

Each pair of cameras is timed on its own, and the clearest pairs then link all into one clock.
"""

from dataclasses import dataclass, replace

import numpy as np

from scrubtrack_operators.model.arrays import Floats
from scrubtrack_operators.survey.cameras.consensus import CameraConsensus, Pair
from scrubtrack_operators.survey.cameras.corrections import NO_LAG, Lag
from scrubtrack_operators.survey.cameras.epipolar import above_chance, compare
from scrubtrack_operators.survey.cameras.evidence import is_sure
from scrubtrack_operators.survey.cameras.retiming import nearest_frame, retime
from scrubtrack_operators.survey.cameras.samples import STEP_S, pair_within, thinned
from scrubtrack_operators.survey.solver.lag_table import LagTable
from scrubtrack_operators.survey.solver.refinement import MATCHING_M

NEAR_S = 2.0  # clocks are sought this far all through a recording, and further in one stretch

_STRETCH_S = 1500.0  # ten minutes' offset leaves a quarter of an hour in common
_PROBES = 200
_MAX_PARTNERS = 3
_CONFIRMED, _FOUND = 4.0, 7.0  # strengths: of the present clock, and of the best of many others


@dataclass(frozen=True)
class _Link:
    """The first camera of `pair` lags the second by `lag`."""

    pair: Pair
    lag: Lag
    strength: float


def can_check_clocks(consensus: CameraConsensus, max_lag_s: float) -> bool:
    return consensus.sampler.frame_s <= min(max_lag_s, NEAR_S)


def synchronise(consensus: CameraConsensus, max_lag_s: float) -> CameraConsensus:
    """Set the clocks to a tenth of a second or so, where the poses are nearly right."""
    if not can_check_clocks(consensus, max_lag_s) or not consensus.pairs:
        return consensus
    group, near_s = list(range(len(consensus.corrections))), min(NEAR_S, max_lag_s)
    lags = [NO_LAG] * len(group)
    time_s = _steps_s(consensus)
    dense = consensus.at(time_s[nearest_frame(consensus.time_s, time_s, near_s) >= 0], moving=False)
    links = filter(
        None, (_link(dense, one, [other], near_s + STEP_S) for one, other in dense.pairs)
    )
    for link in sorted(links, key=lambda each: -each.strength):
        _join(link, group, lags)
    if max_lag_s > near_s and len({group[camera] for camera in consensus.active}) > 1:
        dense = dense if len(dense.time_s) == len(time_s) else busiest_stretch(consensus)
        for pair in sorted(dense.pairs, key=lambda pair: -min(map(dense.places, pair))):
            one, other = sorted(pair, key=lambda camera: group.count(group[camera]))
            if group[one] != group[other]:
                clock = group[other], lags[other]
                alike = [each for each in dense.partners(one) if (group[each], lags[each]) == clock]
                partners = list(dict.fromkeys([other, *alike]))[:_MAX_PARTNERS]
                if far := _link(dense, one, partners, max_lag_s + NEAR_S):
                    _join(far, group, lags)
    if all(lag == NO_LAG for lag in lags):
        return consensus
    corrections = zip(consensus.corrections, lags, strict=True)
    changed = [replace(own, lag=own.lag.after(lag)) for own, lag in corrections]
    return CameraConsensus.spread(consensus.sampler, changed)


def busiest_stretch(consensus: CameraConsensus) -> CameraConsensus:
    """The cameras at every step of the stretch in which people move most, or of all there is."""
    time_s, seen = _steps_s(consensus), consensus.people
    steps = int(_STRETCH_S / STEP_S)
    moves = np.zeros(len(time_s) + 1)
    for own in seen:
        np.add.at(moves, time_s.searchsorted(consensus.time_s[own.moment]), own.weight)
    total = np.r_[0, np.cumsum(moves)]
    start = int((total[steps:] - total[:-steps]).argmax()) if len(time_s) > steps else 0
    return consensus.at(time_s[start : start + steps], moving=False)


def _steps_s(consensus: CameraConsensus) -> Floats:
    """The frames of the whole recording, thinned to a step in which a walker moves little."""
    sampler = consensus.sampler
    time_s = retime(sampler.timeline, [own.lag for own in consensus.corrections]).time_s
    return time_s[:: max(1, round(STEP_S / sampler.frame_s))]


def _link(dense: CameraConsensus, camera: int, partners: list[int], reach_s: float) -> _Link | None:
    """What people show of a camera's clock, if anything, against `partners` that share one."""
    rows, weight = thinned(dense.bundle(camera).people.weight, _PROBES)
    probes, tables = dense.bundle(camera)[rows], []
    probe_s = dense.time_s[probes.people.moment]
    for other in map(dense.bundle, partners):
        left, right = pair_within(probe_s, dense.time_s[other.people.moment], reach_s)
        similarity = above_chance(compare(probes, other, (left, right), MATCHING_M))
        cells = left, other.people.moment[right]
        tables.append(LagTable.of(probe_s, weight, dense.time_s, cells, similarity))
    table = replace(tables[0], gain=np.sum([each.gain for each in tables], axis=0))
    is_plain = table.steady(reach_s) == NO_LAG and table.holds_throughout(NO_LAG)
    lag = NO_LAG if is_plain else table.best(reach_s)
    is_better = is_sure(table.along(lag) - table.along(NO_LAG), 3) and table.strength(lag) > _FOUND
    lag = lag if is_better else NO_LAG
    # Near clocks are tried first, and must not pass for one that only crosses them.
    is_whole = reach_s > NEAR_S + STEP_S or table.holds_throughout(lag)
    strength = table.strength(lag)
    return (
        _Link((camera, partners[0]), lag, strength) if strength > _CONFIRMED and is_whole else None
    )


def _join(link: _Link, group: list[int], lags: list[Lag]) -> None:
    """Put the smaller of two groups of cameras on the clock of the larger."""
    (one, other), lag = link.pair, link.lag
    if group[one] == group[other]:
        return
    if group.count(group[one]) >= group.count(group[other]):
        one, other, lag = other, one, lag.inverse()
    change, joining = lags[one].inverse().after(lag).after(lags[other]), group[one]
    for camera in range(len(group)):
        if group[camera] == joining:
            group[camera], lags[camera] = group[other], lags[camera].after(change)
