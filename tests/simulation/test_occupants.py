from functools import cache

import numpy as np
import pytest

from scrubtrack_operators.simulation.body import BODY
from scrubtrack_operators.simulation.occupants import PATIENT
from scrubtrack_operators.simulation.recording import simulate
from scrubtrack_operators.simulation.room import RoomSettings

FPS = 20


@cache
def bodies(**settings):
    recording = simulate(RoomSettings(duration_s=120, fps=FPS, **settings))
    return recording.occupants.at(recording.timeline.time_s)


def staff(joint, **settings):
    """(F, S, 3) one joint of the staff."""
    return bodies(**settings).xyz[:, PATIENT + 1 :, BODY.joints.index(joint)]


def speed(points):
    return np.linalg.norm(np.diff(points[..., :2], axis=0), axis=-1) * FPS


@pytest.mark.parametrize("settings", [{}, {"staff": 20, "length_m": 6, "width_m": 5}])
def test_staff_keep_clear_of_each_other_the_table_and_the_walls(settings):
    hips = staff("stomach", **settings)[..., :2]
    first, second = np.triu_indices(hips.shape[1], 1)
    room = RoomSettings(**settings)

    assert np.nanmin(np.linalg.norm(hips[:, first] - hips[:, second], axis=-1)) > 0.28
    assert not (np.abs(hips) < [1.15, 0.4]).all(axis=-1).any()
    assert not (np.abs(hips) > [room.length_m / 2, room.width_m / 2]).any()


def test_staff_walk_at_indoor_speeds_for_part_of_the_time():
    speeds = speed(staff("stomach"))
    speeds = speeds[np.isfinite(speeds)]

    assert 0.8 < speeds.max() < 1.7
    assert 0.1 < np.mean(speeds > 0.3) < 0.5


def test_a_walker_has_one_foot_nearly_still():
    hips = speed(staff("stomach"))
    slower_foot = np.minimum(speed(staff("left_ankle")), speed(staff("right_ankle")))

    assert np.median((slower_foot / (hips + 1e-9))[hips > 0.7]) < 0.5


@pytest.mark.parametrize(
    ("ends", "human_m"),
    [
        (("left_shoulder", "left_elbow"), (0.23, 0.38)),
        (("right_elbow", "right_wrist"), (0.19, 0.32)),
        (("left_knee", "left_ankle"), (0.33, 0.52)),
        (("left_shoulder", "right_shoulder"), (0.28, 0.45)),
    ],
)
def test_bones_are_rigid_and_differ_between_people(ends, human_m):
    length = np.linalg.norm(staff(ends[0]) - staff(ends[1]), axis=-1)
    person = bodies().person[:, PATIENT + 1 :]
    own = [length[person == who] for who in np.unique(person[person >= 0])]

    assert max(np.ptp(lengths) for lengths in own) < 1e-4
    assert np.ptp([lengths[0] for lengths in own]) > 0.02
    assert human_m[0] < np.nanmin(length) < np.nanmax(length) < human_m[1]


def test_some_sit_some_kneel_and_some_reach_over_the_table():
    hip, knee, wrist = (staff(f"left_{part}") for part in ("hip", "knee", "wrist"))

    assert (hip[..., 2] - knee[..., 2] < 0.1).any()
    assert (knee[..., 2] < 0.1).any()
    assert ((np.abs(wrist[..., :2]) < [1.1, 0.35]).all(axis=-1) & (wrist[..., 2] > 0.9)).any()


def test_people_appear_and_vanish_only_at_the_door():
    hips = staff("stomach")
    present = np.isfinite(hips[..., 0])
    entries, exits = hips[1:][present[1:] > present[:-1]], hips[:-1][present[1:] < present[:-1]]

    assert len(entries) > 1
    assert len(exits) > 1
    assert np.abs(np.vstack([entries, exits])[:, :2] - [-3.7, -1.8]).max() < 0.3


def test_without_turnover_everybody_stays():
    assert (bodies(turnover=False, staff=3).person[:, PATIENT:] == [0, 1, 2, 3]).all()


def test_the_patient_lies_still_and_face_up_on_the_table():
    patient = bodies().xyz[:, PATIENT]

    assert (patient == patient[0]).all()
    assert (np.abs(patient[0] - [0, 0, 1.05]) < [1.1, 0.35, 0.15]).all()
    assert patient[0, BODY.index("nose"), 2] > patient[0, BODY.index("head"), 2]
