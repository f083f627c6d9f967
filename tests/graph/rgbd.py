"""The walker of `recordings`, as cameras with depth see them."""

import av
import cv2
import numpy as np

from scrubtrack_operators.model.camera import Rig
from scrubtrack_operators.model.skeleton import COCO_17
from scrubtrack_operators.perception.pictorial.cells import LENGTHS
from scrubtrack_operators.perception.pictorial.model import Components, Mixture, Odds, PartsModel
from scrubtrack_operators.sources.calibration.native import calibration_text
from tests.graph.recordings import FPS, film_camera, front_rig, walker

CAMERA = front_rig()["cam2"]
WALL_MM = 6000


def depth_mm(frame, camera=CAMERA, scale=0.5):
    """A patch of skin 5 cm before each joint, and a wall behind."""
    camera, xyz = camera.scaled(scale), walker(frame / FPS)
    picture = np.full(camera.size[::-1], WALL_MM, np.uint16)
    along_m = (xyz - camera.centre) @ camera.rotation[2]
    for xy, joint_m in zip(camera.project(xyz).round().astype(int), along_m, strict=True):
        cv2.circle(picture, xy.tolist(), round(12 * scale), round(1000 * joint_m - 50), cv2.FILLED)
    return picture


def write_depth_images(folder, pictures, names=None):
    folder.mkdir()
    for number, picture in enumerate(pictures):
        cv2.imwrite(str(folder / (names[number] if names else f"{number:04}.png")), picture)


def write_depth_video(file, pictures, fps=FPS):
    with av.open(str(file), "w") as container:
        stream = container.add_stream("ffv1", rate=fps, pix_fmt="gray16le")
        for number, picture in enumerate(pictures):
            if number == 0:
                stream.height, stream.width = picture.shape
            container.mux(stream.encode(av.VideoFrame.from_ndarray(picture, "gray16le")))
        container.mux(stream.encode())


def film_rgbd(folder, frames):
    """One camera's colour, depth and calibration."""
    folder.mkdir(parents=True)
    (folder / "calibration.toml").write_text(calibration_text(Rig((CAMERA,))))
    film_camera(folder / "cam2.mp4", CAMERA, frames)
    write_depth_images(folder / "cam2.depth", map(depth_mm, range(frames)))
    return folder


def write_parts_model(file, *descriptors):
    """A sound file, whose weights know nothing."""
    joints, length = len(COCO_17), sum(LENGTHS[name] for name in descriptors)
    mixture = Mixture(
        parent=np.arange(joints) - 1,
        templates=np.zeros((joints, 1, 3, 3, 1)),
        bias=np.zeros((joints, 1)),
        anchors=np.zeros((joints, 1, 2)),
        springs=np.full((joints, 1, 4), -1.0),
        cooccurrence=np.zeros((joints, 1, 1)),
    )
    components = Components(np.zeros(length), np.zeros((length, 1)))
    PartsModel(COCO_17, descriptors, components, 10, mixture, Odds.of_margin(joints)).save(file)
    return file
