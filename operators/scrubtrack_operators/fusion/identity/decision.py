"""From many probable answers to the one that is reported: only what most of them agree on."""

from collections.abc import Iterator
from itertools import count, islice

import numpy as np

from scrubtrack_operators.fusion.identity.fragments import NO_FRAGMENT, Fragments, successors
from scrubtrack_operators.fusion.identity.likeness import BodyModel, on_level_floor, usual_habits
from scrubtrack_operators.fusion.identity.links import (
    busy_until_s,
    fragment_ends,
    with_turnover,
)
from scrubtrack_operators.fusion.identity.sampler import Evidence, sample_people
from scrubtrack_operators.fusion.identity.visits import agreement
from scrubtrack_operators.model.arrays import Floats, Ints
from scrubtrack_operators.model.kernel import Records

_CHAINS, _SWEEPS_A_ROUND, _BURN_IN_ROUNDS = 4, 10, 2
# A chain's rounds of samples: so many over the number of fragments, but within these bounds.
_EFFORT, _FEWEST_ROUNDS, _MOST_ROUNDS = 3200, 4, 16
_REPRESENTATIVES = 4


def draw_answers(fragments: Fragments, places: Floats | None) -> Ints:
    """(S, N) samples of each fragment's person, who is named by their first fragment.

    `places` are the fragments' `place_counts`, or None if places don't count.
    """
    ends = fragment_ends(fragments, use_place=places is not None)
    places = np.empty((len(fragments), 0)) if places is None else places
    rounds = int(np.clip(_EFFORT / len(fragments), _FEWEST_ROUNDS, _MOST_ROUNDS))
    answers: list[Ints] = []
    for chain in range(_CHAINS):
        answers += islice(_rounds(fragments, ends, places, chain), rounds)
        if np.all(np.equal(answers, answers[0][0])):
            break  # nothing is in doubt
    return np.vstack(answers)


def _rounds(fragments: Fragments, ends: Records, places: Floats, chain: int) -> Iterator[Ints]:
    """Draw answers, learn the builds, errors and turnover from the last of them, and go on."""
    track, habits = fragments.subtrack, usual_habits(places)
    # At first nobody is taken to be new, since every return still looks like a newcomer.
    person, arrivals = track, np.zeros_like(track)
    for number in count():
        levelled = on_level_floor(fragments, person)
        model = BodyModel.fit(levelled, person)
        sums = np.hstack([model.sums(levelled), places])
        evidence = Evidence(track, with_turnover(ends, arrivals), sums, model.builds, habits)
        seed, burn_in = _CHAINS * number + chain, number < _BURN_IN_ROUNDS
        drawn = sample_people(evidence, person, _SWEEPS_A_ROUND, seed, burn_in=burn_in)
        person = arrivals = drawn[-1]
        if not burn_in:
            yield drawn


def decide(fragments: Fragments, answers: Ints, min_probability: float) -> Ints:
    """(N,) each fragment's person.

    The method's tracks are broken wherever they may have changed hands. The chains of fragments
    that result are then merged for as long as any two are surely one person.
    """
    groups = _chains(fragments, answers, min_probability)
    while len(merged := _merge(groups, fragments, answers, min_probability)) < len(groups):
        groups = merged
    person = np.empty(len(fragments), np.int32)
    for number, group in enumerate(groups):
        person[group] = number
    return person


def _merge(
    groups: list[Ints], fragments: Fragments, answers: Ints, min_probability: float
) -> list[Ints]:
    """Let each group of fragments, from the longest, join the likeliest of those before it.

    A group is represented by its few longest fragments, each weighted by its length.
    """
    duration_s, start_s, busy_s = fragments.duration_s, fragments.start_s, busy_until_s(fragments)
    merged: list[Ints] = []
    longest = np.zeros((len(groups), _REPRESENTATIVES, len(answers)), answers.dtype)
    weight = np.zeros(longest.shape[:2])

    def represent(group: Ints, row: int) -> None:
        chosen = group[np.argsort(-duration_s[group], kind="stable")[:_REPRESENTATIVES]]
        longest[row, : len(chosen)], weight[row] = answers[:, chosen].T, 0
        weight[row, : len(chosen)] = duration_s[chosen] / duration_s[chosen].sum()

    for group in sorted(groups, key=lambda own: -duration_s[own].sum()):
        new = len(merged)
        represent(group, new)
        same = (longest[:new, :, None] == longest[new, : len(group)]).mean(axis=-1)
        probability = (same @ weight[new, : len(group)] * weight[:new]).sum(axis=1)
        if probability.max(initial=0) >= min_probability:
            best = int(probability.argmax())
            both = np.union1d(merged[best], group)
            if (start_s[both[1:]] > busy_s[both[:-1]]).all():
                merged[best] = both
                represent(both, best)
                continue
        merged.append(group)
    return merged


def _chains(fragments: Fragments, answers: Ints, min_probability: float) -> list[Ints]:
    successor = successors(fragments.track)
    is_sure = agreement(answers, answers[:, successor]) >= min_probability
    holds = (successor != NO_FRAGMENT) & is_sure
    order = np.argsort(fragments.track, kind="stable")
    return np.split(order, np.flatnonzero(~holds[order])[:-1] + 1)
