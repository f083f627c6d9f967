"""One two-camera rig, worked out by hand and written in every format.

The first camera stands at (0, -3, 1.5) and looks along +y; the second stands at (4, 0, 1) and
looks along -x. Both are upright, in a world with z up.
"""

import json
from io import BytesIO

import numpy as np

from scrubtrack_operators.sources.calibration.assembly import Choices, assemble
from scrubtrack_operators.sources.calibration.documents import read_document

MATRIX = [[500, 0, 320], [0, 510, 240], [0, 0, 1]]
DISTORTIONS = [-0.1, 0.02, 0.003, -0.004, 0.005]
ROTATIONS = ([[1, 0, 0], [0, 0, -1], [0, 1, 0]], [[0, 1, 0], [0, 0, -1], [-1, 0, 0]])
# A quarter turn about x, and a third of a turn about (1, 1, -1).
RODRIGUES = ([1.5707963268, 0, 0], [1.2091995762, 1.2091995762, -1.2091995762])
TRANSLATIONS = ([0, 1.5, 3], [0, 1, 4])
CENTRES = ([0, -3, 1.5], [4, 0, 1])

TOML = f"""\
[cam_0]
name = "left"
size = [640, 480]
matrix = {MATRIX}
distortions = {DISTORTIONS}
rotation = {RODRIGUES[0]}
translation = {TRANSLATIONS[0]}
fisheye = false

[cam_1]
name = "right"
size = [640, 480]
matrix = {MATRIX}
distortions = {DISTORTIONS}
rotation = {RODRIGUES[1]}
translation = {TRANSLATIONS[1]}

[metadata]
error = 0.2
"""


def read(files, **choices):
    """The reading of texts by path."""
    documents = [read_document(BytesIO(text.encode()), path) for path, text in files.items()]
    return assemble(documents, "source", Choices(**choices))


def changed(files, old, new):
    """`files` with the first `old` in each replaced."""
    assert any(old in text for text in files.values())
    return {path: text.replace(old, new, 1) for path, text in files.items()}


def flat(numbers):
    return np.ravel(numbers).tolist()


def scaled(numbers, factor):
    return (np.multiply(numbers, factor)[:, None]).tolist()


def yaml(**values):
    text = "%YAML:1.0\n---\n"
    for key, value in values.items():
        if isinstance(value, list):
            rows, columns = np.atleast_2d(value).shape
            value = f"!!opencv-matrix\n  rows: {rows}\n  cols: {columns}\n  dt: d\n  data: " + str(
                flat(value)
            )
        text += f"{key}: {value}\n"
    return text


def xml(**matrices):
    text = '<?xml version="1.0"?>\n<opencv_storage>\n'
    for key, value in matrices.items():
        rows, columns = np.atleast_2d(value).shape
        text += f'<{key} type_id="opencv-matrix"><rows>{rows}</rows><cols>{columns}</cols>\n'
        text += f"<dt>d</dt><data>\n {' '.join(map(str, flat(value)))}</data></{key}>\n"
    return text + "</opencv_storage>\n"


def caliscope(title, key):
    return "".join(
        f"[{title}{i}]\n{key} = {i}\nignore = false\nsize = [640, 480]\nmatrix = {MATRIX}\n"
        f"distortions = {DISTORTIONS}\nrotation = {ROTATIONS[i]}\ntranslation = {TRANSLATIONS[i]}\n"
        for i in (0, 1)
    )


def qualisys_camera(serial, axes, centre):
    """Cropped by 10 px on the left and 20 px at the top."""
    rotation = " ".join(f'r{i + 1}{j + 1}="{axes[i][j]}"' for i in range(3) for j in range(3))
    x, y, z = centre
    return f"""<camera active="1" serial="{serial}" model="Miqus Video">
<fov_video left="10" top="20" right="649" bottom="499"/>
<transform x="{x}" y="{y}" z="{z}" {rotation}/>
<intrinsic focalLengthU="32000" focalLengthV="32640" centerPointU="21120" centerPointV="16640"
 skew="0" radialDistortion1="-0.1" radialDistortion2="0.02" radialDistortion3="0.005"
 tangentalDistortion1="0.003" tangentalDistortion2="-0.004"/></camera>
"""


def kinect(folder, quaternion, depth_centre, depth_to_colour):
    """The depth camera lies 30 mm to the colour camera's right."""
    lens = yaml(
        color_image_width=640,
        color_image_height=480,
        color_camera_matrix=MATRIX,
        undistorted_color_camera_matrix=[[520, 0, 321], [0, 530, 241], [0, 0, 1]],
        color_distortion_coefficients=DISTORTIONS,
        depth2color_rotation=depth_to_colour,
        depth2color_translation=[30, 0, 0],
    )
    pose = {
        "rotation": dict(zip("wxyz", quaternion, strict=True)),
        "translation": dict(zip(("m00", "m10", "m20"), depth_centre, strict=True)),
    }
    return {
        f"{folder}/camera_calibration.yml": lens,
        f"{folder}/world2camera.json": json.dumps(pose),
    }


PANOPTIC = [
    {
        "name": f"00_0{i}",
        "type": "hd",
        "resolution": [640, 480],
        "K": MATRIX,
        "distCoef": DISTORTIONS,
        "R": ROTATIONS[i],
        "t": scaled(TRANSLATIONS[i], 100),
    }
    for i in (0, 1)
]
_VOXELPOSE = {
    i: {"fx": 500, "fy": 510, "cx": 320, "cy": 240, "R": ROTATIONS[i]}
    | {"k": [[-0.1], [0.02], [0.005]], "p": [[0.003], [-0.004]], "T": scaled(CENTRES[i], 1000)}
    for i in (0, 1)
}
_LENS_4D = {"K": flat(MATRIX), "imgSize": [640, 480], "distCoeff": DISTORTIONS}
_ASSOCIATION_4D = {
    0: _LENS_4D | {"RT": [1, 0, 0, 0, 0, 0, -1, 1.5, 0, 1, 0, 3]},
    1: _LENS_4D | {"R": RODRIGUES[1], "T": TRANSLATIONS[1]},
}
_MVOR = {
    "firstCamToRoomRef": [1, 0, 0, 0, 0, 0, 1, -3000, 0, -1, 0, 1500, 0, 0, 0, 1],
    "extrinsics": [flat(np.eye(4)), [0, 0, -1, 4000, 0, 1, 0, 500, 1, 0, 0, 3000, 0, 0, 0, 1]],
    "intrinsics": 2
    * [{"focallength": [500, 510], "principalpoint": [320, 240], "imagesize": [640, 480]}],
}
_QUALISYS = (
    qualisys_camera(21, [[1, 0, 0], [0, 0, 1], [0, -1, 0]], (0, -3000, 1500))
    + qualisys_camera(22, [[0, 1, 0], [0, 0, 1], [1, 0, 0]], (4000, 0, 1000))
    + '<camera active="1" serial="23" model="Miqus M3"/><camera active="0" serial="24"/>'
)
_OPENCV_LENS = {"camera_matrix": MATRIX, "distortion_coefficients": DISTORTIONS}

SAMPLES = {
    "anipose": {"calibration.toml": TOML},
    "caliscope": {"camera_array.toml": caliscope("cameras.", "cam_id")},
    "old caliscope": {"config.toml": "camera_count = 2\n" + caliscope("cam_", "port")},
    "easymocap": {
        "intri.yml": yaml(
            names='\n  - "01"\n  - 02\n  - "03"',
            **{f"K_0{i}": MATRIX for i in (1, 2, 3)},
            **{f"dist_0{i}": DISTORTIONS for i in (1, 2, 3)},
            W_01=640,
            H_01=480,
        ),
        "extri.yml": yaml(
            names='\n  - "01"\n  - "02"',
            R_01=RODRIGUES[0],
            T_01=TRANSLATIONS[0],
            Rot_02=ROTATIONS[1],
            T_02=TRANSLATIONS[1],
        ),
    },
    "opencv xml": {
        "intrinsic/intr_a.xml": xml(**_OPENCV_LENS),
        "intrinsic/intr_b.xml": xml(**_OPENCV_LENS),
        "extrinsic/extr_a.xml": xml(rvec=RODRIGUES[0], tvec=TRANSLATIONS[0]),
        "extrinsic/extr_b.xml": xml(rvec=RODRIGUES[1], tvec=TRANSLATIONS[1]),
    },
    "opencv yaml": {
        "a.yml": yaml(**_OPENCV_LENS, R=ROTATIONS[0], T=TRANSLATIONS[0]),
        "b/intrinsics.yml": yaml(**_OPENCV_LENS, image_width=640, image_height=480),
        "b/extrinsics.yml": yaml(R=ROTATIONS[1], T=TRANSLATIONS[1]),
    },
    # The first depth camera looks straight down, a quarter turn from its colour camera.
    "azure kinect": kinect("a", (1, 0, 0, 0), (0.03, -3, 1.5), [[1, 0, 0], [0, 0, 1], [0, -1, 0]])
    | kinect("b", (0.5, 0.5, 0.5, 0.5), (4, 0.03, 1), np.eye(3).tolist()),
    "panoptic": {"c.json": json.dumps({"cameras": PANOPTIC})},
    "voxelpose": {"c.json": json.dumps(_VOXELPOSE)},
    "4d association": {"c.json": json.dumps(_ASSOCIATION_4D)},
    "mvor": {"c.json": json.dumps({"cameras_info": {"camParams": _MVOR}})},
    "qualisys": {"c.qca.txt": f"<calibration><cameras>{_QUALISYS}</cameras></calibration>"},
}
