"""Some frames' detections, together with the 3D poses that they add up to."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from scrubtrack_operators.evaluation.reprojection import off_ray_m
from scrubtrack_operators.fusion.default.method import DefaultMethod
from scrubtrack_operators.fusion.default.settings import FusionSettings
from scrubtrack_operators.model.anatomy import joints_of
from scrubtrack_operators.model.arrays import Bools, Floats, Ints
from scrubtrack_operators.model.detections import Views
from scrubtrack_operators.model.poses import NO_DETECTION, Poses
from scrubtrack_operators.model.scene import Scene

# Beyond this a joint is simply wrong, however far off.
_FAR_M = 0.2


@dataclass(frozen=True, eq=False)
class FusedViews:
    """N `poses` on the J joints of the scene's skeleton, as C cameras saw them."""

    scene: Scene
    views: Views
    poses: Poses

    @classmethod
    def fuse(cls, scene: Scene, views: Views, settings: FusionSettings) -> Self:
        method = DefaultMethod(scene, settings)
        method.step(views)
        nobody = Poses.empty(len(scene.skeleton), len(scene.rig))
        return cls(scene, views, Poses.concatenate([nobody, *method.finish()]))

    @cached_property
    def frame_index(self) -> Ints:
        """(N,) each pose's position in `views.frame`."""
        return np.searchsorted(self.views.frame, self.poses.frame)

    @cached_property
    def is_matched(self) -> Bools:
        """(N, C) whether the camera has a detection of the person."""
        return np.asarray(self.poses.detection != NO_DETECTION)

    @cached_property
    def detection_row(self) -> Ints:
        """(N, C) that detection's row in `views.detections`, where there is one."""
        return np.asarray(self.views.bounds[self.frame_index, :-1] + self.poses.detection)

    @cached_property
    def confidence(self) -> Floats:
        """(N, C, J) of that detection's joints; 0 where there is none."""
        as_found = self._of_matches(self.views.detections.confidence, 0)
        return np.where(self.is_swapped, as_found[:, :, self.scene.skeleton.mirror], as_found)

    @cached_property
    def rays(self) -> Floats:
        """(N, C, J, 3) unit directions from the camera to those joints; NaN where there is none."""
        mirrored = self._rays_as_found[:, :, self.scene.skeleton.mirror]
        return np.where(self.is_swapped[..., None], mirrored, self._rays_as_found)

    @cached_property
    def error_m(self) -> Floats:
        """(N, C, J) from the pose's joints to `rays`."""
        return self._off_m(self.rays)

    @cached_property
    def is_swapped(self) -> Bools:
        """(N, C, J) where the detection took left for right. `rays` and `confidence` undo that."""
        joints, rays = joints_of(self.scene.skeleton), self._rays_as_found
        straight_m, mirrored_m = (
            np.fmin(self._off_m(each), _FAR_M) for each in (rays, rays[:, :, joints["mirror"]])
        )
        same_half = joints["half"][:, None] == joints["half"]
        return np.asarray((mirrored_m - straight_m) @ same_half < 0)

    @cached_property
    def _rays_as_found(self) -> Floats:
        xy = self._of_matches(self.views.detections.xy, np.nan)
        return np.stack([camera.rays(xy[:, c]) for c, camera in enumerate(self.scene.rig)], axis=1)

    def _off_m(self, rays: Floats) -> Floats:
        return off_ray_m(self.poses.xyz[:, None] - self.scene.rig.centres[:, None], rays)

    def _of_matches(self, column: Floats, missing: float) -> Floats:
        values = np.full((*self.is_matched.shape, *column.shape[1:]), missing, float)
        values[self.is_matched] = column[self.detection_row[self.is_matched]]
        return values
