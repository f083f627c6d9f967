"""A recording under given corrections, against what a faultless camera would have recorded."""

import numpy as np
import pytest

from scrubtrack_operators.model.detections import Detections
from scrubtrack_operators.model.skeleton import Skeleton
from scrubtrack_operators.model.timeline import Timeline, Window
from scrubtrack_operators.simulation.camera_faults import CameraFault, record
from scrubtrack_operators.sources.keypoints.aligned import AlignedRecording
from scrubtrack_operators.survey.cameras.corrected import CorrectedRecording
from scrubtrack_operators.survey.cameras.corrections import Correction, Lag, Turn
from scrubtrack_operators.survey.room.masks import Masks
from scrubtrack_operators.survey.room.settings import RoomLimits
from tests.survey.cameras.rooms import room


def corrected(recording, **first):
    camera, *others = room().rig
    corrections = [Correction(camera, **first), *map(Correction, others)]
    return CorrectedRecording(recording, corrections, Masks(RoomLimits(), room().rig.names))


def test_pictures_that_a_corrected_clock_puts_outside_are_counted():
    result = corrected(record(room()), lag=Lag(0.7))

    assert result.dropped.tolist() == [7, 0, 0, 0]
    assert result.timeline.camera_frame[:, 0].tolist() == [-1] * 7 + list(range(233))


def test_a_drifting_clock_uses_no_picture_twice():
    frames = corrected(record(room()), lag=Lag(0, 0.1)).timeline.camera_frame[:, 0]

    assert frames[frames >= 0].tolist() == list(range(216))


def test_keypoints_after_a_knock_are_where_the_calibrated_camera_would_have_them():
    simulated, points = room(), np.array([[0.5, 0.2, 1.4], [-1.0, -0.6, 0.3]])
    camera = simulated.rig["cam1"]
    knocked = CameraFault(0, (4, -3, 2)).befall(camera)
    xy = np.array([camera.project(points), knocked.project(points)], np.float32)
    zeros = np.zeros(2, np.int32)
    found = Detections(
        zeros, np.array([0, 200]), zeros, zeros, np.zeros((2, 4)), xy, xy[..., 0] * 0 + 1
    )
    recording = AlignedRecording(simulated.timeline, Skeleton(("a", "b")), [found])

    [batch] = corrected(recording, turns=(Turn(Window(10.0), knocked.rotation),))

    np.testing.assert_allclose(batch.whole.detections.xy, [camera.project(points)] * 2, atol=0.05)


def test_depth_is_turned_back_with_its_keypoints():
    camera = room().rig.cameras[0]
    turned = CameraFault(0, (12, -3, 2)).befall(camera)
    joint = np.array([[[0.5, -0.4, 1.2]]])
    one = np.zeros(1, np.int64)
    depth_m = (joint - camera.centre) @ turned.rotation[2]
    found = Detections(
        one, one, one, one, np.zeros((1, 4)), turned.project(joint), np.ones((1, 1)), depth_m
    )
    seen = np.ones((1, 1), bool)
    timeline = Timeline(one, np.zeros(1), np.zeros((1, 1), np.int64), seen, seen)
    recording = AlignedRecording(timeline, Skeleton(("nose",)), [found])
    correction = Correction(camera).with_pose(turned, Window(0, 1))
    [batch] = CorrectedRecording(recording, [correction], Masks(RoomLimits(), [camera.name]))
    expected_m = (joint - camera.centre) @ camera.rotation[2]
    assert batch.trusted.detections.depth_m == pytest.approx(expected_m, abs=1e-3)
