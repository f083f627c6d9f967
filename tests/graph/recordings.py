"""Small recordings whose truth is known, and ways to read their results."""

from fractions import Fraction

import av
import cv2
import numpy as np
import pyarrow.parquet as pq

from scrubtrack_operators.model.camera import Camera, Rig
from scrubtrack_operators.model.skeleton import COCO_17
from scrubtrack_operators.simulation.recording import simulate
from scrubtrack_operators.simulation.room import RoomSettings
from scrubtrack_operators.sources.calibration.native import calibration_text
from tests.perception.tiny_networks import draw

FPS = 25
SIZE = (640, 480)
TABLES = ("keypoints", "poses3d", "matches", "frames")

# The left half of someone who faces +x, in metres. The face is large, to keep its dots apart.
_LEFT = {
    "eye": (0.08, 0.05, 1.72),
    "ear": (0.0, 0.10, 1.63),
    "shoulder": (0.0, 0.20, 1.42),
    "elbow": (0.0, 0.32, 1.16),
    "wrist": (0.12, 0.40, 0.94),
    "hip": (0.0, 0.11, 0.92),
    "knee": (0.02, 0.13, 0.50),
    "ankle": (0.0, 0.14, 0.08),
}
_BODY = np.array([(0.1, 0, 1.6)] + [(x, y * s, z) for x, y, z in _LEFT.values() for s in (1, -1)])


def walker(time_s):
    """(17, 3) the joints of the one person in `film`."""
    return _BODY + np.array([0.3 * np.sin(0.7 * time_s), 0.5 * np.sin(time_s), 0])


def front_rig():
    """Three cameras in front of the walker."""
    cameras = []
    for index, angle in enumerate((-0.6, 0.0, 0.6), 1):
        centre = np.array([3.6 * np.cos(angle), 3.6 * np.sin(angle), 1.5 + 0.2 * index])
        ahead = np.array([0, 0, 0.9]) - centre
        ahead /= np.linalg.norm(ahead)
        right = np.cross(ahead, [0, 0, 1.0])
        right /= np.linalg.norm(right)
        rotation = np.array([right, np.cross(ahead, right), ahead])
        matrix = np.array([[640.0, 0, 319.5], [0, 640, 239.5], [0, 0, 1]])
        cameras.append(
            Camera(f"cam{index}", SIZE, matrix, np.zeros(5), rotation, -rotation @ centre)
        )
    return Rig(tuple(cameras))


def write_video(path, pictures, fps=FPS):
    """H.264 with B-frames, close enough to lossless for the tiny networks."""
    with av.open(str(path), "w") as container:
        options = {"crf": "10", "preset": "ultrafast", "x264-params": "bframes=2:keyint=25"}
        stream = container.add_stream("libx264", rate=fps, options=options, pix_fmt="yuv444p")
        for index, picture in enumerate(pictures):
            if index == 0:
                stream.height, stream.width = picture.shape[:2]
            frame = av.VideoFrame.from_ndarray(picture, format="bgr24")
            frame.pts, frame.time_base = index, Fraction(1, fps)
            container.mux(stream.encode(frame))
        container.mux(stream.encode())


def film_camera(path, camera, frames, *, start_s=0, empty=False, scale=1):
    def picture(frame):
        joints = [] if empty else [camera.project(walker(start_s + frame / FPS))]
        return cv2.resize(draw(SIZE, joints), None, fx=scale, fy=scale)

    write_video(path, map(picture, range(frames)))


def film(folder, frames=25, **how):
    """Three videos of the walker, with their calibration."""
    folder.mkdir(parents=True)
    (folder / "calibration.toml").write_text(calibration_text(front_rig()))
    for camera in front_rig():
        film_camera(folder / f"{camera.name}.mp4", camera, frames, **how)
    return folder


def keypoint_room(folder, **settings):
    simulate(RoomSettings(**{"duration_s": 2, "staff": 2, "cameras": 3} | settings)).write(folder)
    return folder


def tables(folder):
    return {name: pq.read_table(folder / f"{name}.parquet") for name in TABLES}


def walker_error_m(folder, start_s=0):
    """The mean distance of a result's joints from the walker's."""
    poses = pq.read_table(folder / "poses3d.parquet").to_pandas()
    xyz = poses[[f"{joint}_{axis}" for joint in COCO_17.joints for axis in "xyz"]].to_numpy()
    truth = np.array([walker(start_s + time_s) for time_s in poses.time_s])
    return np.linalg.norm(xyz.reshape(truth.shape) - truth, axis=2).mean()


def snapshot(folder):
    """Every file below `folder`, hidden ones too, with its content."""
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}
