"""A recording under given corrections, against what a faultless camera would have recorded."""

import numpy as np

from scrubtrack_operators.model.detections import Detections
from scrubtrack_operators.model.skeleton import Skeleton
from scrubtrack_operators.model.timeline import Window
from scrubtrack_operators.room.masks import Masks
from scrubtrack_operators.room.settings import RoomLimits
from scrubtrack_operators.simulation.mishaps import Mishap, record
from scrubtrack_operators.sources.aligned import AlignedRecording
from scrubtrack_operators.survey.cameras.corrected import CorrectedRecording
from scrubtrack_operators.survey.cameras.corrections import Correction, Lag, Turn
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
    knocked = Mishap(0, (4, -3, 2)).befall(camera)
    xy = np.array([camera.project(points), knocked.project(points)], np.float32)
    zeros = np.zeros(2, np.int32)
    found = Detections(
        zeros, np.array([0, 200]), zeros, zeros, np.zeros((2, 4)), xy, xy[..., 0] * 0 + 1
    )
    recording = AlignedRecording(simulated.timeline, Skeleton(("a", "b")), [found])

    [batch] = corrected(recording, turns=(Turn(Window(10.0), knocked.rotation),))

    np.testing.assert_allclose(batch.whole.detections.xy, [camera.project(points)] * 2, atol=0.05)
