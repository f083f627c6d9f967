"""One clock against another: a straight line through a table of who looks like whom, and when."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from scrubtrack_operators.model.arrays import Bools, Floats, Ints
from scrubtrack_operators.survey.cameras.corrections import NO_LAG, Lag
from scrubtrack_operators.survey.cameras.evidence import is_sure
from scrubtrack_operators.survey.cameras.retiming import nearest_frame, usual_step_s

# One clock may run this many times as fast as another, or as much faster as it runs longer.
_MAX_RATE, _RATE_SLACK = 2.1, 1.1
_SLOPED_LINES = 2000
_MIN_SLOPE_GAIN = 0.15  # a line has more ways to suit noise than an offset has
_MIN_THIRD, _MIN_COVERED = 0.4, 0.7  # of the best third's gain; of the probes
_POLISH = np.linspace(-2, 2, 9)  # steps by which either end of a line is tried


@dataclass(frozen=True, eq=False)
class LagTable:
    """How well some people of one camera, the probes, are matched at each time of another clock.

    Attributes:
        probe_s, weight: (P,) the probes' times and weights.
        other_s: (T,) increasing.
        gain: (P, T) the best similarity, less the probe's usual one; 0 where nobody was seen.
    """

    probe_s: Floats
    weight: Floats
    other_s: Floats
    gain: Floats

    @classmethod
    def of(
        cls,
        probe_s: Floats,
        weight: Floats,
        other_s: Floats,
        cells: tuple[Ints, Ints],
        similarity: Floats,
    ) -> "LagTable":
        """From the `similarity`, 0 to 1, of pairs of people in `cells`: a probe and a time."""
        best = np.full((len(probe_s), len(other_s)), -1, np.float32)
        np.maximum.at(
            best.reshape(-1), cells[0] * len(other_s) + cells[1], similarity.astype(np.float32)
        )
        seen = best >= 0
        usual = (best * seen).sum(axis=1, keepdims=True) / np.maximum(seen.sum(axis=1), 1)[:, None]
        return cls(probe_s, weight, other_s, ((best - usual) * seen).astype(np.float32))

    def along(self, lag: Lag) -> Floats:
        """(P,) each probe's weighted gain, if its clock has this `lag`."""
        return self._at(lag.true_s(self.probe_s))

    def strength(self, lag: Lag) -> float:
        """The gain along `lag`, in standard deviations of that along a line drawn at random."""
        variance = (self.gain**2).sum(axis=1) / np.maximum(np.count_nonzero(self.gain, axis=1), 1)
        along = self.along(lag)
        return float(along.sum() / np.sqrt(max(variance * self.weight**2 @ (along != 0), 1e-9)))

    def holds_throughout(self, lag: Lag) -> bool:
        """Whether `lag` suits each third of the time. A wrong rate is right for a short while."""
        most = self.weight * self.gain.max(axis=1) * (self.along(lag) != 0)
        third = (3 * np.cumsum(most) / max(most.sum(), 1e-9)).astype(int).clip(0, 2)
        gains = np.bincount(third, self.along(lag), 3)
        is_covered = most.sum() > _MIN_COVERED * self.weight @ self.gain.max(axis=1)
        return bool(is_covered and gains.min() > _MIN_THIRD * gains.max())

    def steady(self, reach_s: float) -> Lag:
        """The clock with the most gain of those that have the other's rate."""
        if not self.gain.any():
            return NO_LAG
        low_s = max(-reach_s, self.other_s[0] - self.probe_s.max())
        high_s = min(reach_s, self.other_s[-1] - self.probe_s.min())
        steps = np.r_[0, np.arange(np.floor(low_s / self._step_s), high_s / self._step_s + 1)]
        return self._best_of(self._step_s * steps, np.ones(len(steps)))

    def best(self, reach_s: float) -> Lag:
        """The clock with the most gain. Its rate is the other's unless the evidence is clear."""
        if not self.gain.any():
            return NO_LAG
        steady = self.steady(reach_s)
        sloped = self._best_of(*self._through_peaks())
        for each_s in (4 * self._step_s, self._step_s):
            sloped = self._polished(sloped, each_s)
        gain = self.along(sloped) - self.along(steady)
        is_clear = gain.sum() > _MIN_SLOPE_GAIN * self.along(steady).sum() and is_sure(gain, 3)
        return sloped if is_clear else steady

    @cached_property
    def _step_s(self) -> float:
        """Half of the table's step, by which clocks are tried."""
        return usual_step_s(self.other_s) / 2

    def _through_peaks(self) -> tuple[Floats, Floats]:
        """The offsets and rates of lines that each join the best times of two probes."""
        peak_s, height = self.other_s[self.gain.argmax(axis=1)], self.gain.max(axis=1) + 1e-6
        chance = np.square(height, dtype=np.float64)
        one, other = np.random.default_rng(0).choice(
            len(height), (2, 4 * _SLOPED_LINES), p=chance / chance.sum()
        )
        apart_s = self.probe_s[one] - self.probe_s[other]
        rate = (peak_s[one] - peak_s[other]) / np.where(apart_s == 0, np.inf, apart_s)
        by_length = rate * np.ptp(self.probe_s) / max(np.ptp(self.other_s), 1)
        is_likely = _is_within(rate, _MAX_RATE) | _is_within(by_length, _RATE_SLACK)
        kept = np.flatnonzero(is_likely)[:_SLOPED_LINES]
        offset_s = peak_s[one] - rate * self.probe_s[one]
        return np.r_[0, offset_s[kept]], np.r_[1, rate[kept]]

    def _polished(self, lag: Lag, step_s: float) -> Lag:
        ends_s = np.array([self.probe_s.min(), self.probe_s.max() + step_s])
        first_s, last_s = (
            each.ravel() for each in np.meshgrid(*(lag.true_s(ends_s)[:, None] + step_s * _POLISH))
        )
        rate = np.maximum((last_s - first_s) / np.ptp(ends_s), 0.1)
        return self._best_of(first_s - rate * ends_s[0], rate)

    def _best_of(self, offset_s: Floats, rate: Floats) -> Lag:
        best = self._at(offset_s[:, None] + rate[:, None] * self.probe_s).sum(axis=1).argmax()
        return Lag(float(offset_s[best] / rate[best]), float(1 - 1 / rate[best]))

    def _at(self, time_s: Floats) -> Floats:
        """(..., P) the weighted gains at (..., P) times of the other clock."""
        column = nearest_frame(self.other_s, time_s, 1.2 * self._step_s)
        return np.asarray(
            self.gain[np.arange(len(self.probe_s)), column] * (column >= 0) * self.weight
        )


def _is_within(ratio: Floats, factor: float) -> Bools:
    return (ratio > 1 / factor) & (ratio < factor)
