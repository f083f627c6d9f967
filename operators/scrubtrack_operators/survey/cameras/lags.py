"""A camera whose clock is off, or drifts: its people are where the others saw them at another time.

Support is tabled by moment and by lag. A clock is a straight line through that table.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from scrubtrack_operators.model.arrays import Floats
from scrubtrack_operators.survey.cameras.consensus import CameraConsensus
from scrubtrack_operators.survey.cameras.corrections import Correction, Lag
from scrubtrack_operators.survey.cameras.epipolar import Bundle, match
from scrubtrack_operators.survey.cameras.evidence import is_sure

_COARSE_STEP_S = 0.2  # a walker moves a few tolerances in this time, and others move less
_FINE_STEP_S = 0.04
_MIN_LAG_S = 0.06
_MIN_GAIN = 0.08
_MIN_DRIFT_GAIN = 0.03
_MIN_STANDARD_ERRORS = 4  # fewer than for a pose: other pictures bring noise of their own
_MIN_DRIFT_STANDARD_ERRORS = 3
_LINE_ENDS = 61
_MAX_FAIRNESS = 2


@dataclass(frozen=True, eq=False)
class _Table:
    """(T, L) one camera's `support` at each of `time_s`, if it lagged by `lags_s` more."""

    time_s: Floats
    lags_s: Floats
    support: Floats

    def along(self, lags_s: Floats) -> Floats:
        """(..., T) the support at (..., T) lags. Beyond the table it is the usual support."""
        columns = [
            np.interp(lags_s[..., moment], self.lags_s, row, *[np.median(row)] * 2)
            for moment, row in enumerate(self.support)
        ]
        return np.stack(columns, axis=-1)

    def of(self, lag: Lag) -> Floats:
        return self.along(lag.at(self.time_s))

    def steady(self) -> Lag:
        return Lag(float(self.lags_s[self.support.sum(axis=0).argmax()]))

    def drifting(self, reach_s: float) -> Lag:
        """The best line whose lags at the first and the last moment are within `reach_s`."""
        ends_s = np.linspace(-reach_s, reach_s, _LINE_ENDS)
        first_s, last_s = (each.reshape(-1, 1) for each in np.meshgrid(ends_s, ends_s))
        drift = (last_s - first_s) / np.ptp(self.time_s)
        at_zero_s = first_s - drift * self.time_s[0]
        best = self.along(at_zero_s + drift * self.time_s).sum(axis=1).argmax()
        return Lag(float(at_zero_s[best, 0]), float(drift[best, 0]))


def can_check_clocks(consensus: CameraConsensus, max_lag_s: float) -> bool:
    return consensus.sampler.frame_s <= max_lag_s


def propose_lags(
    consensus: CameraConsensus, cameras: Sequence[int], max_lag_s: float
) -> Iterator[tuple[int, Correction]]:
    """Those of `cameras` that agree clearly better by another clock, each with that clock."""
    frame_s = consensus.sampler.frame_s
    reach_s = max_lag_s + _COARSE_STEP_S
    lags_s = np.r_[2 * _FINE_STEP_S, np.arange(0, reach_s + 1e-6, _COARSE_STEP_S)]
    tables = _tabulate(consensus, cameras, _whole_frames(lags_s, frame_s))
    for index, table in zip(cameras, tables, strict=True):
        as_is = table.of(Lag())
        lag = max(table.steady(), table.drifting(1.5 * reach_s), key=lambda x: table.of(x).sum())
        gain = table.of(lag) - as_is
        if gain.sum() > _MIN_GAIN * as_is.sum() and is_sure(gain, _MIN_STANDARD_ERRORS):
            own = consensus.corrections[index]
            better = refine_lag(consensus.amend(index, replace(own, lag=own.lag + lag)), index)
            change_s = np.abs(better.lag.at(consensus.time_s) - own.lag.at(consensus.time_s)).max()
            if change_s > max(_MIN_LAG_S, frame_s / 2):
                yield index, better


def refine_lag(consensus: CameraConsensus, index: int) -> Correction:
    """Settle a clock that is nearly right to the frame. It drifts only if that is clear."""
    own, frame_s = consensus.corrections[index], consensus.sampler.frame_s
    reach_s = max(1.5 * _COARSE_STEP_S, frame_s)
    lags_s = _whole_frames(np.arange(0, reach_s + _FINE_STEP_S, _FINE_STEP_S), frame_s)
    [table] = _tabulate(consensus, [index], lags_s)
    drifting = table.drifting(reach_s)
    usual_s = np.median((own.lag + drifting).at(consensus.time_s))
    steady_s = _whole_frames(usual_s + np.arange(-2, 3) * frame_s, frame_s, mirrored=False)
    support = table.along(steady_s[:, None] - own.lag.at(consensus.time_s))
    best = support.sum(axis=1).argmax()
    gain = table.of(drifting) - support[best]
    slip_s = abs(own.lag.drift + drifting.drift) * np.ptp(consensus.time_s)
    is_clear = gain.sum() > _MIN_DRIFT_GAIN * support[best].sum()
    if consensus.sampler.is_slow[
        index
    ]:  # its table is noisier, and a line has more ways to fit that
        is_clear = is_clear and is_sure(gain, _MIN_DRIFT_STANDARD_ERRORS)
    if is_clear and slip_s > max(2 * _MIN_LAG_S, frame_s):
        return replace(own, lag=own.lag + drifting)
    return replace(own, lag=Lag(float(steady_s[best])))


def _whole_frames(lags_s: Floats, frame_s: float, *, mirrored: bool = True) -> Floats:
    frames = np.rint(lags_s / frame_s)
    whole_s: Floats = np.unique(np.r_[frames, -frames] if mirrored else frames) * frame_s
    return whole_s


def _tabulate(consensus: CameraConsensus, cameras: Sequence[int], lags_s: Floats) -> list[_Table]:
    """`lags_s` is symmetric: one camera's lag is its partner's lead, so a pair is matched once."""
    moments, lags = len(consensus.time_s), len(lags_s)
    earlier_s, is_slow = (consensus.time_s - lags_s[:, None]).ravel(), consensus.sampler.is_slow
    earlier = CameraConsensus.read_exactly(consensus.sampler, earlier_s, consensus.corrections)
    shifted = [[_part(own, lag, moments) for lag in range(lags)] for own in earlier.bundles]
    support = np.zeros((len(shifted), moments, lags))
    for pair in consensus.pairs:
        # A slow camera has pictures at the moments themselves, so it is its partner that shifts.
        other, one = sorted(pair, key=lambda index: (not is_slow[index], index in cameras))
        if one in cameras or other in cameras:
            fixed = shifted[other][lags // 2]
            table = np.transpose([consensus.support([match(own, fixed)]) for own in shifted[one]])
            if is_slow[one]:  # the moments were chosen for its pictures, so shifted it has fewer
                table *= _fairness(shifted[one], fixed)
            support[one] += table
            support[other] += table[:, ::-1]
    return [_Table(consensus.time_s, lags_s, support[index]) for index in cameras]


def _fairness(shifted: Sequence[Bundle], fixed: Bundle) -> Floats:
    """(L,) factors that make up for each lag's number of moments at which both saw somebody."""
    moments = fixed.people.moment
    shared = np.array([len(np.intersect1d(own.people.moment, moments)) for own in shifted])
    factors: Floats = np.minimum(shared[len(shared) // 2] / np.maximum(shared, 1), _MAX_FAIRNESS)
    return factors


def _part(bundle: Bundle, part: int, moments: int) -> Bundle:
    """The `part`th run of `moments` moments, counted from 0."""
    start, stop = bundle.people.moment.searchsorted([part * moments, (part + 1) * moments])
    seen = bundle.people[start:stop]
    return Bundle(bundle.centre, replace(seen, moment=seen.moment % moments))
