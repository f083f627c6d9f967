from dataclasses import replace

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from scrubtrack_operators.model.camera import Camera
from scrubtrack_operators.sources.calibration.native import read_calibration
from scrubtrack_operators.sources.video.upright import mounting_turns
from tests.shared import shared

CLOCKWISE = np.array([[0, -1, 0], [1, 0, 0], [0, 0, 1]])


def ring(count, pitch_deg, rng, turns=(), world=None, roll=0.06):
    """Cameras that face the room's middle, a little off level, the first of them `turns` round."""
    cameras = []
    for index in range(count):
        yaw = 2 * np.pi * (index + rng.uniform(-0.2, 0.2)) / count
        angles = rng.normal(0, roll), -np.pi / 2 - np.radians(pitch_deg), yaw
        rotation = Rotation.from_euler("zxz", angles).as_matrix().T
        centre = np.r_[-3 * rotation[2, :2], 2.5]
        rotation = np.linalg.matrix_power(CLOCKWISE, [*turns, *[0] * count][index]) @ rotation
        posed = {"translation": -rotation @ centre, "rotation": rotation}
        posed["rotation"] = rotation if world is None else rotation @ world
        cameras.append(replace(Camera.uncalibrated(str(index), (64, 48)), **posed))
    return cameras


@pytest.mark.parametrize("pitch_deg", [-15, 0, 30, 50])
@pytest.mark.parametrize("count", [3, 5])
def test_one_turned_camera_is_found_and_no_other_whatever_the_axes(count, pitch_deg):
    rng = np.random.default_rng(0)
    for turns in range(4):
        world = Rotation.random(random_state=rng).as_matrix()

        found = mounting_turns(ring(count, pitch_deg, rng, [turns], world))

        assert found == [turns] + [0] * (count - 1)


@pytest.mark.parametrize("pitch_deg", [-25, 68])
def test_upright_cameras_that_are_steep_and_askew_are_never_turned(pitch_deg):
    rng, roll = np.random.default_rng(0), 0.1 / np.cos(np.radians(pitch_deg))
    for world in Rotation.random(100, random_state=rng).as_matrix():
        assert mounting_turns(ring(3, pitch_deg, rng, world=world, roll=roll)) == [0] * 3


def test_a_rig_that_hangs_all_upside_down_above_its_floor_is_found():
    assert mounting_turns(ring(4, 25, np.random.default_rng(0), [2] * 4)) == [2] * 4


def test_cameras_that_look_straight_down_are_not_turned():
    assert mounting_turns(ring(4, 88, np.random.default_rng(0), [1, 2])) == [0] * 4


@pytest.mark.parametrize(
    ("file", "turns"),
    [
        ("boards/front_and_back/reference.toml", [0, 1, 3, 0]),  # as its videos show
        ("balance_solo/calibration.toml", [0] * 4),
        ("mvor/calibration.toml", [0] * 3),
        ("tum_or/calibration.toml", [0] * 6),
    ],
)
def test_real_rigs(file, turns):
    with shared(f"data/{file}").open("rb") as data:
        assert mounting_turns(list(read_calibration(data, file))) == turns
