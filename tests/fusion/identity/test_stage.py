from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from scrubtrack_operators.model.poses import Poses
from scrubtrack_operators.model.scene import Floor
from scrubtrack_operators.model.skeleton import COCO_17, UPPER_BODY_9
from tests.fusion.identity.tracks import (
    DOOR,
    SCENE,
    body,
    humans,
    identify,
    poses_of,
    procedure,
    stay,
    together,
)

TEAM = {"staff": 6, "duration_s": 600}


@pytest.mark.parametrize("use_place", [True, False])
@pytest.mark.parametrize("seed", [0, 1])
def test_a_team_that_comes_and_goes_is_as_many_people_as_it_has_members(seed, use_place):
    tracks = procedure(seed, **TEAM)
    found, visits = identify(tracks, use_place=use_place)

    assert tracks.person.max() > 10
    assert humans(found) == [{person} for person in range(7)]
    assert len(found) == len(tracks)
    assert len(visits) == tracks.person.max() + 1
    assert visits.probability.median() > 0.95


def test_visits_are_the_unbroken_runs_of_each_person():
    found, visits = identify(procedure(0, **TEAM))
    rows = pd.DataFrame({"person": found.person, "frame": found.frame, "time_s": found.time_s})
    run = (rows.groupby("person").frame.diff() != 1).groupby(rows.person).cumsum()
    runs = rows.groupby([rows.person, run]).agg(["min", "max"]).reset_index(0)

    columns = ["person", "first_frame", "last_frame", "start_s", "end_s"]
    assert sorted(visits[columns].values.tolist()) == sorted(runs.values.tolist())
    assert visits.visit.tolist() == list(range(len(visits)))
    assert visits.start_s.is_monotonic_increasing
    assert visits.drop_duplicates("person").person.is_monotonic_increasing


def test_the_size_of_the_batches_changes_nothing():
    tracks = procedure(0, **TEAM)
    (whole, visits), (pieces, same_visits) = identify(tracks), identify(tracks, batch=97)

    np.testing.assert_equal(whole.columns(), pieces.columns())
    pd.testing.assert_frame_equal(visits, same_visits)


def test_the_way_that_the_room_lies_in_the_calibrations_axes_changes_nothing():
    tracks = procedure(0, **TEAM)
    y_down = replace(tracks, xyz=tracks.xyz[..., [0, 2, 1]] * np.float32([1, -1, 1]) + [0, 3, 0])
    scene = replace(SCENE, floor=Floor(np.array([0.0, -1, 0]), -3, True))

    assert (identify(y_down, scene)[0].person == identify(tracks)[0].person).all()


def test_nine_joints_are_enough_for_people_who_differ():
    tracks = together(
        stay(0, 0, 0, 50, 1j, 0.92), stay(1, 1, 10, 60, 2, 1.06), stay(2, 0, 90, 140, 2, 0.92)
    ).with_spine(COCO_17)
    nine = COCO_17.with_spine.index(*UPPER_BODY_9.joints)
    columns = {name: getattr(tracks, name)[:, nine] for name in ("xyz", "views", "sigma_m")}
    tracks = replace(tracks, score=tracks.score[:, :9], **columns)

    assert humans(identify(tracks, replace(SCENE, skeleton=UPPER_BODY_9))[0]) == [{0}, {1}]


def test_a_first_time_visitor_does_not_take_the_identity_of_somebody_who_just_left():
    tracks = together(
        stay(0, 0, 0, 60, 1j), stay(1, 1, 63, 120, 1j, 1.05), stay(2, 0, 150, 200, 1j)
    )
    found, visits = identify(tracks)

    assert humans(found) == [{0}, {1}]
    assert visits.person.tolist() == [0, 1, 0]
    assert visits.probability[1] > 0.99
    assert visits.probability[2] > 0.8


def test_a_newcomer_who_is_much_like_the_leaver_is_probably_new_if_nobody_else_returns():
    tracks = together(
        stay(0, 0, 0, 60, 1j), stay(1, 1, 72, 130, -1j, 1.03), stay(2, 2, 0, 130, 2, 0.92)
    )
    _, visits = identify(tracks)

    assert visits.person.tolist() == [0, 1, 2]
    assert visits.probability.iloc[-1] > 0.55


def test_twins_are_kept_apart_and_the_doubt_is_reported():
    tracks = together(stay(0, 0, 0, 60, 1j), stay(1, 1, 5, 66, 2), stay(2, 0, 200, 260, -1j))
    _, visits = identify(tracks, use_place=False)
    last = visits.iloc[-1]

    assert visits.person.tolist() == [0, 1, 2]
    assert last.probability < 0.3
    assert last.alternative_person in (0, 1)
    assert 0.35 < last.alternative_probability < 0.65


def test_twins_are_told_apart_by_where_they_work():
    stays = [(0, 1j), (1, 2), (1, 2), (0, 1j)]
    tracks = together(
        *(
            stay(track, who, 400 * (track // 2) + 5 * who, 400 * (track // 2) + 300 + 5 * who, at)
            for track, (who, at) in enumerate(stays)
        )
    )

    assert humans(identify(tracks)[0]) == [{0}, {1}]
    assert len(humans(identify(tracks, use_place=False)[0])) == 4


def test_a_higher_bar_keeps_a_likely_return_apart():
    tracks = together(stay(0, 0, 0, 15, -2), stay(1, 0, 400, 415, -2))

    assert identify(tracks)[1].person.tolist() == [0, 0]
    assert identify(tracks, min_probability=1)[1].person.tolist() == [0, 1]


def test_bones_from_one_view_are_no_evidence():
    tracks = together(
        stay(0, 0, 0, 60, 1j, 0.9), stay(1, 1, 5, 66, 2, 1.1), stay(2, 1, 200, 260, -1j, 1.1)
    )
    assert identify(tracks)[1].person.tolist() == [0, 1, 1]

    tracks.views[tracks.person == 2] = 1
    assert identify(tracks)[1].person.tolist() == [0, 1, 2]

    tracks.sigma_m[tracks.person == 2] = 0.05
    assert identify(tracks)[1].person.tolist() == [0, 1, 2]
    assert identify(tracks, has_depth=True)[1].person.tolist() == [0, 1, 1]


def test_two_tracks_that_exchanged_their_people_in_passing_are_put_right():
    tall, time_s = body({0: -2 + 0.2j, 40: -2 + 0.2j, 44: 2 + 0.2j, 90: 2 + 0.2j}, 1.05)
    short, _ = body({0: 2 - 0.2j, 40: 2 - 0.2j, 44: -2 - 0.2j, 90: -2 - 0.2j}, 0.95)
    later = (time_s > 42).astype(int)
    tracks = together(poses_of(tall, time_s, later, 0), poses_of(short, time_s, 1 - later, 1, 1))

    assert humans(tracks) == [{0, 1}, {0, 1}]
    assert humans(identify(tracks)[0]) == [{0}, {1}]


@pytest.mark.parametrize("at_s", [100, 119.6])
def test_a_track_that_passes_from_a_leaver_to_a_newcomer_at_the_door_is_split(at_s):
    tracks = together(stay(0, 0, 0, at_s, 1j), stay(0, 1, at_s, 220, 2, 1.06))

    assert humans(identify(tracks)[0]) == [{0}, {1}]


def test_a_newcomer_who_walks_off_at_a_right_angle_to_the_leaver_is_new_though_no_door_is_known():
    leaver = poses_of(*body({0: DOOR + 6, 8: DOOR}), 0, 0)
    newcomer = poses_of(*body({8: DOOR, 12: DOOR + 4j}, 1.07), 0, 1)

    assert humans(identify(together(leaver, newcomer))[0]) == [{0}, {1}]


def test_somebody_who_turns_round_at_the_door_is_the_same_person():
    tracks = procedure(0, **TEAM)
    route = {610: DOOR, 614: 1j, 660: 1j, 664: DOOR, 668: 2, 720: 2}
    turner = poses_of(*body(route, 0.8), tracks.person.max() + 1, 9)

    assert humans(identify(together(tracks, turner))[0])[7:] == [{9}]


@pytest.mark.parametrize("seed", range(3))
def test_visitors_who_each_come_once_each_get_a_number_of_their_own(seed):
    tracks = procedure(seed, procedure=False, staff=6, duration_s=200)
    visitors = len(np.unique(tracks.score[:, 0]))

    assert visitors > 10
    assert sorted(map(sorted, humans(identify(tracks)[0]))) == [[who] for who in range(visitors)]


def test_those_whom_a_break_cuts_off_are_likely_to_be_there_after_it():
    def team(start_s, first_track):
        for who, size in enumerate((0.92, 1, 1.08)):
            route = {start_s: who + 1j, start_s + 6: who + 1j}
            yield poses_of(*body(route, size), first_track + who, who, seed=first_track + who)

    found, visits = identify(together(*team(0, 0), *team(66, 3)), use_place=False)

    assert humans(found) == [{0}, {1}, {2}]
    assert (visits.probability > 0.9).all()


def test_two_who_walk_out_together_are_no_break_after_which_a_newcomer_must_be_one_of_them():
    leavers = stay(0, 0, 0, 60, 1j), stay(1, 1, 5, 61, 2, 0.9)
    found, _ = identify(together(*leavers, stay(2, 2, 90, 150, -1j, 1.04)))

    assert humans(found) == [{0}, {1}, {2}]


def test_a_minute_on_a_step_stool_makes_nobody_new():
    tracks = together(stay(0, 0, 0, 300, 1j), stay(1, 0, 340, 400, 1j))
    tracks.xyz[(tracks.time_s > 120) & (tracks.time_s < 190), :, 2] += 0.2

    assert humans(identify(tracks)[0]) == [{0}]


@pytest.mark.parametrize("until_s", [52, 56])
def test_a_track_that_drifts_on_beside_its_successor_is_the_same_person(until_s):
    lost = poses_of(*body({0: DOOR, 4: 1j, 48: 1j, 50: 1j + 0.5, until_s: 1j + 0.6}), 0, 0)
    found, visits = identify(together(lost, poses_of(*body({50: 1j, 100: 1j}), 1, 0)))

    assert found.frame.tolist() == list(range(250))
    assert visits.person.tolist() == [0]


def test_nobody_is_followed_between_stills():
    tracks = procedure(0, **TEAM)
    stills = tracks[tracks.frame % 200 == 0]
    found, visits = identify(replace(stills, person=np.arange(len(stills), dtype=np.int32)))

    assert found.person.tolist() == list(range(len(stills)))
    assert visits.probability.isna().all()


def test_turned_off_it_gives_the_tracks_as_they_are_and_judges_no_visit():
    tracks = procedure(0, **TEAM)
    found, visits = identify(tracks, enabled=False)

    np.testing.assert_equal(found.columns(), tracks.columns())
    assert sorted(visits.person) == list(range(tracks.person.max() + 1))
    assert visits[["probability", "alternative_person"]].isna().all().all()


def test_an_empty_room_has_no_visits_and_a_single_pose_has_one():
    found, visits = identify(Poses.empty(len(COCO_17), len(SCENE.rig)))
    assert (len(found), len(visits)) == (0, 0)

    found, visits = identify(stay(3, 0, 0, 10, 1j)[:1])
    assert (found.person.tolist(), visits.person.tolist()) == ([0], [0])


@pytest.mark.parametrize("seed", range(6))
def test_whatever_the_tracks_nobody_is_in_two_places(seed):
    rng = np.random.default_rng(seed)
    tracks = procedure(0, **TEAM)
    tracks = tracks[(tracks.time_s < 150) & (rng.random(len(tracks)) < rng.choice([0.1, 0.9]))]
    track = np.unique(
        tracks.person * 1000 + tracks.frame // rng.integers(1, 60), return_inverse=True
    )
    xyz = np.where(rng.random((len(tracks), 17, 1)) < rng.random(), np.nan, tracks.xyz)
    xyz[:, 0] = tracks.xyz[:, 0]
    found, visits = identify(together(replace(tracks, person=track[1].astype(np.int32), xyz=xyz)))

    assert (np.diff(found.frame * 10_000 + found.person) > 0).all()
    assert set(found.person) == set(visits.person) == set(range(visits.person.max() + 1))
    assert visits.probability.between(0, 1, inclusive="neither").all()
