"""The size of the pictures that keypoints were found in, where nothing states it."""

from collections.abc import Mapping

import numpy as np

from scrubtrack_operators.model.arrays import Floats
from scrubtrack_operators.model.detections import Detections
from scrubtrack_operators.sources.video.clip import Size

_LANDSCAPE = (
    *((640, 360), (640, 480), (960, 540), (1280, 720), (1280, 960), (1920, 1080)),
    *((2048, 1536), (2560, 1440), (2704, 1520), (3840, 2160), (4096, 3072), (7680, 4320)),
)
_USUAL = sorted([*_LANDSCAPE, *(size[::-1] for size in _LANDSCAPE)], key=lambda s: s[0] * s[1])
# Networks place some joints a little beyond the picture's edge.
_INSIDE, _OVERSHOOT = 0.995, 1.06
_CONFIDENT = 0.3


def bounding_sizes(samples: Mapping[str, Detections]) -> dict[str, Size]:
    """For each camera, the smallest usual size that holds its keypoints.

    People seldom fill every picture, so one size that holds those of all cameras is preferred.
    """
    points = [np.vstack([[0, 0], own.xy[own.confidence > _CONFIDENT]]) for own in samples.values()]
    reach = np.array([np.quantile(own, _INSIDE, axis=0) for own in points])
    shared, own_sizes = _holding(reach.max(axis=0)), [_holding(each) for each in reach]
    sizes = [shared] * len(samples) if shared in own_sizes else own_sizes
    return dict(zip(samples, sizes, strict=True))


def _holding(corner: Floats) -> Size:
    fitting = (size for size in _USUAL if (np.multiply(size, _OVERSHOOT) >= corner).all())
    return next(fitting, (int(corner[0]) + 1, int(corner[1]) + 1))
