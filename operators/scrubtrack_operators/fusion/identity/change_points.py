"""Where a track's body changes, so that it has probably passed to somebody else.

Within one stay a body is measured far more alike than between two, for which clothes and lead
aprons change. So this test is sharper than any that compares visits.
"""

from dataclasses import replace

import numpy as np

from scrubtrack_operators.fusion.identity.body import BIAS_M, PROPORTION_M, SIZE_SPREAD, USUAL_M
from scrubtrack_operators.fusion.identity.fragments import Fragments, join_uncut
from scrubtrack_operators.fusion.identity.links import NO_FRAGMENT, doors, successors
from scrubtrack_operators.fusion.identity.medians import medians
from scrubtrack_operators.fusion.identity.minute import runs
from scrubtrack_operators.model.arrays import Floats, Ints

_DRIFT_BIAS = 0.4  # the share of `BIAS_M` by which two long parts of one stay differ
_MEDIAN_ERROR = 0.674  # in standard deviations
_NEAR_S, _LONG_LOST_S = 3.0, 2.0
_PRIOR_PAIRS = 10
_MIN_EVIDENCE = 2.0  # log odds; a needless split costs little, as the two can be linked again


def keep_doubtful_cuts(parts: Fragments) -> Fragments:
    """`parts` with their `subtrack`, and cut only where a change of hands is worth weighing.

    That is where the body changes, where any track was cut at about that time and may be the
    other half of an exchange, and after a track was lost for a while.
    """
    fragments, fragment = join_uncut(parts)
    successor = successors(fragments.track)
    subtrack = _split_tracks(fragments, doors(fragments, successor)[0])
    earlier = np.flatnonzero(successor != NO_FRAGMENT)
    later = successor[earlier]
    changes = later[subtrack[later] != subtrack[earlier]]
    around_s = fragments.start_s - _NEAR_S, fragments.start_s + _NEAR_S
    is_doubtful = np.less(*np.searchsorted(fragments.start_s[np.sort(changes)], around_s))
    is_doubtful[later] |= fragments.start_s[later] - fragments.seen_until_s[earlier] > _LONG_LOST_S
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
    """(K,) log odds of two people against one, from (K, 2, M) weighted measures and weights."""
    precision = np.stack([before[:, 1], after[:, 1]]).clip(min=1e-3)
    squared = (before[:, 0] / precision[0] - after[:, 0] / precision[1]) ** 2
    same = scale**2 * (1 / precision + (_DRIFT_BIAS * BIAS_M) ** 2).sum(axis=0)
    other = same + 2 * (PROPORTION_M**2 + (SIZE_SPREAD * USUAL_M) ** 2)
    evidence: Floats = (squared * (1 / same - 1 / other) + np.log(same / other)).sum(axis=1) / 2
    return evidence
