"""A simulated recording as pictures."""

from collections.abc import Iterator
from dataclasses import dataclass

import cv2
import numpy as np

from scrubtrack_operators.model.arrays import Bools, Floats, Ints, Pixels
from scrubtrack_operators.model.camera import Camera
from scrubtrack_operators.simulation.raycast import Canvas, Lens
from scrubtrack_operators.simulation.recording import SimulatedRecording
from scrubtrack_operators.simulation.scenery import furnish
from scrubtrack_operators.simulation.wardrobe import Wardrobe

_SOFTNESS_PX = 0.55
# A joint lies inside the body, so it shows if it is no further than this behind its own surface.
_FLESH_M = 0.2


@dataclass(frozen=True, eq=False)
class Shot:
    """One camera's picture of S figures, on the joints of `BODY`.

    Attributes:
        camera: the true one, in this picture's pixels.
        canvas: the sharp picture, with each pixel's depth and figure.
        person: (S,) as in `Figures`.
        xyz: (S, J, 3) likewise.
    """

    camera: Camera
    canvas: Canvas
    person: Ints
    xyz: Floats

    @property
    def bgr(self) -> Pixels:
        """(H, W, 3) the picture, as soft as a lens makes it."""
        return np.asarray(cv2.GaussianBlur(self.canvas.bgr, (3, 3), _SOFTNESS_PX))

    def shows(self) -> Bools:
        """(S, J) which joints are in the picture with nothing in front of them."""
        xy = self.camera.project(self.xyz).round()
        inside = np.asarray(((xy >= 0) & (xy < self.camera.size)).all(axis=-1))
        x, y = np.where(inside[..., None], xy, 0).astype(int).transpose(2, 0, 1)
        depth_m = self.xyz @ self.camera.rotation[2] + self.camera.translation[2]
        own = self.canvas.owner[y, x] == np.arange(len(xy))[:, None]
        return np.asarray(inside & own & (depth_m - self.canvas.depth_m[y, x] < _FLESH_M))


class Studio:
    """Films `recording` in pictures that are `width_px` wide."""

    def __init__(self, recording: SimulatedRecording, width_px: int) -> None:
        self._recording = recording
        self._width_px = width_px
        rng = recording.looks()
        self._scenery = furnish(recording.room, rng)
        self._wardrobe = Wardrobe(len(recording.cast.builds), rng)

    def shots(self, camera: str) -> Iterator[Shot]:
        """A camera's picture of each frame."""
        calibrated = self._recording.true_rig[camera]
        lens = Lens(calibrated.scaled(self._width_px / calibrated.size[0]))
        empty = Canvas.blank(lens.camera.size)
        lens.draw(self._scenery, empty)
        for _, figures in self._recording.scenes():
            for person, xyz in zip(figures.person, figures.xyz, strict=True):
                canvas = empty.copy()
                lens.draw(self._wardrobe.dress(xyz, person), canvas)
                yield Shot(lens.camera, canvas, person, xyz)
