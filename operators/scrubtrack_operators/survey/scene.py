"""Learn the room's floor from a bounded, deterministic sample of its recording."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from scrubtrack_operators.model.arrays import Ints
from scrubtrack_operators.model.camera import Camera, Rig
from scrubtrack_operators.model.detections import Detections, Views
from scrubtrack_operators.model.poses import Poses
from scrubtrack_operators.model.scene import Floor, Scene
from scrubtrack_operators.model.skeleton import Skeleton
from scrubtrack_operators.model.timeline import Timeline, is_watched
from scrubtrack_operators.survey.floor import (
    UPRIGHT,
    WELL_SEEN,
    BodyAxes,
    find_floor,
    guess_floor,
    nearest_axis,
    place_weights,
)
from scrubtrack_operators.survey.solver.upright import level

# The people in each frame, with NaN for the joints that are not measured in every direction.
Triangulate = Callable[[Views, Scene], Poses]

SAMPLE_FRAMES = 100

_MIN_FIGURES = 10
_PLACE_RANGE_M = 4.0  # at which directions count as one place
_MIN_SNAP = np.radians(3)  # everybody leans a little the same way, however many there are
_MAX_SIGMA = np.radians(8)  # beyond it, as with people on one spot, the floor is only a guess
_LEVEL_SNAP = 0.2  # of the camera's height, which short or tall people put up to 0.15 off


def sample_frames(timeline: Timeline) -> Ints:
    """Positions in `timeline`, spread evenly over the frames that place people best."""
    usable = np.flatnonzero(is_watched(timeline.has_picture, timeline.has_depth))
    if not len(usable):
        usable = np.flatnonzero(timeline.has_picture.any(axis=1))
    picks = np.linspace(0, len(usable) - 1, min(len(usable), SAMPLE_FRAMES))
    return usable[picks.round().astype(np.int64)]


def find_scene(sample: Views, rig: Rig, skeleton: Skeleton, triangulate: Triangulate) -> Scene:
    """The scene that `sample` shows."""
    guess = Scene(rig, guess_floor(rig), skeleton)
    floor, found = guess.floor, sample.detections
    if is_watched(sample.has_picture, sample.has_depth).any():
        figures = _body_axes(triangulate(sample, guess), skeleton)
        floor = find_floor(figures, rig)
        if not floor.measured or np.sum(figures.axis @ floor.up > UPRIGHT) >= _MIN_FIGURES:
            return replace(guess, floor=floor)
    # There is one camera, or they share very few who stand. Each may still see many.
    camera = np.bincount(found.camera, minlength=1).argmax()
    alone = find_floor_alone(found[found.camera == camera], rig.cameras[camera], skeleton)
    return replace(guess, floor=alone if alone and alone.measured >= floor.measured else floor)


def find_floor_alone(found: Detections, camera: Camera, skeleton: Skeleton) -> Floor | None:
    """The floor on which one camera's people stand upright. None if too few show their trunk."""
    xy = np.where(found.confidence[..., None] > WELL_SEEN, found.xy, np.nan)
    figures = BodyAxes.of(camera.rays(xy), skeleton)
    has_trunk = np.isfinite(figures.shoulders[:, 0] + figures.hips[:, 0])
    if has_trunk.sum() < _MIN_FIGURES:
        return None
    weight = place_weights(_PLACE_RANGE_M * figures.shoulders[has_trunk])
    levelled = level(camera, xy[has_trunk], weight, skeleton)
    upwards, height_m = levelled.camera.rotation[:, 2], levelled.camera.centre[2]
    up = nearest_axis(upwards @ camera.rotation, max(2.5 * levelled.sigma_rad, _MIN_SNAP))
    level_m = float(camera.centre @ up - height_m)
    if np.abs(up).max() == 1 and abs(level_m) < _LEVEL_SNAP * height_m:
        return Floor(up, 0.0, measured=True)
    return Floor(up, level_m, measured=bool(levelled.sigma_rad < _MAX_SIGMA))


def _body_axes(people: Poses, skeleton: Skeleton) -> BodyAxes:
    """Without the ankles that the networks only guessed."""
    is_ankle = np.array([joint.endswith("_ankle") for joint in skeleton.joints])
    is_guess = is_ankle & (people.score <= WELL_SEEN)
    return BodyAxes.of(np.where(is_guess[..., None], np.nan, people.xyz), skeleton)
