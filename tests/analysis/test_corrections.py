import pytest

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
