"""A folder for each Azure Kinect, with `camera_calibration.yml` and `world2camera.json`.

Despite its name, the JSON takes the *depth* camera *to the world*, in metres and in OpenGL's axes.
The YAML takes the depth camera to the colour camera, in millimetres. The colour camera is read.
"""

from collections.abc import Iterator, Sequence

import numpy as np
from scipy.spatial.transform import Rotation

from scrubtrack_operators.model.arrays import Floats
from scrubtrack_operators.sources.calibration.documents import path_of
from scrubtrack_operators.sources.calibration.draft import FLIP_Y_AND_Z, Draft
from scrubtrack_operators.sources.calibration.node import Node
from scrubtrack_operators.sources.calibration.pairing import by_camera, only_one

_UNDISTORTED = "undistorted_color_camera_matrix"
# The C++ library cereal puts this table around what it saves.
_WRAPPER = "value0"


def recognises(document: Node) -> bool:
    return _is_lens(document) or _is_pose(document)


def read(documents: Sequence[Node]) -> Iterator[Draft]:
    for name, files in by_camera(documents, lambda file: path_of(file).parent.name).items():
        lens = only_one([*filter(_is_lens, files)], "camera_calibration.yml", files[0])
        pose = only_one([*filter(_is_pose, files)], "world2camera.json", files[0])
        pose = pose.unwrapped(_WRAPPER)
        depth_centre = np.array([pose["translation"][f"m{row}0"].number() for row in range(3)])
        world_to_depth = FLIP_Y_AND_Z @ _from_quaternion(pose["rotation"]).T
        rotation = lens["depth2color_rotation"].rotation() @ world_to_depth
        yield Draft(
            file=lens.file,
            name=name,
            size=[lens[f"color_image_{side}"].number() for side in ("width", "height")],
            matrix=lens["color_camera_matrix"].array(3, 3),
            distortions=lens["color_distortion_coefficients"].vector(),
            rotation=rotation,
            translation=lens["depth2color_translation"].array(3) / 1000 - rotation @ depth_centre,
            undistorted_matrix=lens[_UNDISTORTED].array(3, 3) if _UNDISTORTED in lens else None,
        )


def _is_lens(document: Node) -> bool:
    return "color_camera_matrix" in document


def _is_pose(document: Node) -> bool:
    return "m00" in document.unwrapped(_WRAPPER).get("translation")


def _from_quaternion(node: Node) -> Floats:
    quaternion = [node[part].number() for part in "xyzw"]
    if abs(np.linalg.norm(quaternion) - 1) > 1e-2:
        raise node.fault("is not a quaternion of length 1. Look for a mistyped number")
    return np.asarray(Rotation.from_quat(quaternion).as_matrix())
