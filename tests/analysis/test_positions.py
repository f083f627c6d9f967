from datetime import datetime

import numpy as np
import pandas as pd
import pytest

from scrubtrack_operators.analysis.tables import analysis_tables
from scrubtrack_operators.sources.times import WallClock
from tests.analysis.scenes import LYING, STANDING, Scene, hidden_below_shoulders, square

STUDY = {
    "zones": {"z": square(0, 0, 2)},
    "doors": {"d": {"posts": [(-3, -3), (-3, 3)]}},
    "points": {"p": (0, 0, 1)},
    "phases": [("early", -5, 20.5), ("late", 20.5, 99)],
}


def wanderers(seed, fps):
    rng = np.random.default_rng(seed)
    scene = Scene(60.4, fps, blind=(30.3, 37.8)).stay(0, 0, 61, 0, body=LYING)
    for person in range(1, 5):
        for times_s in np.sort(rng.uniform(0, 61, 8)).reshape(2, 4):
            scene.add(person, *np.column_stack([times_s, rng.uniform(-4, 4, (4, 2))]))
    return scene.stay(5, 10.6, 11.3, 5)


def assert_same(sums, column):
    np.testing.assert_allclose(sums.reindex(column.index, fill_value=0).astype(float), column)


@pytest.mark.parametrize(("seed", "fps"), [(0, 0.7), (1, 1), (2, 5), (3, 29.97)])
def test_every_table_is_a_sum_over_the_positions(seed, fps):
    tables = analysis_tables(wanderers(seed, fps).workflow(**STUDY))
    rows, people, timeline, phases, events, distances = (
        tables[name].to_pandas()
        for name in ("positions", "people", "timeline", "phases", "events", "distances")
    )
    assert not rows.duplicated(["person", "time_s"]).any()
    staff, people, phases = rows[rows.staff], people.set_index("person"), phases.set_index("phase")
    timeline = timeline.set_index("time_s").dropna(subset="staff")

    assert_same(rows.groupby("person").present_s.sum(), people.present_s)
    assert_same(rows.groupby("person").walked_m.sum(), people.walked_m)
    assert_same(rows[rows.zone_z].groupby("person").present_s.sum(), people.zone_z_s)
    assert_same(
        rows.query("posture == 'walking'").groupby("person").present_s.sum(), people.walking_s
    )
    assert_same(events.groupby("person").duration_s.sum(), people.zone_z_s)
    assert_same(rows.groupby("time_s").size(), timeline.people)
    assert_same(staff.groupby("time_s").walked_m.sum(), timeline.walked_m)
    assert_same(staff.groupby("phase").walked_m.sum(), phases.walked_m)
    assert_same(staff.groupby("phase").crossings_in.sum(), phases.crossings_in)
    assert_same(staff.groupby("phase").present_s.sum(), phases.mean_staff * phases.watched_s)
    assert_same(timeline.groupby("phase").staff.max(), phases.most_staff)
    assert rows.passages.sum() == events.passage.nunique() > 0
    torso = distances.query("joint == 'torso'").set_index("person")
    assert_same(rows.groupby("person").distance_p_m.min(), torso.min_m)
    assert people.present_s[0] == pytest.approx(60.4 - 7.5, abs=max(1.5 / fps, 0.31))


def test_somebody_who_passes_between_two_samples_still_has_a_row():
    [row] = Scene(5).stay(0, 1.6, 2.3, 0).table("positions").itertuples()
    assert (row.time_s, row.present_s) == pytest.approx((1, 0.7))


def test_a_second_has_its_clock_time_and_the_phase_that_began_last():
    workflow = Scene(4).stay(0, 0, 4, 0).workflow(phases=[("inner", 1, 2), ("outer", 0, 3)])
    clock = WallClock(datetime(2024, 4, 12, 23, 59, 58))
    rows = analysis_tables(workflow, clock)["positions"]
    assert rows["phase"].to_pylist() == ["outer", "inner", "outer", None]
    assert rows["clock_time"][2].as_py() == datetime(2024, 4, 13)


@pytest.mark.parametrize(
    ("scene", "cause"),
    [
        (Scene(5).stay(0, 0, 5, 0, body=hidden_below_shoulders(STANDING)), "never measured"),
        (Scene(5, floor_measured=False).stay(0, 0, 5, 0), "the floor is a guess"),
    ],
)
def test_a_posture_that_cannot_be_told_is_null_with_its_reason(scene, cause):
    [person] = scene.table("people").itertuples()
    assert pd.isna([person.standing_s, person.low_s]).all()
    assert (person.unknown_posture_s, person.walked_m) == (5, 0)
    assert cause in person.null_reason


@pytest.mark.parametrize("second", [(9, 30), (5, 15)])
def test_two_tracks_of_one_body_are_one_head(second):
    scene = Scene(30).stay(0, 0, 16, 0).stay(1, *second, 0.1).stay(2, 0, 30, 0.55)
    assert scene.table("phases", phases=[("all", 0, 30)]).most_staff[0] == 2
    assert set(scene.table("identities").person) == set(scene.table("people").person)


def test_people_who_brush_past_each_other_are_two():
    scene = Scene(6).add(0, (0, -3, 0), (6, 3, 0)).add(1, (0, 3, 0.1), (6, -3, 0.1))
    assert set(scene.table("timeline").staff) == {2}


def test_stills_count_the_most_people_at_once():
    scene = Scene(300, fps=1 / 75)
    for person, time_s in enumerate([0, 75, 75, 150, 225]):
        scene.stay(person, time_s, time_s + 1, person)
    assert (scene.workflow().people_count, scene.workflow().staff_count) == (2, 2)


def test_angles_and_walks_heed_each_joints_own_error():
    scene = Scene(20).add(0, (0, 0, 0), (5, 0, 0), (7, 0.6, 0), (20, 0.6, 0))
    assert scene.table("people").walked_m[0] == pytest.approx(0.6)
    scene.parts[-1].sigma_m[:] = 0.25
    assert scene.table("people").walked_m[0] == 0
    # Two ends, each 25 cm off, of a trunk of 50 cm.
    assert scene.table("angles").uncertainty_deg[0] == pytest.approx(35.26, abs=0.01)
    fixed = scene.table("angles", analysis={"joint_error_m": 0.03})
    assert fixed.uncertainty_deg[0] == pytest.approx(4.85, abs=0.01)
