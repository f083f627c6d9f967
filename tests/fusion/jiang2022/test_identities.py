import numpy as np
from numpy.testing import assert_allclose

from scrubtrack_operators.fusion.jiang2022.identities import CameraIdentities, boxes
from scrubtrack_operators.model.detections import NO_TRACK
from tests.fusion.jiang2022.stage import film, person, scene

PAIR = [[person(0.01 * i, -1), person(0, 1)] for i in range(8)]


def test_bytetrack_gives_each_person_one_identity_in_each_camera():
    track = CameraIdentities(2).of(film(scene(2), PAIR)).reshape(8, 2, 2)[2:]
    assert (track != NO_TRACK).all()
    assert (track == track[0]).all()
    assert (track[..., 0] != track[..., 1]).all()


def test_a_cameras_own_identities_take_over_and_are_not_confused_with_bytetracks():
    views = film(scene(2), PAIR, tracks=True)
    given = views.detections.track.reshape(8, 2, 2)
    given[:4] = given[6] = NO_TRACK
    track = CameraIdentities(2).of(views).reshape(8, 2, 2)
    assert (track[4:] == given[4:]).all()
    assert not np.isin(track[3], given).any()


def test_a_box_is_the_detectors_or_else_surrounds_the_joints():
    detections = film(scene(3), [[person(0, 0)]]).detections
    detections.xy[:] = np.nan
    detections.xy[:2, :2] = (100, 200), (140, 400)
    detections.box[0] = 1, 2, 3, 4
    assert_allclose(boxes(detections), [(1, 2, 3, 4), (80, 180, 160, 420), [np.nan] * 4])
