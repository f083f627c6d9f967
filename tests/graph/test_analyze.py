import json
import shutil

import duckdb
import numpy as np
import pyarrow.parquet as pq
import pytest

import scrubtrack
from scrubtrack import UserError
from scrubtrack.store.layout import ANALYSIS_TABLES
from scrubtrack.store.parquet import VERSION_KEY
from tests.graph.command import call
from tests.graph.recordings import keypoint_room, snapshot
from tests.graph.studies import CASE, STUDY, finish, give_role
from tests.shared import shared

DESK = "[zones]\ndesk = [[2, 0], [4, 0], [4, 3]]\n"


@pytest.fixture
def out(tmp_path, work):
    return finish(tmp_path)


def zones(out):
    names = scrubtrack.read_table(out, "timeline").column_names
    return [name.removeprefix("zone_") for name in names if name.startswith("zone_")]


def notes(outcomes):
    [outcome] = outcomes
    assert outcome.reason is None
    return " ".join(outcome.notes)


def test_the_command_writes_versioned_tables_and_finds_the_patient(out, capsys):
    assert call("analyze", out, "--json") == 0
    [outcome] = json.loads(capsys.readouterr().out)
    assert (outcome["recording"], outcome["people"], outcome["staff"]) == (CASE, 3, 2)
    for name in ANALYSIS_TABLES:
        schema = pq.read_schema(out / CASE / f"{name}.parquet")
        assert (schema.names[0], schema.metadata[VERSION_KEY]) == ("recording", b"2")
    [patient] = scrubtrack.read_table(out, "people").to_pandas().query("not staff").itertuples()
    assert (patient.walked_m, patient.zone_table_s) == pytest.approx((0, 2))


def test_a_second_analysis_rewrites_no_table(out):
    scrubtrack.analyze(out)
    before = (out / CASE / "people.parquet").stat().st_mtime_ns
    scrubtrack.analyze(out / CASE)
    assert (out / CASE / "people.parquet").stat().st_mtime_ns == before


def test_new_zones_neither_cause_a_rerun_nor_need_one(out, tmp_path, work):
    scrubtrack.analyze(out)
    work.take()
    (tmp_path / "archive" / "scrubtrack.toml").write_text(DESK)
    assert "Left out, since no settings file has it now: the door 'corridor'" in notes(
        scrubtrack.analyze(out)
    )
    scrubtrack.run(tmp_path / "archive", out)
    assert (zones(out), work.take()) == (["desk"], ([], []))


def test_what_the_archive_said_still_applies_once_it_is_gone(out, tmp_path):
    case = tmp_path / "archive" / CASE
    (case / "scrubtrack.toml").write_text(DESK)
    (case / "phases.csv").write_text("phase,start_s,end_s\naccess,0,1")
    give_role(out / CASE, 1, "nurse")
    (out / CASE / "corrections.toml").rename(case / "corrections.toml")
    scrubtrack.analyze(out)
    shutil.rmtree(tmp_path / "archive")
    (out / CASE / "people.parquet").unlink()
    assert "is out of reach" in notes(scrubtrack.analyze(out))
    assert zones(out) == ["table", "desk"]
    assert scrubtrack.read_table(out, "phases")["phase"].to_pylist() == ["access"]
    assert "nurse" in scrubtrack.read_table(out, "people")["role"].to_pylist()


def test_the_runs_zones_serve_where_the_archive_was_never_seen(out, tmp_path):
    shutil.rmtree(tmp_path / "archive")
    assert "is out of reach" in notes(scrubtrack.analyze(out))
    assert zones(out) == ["table"]


def test_zones_that_only_the_runs_config_had_are_not_lost(out, tmp_path):
    (tmp_path / "archive" / "scrubtrack.toml").unlink()
    assert "those of the run are used" in notes(scrubtrack.analyze(out))
    assert zones(out) == ["table"]


def test_config_and_phases_are_remembered_and_read_again(out, tmp_path):
    config, phases = tmp_path / "study.toml", tmp_path / "log.csv"
    config.write_text(DESK)
    phases.write_text(f"recording,phase,start_s,end_s\n{CASE},mine,0,1\nlab2/case-9,other,0,1")
    scrubtrack.analyze(out, config=config, phases=phases)
    config.write_text(DESK.replace("desk", "bench"))
    assert f"The earlier --config {config} still applies" in notes(scrubtrack.analyze(out))
    assert zones(out) == ["table", "bench"]
    assert scrubtrack.read_table(out, "phases")["phase"].to_pylist() == ["mine"]
    assert not any(b"case-9" in data for data in snapshot(out).values())


def test_a_pilot_and_phases_that_may_be_another_recordings_are_pointed_out(tmp_path, work):
    room = keypoint_room(tmp_path / "case")
    for file in (room / "phases.csv", tmp_path / "log.csv"):
        file.write_text("phase,start_s,end_s\naccess,0,2")
    scrubtrack.run(room, tmp_path / "out", start_s=1)
    said = notes(scrubtrack.analyze(tmp_path / "out", phases=tmp_path / "log.csv"))
    for note in ("from 1 s to its end", "its own phases.csv is not", "names no recording"):
        assert note in said


def test_a_rerun_sets_videos_aside_and_deletes_only_its_own_tables_and_pages(out, tmp_path):
    folder = out / CASE
    give_role(folder, 1, "nurse")
    for make in (scrubtrack.report, scrubtrack.export_csv, scrubtrack.export_trc):
        make(out)
    video = scrubtrack.render(out, end_s=0.01).file.read()
    shutil.copy(folder / "people.parquet", folder / "my_people.parquet")
    (folder / "export" / "events.csv").write_text("edited")
    scrubtrack.run(tmp_path / "archive", out, settings={"fusion": {"smoothing_s": 0.3}})

    left = {file.name for file in folder.rglob("*.*") if ".work" not in file.parts}
    left -= json.loads((folder / "manifest.json").read_text())["files"].keys()
    [aside] = folder.glob("outdated-*-render-none-to-0.01s.mp4")
    assert aside.read_bytes() == video
    assert left - {aside.name} == {
        "manifest.json",
        "corrections.toml",
        "my_people.parquet",
        "events.csv",
    }
    with pytest.raises(UserError, match="has no analysis of its result"):
        scrubtrack.read_table(out, "people")
    scrubtrack.analyze(out)
    assert "nurse" in scrubtrack.read_table(out, "people")["role"].to_pylist()


def test_an_analysis_is_taken_back_if_a_run_overtakes_it(out, tmp_path, monkeypatch):
    def overtaken(workflow, phases):
        scrubtrack.run(tmp_path / "archive", out, settings={"fusion": {"smoothing_s": 0.3}})
        return analysis_tables(workflow, phases)

    from scrubtrack.results.analysis import analysis_tables

    monkeypatch.setattr("scrubtrack.results.analysis.analysis_tables", overtaken)
    assert "A run replaced the result" in scrubtrack.analyze(out)[0].reason
    assert not (out / CASE / "people.parquet").exists()


def test_a_users_file_is_never_overwritten(out, capsys):
    for name in ("events.parquet", "analysis.json", "report.html"):
        (out / CASE / name).write_text("mine")
        assert call("report", out) == 1
        assert f"{out / CASE / name} is not as scrubtrack wrote it" in capsys.readouterr().err
        assert (out / CASE / name).read_text() == "mine"
        (out / CASE / name).unlink()


def test_a_recording_with_bad_corrections_fails_alone(tmp_path, work, capsys):
    out = finish(tmp_path, ["a", "b"])
    (out / "a" / "corrections.toml").write_text("[[drop]]\ntime = 3\nat = [0, 0]")
    assert call("analyze", out) == 1
    assert f"a failed: {out / 'a' / 'corrections.toml'}: `drop" in capsys.readouterr().err
    assert set(scrubtrack.read_table(out, "people", only="b")["recording"].to_pylist()) == {"b"}


def test_wrong_calls_say_what_is_wrong(out, tmp_path, capsys):
    (tmp_path / "typo.toml").write_text(STUDY.replace("zones", "zone"))
    for arguments, cause in [
        ([tmp_path], "is not the --out of a run"),
        ([out, "--only", "lab2"], "lab2 matches no finished recording"),
        ([out, "--config", tmp_path / "typo.toml"], "`zone` is not a known key"),
        ([out, "--phases", tmp_path / "none.csv"], "none.csv can't be read"),
    ]:
        assert call("analyze", *arguments) == 2
        assert cause in capsys.readouterr().err


def test_a_room_with_nobody_in_it_and_nothing_drawn_is_zero_and_not_unknown(tmp_path, work):
    out = finish(tmp_path, staff=0, patient=False, faults={"coat": 0, "monitor": 0})
    (tmp_path / "archive" / "scrubtrack.toml").write_text("[zones]")
    assert scrubtrack.report(out).recordings[0].people == 0
    timeline = scrubtrack.read_table(out, "timeline", columns=["staff"])
    assert timeline.to_pydict() == {"recording": [CASE] * 2, "staff": [0, 0]}


def test_nine_joints_are_enough(tmp_path, work):
    out = finish(tmp_path, skeleton="upper_body9")
    scrubtrack.report(out)
    assert "patient" in scrubtrack.read_table(out, "people")["role"].to_pylist()
    assert len(set(scrubtrack.read_table(out, "angles")["angle"].to_pylist())) == 4


def test_the_walk_in_the_cath_lab_is_within_a_tenth_of_the_truth(tmp_path, work):
    scrubtrack.run(shared("data/cathlab"), tmp_path)
    hips = duckdb.sql(
        "select person, (left_hip_x + right_hip_x) / 2 x, (left_hip_y + right_hip_y) / 2 y "
        f"from '{shared('data/truth/cathlab.parquet')}' order by frame"
    ).df()
    true_m = np.hypot(*hips.groupby("person").diff().to_numpy().T)
    assert scrubtrack.analyze(tmp_path)[0].walked_m == pytest.approx(np.nansum(true_m), rel=0.1)
