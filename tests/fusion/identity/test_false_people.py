from dataclasses import replace

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from scrubtrack_operators.model.poses import NO_DETECTION
from scrubtrack_operators.model.skeleton import COCO_17
from tests.fusion.identity.tracks import DOOR, body, humans, identify, poses_of, stay, together

HOOK = 3.8 - 1j
WALK = {0: -3 + 1j, 6: 2 + 2j, 20: 2 + 2j, 25: -1 + 0.5j}


def mirrored(xyz, y_m=3.0):
    return (xyz * [1, -1, 1] + [0, 2 * y_m, 0])[:, COCO_17.mirror]


@pytest.mark.parametrize("sides", [slice(None), COCO_17.mirror])
def test_a_mirror_image_is_nobody_whichever_side_is_taken_for_its_left(sides):
    xyz, time_s = body(WALK)
    image = poses_of(mirrored(xyz)[:, sides], time_s, 0, 9, seed=1)

    assert humans(identify(together(image, poses_of(xyz, time_s, 1, 0)))[0]) == [{0}]


def test_glass_that_a_walker_showed_also_explains_the_image_of_somebody_at_rest():
    walker, rester = body(WALK), body({70: 1 + 2j, 100: 1 + 2j}, 0.9, fidget=0)
    behind_the_glass = body({70: -2 + 4j, 100: -2 + 4j}, 1.1)
    tracks = [walker, (mirrored(walker[0]), walker[1]), rester, (mirrored(rester[0]), rester[1])]
    tracks = [poses_of(*own, n, n, seed=n) for n, own in enumerate([*tracks, behind_the_glass])]

    assert humans(identify(together(*tracks))[0]) == [{0}, {2}, {4}]
    assert humans(identify(together(*tracks[2:]))[0]) == [{2}, {3}, {4}]


def test_two_who_face_each_other_like_mirror_images_but_move_on_their_own_are_people():
    one = body({0: 0.7j, 600: 0.7j}, facing=-np.pi / 2, seed=1)
    other = body({0: -0.7j, 600: -0.7j}, facing=np.pi / 2, seed=2)
    tracks = together(poses_of(*one, 0, 0), poses_of(*other, 1, 1, seed=1))
    tracks.detection[:, 1:] = NO_DETECTION

    assert humans(identify(tracks)[0]) == [{0}, {1}]


def test_two_who_walk_in_step_with_cameras_on_either_side_are_people():
    xyz, time_s = body({0: -3 + 0.6j, 6: 2 + 0.6j, 12: -3 + 0.6j})
    tracks = together(poses_of(xyz, time_s, 0, 0), poses_of(mirrored(xyz, 0), time_s, 1, 1, 1))

    assert humans(identify(tracks)[0]) == [{0}, {1}]


def hanging(length_s=700, **how):
    return body({0: HOOK, length_s: HOOK}, **{"fidget": 0} | how)


def with_nurse(xyz, time_s, track=1, **settings):
    """Who is found beside a nurse: {9} is the one in question."""
    tracks = together(stay(0, 0, 0, 100, 1j, 0.9), poses_of(xyz, time_s, track, 9, noise_m=0.025))
    return humans(identify(tracks, **settings)[0])[1:]


def test_an_apron_that_never_moves_is_nobody_even_in_many_tracks_or_without_face_and_hips():
    xyz, time_s = hanging()
    assert with_nurse(xyz, time_s) == []
    assert with_nurse(xyz, time_s, track=1 + (time_s // 45).astype(int)) == []

    xyz[:, :5] = xyz[:, 11:] = np.nan
    assert with_nurse(xyz, time_s) == []


def glimpses(starts_s, at=HOOK):
    """Tracks of ten seconds from one camera, whose distance is a guess."""
    tracks = together(
        *(
            poses_of(*body({start_s: at + 0.2 * (n % 3), start_s + 10: at}, seed=n), 1 + n, 9)
            for n, start_s in enumerate(starts_s)
        )
    )
    return replace(tracks, views=np.ones_like(tracks.views))


def test_what_one_camera_glimpses_again_and_again_where_nobody_goes_is_nobody():
    often, nurse = range(110, 900, 100), stay(0, 0, 0, 100, 1j)

    assert humans(identify(together(nurse, glimpses(often)))[0]) == [{0}]
    assert len(identify(together(nurse, glimpses(often, at=1j)))[0]) == len(nurse) + 8 * 25
    assert len(identify(together(nurse, glimpses([110, 800])))[0]) == len(nurse) + 2 * 25


def test_a_brief_track_from_one_camera_in_mid_room_is_nobody_unless_it_comes_from_a_door():
    nurse = stay(0, 0, 0, 100, 1j, 0.9)
    looks_in = poses_of(*body({40: DOOR, 42: DOOR + 1.5, 46: DOOR + 1.5, 48: DOOR}), 1, 9)
    looks_in.views[:] = 1
    well_seen = glimpses([40])
    well_seen.views[:] = 2

    assert humans(identify(together(nurse, glimpses([40])))[0]) == [{0}]
    for real in (looks_in, well_seen, glimpses([95])):
        assert humans(identify(together(nurse, real))[0]) == [{0}, {9}]


def test_between_frames_that_lie_seconds_apart_somebody_can_come_and_go():
    tracks = together(stay(0, 0, 0, 100, 1j, 0.9), glimpses([40]))

    assert humans(identify(tracks[tracks.frame % 20 == 0])[0]) == [{0}, {9}]


def test_stillness_must_last():
    assert with_nurse(*hanging(300)) == [{9}]
    assert with_nurse(*hanging(300), max_still_s=200) == []


def test_somebody_who_works_on_one_spot_or_walked_there_is_a_person():
    assert with_nurse(*hanging(fidget=1)) == [{9}]
    assert with_nurse(*body({2: 2 + 2j, 6: HOOK, 750: HOOK}, fidget=0)) == [{9}]


@pytest.mark.parametrize(("tilt_deg", "draped"), [(90, False), (90, True), (30, False), (30, True)])
def test_a_patient_who_lies_or_reclines_motionless_stays(tilt_deg, draped):
    xyz, time_s = hanging()
    hips = xyz[0, 11:13].mean(axis=0)
    xyz = (xyz - hips) @ Rotation.from_euler("y", tilt_deg, degrees=True).as_matrix() + [0, 0, 1]
    xyz[:, 11 if draped else 13 :] = np.nan

    assert with_nurse(xyz, time_s) == [{9}]


def test_a_patient_who_sits_motionless_stays_on_a_chair_and_on_the_table():
    xyz, time_s = hanging(sit=1)

    assert with_nurse(xyz, time_s) == with_nurse(xyz + np.array([0, 0, 0.45]), time_s) == [{9}]


def test_a_second_track_on_one_body_is_dropped_and_the_better_seen_stays():
    nurse = stay(1, 0, 0, 100, 1j)
    copy = nurse[(nurse.time_s > 30) & (nurse.time_s < 80)]
    drift = np.sin(copy.time_s)[:, None, None] ** 4 * np.float32([0.3, 0, 0])
    copy = replace(copy, person=copy.person - 1, xyz=copy.xyz + drift, views=copy.views - 1)
    found, visits = identify(together(nurse, copy))

    np.testing.assert_equal(found.xyz, nurse.xyz)
    assert len(visits) == 1


def test_two_who_stand_shoulder_to_shoulder_are_both_kept():
    tracks = together(stay(0, 0, 0, 60, 1j), stay(1, 1, 5, 66, 1j + 0.42, 1.03))

    assert len(identify(tracks)[0]) == len(tracks)
