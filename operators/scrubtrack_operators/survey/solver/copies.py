"""One video under two names. Its rays may meet, so a copy could pass for a camera."""

from collections.abc import Iterator
from itertools import combinations

import numpy as np

from scrubtrack_operators.survey.cameras.consensus import CameraConsensus, Pair
from scrubtrack_operators.survey.cameras.samples import MIN_PLACES, distances, pair_up

_SAME = 0.004  # of a body's size; a network's errors in two true cameras differ by more


def copies(consensus: CameraConsensus) -> Iterator[Pair]:
    """The pairs of cameras that show people move through the same places of their pictures."""
    moving = [index for index in consensus.active if consensus.places(index) >= MIN_PLACES]
    for pair in combinations(moving, 2):
        one, other = (consensus.people[index] for index in pair)
        widths = [consensus.cameras[index].size[0] for index in pair]
        left, right = pair_up(one.moment, other.moment)
        is_same = distances(one.xy[left], other.xy[right] * (widths[0] / widths[1])) < _SAME
        if np.sum(is_same) > max(len(one), len(other)) / 2:
            yield pair
