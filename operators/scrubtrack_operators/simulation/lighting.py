"""The lights go down and up, as they do while the staff watch the screens."""

import numpy as np

from scrubtrack_operators.model.arrays import Floats, Pixels

_SPELL_S = 8.0
_FADE_S = 1.0
_DIMMED_SHARE = 0.5
_DIMMED_LEVELS = (0.04, 0.3)
# In grey levels: the noise of a black pixel, and the variance that each level of light adds.
_READ_NOISE, _SHOT_NOISE = 2.5, 0.1


def light_levels(time_s: Floats, rng: np.random.Generator) -> Floats:
    """(F,) the share of full light at each time. About half of all spells are dim."""
    first_s = -_SPELL_S * rng.random()
    starts_s = np.arange(first_s, time_s[-1] + _SPELL_S, _SPELL_S)
    dimmed, depth = rng.random((len(starts_s), 2)).T
    darkest, brightest = _DIMMED_LEVELS
    level = np.where(dimmed < _DIMMED_SHARE, darkest * (brightest / darkest) ** depth, 1)
    knots_s = np.column_stack([starts_s, starts_s + _SPELL_S - _FADE_S]).ravel()
    return np.asarray(np.interp(time_s, knots_s, level.repeat(2)))


def expose(bgr: Pixels, level: float, rng: np.random.Generator) -> Pixels:
    """`bgr` at this share of full light, with the grain that then drowns its detail."""
    signal = bgr * np.float32(level)
    grain = np.sqrt(_READ_NOISE**2 + _SHOT_NOISE * signal)
    exposed = signal + grain * rng.standard_normal(bgr.shape, np.float32)
    return np.asarray(exposed.round().clip(0, 255), np.uint8)
