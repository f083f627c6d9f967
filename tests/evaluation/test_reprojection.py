from dataclasses import replace

import numpy as np
import pytest

from scrubtrack_operators.evaluation.reprojection import camera_errors, residuals
from scrubtrack_operators.model.camera import Camera
from scrubtrack_operators.model.poses import Poses
from scrubtrack_operators.simulation.recording import simulate
from scrubtrack_operators.simulation.room import Faults, RoomSettings


def room(**faults):
    return simulate(RoomSettings(cameras=3, duration_s=4, fps=5, faults=Faults.none(**faults)))


def test_errors_match_a_triangle_worked_out_by_hand():
    camera = Camera("c", (9, 9), np.diag([100.0, 100, 1]), np.zeros(4), np.eye(3), np.zeros(3))
    # The ray through pixel (75, 0) runs along (3, 0, 4), so it passes (0, 0, 10) at 6 m.
    xyz = np.array([[[0.0, 0, 10], [0, 0, 10], [0, 0, -10]]])
    xy = np.array([[[75.0, 0], [np.nan, np.nan], [0, 0]]])

    error_px, error_m = residuals(camera, xyz, xy)

    np.testing.assert_allclose(error_px, [[75, np.nan, np.nan]])
    np.testing.assert_allclose(error_m, [[6, np.nan, np.nan]])


def test_a_shifted_camera_stands_out_in_a_sample_even_with_sides_swapped():
    recording = room(side_swaps=1)
    sample = recording.views[::3]
    sample.detections.xy[sample.detections.camera == 1] += [0.3, 0.4]

    errors = camera_errors(sample, recording.truth.with_spine(recording.skeleton), recording.rig)

    assert [error.camera for error in errors] == ["cam1", "cam2", "cam3"]
    assert [error.error_px for error in errors] == pytest.approx([0, 0.5, 0], abs=0.01)
    assert [error.matched for error in errors] == [1, 1, 1]
    assert sum(error.detections for error in errors) == len(sample.detections)


def test_filled_joints_do_not_count():
    recording = room()
    filled = replace(recording.truth, views=np.zeros_like(recording.truth.views))

    assert {e.error_px for e in camera_errors(recording.views, filled, recording.rig)} == {None}


def test_without_poses_nothing_is_matched():
    recording = room()

    errors = camera_errors(recording.views, Poses.empty(20, 3), recording.rig)

    assert {(error.error_px, error.error_m, error.matched) for error in errors} == {(None, None, 0)}
