"""Whether a gain in support is more than chance."""

import numpy as np

from scrubtrack_operators.model.arrays import Floats

_MIN_MOMENTS = 8


def is_sure(gain: Floats, standard_errors: float = 5) -> bool:
    """Whether the (T,) `gain` is positive beyond doubt, where anybody was seen."""
    gain = gain[gain != 0]
    if len(gain) < _MIN_MOMENTS:
        return False
    return bool(gain.mean() * np.sqrt(len(gain)) > standard_errors * gain.std(ddof=1))
