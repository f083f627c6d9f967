"""Over which stretch of time a gain in support holds."""

from collections.abc import Callable

import numpy as np

from scrubtrack_operators.model.arrays import Floats
from scrubtrack_operators.model.timeline import Window
from scrubtrack_operators.survey.cameras.consensus import CameraConsensus
from scrubtrack_operators.survey.cameras.retiming import retime

_DATING_MOMENTS = 90
_DATING_REACH = 4  # moments to either side of a first estimate


def best_stretch(time_s: Floats, gain: Floats) -> Window:
    """The time with the largest sum of `gain`. It runs on to either end unless that costs much."""
    total = np.r_[0, np.cumsum(gain)]
    stop = int((total - np.minimum.accumulate(total)).argmax())
    start = int(total[: stop + 1].argmin())
    slack = 3 * np.abs(gain[start:stop]).sum() / max(np.count_nonzero(gain[start:stop]), 1)
    return Window(
        _before(time_s, start) if total[start] < -slack else None,
        _before(time_s, stop) if total[-1] - total[stop] < -slack and stop else None,
    )


def date(
    consensus: CameraConsensus, window: Window, gain: Callable[[CameraConsensus], Floats]
) -> Window:
    """`window` with its ends placed closely, by reading more moments around them."""
    start_s, end_s = window.start_s, window.end_s
    return Window(
        None if start_s is None else _onset_s(consensus, start_s, gain),
        None if end_s is None else _onset_s(consensus, end_s, lambda closer: -gain(closer)),
    )


def _onset_s(
    consensus: CameraConsensus, guess_s: float, gain: Callable[[CameraConsensus], Floats]
) -> float:
    """When `gain` turns positive. Each round looks closer, until it has seen every frame."""
    frames_s = retime(consensus.sampler.timeline, [own.lag for own in consensus.corrections]).time_s
    while True:
        at = consensus.time_s.searchsorted(guess_s)
        around = np.clip([at - _DATING_REACH, at + _DATING_REACH - 1], 0, len(consensus.time_s) - 1)
        first, last = frames_s.searchsorted(consensus.time_s[around])
        last = min(last, len(frames_s) - 1)
        indices = np.unique(np.linspace(first, last, _DATING_MOMENTS).round().astype(np.int64))
        consensus = consensus.at(frames_s[indices])
        total = np.r_[0, np.cumsum(gain(consensus))]
        lowest = np.flatnonzero(total == total.min())  # several, while the room is empty
        guess_s = _before(consensus.time_s, lowest[len(lowest) // 2])
        if last - first < _DATING_MOMENTS:
            return guess_s


def _before(time_s: Floats, moment: int) -> float:
    """Halfway from the moment before."""
    return float(time_s[max(moment - 1, 0) : moment + 1].mean())
