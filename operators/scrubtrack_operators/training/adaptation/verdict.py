"""Whether new networks are better. In any doubt they are not."""

from collections.abc import Iterator, Sequence

import numpy as np
from scipy import stats

from scrubtrack_operators.model.arrays import Floats, Ints
from scrubtrack_operators.training.adaptation.consistency import (
    Comparison,
    compare,
    confirmed_joints,
)
from scrubtrack_operators.training.adaptation.fused import FusedViews

# Frames that lie closer are too alike to count as separate evidence.
_BLOCK_S = 2.0
_FEWEST_BLOCKS = 5
_CONFIDENCE = 0.975
_LEAST_GAIN = 0.03
# How much worse a measure may be by chance, as a share of the old value.
_MOST_LOSS, _MOST_ERROR_GROWTH, _MOST_SPREAD_GROWTH = 0.05, 0.02, 0.1
# Cameras would also agree on a body that is drawn wrongly in the same way from every side.
_MOST_SHIFT_M = 0.06


def objections(old: Sequence[FusedViews], new: Sequence[FusedViews]) -> tuple[str, ...]:
    """Why `new` must not replace `old`, in clauses; none if it should."""
    return (*_no_clear_gain(old, new), *_losses(compare(old, new)))


def too_short(times_s: Sequence[Floats]) -> str | None:
    """The objection to any networks that are judged at only these times of some recordings."""
    if sum(len(np.unique(_blocks(each))) for each in times_s) >= _FEWEST_BLOCKS:
        return None
    return f"less than {_FEWEST_BLOCKS * _BLOCK_S:g} s of video is held out, too little to judge by"


def _blocks(time_s: Floats) -> Ints:
    return np.unique((time_s - time_s[0]) // _BLOCK_S, return_inverse=True)[1]


def _no_clear_gain(old: Sequence[FusedViews], new: Sequence[FusedViews]) -> Iterator[str]:
    if objection := too_short([each.views.time_s for each in old]):
        yield objection
        return
    before, after = (
        [np.bincount(_blocks(each.views.time_s), confirmed_joints(each)) for each in excerpts]
        for excerpts in (old, new)
    )
    was, gain = np.concatenate(before), np.concatenate(after) - np.concatenate(before)
    chance = stats.t.ppf(_CONFIDENCE, len(gain) - 1) * gain.std(ddof=1) / np.sqrt(len(gain))
    if gain.mean() <= max(chance, _LEAST_GAIN * was.mean()):
        yield "the cameras confirm no more joints than before, beyond chance"
    elif any(
        now.sum() < (1 - _MOST_LOSS) * then.sum() for then, now in zip(before, after, strict=True)
    ):
        yield "in one of the recordings the cameras confirm fewer joints"


def _losses(comparison: Comparison) -> Iterator[str]:
    old, new = comparison.old, comparison.new
    if new.people < (1 - _MOST_LOSS) * old.people:
        yield "fewer people are found"
    if (new.matched_share or 0) < (1 - _MOST_LOSS) * (old.matched_share or 0):
        yield "more of the detections are of nobody whom another camera sees"
    if old.left_out_m is None or new.left_out_m is None or comparison.shift_m is None:
        yield "three cameras never see the same person with both the old models and the new"
        return
    if new.left_out_m > (1 + _MOST_ERROR_GROWTH) * old.left_out_m:
        yield "a camera that is left out agrees less with the others"
    if (new.bone_spread_m or 0) > (1 + _MOST_SPREAD_GROWTH) * (old.bone_spread_m or np.inf):
        yield "the lengths of bones are less steady"
    if comparison.shift_m > _MOST_SHIFT_M:
        yield f"joints that the cameras agreed on have moved by {comparison.shift_m * 100:.0f} cm"
