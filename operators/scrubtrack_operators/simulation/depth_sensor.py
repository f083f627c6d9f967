"""What a depth camera makes of the true depth."""

import cv2
import numpy as np

from scrubtrack_operators.model.arrays import Bools, Floats

RANGE_M = (0.4, 8.0)

# 5 mm at 2 m and 24 mm at 5 m: a sensor that triangulates errs with the square of the range.
_NOISE_M, _NOISE_PER_M = 0.0015, 0.0009
_BLOTCH_PX = 4
_STEEPEST_SLOPE = float(np.tan(np.radians(80)))
_EDGE_M = 0.15
_LOST_AT_EDGES, _LOST_ANYWHERE = 0.5, 0.01


def sense(true_m: Floats, focal_px: float, rng: np.random.Generator) -> Floats:
    """(H, W) float32 whole millimetres, in metres, and 0 for a hole."""
    true_m = np.minimum(true_m, 2 * RANGE_M[1])
    error = 0.6 * rng.standard_normal(true_m.shape, np.float32) + 0.8 * _blotches(true_m, rng)
    measured_m = true_m + error * (_NOISE_M + _NOISE_PER_M * true_m**2)
    lost = (measured_m < RANGE_M[0]) | (measured_m > RANGE_M[1])
    lost |= _unreadable(true_m, focal_px, rng)
    return np.where(lost, 0, measured_m.round(3)).astype(np.float32)


def _blotches(like: Floats, rng: np.random.Generator) -> Floats:
    """Noise that neighbouring pixels share, so that no small window averages it away."""
    height, width = like.shape
    coarse = rng.standard_normal((height // _BLOTCH_PX + 1, width // _BLOTCH_PX + 1), np.float32)
    return np.asarray(cv2.resize(coarse, (width, height), interpolation=cv2.INTER_CUBIC))


def _unreadable(true_m: Floats, focal_px: float, rng: np.random.Generator) -> Bools:
    """Surfaces that are seen at a grazing angle, ragged outlines, and stray pixels."""
    padded = np.pad(true_m, 1, mode="edge")
    left, right, above, below = (
        np.abs(neighbour - true_m)
        for neighbour in (padded[1:-1, :-2], padded[1:-1, 2:], padded[:-2, 1:-1], padded[2:, 1:-1])
    )
    # Beside an edge, the smaller of a pixel's two steps is the one along its own surface.
    step_m = np.hypot(np.minimum(left, right), np.minimum(above, below))
    grazing = step_m * focal_px > _STEEPEST_SLOPE * true_m
    at_edge = np.maximum.reduce([left, right, above, below]) > _EDGE_M
    lost_share = np.where(at_edge, _LOST_AT_EDGES, _LOST_ANYWHERE)
    return np.asarray(grazing | (rng.random(true_m.shape, np.float32) < lost_share))
