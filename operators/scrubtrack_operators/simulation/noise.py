"""Random processes in time. A detector errs alike on pictures that look alike."""

import numpy as np
from scipy.signal import lfilter

from scrubtrack_operators.model.arrays import Bools, Floats


class CorrelatedNoise:
    """Draws arrays whose first axis is frames, with a memory in seconds whatever the frame rate."""

    def __init__(self, rng: np.random.Generator, fps: float) -> None:
        self.rng = rng
        self.fps = fps

    def jitter(self, shape: tuple[int, ...]) -> Floats:
        """Standard normal values with no memory."""
        return self.rng.standard_normal(shape, np.float32)

    def drift(self, shape: tuple[int, ...], memory_s: float) -> Floats:
        """Standard normal values whose correlation falls to 1/e in `memory_s`."""
        kept = np.exp(-1 / (self.fps * memory_s))
        kicks = self.jitter(shape)
        kicks[1:] *= np.sqrt(1 - kept**2)
        return np.asarray(lfilter([1], [1, -kept], kicks, axis=0), np.float32)

    def events(self, shape: tuple[int, ...], per_s: float) -> Bools:
        """The frames at which a Poisson process fires."""
        fired: Bools = self.rng.random(shape, np.float32) < -np.expm1(-per_s / self.fps)
        return fired

    def spells(self, shape: tuple[int, ...], share: Floats | float, lasting_s: float) -> Bools:
        """True for `share` of the time, in runs of about `lasting_s`."""
        starts = self.events(shape, 1 / lasting_s)
        starts[0] = True
        run = np.cumsum(starts.T).reshape(starts.T.shape).T - 1
        return np.asarray(self.rng.random(np.count_nonzero(starts))[run] < share)
