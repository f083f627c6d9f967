"""Rigs from keypoints and the pictures' sizes alone."""

import numpy as np
import pytest

from scrubtrack_operators.model.camera import Camera, Rig
from scrubtrack_operators.model.skeleton import Skeleton
from scrubtrack_operators.simulation.camera_faults import CameraFault, record
from scrubtrack_operators.sources.keypoints.aligned import AlignedRecording
from scrubtrack_operators.sources.keypoints.folder import read_folder
from scrubtrack_operators.survey.cameras.corrections import angle_deg
from scrubtrack_operators.survey.cameras.findings import InconsistentRigError
from scrubtrack_operators.survey.cameras.samples import Sampler
from scrubtrack_operators.survey.cameras.similarity import Similarity
from scrubtrack_operators.survey.room.masks import Masks
from scrubtrack_operators.survey.room.settings import RoomLimits
from scrubtrack_operators.survey.solver.solve import solve_rig
from tests.shared import shared
from tests.survey.rooms import FPS, copied, mirrored, room


def solve(recording, rig, size=None):
    blind = Rig(tuple(Camera.uncalibrated(camera.name, size or camera.size) for camera in rig))
    return solve_rig(Sampler(recording, Masks(RoomLimits(), rig.names)), blind, max_lag_s=600)


def assert_near(rig, true, turn_deg, position_m):
    frame = Similarity.between(list(rig), list(true))
    for found, own in zip(map(frame.camera, rig), true, strict=True):
        assert angle_deg(found.rotation, own.rotation) < turn_deg
        assert np.linalg.norm(found.centre - own.centre) < position_m
    assert frame.scale == pytest.approx(1, abs=0.07)
    assert frame.rotation[2, 2] > np.cos(np.radians(2.5))
    assert frame.shift[2] == pytest.approx(0, abs=0.15)


def test_late_starts_a_wrong_rate_and_a_mirror_image_are_all_found():
    simulated = room(duration_s=36)
    faults = CameraFault(0, lag_s=6), CameraFault(3, drift=0.2)

    solved = solve(mirrored(record(simulated, *faults), 2), simulated.rig)

    own, stamp_s = solved.consensus.corrections, np.array([0.0, 28])
    assert_near(solved.rig, simulated.true_rig, 2, 0.12)
    assert solved.suits_lenses
    true_s = np.array([each.lag.true_s(stamp_s) for each in own])
    assert true_s == pytest.approx(np.array([[6, 34], [0, 28], [0, 28], [0, 33.6]]), abs=0.5 / FPS)
    assert [each.is_mirrored for each in own] == [False, False, True, False]


@pytest.mark.parametrize(
    ("name", "turn_deg", "position_m"), [("tum_or", 2, 0.12), ("shelf", 2.2, 0.08)]
)
def test_real_rigs_are_found(name, turn_deg, position_m):
    """Shelf's principal points lie up to 2.6° from the middle, which people don't show."""
    rig, recording = read_folder(shared(f"data/{name}"))

    solved = solve(recording, rig)

    assert_near(solved.rig, rig, turn_deg, position_m)
    assert solved.suits_lenses
    assert not solved.rough


def test_too_large_a_size_shows_in_the_people_and_too_small_a_one_is_refused():
    recording = record(room(staff=6))

    assert not solve(recording, room().rig, (1600, 900)).suits_lenses
    with pytest.raises(InconsistentRigError, match="outside its pictures of 640x360"):
        solve(recording, room().rig, (640, 360))


def test_a_short_recording_gives_a_rig_that_is_called_rough_and_is_as_good_as_stated():
    solved = solve(record(room()), room().rig)

    assert len(solved.rough) == 4
    assert_near(solved.rig, room().true_rig, 2, 2 * solved.accuracy[0].position_sigma_m)


def test_a_copy_is_left_out_of_a_rig_that_is_solved():
    solved = solve(copied(record(room(duration_s=36)), 0, 3), room().rig)

    assert solved.lost == {"cam4": "is the same video as cam1"}
    assert [each.camera for each in solved.accuracy] == ["cam1", "cam2", "cam3"]


def test_videos_of_two_rooms_are_refused():
    one, other = (room(cameras=2, seed=seed) for seed in (1, 2))
    parts = [
        own.views.detections[own.views.detections.camera == i] for i, own in enumerate((one, other))
    ]

    with pytest.raises(InconsistentRigError, match="show one room at one time"):
        solve(AlignedRecording(one.timeline, one.skeleton, parts), one.rig)


@pytest.mark.parametrize(
    ("settings", "words"),
    [({"staff": 0}, "too few people move"), ({"duration_s": 1}, "Record a minute")],
)
def test_too_little_movement_is_refused(settings, words):
    with pytest.raises(InconsistentRigError, match=words):
        solve(record(room(**settings)), room().rig)


def test_joints_of_unknown_names_are_refused():
    numbered = Skeleton(tuple(f"point{index}" for index in range(17)))

    with pytest.raises(InconsistentRigError, match="takes their shoulders and hips"):
        solve(AlignedRecording(room().timeline, numbered, [room().views.detections]), room().rig)
