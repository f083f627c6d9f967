import tomllib
from dataclasses import replace
from io import BytesIO

import numpy as np
import pytest
from numpy.testing import assert_allclose

from scrubtrack_operators.model.camera import Rig
from scrubtrack_operators.model.errors import UserError
from scrubtrack_operators.sources.calibration.native import calibration_text, read_calibration
from tests.sources.calibration.samples import CENTRES, ROTATIONS, SAMPLES, TOML


def read(text):
    return read_calibration(BytesIO(text.encode()), "room/calibration.toml")


def typed(line):
    """The sample with `line` in place of the first camera's line for the same key."""
    key = line.partition(" ")[0].lower()
    old = next(each for each in TOML.splitlines() if each.startswith(key))
    return TOML.replace(old, line, 1)


@pytest.mark.parametrize(
    "line",
    [
        "size = [640.0, 480.0]",
        "matrix = [500, 0, 320, 0, 510, 240, 0, 0, 1]",
        "distortions = [[-0.1, 0.02, 0.003, -0.004, 0.005]]",
        "distortions = [[-0.1], [0.02], [0.003], [-0.004], [0.005]]",
        "rotation = [[1.5707963268], [0], [0]]",
        "rotation = [[1, 0, 0], [0, 0, -1], [0, 1, 0]]",
        "rotation = [1, 0, 0, 0, 0, -1, 0, 1, 0]",
        "rotation = [[0.999, 0, 0], [0, 0, -1.001], [0, 1, 0]]",
        "translation = [[0], [1.5], [3]]",
        'translation = ["0", "1.5", "3e0"]',
        'fisheye = "False"',
        'name = " left "',
        'name = "int_left_img"',
    ],
)
def test_ways_of_typing_a_camera_give_the_same_camera(line):
    camera = read(typed(line))["left"]
    assert (camera.size, camera.fisheye) == ((640, 480), False)
    assert camera.matrix.tolist() == [[500, 0, 320], [0, 510, 240], [0, 0, 1]]
    assert camera.distortions.tolist() == [-0.1, 0.02, 0.003, -0.004, 0.005]
    assert_allclose(camera.rotation, ROTATIONS[0], atol=1e-9)
    assert_allclose(camera.centre, CENTRES[0], atol=1e-9)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("rotation = [90, 0, 0]", "radians, not degrees"),
        ("rotation = [0.7071, 0.7071, 0, 0]", "has 4 numbers.*Rodrigues"),
        ("rotation = [[1, 0, 0], [0, 0, -1], [0, 1.1, 0]]", "not a rotation"),
        ("rotation = [[1, 0, 0], [0, 0, 1], [0, 1, 0]]", "reflection"),
        ("translation = [0, nan, 3]", "`cam_0.translation` holds nan"),
        ("translation = [0, 1e30, 3]", r"holds 1e\+30"),
        ("translation = [0, 1,5, 3]", "has 4 numbers, but must have 3"),
        ('translation = [0, "1,5", 3]', "must be numbers such as -1.5"),
        ("translation = [0, true, 3]", "must be numbers"),
        ("matrix = [[500, 0, 0], [0, 510, 0], [320, 240, 1]]", "transpose it"),
        ("matrix = [[0.8, 0, 0.5], [0, 1.1, 0.5], [0, 0, 1]]", "in pixels"),
        ("matrix = [[500, 9, 320], [0, 510, 240], [0, 0, 1]]", "skew of 9 px"),
        ("matrix = [[500, 0, 320], [0, 510], [0, 0, 1]]", "rows of equal length"),
        ("distortions = [0, 0, 0, 0, 0, 0]", "6 distortion terms"),
        ("fisheye = true", "5 distortion terms, but a fisheye lens has 4"),
        ("Fisheye = true", "Spell it `fisheye`"),
        ("Rotation = [0, 0, 0]", "`cam_0.rotation` is missing"),
        ("size = [640.5, 480]", "whole pixels"),
        ("size = [64000, 48000]", "from 1 to 32768"),
        ("size = [64, 48]", "outside its 64x48 picture"),
        ('name = "right"', "names 2 cameras 'right'"),
        ('name = "../left"', "name that no file can have"),
        ("size = [640 480]", "as TOML.*line 3"),
    ],
)
def test_what_is_wrong_or_ambiguous_is_refused_with_its_file_and_cause(line, message):
    with pytest.raises(UserError, match=rf"^room/calibration\.toml.*{message}"):
        read(typed(line))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("fisheye = true\n" + TOML, "each camera's table"),
        (TOML.replace("[0, 1.5, 3]", "[0, 0, 0]").replace("[0, 1, 4]", "[0, 0, 0]"), "one place"),
    ],
    ids=["stray key", "no positions"],
)
def test_a_file_that_describes_no_rig_is_refused(text, message):
    with pytest.raises(UserError, match=message):
        read(text)


def test_one_camera_is_a_rig_since_it_may_have_depth():
    assert len(read(TOML.partition("[cam_1]")[0])) == 1


@pytest.mark.parametrize("encoding", ["utf-16", "utf-8-sig", "windows-1252"])
def test_a_file_reads_as_notepad_saves_it(encoding):
    text = TOML.replace('name = "', 'name = "é')

    rig = read_calibration(BytesIO(text.encode(encoding)), "calibration.toml")

    assert rig.names == tuple(f"é{name}" for name in read(TOML).names)


@pytest.mark.parametrize("sample", ["caliscope", "old caliscope"])
def test_caliscopes_file_serves_as_calibration_toml(sample):
    [text] = SAMPLES[sample].values()
    assert_allclose(read(text).centres, CENTRES)


def test_a_fisheye_projects_by_angle():
    text = typed("distortions = [0, 0, 0, 0]").replace("false", "true")
    at_45_degrees = read(text)["left"].project(np.array([3, 0, 1.5]))
    assert_allclose(at_45_degrees, [320 + 500 * np.pi / 4, 240])


def test_the_text_is_fixed_and_blind_to_rounding_noise():
    camera = read(typed("rotation = [[1, 0, 0], [0, 0, -1], [0, 1, 0]]"))["left"]
    noisy = replace(
        camera, rotation=camera.rotation - 1e-16, translation=camera.translation - 4e-16
    )
    assert calibration_text(Rig((noisy,))) == (
        '[left]\nname = "left"\nsize = [640, 480]\n'
        "matrix = [[500.0, 0.0, 320.0], [0.0, 510.0, 240.0], [0.0, 0.0, 1.0]]\n"
        "distortions = [-0.1, 0.02, 0.003, -0.004, 0.005]\n"
        "rotation = [1.570796326795, 0.0, 0.0]\ntranslation = [0.0, 1.5, 3.0]\nfisheye = false\n"
    )


def test_awkward_names_and_half_turns_survive_writing():
    left, right = read(TOML)
    name, half_turn = 'salle "é".1', np.diag([1.0, -1, -1])
    half_turn.flags.writeable = False
    text = calibration_text(Rig((replace(left, name=name, rotation=half_turn), right)))
    assert list(tomllib.loads(text)) == [name, "right"]
    assert_allclose(read(text)[name].rotation, half_turn, atol=1e-11)
