"""A second run redoes only what changed, and never loses a result by accident."""

import os
import shutil
from contextlib import suppress
from itertools import islice
from unittest.mock import patch

import pyarrow.parquet as pq
import pytest

import scrubtrack
from scrubtrack.stages.camera import CameraTask
from scrubtrack.store.folder import ResultFolder
from scrubtrack.store.paths import StoragePath
from tests.graph.recordings import film, film_camera, front_rig, keypoint_room, snapshot, tables
from tests.perception.tiny_networks import write_detector

CASE = "lab1/case-1"
EVERYTHING, FUSION_ONLY, NOTHING = ([CASE] * 3, [CASE]), ([], [CASE]), ([], [])


@pytest.fixture
def out(archive, networks, tmp_path, work):
    """The OUT of a finished run over `archive`."""
    assert scrubtrack.run(archive, tmp_path / "out", **networks).ok
    assert work.take() == EVERYTHING
    return tmp_path / "out"


def states(out):
    rows = pq.read_table(out / "recordings.parquet").to_pylist()
    return {row["recording"]: row["state"] for row in rows}


def test_only_what_changed_is_redone(archive, networks, out, work):
    def rerun(**how):
        assert scrubtrack.run(archive, out, **networks, **how).ok
        return work.take()

    before = snapshot(out)
    (archive / CASE / "cam1.mp4").touch()
    calibration = archive / "lab1/calibration.toml"
    calibration.write_text(f"# Checked in May.\n{calibration.read_text()}")
    assert rerun(settings={"cluster": {"attempts": 2}}) == NOTHING
    assert snapshot(out) == before
    assert rerun(settings={"perception": {"batch_frames": 3}}) == NOTHING

    calibration.write_text(calibration.read_text().replace("319.5", "319.0"))
    assert rerun() == FUSION_ONLY
    assert rerun(method="jiang2022") == FUSION_ONLY
    assert rerun(method="jiang2022", settings={"jiang2022": {"memory_s": 1}}) == FUSION_ONLY
    (out / CASE / "poses3d.parquet").unlink()
    assert rerun(method="jiang2022", settings={"jiang2022": {"memory_s": 1}}) == FUSION_ONLY

    film_camera(archive / CASE / "cam2.mp4", front_rig()["cam2"], frames=16, start_s=0.04)
    assert rerun() == ([CASE], [CASE])
    assert rerun(settings={"perception": {"person_score": 0.5}}) == EVERYTHING


def test_models_change_only_when_asked(archive, networks, out, tmp_path, work):
    other = write_detector(tmp_path / "other.onnx", size=192)
    shutil.copytree(archive / CASE, archive / "lab1/case-2")

    result = scrubtrack.run(archive, out)
    assert work.take() == (["lab1/case-2"] * 3, ["lab1/case-2"])
    assert result.manifest("lab1/case-2").models == result.manifest(CASE).models

    scrubtrack.run(archive, out, detector=other, only=[CASE])
    assert work.take() == EVERYTHING

    other.unlink()
    result = scrubtrack.run(archive, out, method="jiang2022")
    assert work.take() == ([], [CASE, "lab1/case-2"])
    used = [result.manifest(name).models.detector.name for name in (CASE, "lab1/case-2")]
    assert used == [str(other), str(networks["detector"])]


def test_a_model_that_was_retrained_in_place_is_not_taken_unasked(
    archive, networks, tmp_path, work
):
    mine = write_detector(tmp_path / "mine.onnx", size=160)
    scrubtrack.run(archive, tmp_path / "out", **networks | {"detector": mine})
    write_detector(mine, size=192)
    shutil.copytree(archive / CASE, archive / "lab1/case-2")

    old, new = scrubtrack.run(archive, tmp_path / "out").recordings

    assert (old.state, new.state) == ("done", "failed")
    assert "mine.onnx, which has changed" in new.reason


def test_a_part_of_the_archive_keeps_its_names_and_the_other_rows(tmp_path, work):
    archive, out = tmp_path / "archive", tmp_path / "out"
    for name in ("lab1/a", "lab2/a"):
        keypoint_room(archive / name)
    scrubtrack.run(archive, out)
    keypoint_room(archive / "lab1/b")
    work.take()

    scrubtrack.run(archive / "lab1", out)
    scrubtrack.run(archive / "lab2/a", out)
    scrubtrack.run(archive, out, only=["lab2"])

    assert work.take() == ([], ["lab1/b"])
    assert states(out) == dict.fromkeys(("lab1/a", "lab1/b", "lab2/a"), "done")


def test_a_recording_tried_on_its_own_is_not_counted_twice(tmp_path, work):
    archive, out = tmp_path / "archive", tmp_path / "out"
    for name in ("lab1/a", "lab1/b"):
        keypoint_room(archive / name)

    scrubtrack.run(archive / "lab1/a", out)
    scrubtrack.run(archive, out)

    assert states(out).keys() == {"a", "lab1/b"}


def test_another_archives_recording_of_the_same_name_is_refused(tmp_path, work):
    scrubtrack.run(keypoint_room(tmp_path / "north/case-1").parent, tmp_path / "out")
    keypoint_room(tmp_path / "south/case-1", seed=1)
    before = snapshot(tmp_path / "out")

    with pytest.raises(scrubtrack.UserError, match="another recording of the same name"):
        scrubtrack.run(tmp_path / "south", tmp_path / "out")

    assert snapshot(tmp_path / "out") == before


def test_an_archive_and_an_out_that_moved_need_no_work(archive, out, tmp_path, work):
    assert scrubtrack.run(archive.rename(tmp_path / "mount"), out.rename(tmp_path / "kept")).ok
    assert work.take() == NOTHING


def test_other_paths_to_a_recording_do_not_count_it_twice(tmp_path, work):
    archive, out = tmp_path / "archive", tmp_path / "out"
    keypoint_room(archive / "lab1/a")
    scrubtrack.run(archive, out)
    keypoint_room(archive / "lab1/b", seed=1)
    (tmp_path / "link").symlink_to(archive)

    scrubtrack.run(tmp_path / "link/lab1", out)
    scrubtrack.run(archive.rename(tmp_path / "mount") / "lab1", out)

    assert work.take() == ([], ["lab1/a", "lab1/b"])
    assert states(out) == {"lab1/a": "done", "lab1/b": "done"}


def test_a_recording_that_moved_and_broke_fails_for_its_own_reason(archive, out, tmp_path):
    (archive / CASE / "scrubtrack.toml").write_text("metod = 'default'")

    [status] = scrubtrack.run(archive.rename(tmp_path / "mount"), out).recordings

    assert "`metod` is not a known key" in status.reason


def test_another_disks_video_at_the_same_path_is_refused(archive, out, work):
    before = tables(out / CASE)
    shutil.rmtree(archive / CASE)
    film(archive / CASE, frames=8, start_s=3)

    [status] = scrubtrack.run(archive, out).recordings

    assert "may be another recording" in status.reason
    assert tables(out / CASE) == before
    assert scrubtrack.run(archive, out, replace=True).recordings[0].frames == 8


def test_a_lost_segment_does_not_replace_a_result(archive, networks, tmp_path, work):
    case, camera = archive / CASE, front_rig()["cam1"]
    (case / "cam1.mp4").unlink()
    (case / "cam1").mkdir()
    for number in (0, 1):
        film_camera(case / f"cam1/00{number}.mp4", camera, frames=8, start_s=0.32 * number)
    assert scrubtrack.run(archive, tmp_path / "out", **networks).ok
    (case / "cam1/001.mp4").unlink()

    [status] = scrubtrack.run(archive, tmp_path / "out").recordings

    assert ("has lost cam1/001.mp4" in status.reason, status.coverage) == (True, 1)


def test_a_change_of_models_that_was_called_off_is_forgotten(archive, out, tmp_path, work):
    with (
        patch.object(CameraTask, "steps", side_effect=KeyboardInterrupt),
        suppress(KeyboardInterrupt),
    ):
        scrubtrack.run(archive, out, detector=write_detector(tmp_path / "wrong.onnx", size=192))

    assert scrubtrack.run(archive, out).ok
    assert work.take() == NOTHING


def test_a_result_that_has_lost_a_file_is_not_called_done(out):
    (out / CASE / "poses3d.parquet").unlink()

    assert scrubtrack.status(out)[0].state == "unfinished"


def test_a_name_that_is_not_utf8_troubles_no_other_recording(tmp_path, work):
    archive = keypoint_room(tmp_path / "archive/fine").parent
    (archive / os.fsdecode(b"fine/caf\xe9.txt")).touch()
    (archive / os.fsdecode(b"salle-\xe9")).mkdir()

    fine, odd = scrubtrack.run(archive, tmp_path / "out").recordings

    assert (fine.state, "is not UTF-8" in odd.reason) == ("done", True)
    assert scrubtrack.run(archive, tmp_path / "out", only=["fine"]).ok


def test_a_pilot_has_the_whole_runs_frames_and_never_replaces_it(archive, networks, tmp_path, work):
    out = tmp_path / "out"
    scrubtrack.run(archive, out, start_s=0.2, end_s=0.6, **networks)
    pilot = tables(out / CASE)["poses3d"]
    assert states(out) == {CASE: "partial"}
    assert pilot["frame"].to_pylist() == list(range(5, 15))

    scrubtrack.run(archive, out)
    whole = snapshot(out)
    assert scrubtrack.run(archive, out, end_s=0.4, method="jiang2022").ok

    assert snapshot(out) == whole
    assert (states(out), tables(out / CASE)["poses3d"].num_rows) == ({CASE: "done"}, 16)


def test_a_result_outlives_input_that_has_gone_bad(archive, out, work):
    before = tables(out / CASE)

    (archive / CASE / "cam1.mp4").rename(archive / "cam1.bak")
    [status] = scrubtrack.run(archive, out).recordings

    assert (status.state, status.people) == ("failed", 1)
    assert "has lost cam1" in status.reason
    assert tables(out / CASE) == before
    (archive / "cam1.bak").rename(archive / CASE / "cam1.mp4")
    assert scrubtrack.run(archive, out).ok
    assert (work.take(), states(out)) == (NOTHING, {CASE: "done"})


def test_a_result_stays_whole_until_its_replacement_is(tmp_path, work, monkeypatch):
    room, out = keypoint_room(tmp_path / "room"), tmp_path / "out"
    scrubtrack.run(room, out)
    before = tables(out / "room")

    def die(*_):
        assert list(out.rglob("poses3d*")) == [out / "room/poses3d.parquet"]
        raise KeyboardInterrupt

    monkeypatch.setattr(ResultFolder, "publish", die)
    with pytest.raises(KeyboardInterrupt):
        scrubtrack.run(room, out, method="jiang2022")

    assert tables(out / "room") == before
    assert states(out) == {"room": "unfinished"}
    assert not list(out.rglob("*.staged"))


@pytest.mark.parametrize("method", ["default", "jiang2022"])
def test_a_swap_that_was_cut_short_shows_and_is_mended(tmp_path, work, method):
    room, out, move = keypoint_room(tmp_path / "room"), tmp_path / "out", StoragePath.move
    scrubtrack.run(room, tmp_path / "clean", method=method)
    scrubtrack.run(room, out)

    def die(staged, target):
        if target.name == "poses3d.parquet":
            raise KeyboardInterrupt
        move(staged, target)

    with patch.object(StoragePath, "move", die), suppress(KeyboardInterrupt):
        scrubtrack.run(room, out, method="jiang2022")

    assert states(out) == {"room": "unfinished"}
    assert scrubtrack.run(room, out, method=method).ok
    assert tables(out / "room") == tables(tmp_path / "clean/room")


def test_a_job_that_another_cuts_across_notices_the_mixture(tmp_path, work, monkeypatch):
    room, out = keypoint_room(tmp_path / "room"), tmp_path / "out"
    move = StoragePath.move

    def interleave(staged, target):
        if target.name == "poses3d.parquet":
            monkeypatch.setattr(StoragePath, "move", move)
            scrubtrack.run(room, out, method="jiang2022")
        move(staged, target)

    monkeypatch.setattr(StoragePath, "move", interleave)

    [status] = scrubtrack.run(room, out).recordings
    assert "OSError: Another job" in status.reason  # which Ray's scheduler tries again


def test_a_resumed_camera_gives_the_same_tables(networks, tmp_path, work, monkeypatch):
    case = film(tmp_path / "case", frames=40)
    how = networks | {"settings": {"cluster": {"checkpoint_frames": 16}}}
    scrubtrack.run(case, tmp_path / "whole", **how)
    steps, firsts = CameraTask.steps, []

    def cut_off(task, context):
        done = list(islice(steps(task, context), 4))
        firsts.append(done[0])
        if len(done) == 4:
            raise KeyboardInterrupt
        return done

    monkeypatch.setattr(CameraTask, "steps", cut_off)
    while len(firsts) < 9:
        try:
            scrubtrack.run(case, tmp_path / "cut", **how)
        except KeyboardInterrupt:
            assert 0 < scrubtrack.status(tmp_path / "cut")[0].progress < 1

    assert firsts == [0, 16, 32] * 3
    assert tables(tmp_path / "cut/case") == tables(tmp_path / "whole/case")


def test_deleting_a_results_folder_leaves_no_trace_of_it(tmp_path, work):
    for name in ("patient-4711", "other"):
        keypoint_room(tmp_path / "archive" / name)
    scrubtrack.run(tmp_path / "archive", tmp_path / "out")

    shutil.rmtree(tmp_path / "out/patient-4711")
    scrubtrack.run(tmp_path / "archive", tmp_path / "out", only=["other"])

    assert states(tmp_path / "out").keys() == {"other"}
    assert not any(b"patient-4711" in data for data in snapshot(tmp_path / "out").values())
