"""From a video's pixels to its calibration's, where the two differ in size."""

from dataclasses import replace

import numpy as np

from scrubtrack_operators.model.camera import Camera
from scrubtrack_operators.model.detections import Detections
from scrubtrack_operators.model.errors import UserError

# Codecs pad pictures on the right and below to whole blocks, as 1080 to 1088.
_BLOCK_PX = 16


def scale_to_calibration(size: tuple[int, int], camera: Camera, name: str) -> float:
    """The calibration's pixels to one of the video's, which has `size` and is called `name`."""
    sides = list(zip(size, camera.size, strict=True))
    if all(_padded(video) == _padded(calibrated) for video, calibrated in sides):
        return 1.0
    for (video, calibrated), (other_video, other_calibrated) in (sides, sides[::-1]):
        scale = calibrated / video
        if abs(other_calibrated / scale - other_video) <= 1:
            return scale
    raise UserError(
        f"{name} is {size[0]}×{size[1]}, but camera {camera.name} was calibrated at "
        f"{camera.size[0]}×{camera.size[1]}, which is another shape. Calibrate it in the mode "
        "that it records in."
    )


def rescale(detections: Detections, scale: float) -> Detections:
    if scale == 1:
        return detections
    # Whole coordinates are the centres of pixels, so the picture's corner is at -0.5.
    xy = (detections.xy + np.float32(0.5)) * np.float32(scale) - np.float32(0.5)
    return replace(detections, xy=xy, box=detections.box * np.float32(scale))


def _padded(side_px: int) -> int:
    return -(-side_px // _BLOCK_PX)
