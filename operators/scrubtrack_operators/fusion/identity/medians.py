"""Medians of many small groups at once."""

from dataclasses import dataclass

import numpy as np

from scrubtrack_operators.model.arrays import Floats, Ints

_LIMIT = 1000.0
_SIGMAS_IN_IQR = 1.349


@dataclass(frozen=True, eq=False)
class Medians:
    """Each (groups, K); 0 where there are no values. `spread` is a robust standard deviation."""

    median: Floats
    spread: Floats
    count: Ints


def medians(columns: Floats, group: Ints, groups: int) -> Medians:
    """Of each `group` of rows of `columns` (N, K), leaving out NaN. Values count up to ±1000."""
    width, known = columns.shape[1], ~np.isnan(columns)
    # Offsets let one sort order the values of every group and column.
    cell = (group[:, None] * width + np.arange(width))[known]
    ordered = np.append(np.sort(columns[known].clip(-_LIMIT, _LIMIT) + 4 * _LIMIT * cell), 0)
    count = np.bincount(cell, minlength=groups * width)
    at = np.cumsum(count) - count + np.outer([0.25, 0.5, 0.75], (count - 1).clip(min=0))
    values = (ordered[np.floor(at).astype(int)] + ordered[np.ceil(at).astype(int)]) / 2
    low, middle, high = (values - 4 * _LIMIT * np.arange(len(count))) * (count > 0)
    shape, spread = (groups, width), (high - low) / _SIGMAS_IN_IQR
    return Medians(middle.reshape(shape), spread.reshape(shape), count.reshape(shape))
