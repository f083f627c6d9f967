"""Stick figures before a wall, which a mixture of parts learns in seconds.

Their arms reach forwards, so depth tells whether one faces the camera, and which side is its left.
"""

from pathlib import Path

import cv2
import numpy as np

from scrubtrack_operators.evaluation.pck import tight_boxes
from scrubtrack_operators.model.depth import png_bytes
from scrubtrack_operators.model.skeleton import UPPER_BODY_9
from scrubtrack_operators.training.coco_writer import coco_bytes
from scrubtrack_operators.training.labels import LabelledPeople, LabelledPicture

WALL_M, BODY_M = 4.0, 3.0
HEAD, TORSO, STOMACH = range(3)
ARMS = UPPER_BODY_9.index("left_shoulder", "left_elbow", "left_wrist") + np.array([[0], [1]])


def pose(rng, torso_xy, height_px):
    """(9, 2) with the arms at random angles, and facing either way."""
    xy, facing = np.zeros((9, 2)), rng.choice([-1, 1])
    xy[HEAD], xy[STOMACH] = (0, -0.3), (0, 0.7)
    for (shoulder, elbow, wrist), side in zip(ARMS, (facing, -facing), strict=True):
        upper, lower = np.cumsum(rng.uniform(0.2, 1.0, 2))
        xy[shoulder] = 0.25 * side, 0
        xy[elbow] = xy[shoulder] + 0.35 * np.array([side * np.sin(upper), np.cos(upper)])
        xy[wrist] = xy[elbow] + 0.3 * np.array([side * np.sin(lower), np.cos(lower)])
    return torso_xy + height_px * xy


def depth_m(rng, size, poses=()):
    """Figures, and crates behind them."""
    picture = np.full(size[::-1], WALL_M, np.float32)
    for corner in rng.integers(0, size, (3, 2)):
        cv2.rectangle(picture, corner, corner + rng.integers(5, 40, 2), 3.6, cv2.FILLED)
    for xy in poses:
        at, girth = xy.round().astype(int), np.linalg.norm(xy[HEAD] - xy[STOMACH]) / 8
        forwards_m = 0.2 * np.sign(xy[ARMS[1, 0], 0] - xy[ARMS[0, 0], 0])
        cv2.circle(picture, at[HEAD], round(1.1 * girth), BODY_M, cv2.FILLED)
        cv2.line(picture, at[TORSO], at[STOMACH], BODY_M, round(2.5 * girth))
        for arm in ARMS:
            cv2.polylines(picture, [at[[TORSO, *arm]]], False, BODY_M + forwards_m, round(girth))
    return picture + rng.normal(0, 0.003, picture.shape).astype(np.float32)


def write_labels(folder, pictures, recordings=4, *, with_depth=True):
    """A COCO file of one figure a picture. Its colour is its depth in shades of grey."""
    rng, size, labelled = np.random.default_rng(0), (96, 72), []
    folder.mkdir(exist_ok=True)
    for number in range(pictures):
        xy = pose(rng, rng.uniform((40, 24), (56, 32)), rng.uniform(34, 44))[None]
        depth = depth_m(rng, size, xy)
        name, depth_name = Path(f"{number}.png"), Path(f"{number}.depth.png")
        cv2.imwrite(folder / name, (50 * depth).astype(np.uint8))
        if with_depth:
            (folder / depth_name).write_bytes(png_bytes(depth))
        box = tight_boxes(xy)
        if number % 10 == 9:
            xy[0, ARMS[0, 2]] = np.nan
        person = LabelledPeople(box, xy, np.isfinite(xy[..., 0]), np.zeros(1, bool))
        recording = f"day{number % recordings}"
        labelled.append(
            LabelledPicture(name, size, recording, person, depth_name if with_depth else None)
        )
    (folder / "labels.json").write_bytes(coco_bytes(labelled, UPPER_BODY_9, "simulator"))
    return folder / "labels.json"
