"""Bring cameras to agree: adjust those that have a pose, and find one for those that are lost."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from scrubtrack_operators.model.camera import Camera
from scrubtrack_operators.survey.cameras.consensus import CameraConsensus
from scrubtrack_operators.survey.cameras.corrections import Correction, placed
from scrubtrack_operators.survey.solver.adjustment import BARREL, PRINCIPAL, Prior, Spread
from scrubtrack_operators.survey.solver.agreement import agreeing
from scrubtrack_operators.survey.solver.clocks import busiest_stretch, can_check_clocks, synchronise
from scrubtrack_operators.survey.solver.frame import room_frame
from scrubtrack_operators.survey.solver.matching import MatchedPeople
from scrubtrack_operators.survey.solver.placement import (
    FloorPaths,
    FloorTransform,
    match_on_floor,
    place,
)
from scrubtrack_operators.survey.solver.refinement import NARROWING_M, converge, fit_to, refine
from scrubtrack_operators.survey.solver.upright import level

_TURN_DEG, _SHIFT_M, _CLOCK_S = 8.0, 0.5, 0.3  # what a first guess may be off by
_SETTLED = 1.5  # a fit that gains less had started from about the right place
_LIKELY, _POSSIBLE = 0.3, 0.08  # scores of a placement
_WEAK = 0.5  # of the others' support; sound cameras in real rooms have been seen at a half
_MAX_SEEDS = 3
_OTHER_RATE = 0.03


@dataclass(frozen=True, eq=False)
class Knowledge:
    """What is known before people are looked at.

    Attributes:
        lenses, lens_spread: each camera's likeliest lens, and how far the true one may be from it.
        max_lag_s: how far a clock may be off.
    """

    lenses: Sequence[Camera]
    lens_spread: Spread
    max_lag_s: float

    def prior(self, consensus: CameraConsensus) -> Prior:
        """These lenses, and no more of the poses and clocks than that they are roughly right."""
        poses = zip(self.lenses, consensus.cameras, strict=True)
        clock_s = _CLOCK_S * can_check_clocks(consensus, self.max_lag_s)
        spread = replace(
            self.lens_spread, turn_deg=_TURN_DEG, shift_m=_SHIFT_M, lag_s=clock_s, slip_s=clock_s
        )
        return Prior.about([placed(lens, own.rotation, own.centre) for lens, own in poses], spread)


def from_calibration(start: CameraConsensus, known: Knowledge) -> CameraConsensus:
    """The active cameras of `start` as they agree best, in any frame. The others are left out."""
    timed = synchronise(start, known.max_lag_s)
    if agreeing(timed) == start.active:
        state = converge(timed, known.prior(timed)).consensus
        if state.support().total < _SETTLED * timed.support().total:
            return _retried(state, start, known)
    return _retried(_complete(_settle(timed, known), start, known), start, known)


def from_nothing(start: CameraConsensus, known: Knowledge) -> CameraConsensus:
    """As `from_calibration`, with no regard to the poses of `start`."""
    return _retried(_complete(start.keeping(()), start, known), start, known)


def _settle(rough: CameraConsensus, known: Knowledge) -> CameraConsensus:
    """From poses that are some degrees off, and clocks that may be far off."""
    state = refine(rough, _without_distortion(known.prior(rough)), NARROWING_M).consensus
    state = synchronise(state, known.max_lag_s)
    return converge(state, known.prior(state)).consensus


def _complete(state: CameraConsensus, start: CameraConsensus, known: Knowledge) -> CameraConsensus:
    """Add lost cameras to those that agree; and while most are lost, begin anew from one."""
    best = _extended(_trusted(state, known, searched=False), start, known)
    for seed in sorted(start.active, key=start.places, reverse=True)[:_MAX_SEEDS]:
        if 2 * len(best.active) > len(start.active) or seed in best.active:
            continue
        alone = start.keeping([seed]).amend({seed: _levelled(start, seed, known)})
        trial = _extended(_trusted(_grown(alone, start, known), known), start, known)
        best = max(best, trial, key=lambda each: len(each.active))
    lost = set(start.active) - set(best.active)
    return best.amend({index: start.corrections[index].unused() for index in lost})


def _retried(state: CameraConsensus, start: CameraConsensus, known: Knowledge) -> CameraConsensus:
    """Place anew those that agree much less than the rest: they may suit only some people."""
    weak = [
        i for i in state.active if state.support(i).share < _WEAK * state.support_without(i).share
    ]
    strong = state.keeping(set(state.active) - set(weak))
    if not weak or not strong.pairs:
        return state
    again = _grown(strong.transformed(room_frame(strong)), start.keeping(state.active), known)
    is_better = agreeing(again, searched=True) == state.active and (
        again.support().share > state.support().share
    )
    return again if is_better else state


def _extended(state: CameraConsensus, start: CameraConsensus, known: Knowledge) -> CameraConsensus:
    """`state`, whose cameras agree, grown for as long as more come to agree."""
    while state.active and state.active != start.active:
        grown = _trusted(_grown(state.transformed(room_frame(state)), start, known), known)
        if len(grown.active) <= len(state.active):
            break
        state = grown
    return state


def _trusted(state: CameraConsensus, known: Knowledge, *, searched: bool = True) -> CameraConsensus:
    """Only the cameras that agree, adjusted without the others' pull."""
    cameras = agreeing(state, searched=searched)
    if cameras == state.active or not cameras:
        return state.keeping(cameras)
    state = converge(state.keeping(cameras), known.prior(state)).consensus
    return state.keeping(agreeing(state, searched=searched))


def _grown(state: CameraConsensus, start: CameraConsensus, known: Knowledge) -> CameraConsensus:
    """`state`, whose floor is z = 0, with every lost camera for which a place can be found."""
    lost = sorted(set(start.active) - set(state.active), key=start.places, reverse=True)
    everyone = state.amend({index: _levelled(start, index, known) for index in lost})
    dense = busiest_stretch(everyone)
    paths = FloorPaths.of(dense, state.active[0])
    for index in state.active[1:]:
        paths = paths.with_new(FloorPaths.of(dense, index))
    found = _placed(dense, lost, paths, known, len(state.active))
    if not found:
        return state
    corrections = [found.get(index, own) for index, own in enumerate(state.corrections)]
    rough = CameraConsensus.spread(state.sampler, corrections)
    if not rough.pairs:
        return state
    people = MatchedPeople.join(rough, match_on_floor(rough))
    return _settle(fit_to(people, _without_distortion(known.prior(rough)), 5).consensus, known)


_Try = tuple[Correction, FloorTransform, FloorPaths]


def _placed(
    dense: CameraConsensus, lost: list[int], paths: FloorPaths, known: Knowledge, placed_before: int
) -> dict[int, Correction]:
    """The easy cameras first: each adds to the `paths` that the harder ones are laid over."""
    found: dict[int, Correction] = {}
    tried: dict[tuple[int, bool, int], _Try] = {}
    for least, is_thorough in ((_LIKELY, False), (_LIKELY, True), (_POSSIBLE, True)):
        for index in [each for each in lost if each not in found]:
            if (key := (index, is_thorough, len(found))) not in tried:
                may_mirror = is_thorough and len(found) + placed_before > 1
                tried[key] = _likeliest(
                    _placements(dense, index, paths, known, is_thorough, may_mirror)
                )
            own, placement, own_paths = tried[key]
            if placement.score > least:
                found[index] = placement.correction(own)
                paths = paths.with_new(placement.paths(own_paths).on(dense.time_s))
    return found


def _placements(
    dense: CameraConsensus,
    index: int,
    others: FloorPaths,
    known: Knowledge,
    is_thorough: bool,
    may_mirror: bool,
) -> Iterator[_Try]:
    """Ways to place a camera, from the usual to the rare: a late start, a wrong rate, a mirror."""
    own, paths = dense.corrections[index], FloorPaths.of(dense, index)
    yield own, place(paths, others, 0), paths
    reach_s = known.max_lag_s * (is_thorough and can_check_clocks(dense, known.max_lag_s))
    if reach_s and len(paths) > 1 and len(others):
        yield own, place(paths, others, reach_s), paths
        # Cameras mostly run for about as long as each other, whatever their files say.
        rate = float(np.ptp(others.time_s)) / max(float(np.ptp(paths.time_s)), 1)
        if _OTHER_RATE < abs(np.log(max(rate, 1e-9))) < np.log(5):
            yield own, place(paths, others, reach_s, rate), paths
    if may_mirror:
        flipped = dense.amend({index: replace(own, is_mirrored=not own.is_mirrored)})
        own = _levelled(flipped, index, known)
        paths = FloorPaths.of(flipped.amend({index: own}), index)
        yield own, place(paths, others, 0), paths
        if reach_s:
            yield own, place(paths, others, reach_s), paths


def _likeliest(tries: Iterator[_Try]) -> _Try:
    """The first that is likely; else the best, with the rarer ones at a discount."""
    made = []
    for each in tries:
        if each[1].score > _LIKELY:
            return each
        made.append(each)
    return max(enumerate(made), key=lambda each: each[1][1].score - 0.02 * each[0])[1]


def _levelled(consensus: CameraConsensus, index: int, known: Knowledge) -> Correction:
    own, people = consensus.corrections[index], consensus.people[index]
    people = people[own.is_used(consensus.time_s)[people.moment]]
    lens, skeleton = known.lenses[index], consensus.sampler.skeleton
    levelled = level(lens, people.xy, people.weight, skeleton, known.lens_spread.zoom)
    return replace(own, fitted=levelled.camera)


def _without_distortion(prior: Prior) -> Prior:
    """While people are matched only roughly, a lens's finer parameters would suit the mistakes."""
    spread = prior.spread.copy()
    spread[:, PRINCIPAL.start : BARREL + 2] = 0
    return replace(prior, spread=spread)
