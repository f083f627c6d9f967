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
from tests.survey.rooms import FPS, mirrored, room


def corrected(recording, **first):
    camera, *others = room().rig
    corrections = [Correction(camera, **first), *map(Correction, others)]
    return CorrectedRecording(recording, corrections, Masks(RoomLimits(), room().rig.names))


def test_a_corrected_clock_adds_frames_so_that_no_picture_is_lost():
    result = corrected(record(room()), lag=Lag(0.7))

    assert result.dropped.tolist() == [0, 0, 0, 0]
    assert result.timeline.camera_frame[:, 0].tolist() == [-1] * 7 + list(range(240))
    assert result.timeline.camera_frame[:, 1].tolist() == list(range(240)) + [-1] * 7
    assert result.timeline.frame.tolist() == list(range(247))
    assert result.timeline.known.all()


def test_a_clock_between_frames_keeps_each_pictures_own_time():
    timeline = corrected(record(room()), lag=Lag(0.73)).timeline

    assert timeline.offset_s[timeline.has_picture[:, 0], 0] == pytest.approx(0.03, abs=1e-6)


def test_a_slow_clock_uses_each_picture_once():
    frames = corrected(record(room()), lag=Lag(0, 0.1)).timeline.camera_frame[:, 0]

    assert frames[frames >= 0].tolist() == list(range(240))


def test_pictures_that_come_faster_than_the_frames_are_counted():
    assert corrected(record(room()), lag=Lag(0, -0.25)).dropped.tolist() == [48, 0, 0, 0]


def test_a_table_with_no_rows_for_an_empty_room_gets_frames_there():
    full = room().timeline
    gapped = AlignedRecording(full[(full.frame < 100) | (full.frame >= 150)], room().skeleton, [])

    timeline = corrected(gapped, lag=Lag(2.0)).timeline

    assert timeline.frame[timeline.has_picture[:, 0]].tolist() == [
        *range(20, 120),
        *range(170, 260),
    ]
    np.testing.assert_allclose(timeline.time_s, timeline.frame / FPS)


def test_a_mirror_image_is_turned_round_with_its_sides():
    [seen] = corrected(record(room()))
    [again] = corrected(mirrored(record(room()), 0), is_mirrored=True)

    np.testing.assert_allclose(again.whole.detections.xy, seen.whole.detections.xy, atol=1e-3)
    np.testing.assert_array_equal(
        again.whole.detections.confidence, seen.whole.detections.confidence
    )


def test_keypoints_after_a_knock_are_where_the_calibrated_camera_would_have_them():
    simulated, points = room(), np.array([[0.5, 0.2, 1.4], [-1.0, -0.6, 0.3]])
    camera = simulated.rig["cam1"]
    knocked = CameraFault(0, (4, -3, 2)).apply(camera)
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
    turned = CameraFault(0, (12, -3, 2)).apply(camera)
    joint = np.array([[[0.5, -0.4, 1.2]]])
    one = np.zeros(1, np.int64)
    depth_m = (joint - camera.centre) @ turned.rotation[2]
    found = Detections(
        one, one, one, one, np.zeros((1, 4)), turned.project(joint), np.ones((1, 1)), depth_m
    )
    seen = np.ones((1, 1), bool)
    timeline = Timeline(one, np.zeros(1), np.zeros((1, 1), np.int64), seen, seen)
    recording = AlignedRecording(timeline, Skeleton(("nose",)), [found])
    correction = Correction(camera, turns=(Turn(Window(0, 1), turned.rotation),))
    [batch] = CorrectedRecording(recording, [correction], Masks(RoomLimits(), [camera.name]))
    expected_m = (joint - camera.centre) @ camera.rotation[2]
    assert batch.trusted.detections.depth_m == pytest.approx(expected_m, abs=1e-3)
