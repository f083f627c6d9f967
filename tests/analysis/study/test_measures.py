import numpy as np
import pytest

from scrubtrack_operators.analysis.study.cohort import Cohort
from tests.analysis.study.cases import case, measured

CAMERAS = {"a": np.array([3.0, 3, 3]), "b": np.array([-3.0, -3, 3])}


def test_totals_and_rates_per_watched_time():
    rows = measured(case())
    nurse, surgeon = rows.loc["other staff", "all"], rows.loc["surgeon", "close"]
    assert (nurse.watched_s, nurse.present_s, nurse.walked_m, nurse.walking_s) == (8, 6, 6, 6)
    assert (nurse.mean_count, nurse.walked_m_per_h, nurse.passages_per_h) == (0.75, 2700, 450)
    assert (nurse.zone_table_s, nurse.near_tube_s, nurse.distance_tube_m) == (0, 0, 2)
    assert (surgeon.watched_s, surgeon.zone_table_s, surgeon.near_tube_mean_count) == (4, 4, 1)
    assert rows.loc["all staff", "open"].mean_count == 1.5


def test_a_role_that_the_rules_gave_to_nobody_was_absent():
    row = measured(case()).loc["perfusionist", "all"]
    assert (row.present_s, row.walked_m) == (0, 0)
    assert np.isnan(row.distance_tube_m)


def test_phases_may_repeat_overlap_and_be_called_all():
    rows = measured(case([("X-ray", 0, 3), ("x-ray", 2, 4), ("x-ray", 6, 7), ("All", 1, 3)]))
    assert dict(rows.loc["surgeon"].present_s) == {"all": 8, "X-ray": 5, "All (typed)": 2}


def test_what_could_not_be_measured_is_null_and_never_zero():
    unwatched = measured(case([("dark", 8, 10)])).loc["surgeon", "dark"]
    assert unwatched.watched_s == 0
    assert unwatched.drop(["staff", "phase_inferred", "watched_s"]).isna().all()
    assert measured(case(doors={}))[["passages", "crossings_per_h"]].isna().all(axis=None)
    assert measured(case(stills=True))[["walked_m", "passages"]].isna().all(axis=None)


def add(cohort, name, tables, cameras=CAMERAS):
    cohort.add(name, tables, quality="good", group="g", room="lab", cameras=cameras, beam=None)


def test_cases_share_a_spelling_and_a_zone_that_one_lacks_is_null():
    cohort = Cohort(near_m=1)
    add(cohort, "a", case([("Access", 0, 4)]))
    add(cohort, "b", case([("access", 0, 2)], zones={}, roles={}))
    found = cohort.finish()
    assert found.phases == (("Access", False),)
    summary = found.summary.to_pandas().set_index(["role", "phase", "measure"]).sort_index()
    assert list(summary.loc["surgeon", "Access", "present_s"][["cases", "median"]]) == [2, 3]
    assert list(summary.loc["surgeon", "all", "zone_table_s"][["cases", "median"]]) == [1, 8]


def test_heat_maps_pool_only_cases_with_one_floor_frame_and_keep_the_time():
    cohort = Cohort(near_m=1)
    for name, shift_m in (("a", 0), ("b", 0.05), ("c", 1)):
        add(
            cohort,
            name,
            case(zones={}, roles={}),
            {camera: at + shift_m for camera, at in CAMERAS.items()},
        )
    pooled, apart = cohort.finish().floor_maps
    assert (pooled.cases, apart.cases) == (2, 1)
    low, high = pooled.bounds()
    nurse = pooled.densities(low, high)["other staff"]
    assert nurse.sum() * 0.1**2 == pytest.approx(45)  # minutes of each hour
    row, column = np.unravel_index(nurse.argmax(), nurse.shape)
    assert low + 0.1 * np.array([column, row]) == pytest.approx([2, 0])
