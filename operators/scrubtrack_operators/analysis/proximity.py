"""How near people were to a point, such as the source of X-ray scatter.

This is geometry and no dose: it knows nothing of the beam, of shields or of lead aprons.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from scrubtrack_operators.analysis.tracks import BODY, Tracks

# No source is a point from this near, and one stray frame would outweigh an hour.
_NEAREST_M = 0.2


@dataclass(frozen=True)
class Proximity:
    """One joint's distance r to the point, over the `duration_s` for which it was located.

    Attributes:
        min_m: of measured positions alone; None if there is none.
        inverse_square_s_per_m2: the integral of 1/r² over time.
    """

    joint: str
    duration_s: float
    measured_share: float
    min_m: float | None
    mean_m: float
    inverse_square_s_per_m2: float


def proximities(tracks: Tracks, point: tuple[float, float, float]) -> Iterator[Proximity]:
    """For one person's head and torso, unless they were never located."""
    for joint in ("head", "torso"):
        r_m = np.linalg.norm(tracks.joint(joint) - point, axis=1)
        located = np.isfinite(r_m)
        if located.any():
            r_m, span_s = r_m[located], tracks.span_s[located]
            measured = tracks.measured[located, BODY.joints.index(joint)]
            yield Proximity(
                joint,
                duration_s=span_s.sum(),
                measured_share=float(np.average(measured, weights=span_s)),
                min_m=r_m[measured].min() if measured.any() else None,
                mean_m=float(np.average(r_m, weights=span_s)),
                inverse_square_s_per_m2=(span_s / np.maximum(r_m, _NEAREST_M) ** 2).sum(),
            )
