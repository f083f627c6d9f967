import io
from datetime import datetime

import pytest

from scrubtrack_operators.analysis.corrections import read_corrections
from scrubtrack_operators.sources.times import WallClock
from tests.analysis.scenes import LYING, Scene


def person_at(time_s, x, y=0, **more):
    return {"time_s": time_s, "at": (x, y)} | more


def room(first=0, second=1, third=2):
    """One person in two tracks at x = 0, and another throughout at x = 2."""
    scene = Scene(30).add(first, (0, 0, 0), (10, 0, 0)).add(second, (14, 0, 0), (30, 0, 0))
    return scene.add(third, (0, 2, 0), (30, 2, 0))


@pytest.mark.parametrize("numbers", [(0, 1, 2), (7, 3, 0)])
def test_corrections_hold_however_a_run_numbers_its_tracks(numbers):
    corrections = {
        "merge": [{"people": [person_at(5, 0.1), person_at(20, -0.1)]}],
        "role": [person_at(25, 0, role="cardiologist"), person_at(1, 2, role="Patient")],
    }
    people = room(*numbers).table("people", corrections=corrections).set_index("role")
    assert people.present_s.to_dict() == pytest.approx({"cardiologist": 26, "Patient": 30})
    assert people.staff.to_dict() == {"cardiologist": True, "Patient": False}


def test_a_dropped_person_is_in_no_table():
    corrections = {"drop": [person_at(3, 2)]}
    assert room().table("identities", corrections=corrections).track.tolist() == [0, 1]
    assert room().table("timeline", corrections=corrections).people.max() == 1


def test_two_splits_and_two_merges_undo_a_swap():
    scene = Scene(20).add(0, (0, 0, 0), (10, 0, 0)).add(1, (10, 0, 0), (20, 0, 0))
    scene.add(1, (0, 2, 0), (10, 2, 0)).add(0, (10, 2, 0), (20, 2, 0))
    corrections = {
        "split": [person_at(10, 0), person_at(10, 2)],
        "merge": [{"people": [person_at(5, x), person_at(15, x)]} for x in (0, 2)],
    }
    assert scene.table("people").walked_m.tolist() == pytest.approx([2, 2])
    assert scene.table("people", corrections=corrections).walked_m.tolist() == [0, 0]
    pieces = scene.table("identities", corrections=corrections)
    found = sorted(zip(pieces.track, pieces.start_s == 10, pieces.person, strict=True))
    assert found == [(0, False, 0), (0, True, 1), (1, False, 1), (1, True, 0)]


def test_tracks_that_overlap_for_a_moment_merge_into_one_head():
    scene = Scene(20).add(0, (0, 0, 0), (11, 0, 0)).add(1, (10, 0, 0), (20, 0, 0))
    corrections = {"merge": [{"people": [person_at(1, 0), person_at(19, 0)]}]}
    assert set(scene.table("timeline", corrections=corrections).staff) == {1}


def test_a_role_overrules_the_guess_that_somebody_is_the_patient():
    scene = Scene(5).add(0, (0, 0, 0), (5, 0, 0), body=LYING)
    assert scene.table("people", corrections={"role": [person_at(1, 0, role="engineer")]}).staff[0]


@pytest.mark.parametrize(
    ("corrections", "cause"),
    [
        ({"drop": [person_at(12, 0)]}, "drop for [0, 0] at 12 s is not applied: nobody is within"),
        ({"drop": [person_at(5, 2.2)]}, "two people are about as near"),
        ({"merge": [{"people": [person_at(5, 0), person_at(5, 2)]}]}, "together for 10 s"),
    ],
)
def test_a_correction_that_does_not_fit_changes_nothing_and_is_named(corrections, cause):
    workflow = room().add(3, (0, 2.4, 0), (30, 2.4, 0)).workflow(corrections)
    [note] = workflow.corrected.notes
    assert cause in note
    assert [person.number for person in workflow.people] == [0, 1, 2, 3]


def rerun(before, after, corrections):
    """The analysis of `after`, with corrections that were first applied to `before`."""
    first = before.workflow(corrections)
    assert first.corrected.notes == ()
    return after.workflow(corrections, targets=first.corrected.targets)


def present_s(workflow):
    return [round(person.tracks.span_s.sum()) for person in workflow.people]


GHOST, SOMEBODY = Scene(60).stay(0, 13, 15, 0), Scene(60).stay(0, 5, 50, 0.1)
PASSER_BY = Scene(60).add(0, (0, 3, 3), (12, 3, 3), (14, 0, 0), (16, 3, 3), (60, 3, 3))


@pytest.mark.parametrize(
    ("before", "after", "corrections"),
    [
        (GHOST, SOMEBODY, {"drop": [person_at(14, 0)]}),
        (SOMEBODY, GHOST, {"role": [person_at(14, 0, role="nurse")]}),
        (Scene(60).stay(0, 0, 60, 0), PASSER_BY, {"drop": [person_at(14, 0)]}),
    ],
)
def test_a_correction_that_now_fits_somebody_else_is_held_back(before, after, corrections):
    workflow = rerun(before, after, corrections)
    assert "is held back" in workflow.notes[0]
    assert [person.role for person in workflow.people] == [None]
    again = after.workflow(corrections, targets=workflow.corrected.targets)
    assert again.notes == workflow.notes


def test_once_visits_are_linked_a_role_takes_them_all_and_a_drop_or_split_only_its_own():
    apart = Scene(90).stay(0, 0, 20, 0).stay(1, 30, 40, 0).stay(2, 50, 90, 0)
    linked = Scene(90).stay(0, 0, 20, 0).stay(0, 30, 40, 0).stay(0, 50, 90, 0)
    [nurse] = rerun(apart, linked, {"role": [person_at(35, 0, role="nurse")]}).people
    assert nurse.role == "nurse"
    assert present_s(rerun(apart, linked, {"drop": [person_at(35, 0)]})) == [60]
    assert present_s(rerun(apart, linked, {"split": [person_at(35, 0)]})) == [65, 5]
    merged = rerun(apart, linked, {"merge": [{"people": [person_at(5, 0), person_at(35, 0)]}]})
    assert (present_s(merged), merged.notes) == ([70], ())


def test_a_correction_of_a_pilot_holds_for_the_whole_recording():
    pilot, whole = Scene(10).stay(0, 0, 10, 0), Scene(300, fps=2).stay(0, 0, 300, 0)
    assert rerun(pilot, whole, {"drop": [person_at(5, 0)]}).people == ()


def test_a_split_can_end_and_one_at_somebodys_start_changes_nothing():
    scene = Scene(30).stay(4, 0, 30, 0)
    assert present_s(scene.workflow({"split": [person_at(10, 0, until_s=15)]})) == [25, 5]
    assert scene.workflow({"split": [person_at(0, 0)]}).people[0].number == 4


def test_times_may_be_typed_in_minutes_or_by_the_clock():
    text = "[[split]]\ntime_s = 08:31:00\nuntil_s = 2024-04-12 08:32:00\nat = [0, 0]"
    clock = WallClock(datetime(2024, 4, 12, 8, 30), span_s=(0, 600))
    [split] = read_corrections(io.BytesIO(text.encode()), "", clock).split
    assert (split.time_s, split.until_s) == (60, 120)
    [drop] = read_corrections(io.BytesIO(b"[[drop]]\ntime_s = '5:10'\nat = [0, 0]"), "", clock).drop
    assert drop.time_s == 310
