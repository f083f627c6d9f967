"""What users type is applied or named, and goes on meaning what they meant."""

import shutil
from dataclasses import replace

import openpyxl
import pandas as pd
import pytest

import scrubtrack
from scrubtrack import UserError
from scrubtrack.results.analysis import Analyzer
from scrubtrack.results.analysis_inputs import AnalysisInputReader
from scrubtrack.results.result import Result
from scrubtrack.store.out import Store
from scrubtrack.store.paths import StoragePath
from scrubtrack_operators.sources.calibration.native import calibration_text, read_calibration
from scrubtrack_operators.survey.cameras.findings import Finding
from tests.analysis.scenes import in_other_frame
from tests.graph.command import call
from tests.graph.recordings import snapshot
from tests.graph.studies import CASE, finish, give_role

DESK = "[zones]\ndesk = [[2, 0], [4, 0], [4, 3]]\n"
PHASES = "phase,start_s,end_s\naccess,0,1"
OTHER = "lab1/case-0413"


@pytest.fixture
def out(tmp_path, work):
    return finish(tmp_path)


def column(out, table, name, **how):
    return scrubtrack.read_table(out, table, **how)[name].to_pylist()


def notes(out, **how):
    outcomes = scrubtrack.analyze(out, **how)
    assert [each.reason for each in outcomes] == [None] * len(outcomes)
    return " ".join(note for each in outcomes for note in each.notes)


def move_origin(folder, turn_deg=0, shift=(2.6, 0, 0)):
    with (folder / "calibration.toml").open("rb") as file:
        rig = read_calibration(file, "")
    (folder / "calibration.toml").write_text(calibration_text(in_other_frame(rig, turn_deg, shift)))


def time_at_table(out, **how):
    return column(out, "people", "zone_table_s", **how)


@pytest.mark.parametrize("analysed_first", [True, False])
def test_zones_and_corrections_stay_on_their_floor_when_the_origin_moves(
    out, tmp_path, analysed_first
):
    give_role(out / CASE, 1, "nurse")
    scrubtrack.analyze(expected := out if analysed_first else shutil.copytree(out, tmp_path / "b"))
    before = scrubtrack.read_table(expected, "people", columns=["role", "zone_table_s"])
    move_origin(tmp_path / "archive" / CASE, 30)
    assert scrubtrack.run(tmp_path / "archive", out).ok
    assert "to stay on the same patch of floor" in notes(out)
    assert scrubtrack.read_table(out, "people", columns=["role", "zone_table_s"]) == before
    assert {"recording": CASE, "role": "nurse", "zone_table_s": 2} in before.to_pylist()


def test_a_room_with_two_floor_frames_shares_old_zones_and_asks_about_new_ones(tmp_path, work):
    out, archive = finish(tmp_path), tmp_path / "archive"
    scrubtrack.analyze(out)
    move_origin(shutil.copytree(archive / CASE, archive / OTHER))
    assert scrubtrack.run(archive, out).ok
    notes(out)
    assert time_at_table(out, only=OTHER) == time_at_table(out, only=CASE)

    (out / "lab1" / "scrubtrack.toml").write_text(DESK)
    assert all("--drawn-on" in each.reason for each in scrubtrack.analyze(out))
    assert call("analyze", out, "--drawn-on", "case-0413") == 0
    assert "'desk'" in notes(out, only=CASE)
    assert "'desk'" not in notes(out, only=OTHER)


def test_zones_wait_for_confirmation_if_the_cameras_moved_too(out, tmp_path):
    scrubtrack.analyze(out)
    shutil.rmtree(tmp_path / "archive")
    finish(tmp_path / "new", seed=1)
    shutil.copytree(tmp_path / "new" / "archive", tmp_path / "archive")
    assert scrubtrack.run(tmp_path / "archive", out, replace=True).ok
    assert "may be on another patch of floor" in scrubtrack.analyze(out)[0].reason
    notes(out, drawn_on=CASE)
    assert "patch of floor" not in notes(out)


def test_what_was_made_from_earlier_corrections_is_refused_or_withdrawn(out):
    for make in (scrubtrack.report, scrubtrack.export_trc):
        make(out)
    give_role(out / CASE, 1, "nurse")
    with pytest.raises(UserError, match="analysed with other settings, corrections or phases"):
        scrubtrack.read_table(out, "people")
    scrubtrack.analyze(out)
    assert "nurse" in column(out, "people", "role")
    assert [*out.rglob("*.trc"), *out.rglob("report.html")] == []


def test_an_earlier_options_file_that_is_gone_is_refused_until_it_is_forgotten(out, tmp_path):
    (log := tmp_path / "log.csv").write_text(PHASES)
    scrubtrack.analyze(out, phases=log)
    log.rename(tmp_path / "moved.csv")
    assert f"The earlier --phases {log} is gone" in scrubtrack.analyze(out)[0].reason
    with pytest.raises(UserError, match="is gone"):
        scrubtrack.read_table(out, "phases")
    assert call("analyze", out, "--forget") == 0
    assert "access" not in column(out, "phases", "phase")


def test_emptying_a_recordings_folder_keeps_its_phases_and_deleting_them_does_not(out, tmp_path):
    case = tmp_path / "archive" / CASE
    (case / "phases.csv").write_text(PHASES)
    scrubtrack.analyze(out)
    case.rename(tmp_path / "kept")
    case.mkdir()
    assert "out of reach" in notes(out)
    assert column(out, "phases", "phase") == ["access"]
    shutil.copytree(tmp_path / "kept", case, dirs_exist_ok=True)
    (case / "phases.csv").unlink()
    scrubtrack.analyze(out)
    assert "access" not in column(out, "phases", "phase")


def test_a_copy_of_archive_and_out_reads_its_own_zones(tmp_path, work):
    scrubtrack.analyze(finish(tmp_path / "first"))
    copy = shutil.copytree(tmp_path / "first", tmp_path / "copy")
    (copy / "archive" / "scrubtrack.toml").write_text(DESK)
    scrubtrack.analyze(copy / "OUT")
    assert "zone_desk" in scrubtrack.read_table(copy / "OUT", "timeline").column_names


def test_a_copy_without_hidden_folders_is_served_until_it_is_out_of_date(out, tmp_path):
    (config := tmp_path / "study.toml").write_text(DESK)
    scrubtrack.analyze(out, config=config)
    copy = shutil.copytree(out, tmp_path / "copy", ignore=shutil.ignore_patterns(".*"))
    before = snapshot(copy)
    notes(copy)
    assert scrubtrack.read_table(copy, "people") == scrubtrack.read_table(out, "people")
    assert snapshot(copy) == before
    assert scrubtrack.export_csv(copy)[0].reason is None
    notes(copy)
    give_role(copy / CASE, 1, "nurse")
    assert "Its analysis is out of date" in scrubtrack.analyze(copy)[0].reason


def test_an_out_that_is_up_to_date_is_not_written_to(out):
    scrubtrack.analyze(out)
    before = {file: file.stat().st_mtime_ns for file in out.rglob("*")}
    notes(out)
    scrubtrack.read_table(out, "positions")
    assert {file: file.stat().st_mtime_ns for file in out.rglob("*")} == before


def test_files_are_found_however_they_are_named_and_similar_ones_are_named(out, tmp_path):
    folder = out / CASE
    give_role(folder, 1, "nurse")
    (folder / "corrections.toml").rename(folder / "corrections.toml.txt")
    for name in ("Phases.csv", "phases.csv.csv"):
        (folder / name).write_text(PHASES)
    assert "has both Phases.csv and phases.csv.csv" in scrubtrack.analyze(out)[0].reason
    (folder / "Phases.csv").rename(folder / "phases (1).csv")
    (out / "corrections.toml").touch()
    (out / "scrubtrack.toml").write_text(f"method = 'jiang2022'\n{DESK}table = false")
    said = notes(out)
    for note in ("phases (1).csv is not read", "belongs in a recording's own", "`method` is not"):
        assert note in said
    assert ("nurse" in column(out, "people", "role"), column(out, "phases", "phase")) == (
        True,
        ["access"],
    )
    names = scrubtrack.read_table(out, "timeline").column_names
    assert [name for name in names if name.startswith("zone_")] == ["zone_desk"]


def test_a_workbook_at_the_top_serves_every_recording_and_its_stray_rows_are_named(out):
    book = openpyxl.Workbook()
    book.active.append(["Recording", "Phase", "Start", "End"])
    book.active.append(["Lab1\\CASE-0412", "access", -3, 1])
    book.active.append(["lab1/case-9", "other", 0, 1])
    book.save(out / "phases.xlsx")
    [outcome] = scrubtrack.report(out).recordings
    assert "match no recording, or several: lab1/case-9" in outcome.notes[-1]
    assert column(out, "phases", "phase") == ["access"]
    assert not any(b"case-9" in data for data in snapshot(out / CASE).values())

    (out / "phases.xlsx").unlink()
    (out / "phases.csv").write_text(PHASES)
    assert "needs a column `recording`" in notes(out)


def test_a_doubtful_recording_comes_first_and_is_marked_in_every_export(tmp_path, work, capsys):
    out, archive = finish(tmp_path), tmp_path / "archive"
    doubtful = shutil.copytree(archive / CASE, archive / OTHER)
    frames = pd.read_parquet(doubtful / "frames.parquet")
    frames.assign(has_picture=frames.frame < 25).to_parquet(doubtful / "frames.parquet")
    keypoints = pd.read_parquet(doubtful / "keypoints.parquet")
    keypoints.query("frame < 25").to_parquet(doubtful / "keypoints.parquet")
    assert scrubtrack.run(archive, out).ok

    for make in (scrubtrack.analyze, scrubtrack.export_csv, scrubtrack.export_trc):
        first, second = make(out)
        assert (first.recording, first.quality, second.quality) == (OTHER, "doubtful", "good")
        assert first.quality_reasons in " ".join(first.notes)
    assert column(out, "poses3d", "quality")[0] == "doubtful"
    assert set(pd.read_csv(out / OTHER / "export/poses3d.csv").quality) == {"doubtful"}
    assert "(doubtful)" in (out / OTHER / "export/person-0.trc").read_text().splitlines()[0]
    assert call("analyze", out) == 0
    assert "doubtful" in capsys.readouterr().out


def test_joints_of_unknown_names_give_people_and_walks_and_null_postures(out):
    result = Result(Store(StoragePath.parse(out)).folder(CASE))
    poses = pd.read_parquet(out / CASE / "poses3d.parquet")
    poses = poses.drop(columns=poses.filter(regex="^(head|torso|stomach)_").columns)
    poses.rename(columns=lambda name: name.replace("left", "a").replace("right", "b")).to_parquet(
        out / CASE / "poses3d.parquet"
    )
    people = Analyzer(result, AnalysisInputReader().read(result)[0]).tables["people"].to_pandas()
    assert people.present_s.tolist() == [2, 2, 2]
    assert people.walked_m.notna().all()
    assert people.standing_s.isna().all()
    assert people.null_reason.str.contains("never measured").all()


def test_the_zones_in_a_runs_config_apply_as_that_file_is_now(out, tmp_path):
    (config := tmp_path / "mine.toml").write_text(DESK)
    scrubtrack.run(tmp_path / "archive", out, config=config)
    notes(out)
    assert {"zone_desk_s", "zone_table_s"} <= {*scrubtrack.read_table(out, "people").column_names}
    config.write_text(DESK.replace("desk", "bench"))
    assert "the zone 'desk'" in notes(out)
    assert column(out, "people", "zone_bench_s")


def test_a_start_that_was_typed_after_the_run_is_named(out, tmp_path):
    with (tmp_path / "archive" / CASE / "scrubtrack.toml").open("a") as file:
        file.write("[input]\nstarted_at = 2024-04-12 08:30:15\ntimezone = 'Europe/Berlin'")
    assert "`started_at` has changed since the run" in notes(out)
    scrubtrack.run(tmp_path / "archive", out)
    assert "has changed" not in notes(out)


def mark_as_solved(out, name):
    folder = Store(StoragePath.parse(out)).folder(name)
    manifest = folder.manifest()
    survey = replace(manifest.survey, findings=(Finding("solved", (), "Anew.", is_doubt=True),))
    manifest.model_copy(update={"survey": survey}).save(folder.location / "manifest.json")


def test_a_solved_rig_of_other_cameras_is_refused_its_rooms_zones(out, tmp_path):
    scrubtrack.analyze(out)
    finish(tmp_path, [OTHER], seed=1)
    mark_as_solved(out, OTHER)

    first, other = scrubtrack.analyze(out)

    assert first.reason is None
    assert "is not the one that the zone 'table' was drawn for" in other.reason


@pytest.mark.parametrize("solved", ["lab1/a", "lab1/z"])
def test_one_recording_that_was_calibrated_anew_takes_its_rooms_zones(tmp_path, work, solved):
    out, archive = finish(tmp_path), tmp_path / "archive"
    move_origin(shutil.copytree(archive / CASE, archive / solved))
    scrubtrack.run(archive, out)
    mark_as_solved(out, solved)

    assert "same patch of floor" in notes(out)

    assert "same patch of floor" not in notes(out, only=CASE)
    assert time_at_table(out, only=solved) == time_at_table(out, only=CASE)
