"""Each measure's median over the cases of a group, with quartiles and a bootstrap interval.

The case is the unit. A case's seconds depend on each other, and counting them would give
intervals far too narrow.
"""

from collections import defaultdict
from collections.abc import Sequence
from functools import cache

import numpy as np
import pyarrow as pa

from scrubtrack_operators.analysis.study.case import floats
from scrubtrack_operators.model.arrays import Floats, Ints

RESAMPLES = 4000
# With five cases, even their whole range holds the true median less than 95% of the time.
FEWEST_FOR_AN_INTERVAL = 6

_CELL = ("role", "phase", "phase_inferred")
_STATISTICS = ("median", "q1", "q3", "ci_low", "ci_high")

SCHEMA = pa.schema(
    [
        ("group", pa.string()),
        ("role", pa.string()),
        ("phase", pa.string()),
        ("phase_inferred", pa.bool_()),
        ("measure", pa.string()),
        ("cases", pa.int32()),
        *((name, pa.float64()) for name in _STATISTICS),
    ]
)


def summarise(measures: pa.Table, names: Sequence[str]) -> pa.Table:
    """A row for each `group`, role, phase and measure of `names` that any case has a value of."""
    cells = defaultdict(list)
    keys = zip(*(measures[key].to_pylist() for key in ("group", *_CELL)), strict=True)
    for row, key in enumerate(keys):
        cells[key].append(row)
    values = np.array([floats(measures[name]) for name in names])
    rows = []
    for key, own in cells.items():
        for name, of_cases in zip(names, np.sort(values[:, own]), strict=True):
            if len(known := of_cases[~np.isnan(of_cases)]):
                summary = (*key, name, len(known), *_statistics(known))
                rows.append(dict(zip(SCHEMA.names, summary, strict=True)))
    return pa.Table.from_pylist(rows, SCHEMA)


def _statistics(ascending: Floats) -> tuple[float | None, ...]:
    last = len(ascending) - 1
    quartiles = np.interp([last / 2, last / 4, 3 * last / 4], np.arange(last + 1), ascending)
    if len(ascending) < FEWEST_FOR_AN_INTERVAL:
        return (*quartiles, None, None)
    below, above = _middle_ranks(len(ascending))
    medians = np.sort(ascending[below] + ascending[above]) / 2
    tail = RESAMPLES // 40
    return (*quartiles, medians[tail], medians[-1 - tail])


@cache
def _middle_ranks(cases: int) -> Ints:
    """(2, RESAMPLES) the ranks of each resample's two middle cases, which alone set its median."""
    drawn = np.random.default_rng(cases).integers(cases, size=(RESAMPLES, cases), dtype=np.int32)
    return np.sort(drawn)[:, [(cases - 1) // 2, cases // 2]].T
