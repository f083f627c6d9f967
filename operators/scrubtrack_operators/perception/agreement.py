"""Whether a network gives the same output in another runtime."""

import cv2
import numpy as np

from scrubtrack_operators.model.arrays import Floats
from scrubtrack_operators.perception.network import Network, NotFiniteError

# In 32 bits, another order of sums departs by millionths. A wrong conversion departs by far more.
TOLERANCE = 1e-3


def sample_output(network: Network, pictures: int = 1) -> Floats:
    """Its output for smooth patches of random colour, which activate every layer."""
    patches = np.random.default_rng(0).integers(0, 256, (pictures, 12, 12, 3), np.uint8)
    bgr = [cv2.resize(each, network.size, interpolation=cv2.INTER_CUBIC) for each in patches]
    return network.imaging.fetch(network(np.stack(bgr)))


def difference(got: Floats, expected: Floats) -> float:
    """The largest, as a share of the largest output. It is NaN if either holds one."""
    if got.shape != expected.shape:
        return np.inf
    return float(np.abs(got - expected).max() / max(np.abs(expected).max(), 1e-12))


def agrees(network: Network, expected: Floats) -> bool:
    """Whether `network` gives the `sample_output` that another form of it gave."""
    try:
        return difference(sample_output(network, len(expected)), expected) <= TOLERANCE
    except NotFiniteError:
        return False
