"""States that change only on clear evidence."""

from itertools import pairwise

import numpy as np

from scrubtrack_operators.model.arrays import Bools, Ints


def latch(on: Bools, off: Bools) -> Ints:
    """(N,) 1 or -1 by whether `on` or `off` held last; 0 until one has."""
    state = on.astype(np.int8) - off
    latest = np.maximum.accumulate(np.where(state != 0, np.arange(len(state)), 0))
    return np.asarray(state[latest])


def runs(holds: Bools) -> list[slice]:
    """Where `holds` is true without a break."""
    edges = np.flatnonzero(np.diff(holds, prepend=False, append=False)).tolist()
    return [slice(start, stop) for start, stop in zip(edges[::2], edges[1::2], strict=True)]


def bridged(holds: Bools, longest_gap: int) -> Bools:
    """`holds`, and true also in its gaps of up to this many items."""
    filled = holds.copy()
    for before, after in pairwise(runs(holds)):
        if after.start - before.stop <= longest_gap:
            filled[before.stop : after.start] = True
    return filled
