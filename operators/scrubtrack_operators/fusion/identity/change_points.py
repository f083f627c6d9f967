"""Where a track's body changes, so that it has probably passed to somebody else.

Within one stay a body is measured far more alike than between two, for which clothes and lead
aprons change. So this test is sharper than any that compares visits.
"""

from dataclasses import replace

import numpy as np

from scrubtrack_operators.fusion.identity.body import BIAS_M, PROPORTION_M, SIZE_SPREAD, USUAL_M
from scrubtrack_operators.fusion.identity.exits import Exits
from scrubtrack_operators.fusion.identity.fragments import (
    NO_FRAGMENT,
    Fragments,
    join_uncut,
    successors,
    without_outliers,
)
from scrubtrack_operators.fusion.identity.medians import medians
from scrubtrack_operators.fusion.identity.minute import runs
from scrubtrack_operators.model.arrays import Floats, Ints

_DRIFT_BIAS = 0.3  # the share of `BIAS_M` by which two long parts of one stay differ
_MEDIAN_ERROR = 0.674  # in standard deviations
_PRIOR_PAIRS = 10
_NEAR_S, _LONG_LOST_S = 3.0, 2.0
_MIN_EVIDENCE = 2.0  # log odds; a needless split costs little, as the two can be linked again


def keep_doubtful_cuts(parts: Fragments) -> Fragments:
    """`parts` with their `subtrack`, and cut only where a change of hands is worth weighing.

    That is where the body changes, where any track was cut at about that time and may be the
    other half of an exchange, after a track was lost for a while, and at a door.
    """
    fragments, fragment = join_uncut(without_outliers(parts))
    successor = successors(fragments.track)
    exits = Exits.of(fragments)
    subtrack = _split_tracks(fragments, exits.leaves)
    earlier = np.flatnonzero(successor != NO_FRAGMENT)
    later = successor[earlier]
    changes = later[subtrack[later] != subtrack[earlier]]
    around_s = fragments.start_s - _NEAR_S, fragments.start_s + _NEAR_S
    is_doubtful = np.less(*np.searchsorted(fragments.start_s[np.sort(changes)], around_s))
    is_doubtful[later] |= fragments.start_s[later] - fragments.seen_until_s[earlier] > _LONG_LOST_S
    is_doubtful[later] |= exits.at_door[earlier]
    return replace(parts, subtrack=subtrack[fragment], is_cut=parts.is_cut & is_doubtful[fragment])


def _split_tracks(fragments: Fragments, leaves: Floats) -> Ints:
    """(N,) numbers from 0, which change wherever the evidence says so.

    Of cuts that fit about as well, that is taken which `leaves` puts at a door.
    """
    order = np.argsort(fragments.track, kind="stable")
    weighted = np.stack([fragments.body_m * fragments.precision, fragments.precision], axis=1)
    sums = np.cumsum(np.concatenate([np.zeros_like(weighted[:1]), weighted[order]]), axis=0)
    scale = _error_scale(fragments[order])
    begins = np.zeros(len(order), bool)
    stretches = runs(fragments.track[order])
    for start, stop in stretches:
        begins[start] = True
        if stop - start > 1:
            within = sums[start + 1 : stop]
            evidence = _evidence_of_change(within - sums[start], sums[stop] - within, scale)
            if evidence.max() > _MIN_EVIDENCE:
                cut = start + 1 + int(np.argmax(evidence + np.log(leaves[order[start : stop - 1]])))
                stretches += [(start, cut), (cut, stop)]
    subtrack: Ints = (np.cumsum(begins) - 1)[np.argsort(order)]
    return subtrack


def _error_scale(by_track: Fragments) -> Floats:
    """(M,) how much neighbouring fragments of a track differ, against their stated errors."""
    both = by_track.precision[1:] * by_track.precision[:-1]
    precision = both / (by_track.precision[1:] + by_track.precision[:-1]).clip(min=1e-9)
    errors = np.abs(np.diff(by_track.body_m, axis=0)) * np.sqrt(precision)
    errors[(both == 0) | (np.diff(by_track.track) != 0)[:, None]] = np.nan
    found = medians(errors, np.zeros(len(errors), int), 1)
    measured, count = found.median[0] / _MEDIAN_ERROR, found.count[0]
    scale: Floats = (count * measured + _PRIOR_PAIRS) / (count + _PRIOR_PAIRS)
    return scale


def _evidence_of_change(before: Floats, after: Floats, scale: Floats) -> Floats:
    """(K,) log odds of two people against one, from (K, 2, M) weighted measures and weights.

    Two people differ in each proportion, and in a size that all measures share.
    """
    precision = np.stack([before[:, 1], after[:, 1]]).clip(min=1e-3)
    change_m = before[:, 0] / precision[0] - after[:, 0] / precision[1]
    same = (scale**2 / precision + (_DRIFT_BIAS * BIAS_M) ** 2).sum(axis=0)
    other = same + 2 * PROPORTION_M**2
    of_proportions = (change_m**2 * (1 / same - 1 / other) + np.log(same / other)).sum(axis=1)
    size_m = np.sqrt(2) * SIZE_SPREAD * USUAL_M
    size_precision = 1 + (1 / other) @ size_m**2
    of_size = ((change_m / other) @ size_m) ** 2 / size_precision - np.log(size_precision)
    evidence: Floats = (of_proportions + of_size) / 2
    return evidence
