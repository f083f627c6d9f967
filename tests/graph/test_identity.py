import subprocess
import sys

import pandas as pd
import pytest

import scrubtrack
from scrubtrack import UserError
from scrubtrack_operators.simulation.recording import simulate
from scrubtrack_operators.simulation.room import Faults, RoomSettings
from tests.released.conftest import released  # noqa: F401 (a fixture)
from tests.shared import reference_score, shared

pytestmark = pytest.mark.usefixtures("work")


def read(folder, *names):
    return (pd.read_parquet(folder / f"{name}.parquet") for name in names)


def test_every_table_and_the_count_follow_the_people_and_a_changed_setting_is_run_again(tmp_path):
    case, out = tmp_path / "archive" / "case", tmp_path / "out"
    simulate(RoomSettings(seed=2, procedure=True, staff=4, duration_s=200, fps=4)).write(case)
    [status] = scrubtrack.run(case.parent, out).recordings
    poses, matches, visits = read(out / "case", "poses3d", "matches", "visits")
    [truth] = read(case, "truth_visits")

    assert status.people == poses.person.nunique() == truth.person.nunique() == 5
    assert len(truth) > 6
    assert sorted(visits.person.value_counts()) == sorted(truth.person.value_counts())
    assert len(matches.merge(poses[["frame", "person"]])) == len(matches)
    assert scrubtrack.read_table(out, "visits")["person"].to_pylist() == visits.person.tolist()

    (case / "scrubtrack.toml").write_text("[identity]\nenabled = false\n")
    [status] = scrubtrack.run(case.parent, out).recordings
    assert status.people > 6


def test_the_thesiss_method_keeps_its_own_tracks_unless_asked(tmp_path):
    case = tmp_path / "case"
    simulate(RoomSettings(cameras=3, staff=2, duration_s=3, fps=5)).write(case)
    for name, settings in {"own": {}, "asked": {"identity": {"enabled": True}}}.items():
        scrubtrack.run(case, tmp_path / name, method="jiang2022", settings=settings)
    [own], [asked] = (read(tmp_path / name / "case", "visits") for name in ("own", "asked"))

    assert len(own)
    assert own.probability.isna().all()
    assert asked.probability.notna().all()


def test_stills_count_the_most_people_at_once(tmp_path):
    case = tmp_path / "case"
    stills = {"duration_s": 600, "fps": 1 / 75, "faults": Faults(coat=0, monitor=0)}
    simulate(RoomSettings(staff=3, turnover=False, **stills)).write(case)
    [status] = scrubtrack.run(case, tmp_path / "out").recordings
    [poses] = read(tmp_path / "out" / "case", "poses3d")

    assert status.people == 4
    assert poses.person.nunique() > 20


def test_a_result_of_the_first_release_has_no_visits_and_says_so(released):  # noqa: F811
    with pytest.raises(UserError, match=r"has no visits\.parquet\. Run it again"):
        scrubtrack.read_table(released / "OUT", "visits")


def test_the_shared_procedure_has_its_seven_people(tmp_path):
    scrubtrack.run(shared("data/procedure"), tmp_path)
    scores = reference_score("tracks", "procedure", tmp_path / "procedure" / "poses3d.parquet")

    assert scores["idf1"] >= 0.96
    assert scores["identities"] <= 8


def test_images_in_lead_glass_are_not_counted(tmp_path):
    subprocess.run([sys.executable, shared("tools/cases.py"), tmp_path, "reflection"], check=True)
    [status] = scrubtrack.run(tmp_path / "archive", tmp_path / "out").recordings

    assert status.people == 6
