"""A simulated recording as pictures."""

from collections.abc import Iterator
from dataclasses import dataclass

import cv2
import numpy as np

from scrubtrack_operators.model.arrays import Bools, Floats, Ints, Pixels
from scrubtrack_operators.model.camera import Camera
from scrubtrack_operators.model.skeleton import Skeleton
from scrubtrack_operators.simulation.body import BODY
from scrubtrack_operators.simulation.clothing import Clothing
from scrubtrack_operators.simulation.depth_sensor import sense
from scrubtrack_operators.simulation.lighting import expose, light_levels
from scrubtrack_operators.simulation.raycast import Canvas, Lens
from scrubtrack_operators.simulation.recording import SimulatedRecording
from scrubtrack_operators.simulation.routes import NOBODY
from scrubtrack_operators.simulation.scenery import furnish
from scrubtrack_operators.training.labels import LabelledPeople

_SOFTNESS_PX = 0.55
# A joint lies inside the body, so it shows if it is no further than this behind its own surface.
_FLESH_M = 0.2
# Somebody of whom fewer joints show gets no label, as nobody could find them in the picture.
_FEWEST_VISIBLE_JOINTS = 3
_COLOUR, _DEPTH = range(2)


@dataclass(frozen=True, eq=False)
class Shot:
    """One camera's picture of S bodies, on the joints of `BODY`.

    Attributes:
        camera: the true one, in this picture's pixels.
        canvas: the sharp picture in full light, with each pixel's true depth and body.
        person: (S,) as in `Bodies`.
        xyz: (S, J, 3) likewise.
        noise_seed: the seed of the sensors' noise.
        light: the share of full light; None where it is always full, and pictures have no grain.
    """

    camera: Camera
    canvas: Canvas
    person: Ints
    xyz: Floats
    noise_seed: tuple[int, ...]
    light: float | None

    @property
    def bgr(self) -> Pixels:
        """(H, W, 3) the picture, as soft as a lens makes it."""
        soft = np.asarray(cv2.GaussianBlur(self.canvas.bgr, (3, 3), _SOFTNESS_PX), np.uint8)
        return soft if self.light is None else expose(soft, self.light, self._rng(_COLOUR))

    @property
    def depth_m(self) -> Floats:
        """(H, W) float32 as a sensor that is registered to `bgr` measures it; 0 for a hole."""
        return sense(self.canvas.depth_m, float(self.camera.matrix[0, 0]), self._rng(_DEPTH))

    def visible_joints(self) -> Bools:
        """(S, J) which joints are in the picture with nothing in front of them."""
        xy = self.camera.project(self.xyz).round()
        inside = np.asarray(((xy >= 0) & (xy < self.camera.size)).all(axis=-1))
        x, y = np.where(inside[..., None], xy, 0).astype(int).transpose(2, 0, 1)
        depth_m = self.xyz @ self.camera.rotation[2] + self.camera.translation[2]
        own = self.canvas.owner[y, x] == np.arange(len(xy))[:, None]
        return np.asarray(inside & own & (depth_m - self.canvas.depth_m[y, x] < _FLESH_M))

    def labels(self, skeleton: Skeleton) -> LabelledPeople:
        """The people who can be found in the picture, as labels to train on."""
        visible = self.visible_joints()
        found = (self.person != NOBODY) & (visible.sum(axis=1) >= _FEWEST_VISIBLE_JOINTS)
        people = LabelledPeople.projected(self.xyz[found], visible[found], self.camera)
        return people.with_joints(BODY.index(*skeleton.joints))

    def _rng(self, sensor: int) -> np.random.Generator:
        return np.random.default_rng([*self.noise_seed, sensor])


class SceneRenderer:
    """Renders `recording` in pictures that are `width_px` wide.

    With `changing_light` the lights go down now and then, for all cameras at once. `light` is
    their share of full light otherwise, and `gowns` is as in `Clothing`.
    """

    def __init__(
        self,
        recording: SimulatedRecording,
        width_px: int,
        changing_light: bool = False,
        *,
        light: float = 1,
        gowns: bool = False,
    ) -> None:
        self._recording = recording
        self._width_px = width_px
        rng = recording.colour_rng()
        self._scenery = furnish(recording.room, rng)
        self._clothing = Clothing(len(recording.occupants.builds), rng, gowns)
        time_s = recording.timeline.time_s
        levels = light_levels(time_s, recording.light_rng()) if changing_light else 1
        self._light = np.full(len(time_s), light) * levels if changing_light or light < 1 else None

    def shots(self, camera: str) -> Iterator[Shot]:
        """A camera's picture of each frame."""
        calibrated = self._recording.true_rig[camera]
        lens = Lens(calibrated.scaled(self._width_px / calibrated.size[0]))
        empty = Canvas.blank(lens.camera.size)
        lens.draw(self._scenery, empty)
        for frames, bodies in self._recording.body_pieces():
            for frame, person, xyz in zip(frames.frame, bodies.person, bodies.xyz, strict=True):
                canvas = empty.copy()
                lens.draw(self._clothing.dress(xyz, person), canvas)
                noise_seed = self._recording.noise_seed(camera, int(frame))
                light = None if self._light is None else float(self._light[frame])
                yield Shot(lens.camera, canvas, person, xyz, noise_seed, light)
