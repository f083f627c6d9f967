"""From many probable answers to the one that is reported: only what most of them agree on."""

from itertools import count

import numpy as np

from scrubtrack_operators.fusion.identity.fragments import Fragments
from scrubtrack_operators.fusion.identity.likeness import BodyModel
from scrubtrack_operators.fusion.identity.links import (
    NO_FRAGMENT,
    busy_until_s,
    fragment_ends,
    successors,
    with_turnover,
)
from scrubtrack_operators.fusion.identity.sampler import Evidence, sample_people
from scrubtrack_operators.model.arrays import Floats, Ints

_CHAINS, _SWEEPS_A_ROUND, _BURN_IN_ROUNDS = 4, 40, 1
# A chain's rounds of samples: so many over the number of fragments, but within these bounds.
_EFFORT, _FEWEST_ROUNDS, _MOST_ROUNDS = 800, 1, 8
_REPRESENTATIVES = 4


def draw_answers(fragments: Fragments, places: Floats | None) -> Ints:
    """(S, N) samples of each fragment's person, who is named by their first fragment.

    `places` are the fragments' `place_counts`, or None if places don't count.
    """
    track = fragments.subtrack
    ends = fragment_ends(fragments, use_place=places is not None)
    places = np.empty((len(track), 0)) if places is None else places
    rounds = int(np.clip(_EFFORT / len(track), _FEWEST_ROUNDS, _MOST_ROUNDS))
    seeds = count()
    answers: list[Ints] = []
    for _ in range(_CHAINS):
        # At first nobody is taken to be new, since every return still looks like a newcomer.
        person, arrivals = track, np.zeros_like(track)
        drawn: list[Ints] = []
        for _ in range(_BURN_IN_ROUNDS + rounds):
            model = BodyModel.fit(fragments, person)
            sums = np.hstack([model.sums(fragments), places])
            evidence = Evidence(track, with_turnover(ends, arrivals), sums, model.builds)
            burn_in = len(drawn) < _BURN_IN_ROUNDS
            drawn.append(
                sample_people(evidence, person, _SWEEPS_A_ROUND, next(seeds), burn_in=burn_in)
            )
            person = arrivals = drawn[-1][-1]
            if (
                len(drawn) == _BURN_IN_ROUNDS + 1
                and not answers
                and np.all(np.equal(drawn, person))
            ):
                return np.vstack(drawn)  # nothing is in doubt
        answers += drawn[_BURN_IN_ROUNDS:]
    return np.vstack(answers)


def decide(fragments: Fragments, answers: Ints, min_probability: float) -> Ints:
    """(N,) each fragment's person.

    A link that the method made stands unless most answers break it. The chains that result are
    then merged for as long as any two are surely one person.
    """
    groups = _chains(fragments, answers)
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
        agreement = (longest[:new, :, None] == longest[new, : len(group)]).mean(axis=-1)
        probability = (agreement @ weight[new, : len(group)] * weight[:new]).sum(axis=1)
        if probability.max(initial=0) >= min_probability:
            best = int(probability.argmax())
            both = np.union1d(merged[best], group)
            if (start_s[both[1:]] > busy_s[both[:-1]]).all():
                merged[best] = both
                represent(both, best)
                continue
        merged.append(group)
    return merged


def _chains(fragments: Fragments, answers: Ints) -> list[Ints]:
    successor = successors(fragments.track)
    holds = (successor != NO_FRAGMENT) & ((answers == answers[:, successor]).mean(axis=0) >= 0.5)
    order = np.argsort(fragments.track, kind="stable")
    return np.split(order, np.flatnonzero(~holds[order])[:-1] + 1)
