"""Small scenes whose right answer is known by construction, and a way to run the method."""

from dataclasses import replace

import numpy as np

from scrubtrack_operators.fusion.default.method import DefaultMethod
from scrubtrack_operators.fusion.default.settings import FusionSettings
from scrubtrack_operators.model.camera import Camera, Rig
from scrubtrack_operators.model.detections import NO_TRACK, Detections, Views
from scrubtrack_operators.model.poses import Poses
from scrubtrack_operators.model.scene import Floor, Scene
from scrubtrack_operators.model.skeleton import COCO_17

FLOOR = Floor(np.array([0.0, 0, 1]), 0.0, measured=True)

# Forward, left and up in metres: the nose, then the left twin of each pair in COCO's order.
_NOSE = [0.11, 0, 1.61]
_HEAD_AND_ARM = [
    [0.08, 0.03, 1.65],
    [0, 0.08, 1.63],
    [0, 0.18, 1.42],
    [0.03, 0.22, 1.14],
    [0.22, 0.18, 0.98],
]


def _body(leg, drop_m=0.0):
    left = np.vstack([np.subtract(_HEAD_AND_ARM, [0, 0, drop_m]), leg])
    pairs = np.stack([left, left * [1, -1, 1]], axis=1).reshape(-1, 3)
    return np.vstack([np.subtract(_NOSE, [0, 0, drop_m]), pairs])


STANDING = _body([[0, 0.11, 0.91], [0.02, 0.11, 0.49], [0, 0.11, 0.08]])
SITTING = _body([[0, 0.11, 0.5], [0.42, 0.11, 0.49], [0.42, 0.11, 0.08]], 0.41)
KNEELING = _body([[0, 0.11, 0.48], [0, 0.11, 0.06], [-0.41, 0.11, 0.08]], 0.43)
LYING = STANDING[:, ::-1] * [1, -1, 1] + [-0.85, 0, 1.0]


def camera(name, centre):
    """One that looks at the middle of the room, through a lens with some barrel distortion."""
    ahead = np.subtract([0, 0, 1], centre)
    ahead = ahead / np.linalg.norm(ahead)
    right = np.cross(ahead, [0, 0, 1])
    right /= np.linalg.norm(right)
    rotation = np.array([right, np.cross(ahead, right), ahead])
    matrix = np.array([[800.0, 0, 960], [0, 800, 540], [0, 0, 1]])
    lens = np.array([-0.08, 0.01, 0, 0, 0])
    return Camera(name, (1920, 1080), matrix, lens, rotation, -rotation @ centre)


_CENTRES = [[4, 3, 2.8], [-4, 2.5, 2.7], [-3.5, -3, 2.9], [3.8, -2.8, 2.6]]
RIG = Rig(tuple(camera(f"cam{i}", centre) for i, centre in enumerate(_CENTRES)))
SCENE = Scene(RIG, FLOOR, COCO_17)


def path(body, start, end, frames):
    """(frames, J, 3) `body`, facing along x, as it glides from `start` to `end` on the floor."""
    return body + np.pad(np.linspace(start, end, frames), ((0, 0), (0, 1)))[:, None]


def film(*people, fps=25, seen=None, confidence=0.9, track=NO_TRACK, noise_px=1.0):
    """Views of `people`, each (F, J, 3). The next three broadcast to (F, cameras, people)."""
    xyz = np.stack(people, axis=1)
    xy = np.stack([each.project(xyz) for each in RIG], axis=1)
    xy += np.random.default_rng(0).normal(0, noise_px, xy.shape)
    found = np.isfinite(xy[..., 0]).any(axis=-1) & (True if seen is None else seen)
    frame, index, _ = np.nonzero(found)
    sure = np.broadcast_to(confidence, found.shape)[found]
    detections = Detections(
        camera=index.astype(np.int32),
        frame=frame,
        score=np.full(len(frame), np.nan, np.float32),
        track=np.broadcast_to(track, found.shape)[found],
        box=np.full((len(frame), 4), np.nan, np.float32),
        xy=xy[found].astype(np.float32),
        confidence=(sure[:, None] * np.isfinite(xy[found][..., 0])).astype(np.float32),
    )
    frames = np.arange(len(xyz))
    return Views(frames, frames / fps, np.ones((len(xyz), len(RIG)), bool), detections)


def hidden(frames, span, cameras=slice(None)):
    """A `seen` for `film` in which some `cameras` find nobody for a `span` of the frames."""
    seen = np.ones((frames, len(RIG), 1), bool)
    seen[span, cameras] = False
    return seen


def fuse(views, scene=SCENE, batch=None, **settings):
    method = DefaultMethod(scene, FusionSettings(**settings))
    batch = batch or max(len(views), 1)
    for start in range(0, len(views), batch):
        method.step(views[start : start + batch])
    return Poses.concatenate([Poses.empty(len(scene.skeleton), len(scene.rig)), *method.finish()])


def carried(rig, rotation, shift):
    """`rig` in a world where each point p has become `rotation @ p + shift`."""
    turned = (replace(each, rotation=each.rotation @ rotation.T) for each in rig)
    return Rig(tuple(replace(c, translation=c.translation - c.rotation @ shift) for c in turned))
