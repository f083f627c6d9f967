"""The survey finds the floor that a scene was built on."""

from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from scipy.spatial.transform import Rotation

from scrubtrack_operators.fusion.default.stills import triangulate_stills
from scrubtrack_operators.model.skeleton import COCO_17
from scrubtrack_operators.model.timeline import NO_PICTURE, Timeline
from scrubtrack_operators.simulation.recording import simulate
from scrubtrack_operators.simulation.room import RoomSettings
from scrubtrack_operators.sources.keypoints.folder import read_folder
from scrubtrack_operators.survey.scene import SAMPLE_FRAMES, find_scene, sample_frames
from tests.fusion.default.stage import LYING, RIG, STANDING, carried, film, path
from tests.shared import shared

UP = np.array([0.0, 0, 1])


def room(**settings):
    return simulate(RoomSettings(**{"seed": 7, "fps": 1, "duration_s": 100} | settings))


def degrees_between(a, b):
    return np.degrees(np.arccos(min(a @ b, 1)))


@pytest.mark.parametrize("settings", [{}, {"cameras": 2}, {"skeleton": "upper_body9"}], ids=str)
def test_a_level_calibration_keeps_its_own_up(settings):
    made = room(**settings)
    floor = find_scene(made.views, made.rig, made.skeleton, triangulate_stills).floor
    assert floor.measured
    assert_array_equal(floor.up, UP)
    assert floor.level_m == pytest.approx(0, abs=0.1)


def test_shoulders_show_the_floor_when_no_legs_do():
    made = room()
    made.views.detections.confidence[:, 13:] = 0
    floor = find_scene(made.views, made.rig, made.skeleton, triangulate_stills).floor
    assert floor.measured
    assert degrees_between(floor.up, UP) < 3
    assert floor.level_m == pytest.approx(0, abs=0.12)


@pytest.mark.parametrize("seed", range(4))
def test_up_may_point_anywhere(seed):
    made, rotation = room(seed=seed), Rotation.random(random_state=seed).as_matrix()
    shift = np.array([3.0, -20, 7])
    floor = find_scene(
        made.views, carried(made.rig, rotation, shift), made.skeleton, triangulate_stills
    ).floor
    assert degrees_between(floor.up, rotation @ UP) < 2
    assert floor.to_floor(shift)[2] == pytest.approx(0, abs=0.06)


def test_an_axis_is_not_taken_for_up_when_the_evidence_is_against_it():
    made, rotation = room(), Rotation.from_euler("x", 6, degrees=True).as_matrix()
    floor = find_scene(
        made.views, carried(made.rig, rotation, np.zeros(3)), made.skeleton, triangulate_stills
    ).floor
    assert degrees_between(floor.up, rotation @ UP) < 2


def test_a_patient_does_not_outvote_one_brief_visitor():
    visitor = path(STANDING, (-2, 1), (2, 1), 100)
    visitor[10:] = np.nan
    floor = find_scene(
        film(path(LYING, (0, 0), (0, 0), 100), visitor), RIG, COCO_17, triangulate_stills
    ).floor
    assert floor.measured
    assert_array_equal(floor.up, UP)
    assert floor.level_m == pytest.approx(0, abs=0.02)


@pytest.mark.parametrize(("patient", "frames"), [(True, 20), (False, 20), (False, 0)])
def test_with_nobody_standing_the_floor_is_a_guess_from_the_cameras(patient, frames):
    views = film(path(LYING, (0, 0), (0, 0), 20), seen=patient)[:frames]
    y_down = Rotation.from_euler("x", 90, degrees=True).as_matrix()
    floor = find_scene(views, carried(RIG, y_down, np.zeros(3)), COCO_17, triangulate_stills).floor
    assert not floor.measured
    assert_array_equal(floor.up, [0, -1, 0])
    assert floor.level_m == pytest.approx(0, abs=0.5)


@pytest.mark.parametrize("day", ["day1", "day2"])
def test_the_floor_of_real_interventions_is_a_metre_below_their_origin(day):
    rig, aligned = read_folder(shared(f"data/mvor/{day}"), shared("data/mvor/calibration.toml"))
    floor = find_scene(
        aligned.select(sample_frames(aligned.timeline)), rig, aligned.skeleton, triangulate_stills
    ).floor
    assert degrees_between(floor.up, UP) < 10
    assert floor.level_m == pytest.approx(-1, abs=0.2)


def test_the_sample_is_bounded_and_spans_the_frames_that_two_cameras_have():
    frame = np.arange(100_000)
    camera_frame = np.column_stack([frame, np.where(frame < 40_000, NO_PICTURE, frame)])
    timeline = Timeline(frame, frame / 25, camera_frame, camera_frame >= 0)
    indices = sample_frames(timeline)
    assert (len(indices), indices[0], indices[-1]) == (SAMPLE_FRAMES, 40_000, 99_999)
    assert_array_equal(sample_frames(timeline[-7:]), np.arange(7))
    assert len(sample_frames(replace(timeline, camera_frame=camera_frame[:, :1]))) == SAMPLE_FRAMES
