from dataclasses import replace

import numpy as np
import pytest

from scrubtrack_operators.analysis.anchors import anchor_of, frame_change
from scrubtrack_operators.model.scene import Floor
from scrubtrack_operators.simulation.ceiling import miscalibrate, mount_cameras
from scrubtrack_operators.simulation.room import Room
from tests.analysis.scenes import in_other_frame

FLOOR = Floor(np.array([0, 0, 1.0]), 0, True)


def rig(seed, cameras=5):
    return mount_cameras(Room(8, 6), cameras, 90, np.random.default_rng(seed), off_centre_px=8)


def carried(old, new, floor=FLOOR):
    change = frame_change(anchor_of(old, FLOOR), anchor_of(new, floor))
    return change and change.carry((2.0, 1.0))[0]


@pytest.mark.parametrize("seed", range(5))
def test_a_place_follows_the_frame_although_one_camera_was_moved(seed):
    new = miscalibrate(rig(seed), 0.2, np.random.default_rng(seed))
    new = in_other_frame([rig(99)["cam1"], *list(new)[1:]], 90, [0.6, 0, 0])
    assert carried(rig(seed), new) == pytest.approx((-0.4, 2), abs=0.04)


@pytest.mark.parametrize("seed", range(5))
def test_calibrating_again_or_another_floor_level_leaves_a_place_as_typed(seed):
    new = miscalibrate(rig(seed), 0.3, np.random.default_rng(seed))
    assert carried(rig(seed), new, replace(FLOOR, level_m=0.78)) == (2, 1)


@pytest.mark.parametrize("cameras", [1, 3, 4, 5])
def test_other_rooms_cameras_tell_nothing(cameras):
    assert not any(carried(rig(seed, cameras), rig(seed + 1, cameras)) for seed in range(40))


CENTRES = {"a": (-4, -3, 3), "b": (4, -3, 3), "c": (4, 3, 3), "d": (-4, 2, 3)}


def solved(scale=1, shift=(0, 0, 0)):
    marks = {}
    for name, centre in CENTRES.items():
        at, ahead = scale * np.array(centre) + shift, -np.array(centre) / np.linalg.norm(centre)
        marks[name] = (*at, *(at + 2 * ahead))
    return marks


def test_a_place_follows_a_rig_that_was_solved_at_another_scale():
    change = frame_change(solved(), solved(1.08, (1, 0, 0)))

    np.testing.assert_allclose(change.carry((2, -1)), [(3.16, -1.08)], atol=0.01)


def test_a_room_of_quite_another_size_is_another_room():
    assert frame_change(solved(), solved(1.3)) is None
