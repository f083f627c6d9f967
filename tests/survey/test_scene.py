from dataclasses import replace

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from scrubtrack_operators.fusion.default.stills import triangulate_stills
from scrubtrack_operators.model.skeleton import COCO_17
from scrubtrack_operators.simulation.camera_faults import record
from scrubtrack_operators.simulation.recording import simulate
from scrubtrack_operators.simulation.room import Faults, RoomSettings
from scrubtrack_operators.survey.scene import find_floor_alone, find_scene, sample_frames
from tests.fusion.default.stage import LYING, RIG, STANDING, carried, film, path

ROOM = [
    path(STANDING, (-2, -1), (2, 1.5), 30),
    path(STANDING, (2, -1.5), (-1, 2), 30),
    path(LYING, (0, 0), (0, 0), 30),
]


def floor_of(people, rig=RIG):
    found = film(*people).detections
    return find_floor_alone(found[found.camera == 0], rig.cameras[0], COCO_17)


@pytest.mark.parametrize("joints", [17, 13], ids=["legs", "no legs"])
def test_people_show_the_floor_whatever_the_calibrations_axes(joints):
    rotation, shift = Rotation.from_euler("xyz", [0.5, 0.6, 0.3]).as_matrix(), np.array([1, 2, 3])
    people = [np.where(np.arange(17)[:, None] < joints, each, np.nan) for each in ROOM]
    floor = floor_of(people, carried(RIG, rotation, shift))
    assert floor.measured
    assert floor.up == pytest.approx(rotation[:, 2], abs=0.02)
    assert floor.to_floor(shift)[2] == pytest.approx(0, abs=0.04)


def test_a_floor_near_the_calibrations_own_is_taken_for_it():
    floor = floor_of([1.12 * each for each in ROOM])
    assert (*floor.up, floor.level_m) == (0, 0, 1, 0)


def test_cameras_that_share_few_who_stand_still_find_the_floor():
    """These two triangulate only a handful of figures, whose ankles come out half a metre up."""
    settings = RoomSettings(seed=100, cameras=2, faults=Faults.like_mvor(), equipment=True)
    room = simulate(settings)
    sample = record(room).select(sample_frames(room.timeline))

    floor = find_scene(sample, room.rig, room.skeleton, triangulate_stills).floor

    assert floor.level_m == pytest.approx(0, abs=0.1)


def test_a_few_or_doubtful_figures_show_none():
    found = film(*ROOM).detections
    found = found[found.camera == 0]
    assert find_floor_alone(found[:5], RIG.cameras[0], COCO_17) is None
    doubtful = replace(found, confidence=found.confidence / 3)
    assert find_floor_alone(doubtful, RIG.cameras[0], COCO_17) is None
