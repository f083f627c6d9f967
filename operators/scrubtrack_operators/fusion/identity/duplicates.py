"""Two tracks that lie on one body."""

import numpy as np

from scrubtrack_operators.fusion.identity.body import length
from scrubtrack_operators.fusion.identity.minute import Minute, pair_numbers, pairs_within, runs
from scrubtrack_operators.model.arrays import Bools

# The shoulders of two people are never this close, though one body's two tracks drift further.
_SAME_BODY_M, _DRIFT_M = 0.2, 0.4


def find_duplicates(minute: Minute) -> Bools:
    """(N,) the poses that repeat another of their frame, which the cameras saw better."""
    poses, duplicate = minute.poses, np.zeros(len(minute.poses), bool)
    first, second = pairs_within(poses.frame)
    close = np.abs(minute.place[first] - minute.place[second]) < _DRIFT_M
    first, second = first[close], second[close]
    apart_m = length(minute.centre[first] - minute.centre[second])
    pair = pair_numbers(poses.person[first], poses.person[second])
    order = np.flatnonzero(apart_m < _DRIFT_M)
    order = order[np.argsort(pair[order], kind="stable")]
    for start, stop in runs(pair[order]):
        rows = order[start:stop]
        one, other, coincide = first[rows], second[rows], apart_m[rows] < _SAME_BODY_M
        weaker = one if poses.views[one].sum() < poses.views[other].sum() else other
        duplicate[weaker[coincide | (coincide.mean() > 0.5)]] = True
    return duplicate
