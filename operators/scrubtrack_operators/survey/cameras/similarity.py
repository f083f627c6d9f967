"""A change of the world's axes, origin and scale, which no picture can tell."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np
from scipy.spatial.transform import Rotation

from scrubtrack_operators.model.arrays import Floats
from scrubtrack_operators.model.camera import Camera
from scrubtrack_operators.survey.cameras.corrections import Correction, placed

# Ceiling cameras may hang in a row, and then only where they look settles the turn about it.
AXIS_M = 0.5


@dataclass(frozen=True, eq=False)
class Similarity:
    """Takes a point p to `scale * rotation @ p + shift`."""

    rotation: Floats = field(default_factory=lambda: np.eye(3))
    shift: Floats = field(default_factory=lambda: np.zeros(3))
    scale: float = 1.0

    @classmethod
    def between(cls, cameras: Sequence[Camera], targets: Sequence[Camera]) -> "Similarity":
        """The one that takes two or more `cameras` nearest to `targets`, by least squares."""
        source, target = (np.array([own.centre for own in each]) for each in (cameras, targets))
        arms, target_arms = source - source.mean(axis=0), target - target.mean(axis=0)
        scale = float(np.linalg.norm(target_arms) / np.linalg.norm(arms))
        turn, _ = Rotation.align_vectors(
            np.vstack([target_arms, *(AXIS_M * each.rotation for each in targets)]),
            np.vstack([scale * arms, *(AXIS_M * each.rotation for each in cameras)]),
        )
        shift = target.mean(axis=0) - scale * turn.apply(source.mean(axis=0))
        return cls(turn.as_matrix(), shift, scale)

    def rescaled(self, scale: float) -> "Similarity":
        """With another `scale`, about the origin that it leads to."""
        return Similarity(self.rotation, self.shift * scale / self.scale, scale)

    def points(self, points: Floats) -> Floats:
        return self.scale * points @ self.rotation.T + self.shift

    def camera(self, camera: Camera) -> Camera:
        return placed(camera, camera.rotation @ self.rotation.T, self.points(camera.centre))

    def correction(self, own: Correction) -> Correction:
        return replace(own, fitted=self.camera(own.camera))
