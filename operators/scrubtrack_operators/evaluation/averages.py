"""Averages for reports. NaN marks what was not measured, and the average of nothing is None."""

import numpy as np

from scrubtrack_operators.model.arrays import Floats


def mean(values: Floats) -> float | None:
    found = values[np.isfinite(values)]
    return float(found.mean(dtype=np.float64)) if len(found) else None


def median(values: Floats) -> float | None:
    found = values[np.isfinite(values)]
    return float(np.median(found)) if len(found) else None


def share(part: int | np.integer, whole: int | np.integer) -> float | None:
    return float(part / whole) if whole else None
