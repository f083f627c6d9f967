import numpy as np
import pytest

from scrubtrack_operators.analysis.settings import StudySettings
from scrubtrack_operators.model.errors import UserError
from scrubtrack_operators.sources.text import validate
from tests.analysis.scenes import Scene, square

ZONES = {"table": [(0, -1), (2, -1), (2, 1), (0, 1)]}
DOORS = {"main": {"posts": [(-4, -0.5), (-4, 0.5)]}}


def crossings(scene, doors=DOORS):
    events = scene.table("events", doors=doors)
    return [(each.direction, round(each.start_s), each.observed) for each in events.itertuples()]


def test_a_visit_lasts_from_entering_to_leaving():
    scene = Scene(10).add(0, (0, -2, 0), (10, 3, 0))
    [visit] = scene.table("events", zones=ZONES).itertuples()
    assert (visit.kind, visit.name, visit.observed) == ("zone_visit", "table", True)
    assert (visit.start_s, visit.end_s, visit.duration_s) == (4, 8, 4)
    assert scene.table("people", zones=ZONES).zone_table_s[0] == pytest.approx(visit.duration_s)


def test_hovering_on_a_zones_edge_is_one_visit():
    hover = [(time_s, 0.08 * (-1) ** time_s, 0) for time_s in range(4, 30)]
    scene = Scene(40).add(0, (0, -1, 0), (2, 1, 0), *hover, (32, -1, 0), (40, -1, 0))
    assert len(scene.table("events", zones=ZONES)) == 1


def test_missing_video_cuts_a_visit_and_says_so():
    scene = Scene(30, blind=(10, 20)).add(0, (0, 1, 0), (30, 1, 0))
    visits = scene.table("events", zones=ZONES)
    assert visits.duration_s.tolist() == pytest.approx([10, 10])
    assert not visits.observed.any()


@pytest.mark.parametrize("posts", [DOORS["main"]["posts"], DOORS["main"]["posts"][::-1]])
def test_in_is_towards_the_cameras_whichever_post_comes_first(posts):
    scene = Scene(20).add(0, (2, -6, 0), (6, -2, 0), (10, -2, 0), (14, -6, 0))
    assert crossings(scene, {"main": {"posts": posts}}) == [("in", 4, True), ("out", 12, True)]


def test_a_door_can_name_its_inside():
    scene = Scene(20).add(0, (2, -6, 0), (6, -2, 0), (20, -2, 0))
    assert crossings(scene, {"main": DOORS["main"] | {"inside": (-9, 0)}}) == [("out", 4, True)]


def test_a_line_through_the_middle_of_the_room_must_name_its_inside():
    with pytest.raises(UserError, match=r"which side of the door 'half'.*inside ="):
        crossings(Scene(1), {"half": {"posts": [(0, -3), (0, 3)]}})


def test_passing_beside_a_door_or_hovering_in_it_is_no_crossing():
    scene = Scene(30).add(0, (0, -6, 2), (4, -2, 2), (30, -2, 2))
    scene.add(1, (0, -3, 0), *((t, -4 + 0.08 * (-1) ** t, 0) for t in range(2, 28)), (30, -3, 0))
    assert crossings(scene) == []


def test_appearing_and_vanishing_at_a_door_are_crossings_that_were_not_observed():
    scene = Scene(20).add(0, (3, -3.6, 0), (7, 0, 0), (11, 0, 0), (15, -3.6, 0))
    assert crossings(scene) == [("in", 3, False), ("out", 15, False)]


def test_of_two_doors_side_by_side_only_the_nearer_is_crossed():
    doors = DOORS | {"control": {"posts": [(-4, 0.8), (-4, 1.8)]}}
    scene = Scene(20).add(0, (3, -3.6, 0), (7, 0, 0), (11, 0, 0), (15, -3.6, 1.2))
    events = scene.table("events", doors=doors)
    assert events[["name", "direction"]].to_numpy().tolist() == [["main", "in"], ["control", "out"]]


def test_being_near_a_door_when_video_starts_or_stops_is_no_crossing():
    there_and_back = [(0, -3.6, 0), (5, 0, 0), (10, -3.6, 0), (20, -3.6, 0), (30, 0, 0)]
    assert crossings(Scene(30, blind=(10, 20)).add(0, *there_and_back)) == []


def test_being_lost_and_found_beside_a_door_is_no_crossing():
    scene = Scene(30).add(0, (3, -3.6, 0), (9, -3.6, 0)).add(0, (15, -3.6, 0), (20, -3.6, 0))
    assert crossings(scene) == []


@pytest.mark.parametrize("next_number", [0, 1])
def test_a_track_that_breaks_on_its_way_to_a_door_leaves_once(next_number):
    scene = Scene(20).add(0, (0, 0, 0), (6, 0, 0), (8.7, -2.7, 0))
    assert crossings(scene.add(next_number, (9.3, -3.3, 0), (9.8, -3.8, 0))) == [("out", 10, False)]


@pytest.mark.parametrize("next_number", [0, 1])
def test_being_hidden_while_working_beside_a_door_is_no_crossing(next_number):
    scene = Scene(60).add(0, (0, 0, 0), (3, -3, 0), (10, -3, 0))
    assert crossings(scene.add(next_number, (40, -3, 0), (45, -3, 0), (48, 0, 0), (60, 0, 0))) == []


def test_one_who_leaves_as_another_enters_makes_two_crossings_and_one_passage():
    scene = Scene(40).add(0, (0, 0, 0), (6, 0, 0), (10, -3.8, 0))
    scene.add(1, (10, -3.8, 0), (14, 0, 0), (26, 0, 0), (30, -3.8, 0))
    assert crossings(scene) == [("out", 10, False), ("in", 10, False), ("out", 30, False)]
    assert scene.table("events", doors=DOORS).passage.tolist() == [0, 0, 1]
    [phase] = scene.table("phases", phases=[("all", 0, 40)], doors=DOORS).itertuples()
    assert (phase.passages, phase.crossings_inferred) == (2, 3)


def test_a_track_that_is_handed_to_a_newcomer_just_after_the_door_makes_two_crossings():
    scene = Scene(20).add(0, (0, 0, 0), (6, 0, 0), (10, -3.8, 0), (10.8, -3, 0))
    scene.add(1, (10.8, -3, 0), (14, 0, 0), (20, 0, 0))
    assert crossings(scene) == [("out", 11, False), ("in", 11, False)]


def test_being_lost_while_standing_a_step_from_a_door_is_no_crossing():
    assert crossings(Scene(20).add(0, (0, 0, 0), (3, -2.8, 0), (10, -2.8, 0))) == []


def test_a_door_that_is_drawn_a_little_too_narrow_still_counts():
    scene = Scene(20).add(0, (0, 0, 0.7), (6, 0, 0.7), (10, -4.3, 0.7))
    assert crossings(scene) == [("out", 10, False)]


def comings_and_goings():
    scene = Scene(60).add(0, (3, -3.8, 0), (7, 0, 0), (11, 0, 0), (15, -3.8, 0.2))
    return scene.add(1, (30, -3.8, -0.2), (34, 0, 0), (60, 0, 0))


def test_a_door_is_proposed_where_people_come_and_go_and_counts_them_once_it_is_drawn():
    scene = comings_and_goings()
    proposed = scene.workflow().proposed_doors
    np.testing.assert_allclose(
        sorted(proposed["door1"].posts, key=lambda post: post[1]),
        [(-3.8, -0.6), (-3.8, 0.6)],
        atol=0.1,
    )
    assert [way for way, *_ in crossings(scene, proposed)] == ["in", "out", "in"]
    assert scene.workflow(doors=proposed).notes == ()


def test_a_door_in_the_wrong_place_and_a_zone_outside_the_room_are_named():
    drawn = {"doors": {"d": {"posts": [(4, 0), (4, 1)]}}, "zones": {"far": square(34.5, 0)}}
    notes = " ".join(comings_and_goings().workflow(**drawn).notes)
    assert "Nobody uses the door 'd', while people come and go elsewhere" in notes
    assert "The zone 'far' lies 30 m outside the room" in notes


def test_the_timeline_is_unknown_without_video_and_zero_in_an_empty_room():
    scene = Scene(8, blind=(4, 6)).add(0, (0, 0.5, 0), (2, 1.5, 0), filled=(1, 2))
    timeline = scene.table("timeline", zones=ZONES)
    expected = [1, 1, 0, 0, np.nan, np.nan, 0, 0]
    for column in ("people", "staff", "zone_table"):
        np.testing.assert_array_equal(timeline[column], expected)
    np.testing.assert_array_equal(timeline.staff_measured, [1, 0, *expected[2:]])
    np.testing.assert_allclose(timeline.walked_m, np.multiply(expected, 0.5), atol=0.06)
    assert timeline.cameras.tolist() == [4, 4, 4, 4, 1, 1, 4, 4]


def test_frames_that_are_minutes_apart_say_nothing_of_the_time_between():
    scene = Scene(300, fps=1 / 75).add(0, (0, 0, 0), (300, 9, 0))
    timeline, [person] = scene.table("timeline"), scene.table("people").itertuples()
    [phase] = scene.table("phases", phases=[("all", 0, 300)], doors=DOORS).itertuples()
    assert timeline.dropna(subset="staff").time_s.tolist() == [0, 75, 150, 225]
    assert (person.present_s, phase.mean_staff, scene.workflow().walked_m) == (4, 1, None)
    assert np.isnan([person.walked_m, person.walking_s, phase.walked_m, phase.crossings_in]).all()
    assert timeline[["walked_m", "staff_walking"]].isna().all(axis=None)


def test_a_frame_every_two_seconds_speaks_for_both():
    assert (
        Scene(9, fps=0.5).add(0, (0, 0, 0), (9, 0, 0)).table("timeline").staff.tolist() == [1] * 8
    )


def test_frames_that_are_years_apart_are_refused():
    with pytest.raises(UserError, match="too long for a timeline"):
        Scene(2e9, fps=1e-9).table("timeline")


def test_phases_are_summarised_over_the_time_that_was_watched():
    scene = Scene(40, blind=(20, 30)).add(0, (0, 1, 0), (40, 1, 0))
    scene.add(1, (5, -3.6, 0), (8, -0.6, 0), (40, -0.6, 0))
    phases = [("before", 0, 10), ("across", 10, 40), ("blind", 21, 29)]
    before, across, blind = scene.table(
        "phases", phases=phases, zones=ZONES, doors=DOORS
    ).itertuples()
    assert (before.mean_staff, before.most_staff, before.crossings_in) == pytest.approx((1.5, 2, 1))
    assert before.walked_m == pytest.approx(3, abs=0.05)
    assert (across.watched_s, across.mean_staff, across.zone_table_mean_staff) == pytest.approx(
        (20, 2, 1)
    )
    assert blind.watched_s == 0
    assert np.isnan([blind.mean_staff, blind.walked_m, blind.crossings_in]).all()


@pytest.mark.parametrize(
    ("study", "cause"),
    [
        ({"zones": {"z": [(0, 0), (1, 1), (1, 0), (0, 1)]}}, "'z' crosses itself"),
        ({"zones": {"z": [(0, 0), (1500, 0), (0, 900)]}}, "Give it in metres"),
        ({"zones": ZONES | {"Table": ZONES["table"]}}, "differ only in case"),
        ({"zones": {"a\nb": ZONES["table"]}}, "must be one line"),
        ({"doors": {"d": {"posts": [(0, 0), (0, 0)]}}}, "posts of the door 'd'"),
        ({"points": {"p": (0, 0, 95)}}, "Give it in metres"),
    ],
)
def test_what_cannot_be_meant_is_refused(study, cause):
    with pytest.raises(UserError, match=f"^scrubtrack.toml: .*{cause}"):
        validate(StudySettings, study, "scrubtrack.toml")
