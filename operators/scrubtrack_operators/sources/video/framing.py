"""From a clip's upright pixels to its calibration's, where the two differ in size or by a turn."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from scrubtrack_operators.model.arrays import Floats
from scrubtrack_operators.model.camera import Camera
from scrubtrack_operators.model.detections import Detections
from scrubtrack_operators.model.errors import UserError
from scrubtrack_operators.sources.video.clip import Clip, Size, turned

# Codecs pad pictures on the right and below to whole blocks, as 1080 to 1088.
_BLOCK_PX = 16


@dataclass(frozen=True)
class Framing:
    """How the calibration saw a clip's pictures.

    Attributes:
        size: the width and height of the upright pictures.
        turns: the quarter turns clockwise from those to the calibration's.
        scale: the calibration's pixels to one of theirs.
    """

    size: Size
    turns: int
    scale: float

    def to_calibration(self, found: Detections) -> Detections:
        if (self.turns, self.scale) == (0, 1):
            return found
        # A box runs along the edges of pixels, while whole joint coordinates are their centres.
        xy = _turn(found.xy + 0.5, self.size, self.turns) * self.scale - 0.5
        return replace(found, xy=xy, box=_turn_boxes(found.box, self.size, self.turns) * self.scale)

    def boxes_in_picture(self, boxes: Floats) -> Floats:
        """(N, 4) boxes, from the calibration's pixels back to the upright picture's."""
        return _turn_boxes(boxes / self.scale, turned(self.size, self.turns), -self.turns % 4)


def framings(clip: Clip, camera: Camera, name: object, upright: bool | None) -> list[Framing]:
    """The ways in which `clip` fits `camera`: two where its shape can't tell upright from stored.

    Args:
        upright: whether the camera was calibrated upright, if that is known.
    """
    choices = {None: (0, clip.turns), True: (0,), False: (clip.turns,)}[upright]
    scales = {turns: scale_to(turned(clip.size, turns), camera.size) for turns in choices}
    if fitting := [Framing(clip.size, turns, scale) for turns, scale in scales.items() if scale]:
        return fitting
    width, height = turned(clip.size, choices[0])
    raise UserError(
        f"{name} is {width}×{height}, but camera {camera.name} was calibrated at "
        f"{camera.size[0]}×{camera.size[1]}, which is another shape. Calibrate it in the mode "
        "that it records in. For one tile of a mosaic, set its crop."
    )


def most_level(choices: Sequence[Framing], camera: Camera, others: Sequence[Camera]) -> Framing:
    """The choice that stands `camera`'s pictures up as those of the upright `others` stand."""
    # Down is somewhere between the bottom of a picture and where its camera looks.
    down = sum((other.rotation[1] + other.rotation[2] for other in others), np.zeros(3))
    right, bottom = camera.rotation[:2]
    return max(choices, key=lambda each: float((bottom, -right, -bottom, right)[each.turns] @ down))


def scale_to(size: Size, calibrated: Size) -> float | None:
    """The factor from one size to the other; None if they differ in shape."""
    for scale in (1.0, calibrated[0] / size[0], calibrated[1] / size[1]):
        if all(map(_same_side, size, calibrated, (scale, scale))):
            return scale
    return None


def _same_side(side_px: int, calibrated_px: int, scale: float) -> bool:
    """Whether the sides are equal but for the rounding of a scaled picture, or for padding."""
    if scale != 1 and abs(calibrated_px / scale - side_px) <= 1:
        return True
    padded = _padded(side_px * scale) == calibrated_px or _padded(calibrated_px / scale) == side_px
    return padded or side_px * scale == calibrated_px


def _padded(side_px: float) -> int | None:
    is_whole = abs(side_px - round(side_px)) < 1e-6
    return -(-round(side_px) // _BLOCK_PX) * _BLOCK_PX if is_whole else None


def _turn(points: Floats, size: Size, turns: int) -> Floats:
    """(..., 2) points of a picture, as it is turned clockwise."""
    for _ in range(turns):
        points = np.stack([size[1] - points[..., 1], points[..., 0]], axis=-1)
        size = turned(size, 1)
    return points


def _turn_boxes(boxes: Floats, size: Size, turns: int) -> Floats:
    return np.sort(_turn(boxes.reshape(-1, 2, 2), size, turns), axis=1).reshape(-1, 4)
