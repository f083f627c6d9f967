"""Whether truth labels everybody. A file doesn't say, and MOTA on partial truth means nothing."""

import numpy as np

from scrubtrack_operators.evaluation.labels import Labels
from scrubtrack_operators.model.arrays import Ints

_MOST_POSES_A_LABEL = 1.5


def repeated_person(truth: Labels) -> str | None:
    """A clause that names somebody who is in one frame twice, or None."""
    order = np.lexsort((truth.person, truth.frame))
    twice = order[1:][(np.diff(truth.frame[order]) == 0) & (np.diff(truth.person[order]) == 0)]
    if not len(twice):
        return None
    return (
        f"it has person {truth.name(truth.person[twice[0]])} twice at frame {truth.frame[twice[0]]}"
    )


def reason_to_be_partial(truth: Labels, poses: Labels, frames: Ints) -> str | None:
    """A clause that says why `truth` may be partial, or None. `frames` are the result's."""
    spanned = frames[(frames >= truth.frame[0]) & (frames <= truth.frame[-1])]
    if unlabelled := len(np.setdiff1d(spanned, truth.frame)):
        return f"it has nobody at {unlabelled:,} of its {len(spanned):,} frames"
    if len(poses) > _MOST_POSES_A_LABEL * len(truth):
        return (
            f"it has {len(truth):,} poses and the result {len(poses):,}, so either it leaves "
            "people out or the result is full of false ones"
        )
    return repeated_person(truth)
