"""Whether cameras agree as those of a sound rig do, and how far, on a scale that users can read."""

from dataclasses import replace

import numpy as np
from scipy.sparse.csgraph import connected_components

from scrubtrack_operators.model.arrays import Floats
from scrubtrack_operators.survey.cameras.consensus import CameraConsensus
from scrubtrack_operators.survey.cameras.epipolar import PairMatches, match
from scrubtrack_operators.survey.cameras.evidence import is_sure
from scrubtrack_operators.survey.solver.refinement import MATCHING_M

_SAME_PERSON = 0.55  # the similarity above which two detections count as paired
_MOST = 0.5  # cameras that were fitted to the wrong people reach 0.3
_LEAST, _OVER_CHANCE = 0.2, 2.5  # poor keypoints or a small overlap pair few, but far from chance
_MIN_GAIN = 0.1  # over chance, in each third of the time
_MIN_PAIRED, _MIN_PAIRED_IF_SEARCHED = 3.0, 8.0  # places


def agreement(consensus: CameraConsensus, camera: int) -> float | None:
    """The share of a camera's people whose rays meet those of its best partner; None with none.

    Of the two cameras, the one that sees fewer people at a moment says how many could be paired.
    """
    matches = (consensus.matches(pair, MATCHING_M) for pair in consensus.pairs if camera in pair)
    moments = len(consensus.time_s)
    shares = [
        _paired(each, moments).sum() / most
        for each in matches
        if (most := _possible(each, moments).sum())
    ]
    return round(float(min(max(shares), 1)), 3) if shares else None


def agreeing(consensus: CameraConsensus, *, searched: bool = False) -> list[int]:
    """The largest group of cameras that are linked by pairs which agree; none without a pair.

    Args:
        searched: whether the poses were chosen from many to suit these very people. Some pose
            always lays one passer-by on another, so it takes more to believe them.
    """
    links = np.zeros((len(consensus.corrections),) * 2, bool)
    for pair in consensus.pairs:
        links[pair] = _agrees(consensus.matches(pair, MATCHING_M), len(consensus.time_s), searched)
    if not links.any():
        return []
    _, group = connected_components(links, directed=False)
    return np.flatnonzero(group == np.bincount(group).argmax()).tolist()


def _agrees(matches: PairMatches, moments: int, searched: bool) -> bool:
    """Either most people are paired, or far more than by chance, and all through the recording."""
    paired, possible = _paired(matches, moments), _possible(matches, moments)
    is_most = paired.sum() > _MOST * possible.sum()
    if paired.sum() < max(
        _MIN_PAIRED_IF_SEARCHED if searched else _MIN_PAIRED, _LEAST * possible.sum()
    ):
        return False
    if is_most and not searched:
        return True
    chance = _by_chance(matches, moments)
    third = (3 * (np.cumsum(possible) - possible / 2) / possible.sum()).astype(int).clip(0, 2)
    gains = np.bincount(third, paired - chance, 3) / (possible.sum() / 3)
    is_far = is_most or paired.sum() > _OVER_CHANCE * chance.sum()
    return bool(is_far and gains.min() > _MIN_GAIN) and is_sure(paired - chance, 4)


def _paired(matches: PairMatches, moments: int) -> Floats:
    """(T,) the weight of the people who are paired at each moment."""
    one, other = matches.one.people.weight, matches.other.people.weight
    weight = (one[matches.rows[0]] + other[matches.rows[1]]) / 2
    is_paired = matches.is_mutual & (matches.similarity > _SAME_PERSON)
    return np.bincount(matches.moment, weight * is_paired, moments).astype(np.float64)


def _possible(matches: PairMatches, moments: int) -> Floats:
    """(T,) what `_paired` would come to if all of the camera with fewer people were paired."""
    seen = matches.one.people, matches.other.people
    counts = np.array([np.bincount(own.moment, minlength=moments) for own in seen])
    weights = np.array([np.bincount(own.moment, own.weight, moments) for own in seen])
    return np.asarray((weights / np.maximum(counts, 1)).mean(axis=0) * counts.min(axis=0))


def _by_chance(matches: PairMatches, moments: int) -> Floats:
    """`_paired` when one camera's moments are exchanged for others, as a mean of a few tries."""
    other, tries = matches.other, []
    seen = np.unique(other.people.moment)
    for share in (0.25, 0.5, 0.75):
        moment = np.roll(seen, round(share * len(seen)))[seen.searchsorted(other.people.moment)]
        moved = replace(other, people=replace(other.people, moment=moment))
        shuffled = match(matches.one, moved[np.argsort(moment, kind="stable")], MATCHING_M)
        tries.append(_paired(shuffled, moments))
    return np.asarray(np.mean(tries, axis=0))
