"""A rerun keeps the settings of earlier calls, and makes a poorer result only when told to."""

import shutil

import pyarrow.parquet as pq
import pytest

import scrubtrack
from tests.graph.command import call
from tests.graph.recordings import film_camera, front_rig, keypoint_room, tables

CASE = "lab1/case-1"
NOTHING = ([], [])


def methods(result):
    names = (each.recording for each in result.recordings)
    return {name: result.manifest(name).settings["method"] for name in names}


@pytest.fixture
def config(tmp_path):
    (file := tmp_path / "mine.toml").write_text("method = 'jiang2022'\n")
    return file


def test_a_config_goes_on_applying_until_it_is_forgotten(tmp_path, config, work, capsys):
    room, out = keypoint_room(tmp_path / "room"), tmp_path / "out"
    scrubtrack.run(room, out, config=config)
    work.take()

    assert (call("run", room, "--out", out), work.take()) == (0, NOTHING)
    assert f"As in an earlier run: --config {config}" in capsys.readouterr().err
    config.write_text("method = 'jiang2022'\n[jiang2022]\nmemory_s = 1\n")
    assert scrubtrack.run(room, out).manifest("room").settings["jiang2022"]["memory_s"] == 1
    config.unlink()
    assert scrubtrack.run(room, out).skipped == ("room",)
    assert methods(scrubtrack.run(room, out, forget=True)) == {"room": "default"}
    assert scrubtrack.run(room, out).skipped == ("room",)


def test_a_new_recording_gets_only_what_was_given_for_its_whole_folder(tmp_path, config, work):
    archive, out = tmp_path / "archive", tmp_path / "out"
    for name in ("lab1/a", "lab2/a"):
        keypoint_room(archive / name)
    scrubtrack.run(archive, out)
    scrubtrack.run(archive / "lab1", out, config=config)
    scrubtrack.run(archive, out, config=config, only=["lab2"])
    for name in ("lab1/b", "lab2/b"):
        keypoint_room(archive / name, seed=1)

    used = methods(scrubtrack.run(archive, out))

    assert [name for name in used if used[name] == "default"] == ["lab2/b"]


def test_a_later_config_overrides_an_earlier_flag(tmp_path, config, work):
    room, out = keypoint_room(tmp_path / "room"), tmp_path / "out"
    scrubtrack.run(room, out, method="default")
    scrubtrack.run(room, out, config=config)

    assert methods(scrubtrack.run(room, out)) == {"room": "jiang2022"}


def test_a_rate_is_remembered_but_not_from_a_pilot(archive, networks, tmp_path, work):
    scrubtrack.run(archive, tmp_path / "slow", fps=5, **networks)
    scrubtrack.run(archive, tmp_path / "pilot", fps=5, end_s=0.4, **networks)

    assert scrubtrack.run(archive, tmp_path / "slow").recordings[0].frames == 4
    assert scrubtrack.run(archive, tmp_path / "pilot").recordings[0].frames == 16


def test_a_lower_rate_takes_replace(archive, networks, tmp_path, work):
    out = tmp_path / "out"
    scrubtrack.run(archive, out, **networks)
    work.take()

    assert "pass --replace" in scrubtrack.run(archive, out, fps=3).recordings[0].reason
    assert scrubtrack.status(out)[0].state == "done"
    assert (scrubtrack.run(archive, out).ok, work.take()) == (True, NOTHING)
    assert scrubtrack.run(archive, out, fps=3, replace=True).recordings[0].frames == 2


def test_a_video_that_was_cut_short_takes_replace(archive, networks, tmp_path, work):
    out = tmp_path / "out"
    scrubtrack.run(archive, out, **networks)
    before = tables(out / CASE)
    film_camera(archive / CASE / "cam2.mp4", front_rig()["cam2"], frames=8)

    [status] = scrubtrack.run(archive, out).recordings

    assert ("cam2" in status.reason, "--replace" in status.reason) == (True, True)
    assert tables(out / CASE) == before
    assert scrubtrack.run(archive, out, replace=True).ok


@pytest.mark.parametrize("share", [0, 0.5])
def test_keypoints_that_have_lost_rows_take_replace(tmp_path, work, share):
    room, out = keypoint_room(tmp_path / "room"), tmp_path / "out"
    scrubtrack.run(room, out)
    before, table = tables(out / "room"), pq.read_table(room / "keypoints.parquet")
    pq.write_table(table.slice(0, int(share * len(table))), room / "keypoints.parquet")

    assert "--replace" in scrubtrack.run(room, out).recordings[0].reason
    assert tables(out / "room") == before
    assert scrubtrack.run(room, out, replace=True).ok


def test_after_a_failed_rerun_the_old_result_is_served_only_if_accepted(tmp_path, work):
    room, out = keypoint_room(tmp_path / "room"), tmp_path / "out"
    scrubtrack.run(room, out)
    (room / "calibration.toml").write_text("damaged")
    scrubtrack.run(room, out)

    assert "out of date" in scrubtrack.analyze(out)[0].reason
    for read in (scrubtrack.evaluate, lambda out: scrubtrack.read_table(out, "poses3d")):
        with pytest.raises(scrubtrack.UserError, match="--keep"):
            read(out)
    assert scrubtrack.status(out)[0].quality is None

    assert scrubtrack.run(room, out, keep=True).ok
    assert scrubtrack.analyze(out)[0].reason is None


def test_a_copy_of_archive_and_out_reads_the_copy(archive, networks, tmp_path, work):
    study = tmp_path / "study"
    study.mkdir()
    scrubtrack.run(archive.rename(study / "archive"), study / "out", **networks)
    copy = shutil.copytree(study, tmp_path / "copy")
    (study / "archive" / CASE / "cam1.mp4").unlink()

    [outcome] = scrubtrack.export_coco(copy / "out", tmp_path / "labels", frames=1)

    assert outcome.reason is None


def test_a_table_whose_joints_were_blanked_does_not_replace_the_result(tmp_path, work):
    room, out = keypoint_room(tmp_path / "room"), tmp_path / "out"
    scrubtrack.run(room, out)
    table = pq.read_table(room / "keypoints.parquet").to_pandas()
    table.loc[table.frame > 20, [name for name in table if name.endswith(("_x", "_y"))]] = None
    table.to_parquet(room / "keypoints.parquet")

    assert "--replace" in scrubtrack.run(room, out).recordings[0].reason
