"""Draw ways to share the fragments out between people, each as often as it is probable.

This is Metropolis sampling with one move. Take two people, of whom one may be nobody yet. At every
moment when neither is in the middle of a fragment, what follows may be exchanged between them, up
to a later such moment or to the end. That merges, splits, moves a visit and undoes a swap, and it
never puts anybody in two places.
"""

import math
from typing import NamedTuple

import numpy as np

from scrubtrack_operators.fusion.identity.fragments import NO_FRAGMENT, successors
from scrubtrack_operators.fusion.identity.likeness import (
    BuildSpread,
    build_likelihood,
    place_likelihood,
)
from scrubtrack_operators.fusion.identity.links import link_density
from scrubtrack_operators.fusion.identity.outliers import Outliers, reweigh
from scrubtrack_operators.model.arrays import Bools, Floats, Ints
from scrubtrack_operators.model.kernel import Records, entry_kernel, kernel

_PARTNERS = 12  # for each person in a sweep at most, which keeps the time linear
_TO_THE_END = 0.3  # the share of the pairs for which exchanges run to the end
_CLEAR_GAIN = 5.0  # log odds
_MOST_PLACE_GAIN = 8.0  # a move that is this far from acceptance isn't worth weighing places for

_Pair = tuple[int, int]


class Evidence(NamedTuple):
    """All that is known of N fragments, which come in order of their start.

    Attributes:
        track: (N,) their `subtrack`.
        ends: (N,) `FragmentEnds`.
        sums: (N, D) `BodyModel.sums`, followed by any `place_counts`.
        habits: their `usual_habits`.
    """

    track: Ints
    ends: Records
    sums: Floats
    builds: BuildSpread
    habits: Floats


class _People(NamedTuple):
    """Each person's fragments as a linked list. People from `number[0]` on have none."""

    number: Ints
    first: Ints
    following: Ints


class _Merged(NamedTuple):
    """Two people's n fragments in order. A position k lies just before `fragment[k]`.

    Attributes:
        side: (n,) 0 or 1, whose each fragment was at first.
        behind, ahead: (n + 1, 2) each side's nearest fragment on either side of a position.
        balance: (n + 1, D) the sums up to a position, side 0's less side 1's.
        exchanged: (n + 1,) whether an exchange begins or ends at a position.
        sums, trial: (2, D) the two people's sums, as they are and as a move would leave them.
    """

    fragment: Ints
    side: Ints
    behind: Ints
    ahead: Ints
    balance: Floats
    exchanged: Bools
    sums: Floats
    trial: Floats


def sample_people(
    evidence: Evidence, person: Ints, sweeps: int, seed: int, *, burn_in: bool = False
) -> Ints:
    """(sweeps, N) each fragment's person after each sweep, starting from `person`.

    A person is named by their first fragment. A `burn_in` also merges two people outright wherever
    that is far more probable, which finds the likely answers sooner but is no fair sampling.
    """
    count, width = evidence.sums.shape
    starts = np.unique(person, return_index=True)[1]
    first = np.full(count + 1, NO_FRAGMENT)
    first[: len(starts)] = starts
    people = _People(np.array([len(starts)]), first, successors(person))
    merged = _Merged(
        fragment=np.empty(count, np.int64),
        side=np.empty(count, np.int64),
        behind=np.empty((count + 1, 2), np.int64),
        ahead=np.empty((count + 1, 2), np.int64),
        balance=np.zeros((count + 1, width)),
        exchanged=np.empty(count + 1, bool),
        sums=np.empty((2, width)),
        trial=np.empty((2, width)),
    )
    samples = np.empty((sweeps, count), np.int32)
    outliers = Outliers.start(evidence.sums, evidence.track)
    _sample(
        evidence._replace(sums=evidence.sums.copy()),
        outliers,
        people,
        merged,
        samples,
        seed,
        burn_in,
    )
    return samples


@entry_kernel
def _sample(
    evidence: Evidence,
    outliers: Outliers,
    people: _People,
    merged: _Merged,
    samples: Ints,
    seed: int,
    burn_in: bool,
) -> None:
    np.random.seed(seed)  # the compiled code's own generator, not NumPy's
    for sweep in range(len(samples)):
        elapsed = _until_next_move(people.number[0])
        while elapsed < 1:
            one = np.random.randint(people.number[0] + 1)
            other = (one + 1 + np.random.randint(people.number[0])) % (people.number[0] + 1)
            length = _interleave(evidence, people.first[one], people.first[other], people, merged)
            is_one = burn_in and _try_as_one(evidence, merged, length)
            if is_one or _try_exchanges(evidence, merged, length):
                _relink(people, merged, length, one, other)
            elapsed += _until_next_move(people.number[0])
        for person in range(people.number[0]):
            fragment = people.first[person]
            while fragment != NO_FRAGMENT:
                samples[sweep, fragment] = people.first[person]
                fragment = people.following[fragment]
        reweigh(outliers, evidence.sums, evidence.builds, samples[sweep])


@kernel
def _until_next_move(count: int) -> float:
    """In sweeps. Each pair keeps its own rate, so a merge is tried as often as its reverse."""
    return float(np.random.exponential(1 / min(count * (count + 1) // 2, _PARTNERS * count)))


@kernel
def _interleave(evidence: Evidence, one: int, other: int, people: _People, merged: _Merged) -> int:
    """Fill `merged` from the two lists that begin with these fragments, and return its length."""
    width, k = merged.sums.shape[1], 0
    merged.behind[0, 0] = merged.behind[0, 1] = NO_FRAGMENT
    for column in range(width):
        merged.sums[0, column] = merged.sums[1, column] = 0.0
    while True:
        merged.ahead[k, 0], merged.ahead[k, 1], merged.exchanged[k] = one, other, False
        if one == NO_FRAGMENT and other == NO_FRAGMENT:
            return k
        side = int(one == NO_FRAGMENT or NO_FRAGMENT < other < one)
        fragment = merged.ahead[k, side]
        merged.fragment[k], merged.side[k] = fragment, side
        merged.behind[k + 1, side] = fragment
        merged.behind[k + 1, 1 - side] = merged.behind[k, 1 - side]
        for column in range(width):
            merged.sums[side, column] += evidence.sums[fragment, column]
            merged.balance[k + 1, column] = merged.sums[0, column] - merged.sums[1, column]
        following = people.following[fragment]
        one, other = (one, following) if side else (following, other)
        k += 1


@kernel
def _try_as_one(evidence: Evidence, merged: _Merged, length: int) -> bool:
    """Mark all of side 1 as exchanged, if the two never meet and are more probably one person."""
    ends, ends_first = evidence.ends, merged.behind[length, 1 - merged.side[length - 1]]
    gain = -math.log(link_density(ends, ends_first, NO_FRAGMENT))
    for k in range(1, length):
        earlier, later, side = merged.fragment[k - 1], merged.fragment[k], merged.side[k]
        if side != merged.side[k - 1]:
            if ends[later].start_s <= ends[earlier].busy_s:
                return False
            apart = link_density(ends, merged.behind[k, side], later)
            gain += math.log(link_density(ends, earlier, later) / apart)
    sums, both = merged.sums, merged.trial[0]
    for column in range(len(both)):
        both[column] = sums[0, column] + sums[1, column]
    gain += _likelihood(evidence, both)
    gain -= _likelihood(evidence, sums[0]) + _likelihood(evidence, sums[1])
    if gain < _CLEAR_GAIN:
        return False
    for k in range(length + 1):
        merged.exchanged[k] = (k < length and merged.side[k] == 1) != (
            k > 0 and merged.side[k - 1] == 1
        )
    return True


@kernel
def _likelihood(evidence: Evidence, sums: Floats) -> float:
    return build_likelihood(sums, evidence.builds) + place_likelihood(sums, evidence.habits)


@kernel
def _try_exchanges(evidence: Evidence, merged: _Merged, length: int) -> bool:
    """Go through the pair's time once, and tell whether anything was exchanged.

    Which stretches are tried does not depend on whose the fragments are, so each move is as likely
    to be tried as its reverse.
    """
    to_the_end = np.random.random() < _TO_THE_END
    between_tracks = min(3 * math.exp(-4 * np.random.random()), 1.0)
    within_tracks = between_tracks * np.random.random() ** 3
    # The last fragment of each person before `start`, and the side that person 0 has from there.
    before, own, changed = (NO_FRAGMENT, NO_FRAGMENT), 0, False
    start, busy_until_s = 0, evidence.ends[merged.fragment[0]].busy_s
    for stop in range(1, length + 1):
        if stop < length:
            fragment = merged.fragment[stop]
            is_free = evidence.ends[fragment].start_s > busy_until_s
            busy_until_s = max(busy_until_s, evidence.ends[fragment].busy_s)
            rate = between_tracks if evidence.ends[fragment].begins_track else within_tracks
            if not is_free or (not to_the_end and np.random.random() > rate):
                continue
        until = length if to_the_end else stop
        side = own
        if until - start < length and _accept(evidence, merged, before, own, start, until):
            merged.exchanged[start] ^= True
            merged.exchanged[until] ^= True
            side, changed = 1 - own, True
        before = _last_fragments(merged, before, side, start, stop)
        start, own = stop, side if to_the_end else own
    return changed


@kernel
def _last_fragments(merged: _Merged, before: _Pair, side: int, start: int, stop: int) -> _Pair:
    """Each person's last fragment before `stop`, if person 0 has `side` from `start` on."""
    one, other = merged.behind[stop, side], merged.behind[stop, 1 - side]
    earliest = merged.fragment[start]
    return one if one >= earliest else before[0], other if other >= earliest else before[1]


@kernel
def _accept(
    evidence: Evidence, merged: _Merged, before: _Pair, own: int, start: int, stop: int
) -> bool:
    """Decide on the exchange from `start` to `stop`, and if it is made, update the sums."""
    odds = _crossing_odds(evidence.ends, before, merged.ahead[start], own)
    after = _last_fragments(merged, before, 1 - own, start, stop)
    odds *= _crossing_odds(evidence.ends, after, merged.ahead[stop], 1 - own)
    sums, trial = merged.sums, merged.trial
    for column in range(sums.shape[1]):
        moved = (1 - 2 * own) * (merged.balance[stop, column] - merged.balance[start, column])
        trial[0, column], trial[1, column] = sums[0, column] - moved, sums[1, column] + moved
    margin = math.log(odds / np.random.random())
    for person in range(2):
        margin += build_likelihood(trial[person], evidence.builds)
        margin -= build_likelihood(sums[person], evidence.builds)
    if margin < -_MOST_PLACE_GAIN:
        return False
    for person in range(2):
        margin += place_likelihood(trial[person], evidence.habits)
        margin -= place_likelihood(sums[person], evidence.habits)
    if margin > 0:
        for column in range(sums.shape[1]):
            sums[0, column], sums[1, column] = trial[0, column], trial[1, column]
    return margin > 0


@kernel
def _crossing_odds(ends: Records, before: _Pair, ahead: Ints, own: int) -> float:
    """For the two going on with each other's next fragment, where person 0's is `ahead[own]`."""
    if ahead[0] == NO_FRAGMENT and ahead[1] == NO_FRAGMENT:
        return 1.0
    odds = 1.0
    for person in range(2):
        odds *= link_density(ends, before[person], ahead[(own + person + 1) % 2])
        odds /= link_density(ends, before[person], ahead[(own + person) % 2])
    return odds


@kernel
def _relink(people: _People, merged: _Merged, length: int, one: int, other: int) -> None:
    """Give the two their fragments as exchanged, and keep the people who have any at the front."""
    people.first[one] = people.first[other] = NO_FRAGMENT
    is_exchanged = merged.exchanged[length]
    for k in range(length - 1, -1, -1):
        person = other if merged.side[k] != is_exchanged else one
        people.following[merged.fragment[k]] = people.first[person]
        people.first[person] = merged.fragment[k]
        is_exchanged ^= merged.exchanged[k]
    people.number[0] += 1
    for person in (people.number[0] - 1, max(one, other), min(one, other)):
        if person < people.number[0] and people.first[person] == NO_FRAGMENT:
            people.number[0] -= 1
            people.first[person] = people.first[people.number[0]]
            people.first[people.number[0]] = NO_FRAGMENT
