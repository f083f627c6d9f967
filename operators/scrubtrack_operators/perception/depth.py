"""The depth of the body's surface at each keypoint.

A keypoint is a few pixels off, and a limb a few pixels wide, so the pixel under it may be a hole or
the wall behind. Whether the surface that is found is an occluder's takes geometry to tell, and is
left to fusion.
"""

from dataclasses import replace

import numpy as np

from scrubtrack_operators.model.arrays import Floats, Ints
from scrubtrack_operators.model.depth import depth_of
from scrubtrack_operators.model.detections import Detections
from scrubtrack_operators.model.pictures import Pictures

# As a share of the person's extent in the picture: about 6 cm, wherever they stand.
_RADIUS, _LEAST_RADIUS_PX = 0.035, 1.5
_BODY_REACH_M = 0.8
_FEWEST_SAMPLES = 3
# Nearer than the middle: a limb lies before whatever shows beside it.
_NEAR_SHARE = 0.35


def _disc(steps: int) -> Floats:
    """(S, 2) a grid of points within the unit circle."""
    grid = np.stack(np.meshgrid(*2 * [np.linspace(-1, 1, steps)]), axis=-1).reshape(-1, 2)
    return np.asarray(grid[np.hypot(*grid.T) <= 1])


_DISC = _disc(11)


def with_depth(found: Detections, pictures: Pictures, size: tuple[int, int]) -> Detections:
    """`found`, which are in `pictures` of this width and height, with their `depth_m`."""
    depth_m = np.full(found.confidence.shape, np.nan, np.float32)
    for frame, picture in zip(pictures.frame, pictures.picture, strict=True):
        rows = np.flatnonzero(found.frame == frame)
        if len(rows) and (measured_m := depth_of(picture)) is not None:
            scale = np.divide(measured_m.shape[::-1], size)
            xy = (found.xy[rows] + 0.5) * scale - 0.5
            depth_m[rows] = surface_m(measured_m, xy, found.confidence[rows])
    return replace(found, depth_m=depth_m)


def surface_m(depth_m: Floats, xy: Floats, confidence: Floats) -> Floats:
    """(N, J) at the joints `xy` (N, J, 2) of N people, or NaN where there are only holes."""
    samples_m = _samples_m(depth_m, xy)
    plain_m = _quantile(samples_m, _NEAR_SHARE, _FEWEST_SAMPLES)
    sure = confidence >= confidence.max(axis=1, keepdims=True) / 2
    body_m = _quantile(np.where(sure, plain_m, np.nan), 0.5, 1)
    is_near_body = np.abs(samples_m - body_m[:, None, None]) < _BODY_REACH_M
    own_m = _quantile(np.where(is_near_body, samples_m, np.nan), _NEAR_SHARE, _FEWEST_SAMPLES)
    return np.where(np.isnan(own_m), plain_m, own_m)


def _samples_m(depth_m: Floats, xy: Floats) -> Floats:
    """(N, J, S) round each joint; NaN in a hole, outside the picture, or where it has no place."""
    extent_px = (np.fmax.reduce(xy, axis=1) - np.fmin.reduce(xy, axis=1)).max(axis=1)
    radius_px = np.maximum(_RADIUS * extent_px, _LEAST_RADIUS_PX)
    points = np.rint(xy[:, :, None] + radius_px[:, None, None, None] * _DISC)
    inside = np.asarray(((points >= 0) & (points < depth_m.shape[::-1])).all(axis=-1))
    pixel: Ints = np.where(inside[..., None], points, 0).astype(np.intp)
    samples_m = depth_m[pixel[..., 1], pixel[..., 0]]
    return np.where(inside & (samples_m > 0), samples_m, np.nan)


def _quantile(values: Floats, share: float, fewest: int) -> Floats:
    """One of the numbers along the last axis, never a blend of two; NaN if they are too few."""
    count = np.isfinite(values).sum(axis=-1, keepdims=True)
    chosen = np.take_along_axis(np.sort(values), (share * count).astype(np.intp), axis=-1)
    return np.where(count >= fewest, chosen, np.nan)[..., 0]
