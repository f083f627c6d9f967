"""Learn the room's floor from a bounded, deterministic sample of its recording."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from scrubtrack_operators.model.arrays import Ints
from scrubtrack_operators.model.camera import Rig
from scrubtrack_operators.model.detections import Views
from scrubtrack_operators.model.poses import Poses
from scrubtrack_operators.model.scene import Scene
from scrubtrack_operators.model.skeleton import Skeleton
from scrubtrack_operators.model.timeline import Timeline, is_watched
from scrubtrack_operators.survey.floor import WELL_SEEN, BodyAxes, find_floor, guess_floor
from scrubtrack_operators.survey.single_camera_floor import find_floor_alone

# The people in each frame, with NaN for the joints that are not measured in every direction.
Triangulate = Callable[[Views, Scene], Poses]

SAMPLE_FRAMES = 100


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
    found = sample.detections
    if len(found) and not is_watched(sample.has_picture, sample.has_depth).any():
        camera = np.bincount(found.camera).argmax()
        floor = find_floor_alone(found[found.camera == camera], rig.cameras[camera], skeleton)
        return replace(guess, floor=floor or guess.floor)
    return replace(guess, floor=find_floor(_body_axes(triangulate(sample, guess), skeleton), rig))


def _body_axes(people: Poses, skeleton: Skeleton) -> BodyAxes:
    """Without the ankles that the networks only guessed."""
    is_ankle = np.array([joint.endswith("_ankle") for joint in skeleton.joints])
    is_guess = is_ankle & (people.score <= WELL_SEEN)
    return BodyAxes.of(np.where(is_guess[..., None], np.nan, people.xyz), skeleton)
