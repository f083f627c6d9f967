"""A ring of cameras and people of known pose, projected without any error."""

import numpy as np

from scrubtrack_operators.model.camera import Camera, Rig
from scrubtrack_operators.model.detections import NO_TRACK, Detections, Views
from scrubtrack_operators.model.scene import Floor, Scene
from scrubtrack_operators.model.skeleton import COCO_17

_LEFT_SIDE = {
    "eye": (0.08, 0.03, 1.68),
    "ear": (0, 0.08, 1.66),
    "shoulder": (0, 0.2, 1.45),
    "elbow": (0.05, 0.26, 1.17),
    "wrist": (0.28, 0.2, 1.05),
    "hip": (0, 0.11, 0.95),
    "knee": (0.03, 0.12, 0.5),
    "ankle": (0, 0.12, 0.08),
}
_BODY = {
    "nose": (0.1, 0, 1.64),
    "head": (0, 0, 1.66),
    "torso": (0, 0, 1.45),
    "stomach": (0, 0, 0.95),
}
for _part, (_x, _y, _z) in _LEFT_SIDE.items():
    _BODY |= {f"left_{_part}": (_x, _y, _z), f"right_{_part}": (_x, -_y, _z)}


def person(x, y, skeleton=COCO_17):
    """(J, 3) somebody standing at (x, y)."""
    return np.add([_BODY[joint] for joint in skeleton.joints], (x, y, 0))


def camera_at(centre, target=(0, 0, 1), focal_px=1000.0, distortions=(0, 0, 0, 0)):
    forward = np.subtract(target, centre) / np.linalg.norm(np.subtract(target, centre))
    right = np.cross(forward, (0, 0, 1))
    right /= np.linalg.norm(right)
    rotation = np.array([right, np.cross(forward, right), forward])
    matrix = np.array([[focal_px, 0, 960], [0, focal_px, 540], [0, 0, 1]])
    distortions = np.array(distortions, float)
    return Camera(str(centre), (1920, 1080), matrix, distortions, rotation, -rotation @ centre)


def ring(cameras, distortions=(0, 0, 0, 0)):
    """Cameras of unequal focal length, hung around the origin."""
    angles = 0.3 + np.arange(cameras) * 2 * np.pi / (cameras + 0.7)
    return Rig(
        tuple(
            camera_at((4 * np.cos(a), 4 * np.sin(a), 2.7), (0, 0, 1), 800 + 100 * a, distortions)
            for a in angles
        )
    )


def scene(cameras=4, skeleton=COCO_17):
    floor = Floor(np.array([0, 0, 1.0]), 0, measured=True)
    return Scene(ring(cameras, distortions=(-0.2, 0.05, 0, 0)), floor, skeleton)


def film(scene, frames, step_s=0.04, tracks=False):
    """Views of `frames`, each a list of poses, of which camera c lists number c first."""
    rows = [
        (c, f, (i + c) % len(people), camera.project(people[(i + c) % len(people)]))
        for f, people in enumerate(frames)
        for c, camera in enumerate(scene.rig)
        for i in range(len(people))
    ]
    detections = Detections.empty(len(scene.skeleton))
    if rows:
        camera, frame, who, xy = map(np.array, zip(*rows, strict=True))
        detections = Detections(
            camera=camera.astype(np.int32),
            frame=frame,
            score=np.full(len(rows), np.nan, np.float32),
            track=who if tracks else np.full(len(rows), NO_TRACK),
            box=np.full((len(rows), 4), np.nan, np.float32),
            xy=xy.astype(np.float32),
            confidence=np.full(xy.shape[:2], 0.9, np.float32),
        )
    frame = np.arange(len(frames))
    return Views(frame, frame * step_s, np.ones((len(frame), len(scene.rig)), bool), detections)
