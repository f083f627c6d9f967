"""How much of a camera's pixels a video shows."""

from typing import Literal, cast

import cv2
import numpy as np

from scrubtrack_operators.model.arrays import Floats, Pixels

Exposure = Literal["blurred", "faces-blurred", "clear", "none"]

# What is left of a picture along its longer side, and of a head. The rest is thrown away rather
# than smeared, so no sharpening brings it back.
_PICTURE_CELLS = 32
_HEAD_CELLS = 3


def blurred(picture: Pixels, cells: int = _PICTURE_CELLS) -> Pixels:
    height, width = picture.shape[:2]
    few = [max(1, round(cells * side / max(width, height))) for side in (width, height)]
    coarse = cv2.GaussianBlur(cv2.resize(picture, few, interpolation=cv2.INTER_AREA), (3, 3), 0)
    return cast(Pixels, cv2.resize(coarse, (width, height), interpolation=cv2.INTER_CUBIC))


def blur_heads(picture: Pixels, heads: Floats) -> None:
    """Blur the square around each of `heads` (N, 3): x, y and radius in pixels, or NaN."""
    for x, y, radius in heads[np.isfinite(heads).all(axis=1)]:
        left, top, right, bottom = (
            int(np.clip(edge, 0, max(picture.shape)))
            for edge in (x - radius, y - radius, x + radius + 1, y + radius + 1)
        )
        if (patch := picture[top:bottom, left:right]).size:
            patch[:] = blurred(patch, _HEAD_CELLS)
