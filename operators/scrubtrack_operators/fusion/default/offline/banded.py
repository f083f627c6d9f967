"""Symmetric banded systems, solved in place. `bands[i, k]` is the entry at row i, column i − k."""

from scrubtrack_operators.model.arrays import Floats
from scrubtrack_operators.model.kernel import kernel

# Unknowns are ordered by frame, then by axis, and an acceleration spans three frames.
BANDWIDTH = 6


@kernel
def solve(bands: Floats, x: Floats) -> None:
    """Turn the right side `x` into the solution, and `bands` into an LDLᵀ factor.

    Both end with `BANDWIDTH` rows of zeros, which spare the loops their edge cases and so let
    the compiler unroll them.
    """
    stop = len(x) - BANDWIDTH
    for i in range(stop):
        reciprocal = 1 / bands[i, 0]
        for k in range(1, BANDWIDTH + 1):
            factor = bands[i + k, k] * reciprocal
            for m in range(k, BANDWIDTH + 1):
                bands[i + m, m - k] -= factor * bands[i + m, m]
            x[i + k] -= factor * x[i]
        bands[i, 0] = reciprocal
    for i in range(stop - 1, -1, -1):
        rest = x[i]
        for k in range(BANDWIDTH, 0, -1):
            rest -= bands[i + k, k] * x[i + k]
        x[i] = rest * bands[i, 0]
