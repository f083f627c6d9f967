"""The X-ray beam during each second of a recording."""

from dataclasses import dataclass

import numpy as np

from scrubtrack_operators.model.arrays import Floats, Rows

# Logs give a single picture no length. It still has to fall in some second.
_SHORTEST_S = 0.01


@dataclass(frozen=True, eq=False)
class TimedIrradiations(Rows):
    """Irradiation events (N,) on a recording's clock."""

    start_s: Floats
    duration_s: Floats
    dap_gy_cm2: Floats


@dataclass(frozen=True, eq=False)
class Beam:
    """Each event's dose-area product is spread evenly over its time.

    Attributes:
        point: the name of the point from which scatter is taken to come.
        on_s: (T,) for how much of each second a beam was on. Two planes at once count once.
        dap_gy_cm2: (T,) the dose-area product in each second.
    """

    point: str
    on_s: Floats
    dap_gy_cm2: Floats

    @classmethod
    def of(cls, events: TimedIrradiations, time_s: Floats, point: str) -> "Beam":
        """`time_s` (T,) are the starts of the recording's seconds, in order."""
        on_s, dap = np.zeros((2, len(time_s)))
        on_until_s = -np.inf
        for start_s, duration_s, product in zip(
            *events[events.start_s.argsort()].columns(), strict=True
        ):
            end_s = start_s + max(duration_s, _SHORTEST_S)
            rows = slice(*np.searchsorted(time_s, [np.floor(start_s), end_s]))
            dap[rows] += product / (end_s - start_s) * _overlap_s(time_s[rows], start_s, end_s)
            on_s[rows] += _overlap_s(time_s[rows], max(start_s, on_until_s), end_s)
            on_until_s = max(on_until_s, end_s)
        return cls(point, on_s, dap)


def _overlap_s(seconds: Floats, start_s: float, end_s: float) -> Floats:
    return np.asarray(np.maximum(np.minimum(seconds + 1, end_s) - np.maximum(seconds, start_s), 0))
