"""OUT is closed to others, holds no litter or old names, and can be read wherever it is copied."""

import os
import shutil
import socket
import stat
import subprocess

import pytest

import scrubtrack
from scrubtrack.store.paths import StoragePath
from tests.graph.recordings import keypoint_room, snapshot, tables


@pytest.mark.parametrize("exists", [False, True])
def test_a_new_out_is_closed_to_others_and_open_to_the_group(tmp_path, work, exists):
    before = os.umask(0o002)
    try:
        if exists:
            (tmp_path / "out").mkdir()
        scrubtrack.run(keypoint_room(tmp_path / "room"), tmp_path / "out")
    finally:
        os.umask(before)

    assert stat.S_IMODE((tmp_path / "out").stat().st_mode) == 0o770


@pytest.mark.parametrize("old", ["lab1/mrn-4711", "mrn-4711/case-1"])
def test_a_renamed_recording_leaves_no_trace_of_its_old_name(
    archive, networks, tmp_path, work, old
):
    out, new = tmp_path / "out", archive / "lab1/case-1"
    (archive / "lab1/calibration.toml").rename(archive / "calibration.toml")
    (archive / old).parent.mkdir(exist_ok=True)
    new.rename(archive / old)
    scrubtrack.run(archive, out, **networks)
    scrubtrack.report(out)
    scrubtrack.export_csv(out)
    (out / old / "notes.txt").write_text("mine")
    (archive / old).rename(new)
    work.take()

    assert scrubtrack.run(archive, out).ok

    assert work.take() == ([], ["lab1/case-1"])
    assert (out / "lab1/case-1/notes.txt").read_text() == "mine"
    assert not list(out.rglob("*4711*"))
    assert not [path for path, data in snapshot(out).items() if b"mrn-4711" in data]
    assert set(tables(out / "lab1/case-1")["poses3d"]["recording"].to_pylist()) == {"lab1/case-1"}


def test_staged_files_of_dead_jobs_are_cleared_and_those_of_live_ones_are_not(tmp_path, work):
    room, out, host = keypoint_room(tmp_path / "room"), tmp_path / "out", socket.gethostname()
    scrubtrack.run(room, out)
    (ended := subprocess.Popen(["true"])).wait()
    dead = [out / f".a@{host}@{ended.pid}.staged", out / "room/.work/cameras/key/.old.staged"]
    live = [out / f"room/.b@{host}@{os.getpid()}.staged", out / "room/.c@elsewhere@1.staged"]
    for file in dead + live:
        file.parent.mkdir(parents=True, exist_ok=True)
        file.touch()
    os.utime(dead[1], (0, 1))

    scrubtrack.run(room, out)

    assert set(out.rglob("*.staged")) == set(live)


def test_an_out_that_is_up_to_date_need_not_be_writable(tmp_path, work, monkeypatch):
    room, out = keypoint_room(tmp_path / "archive/room"), tmp_path / "out"
    scrubtrack.run(room.parent, out)
    out = out.rename(tmp_path / "mounted")
    scrubtrack.report(out)

    def refuse(*_):  # Permissions don't stop root, as whom tests may run.
        raise PermissionError(13, "Read-only file system")

    monkeypatch.setattr(StoragePath, "create", refuse)

    assert scrubtrack.run(room.parent, out).skipped == ("room",)
    assert scrubtrack.status(out)[0].state == "done"
    assert len(scrubtrack.read_table(out, "poses3d"))
    monkeypatch.setattr(StoragePath, "is_read_only", lambda _: True)
    assert scrubtrack.report(out).recordings[0].reason is None
    assert "can only be read" in scrubtrack.export_csv(out)[0].reason


def test_a_copy_without_hidden_folders_is_read_and_never_replaced(tmp_path, work):
    room, out = keypoint_room(tmp_path / "archive/room"), tmp_path / "out"
    scrubtrack.run(room.parent, out)
    copy = shutil.copytree(out, tmp_path / "copy", ignore=shutil.ignore_patterns(".*"))

    assert scrubtrack.status(copy) == scrubtrack.status(out)
    assert scrubtrack.read_table(copy, "poses3d") == scrubtrack.read_table(out, "poses3d")
    assert "never replaced" in scrubtrack.run(room, copy, method="jiang2022").recordings[0].reason
    assert scrubtrack.status(copy) == scrubtrack.status(out)


def names(out):
    return [each.recording for each in scrubtrack.status(out)]


def holding(out, text):
    return [path for path, data in snapshot(out).items() if text.encode() in data + bytes(path)]


@pytest.mark.parametrize("keep", [False, True])
def test_a_renamed_folder_of_recordings_leaves_no_trace_whatever_their_state(tmp_path, work, keep):
    archive, out = tmp_path / "archive", tmp_path / "out"
    keypoint_room(archive / "mrn-4711/done")
    (keypoint_room(archive / "mrn-4711/failed") / "keypoints.parquet").write_text("damaged")
    scrubtrack.run(archive, out)
    scrubtrack.run(archive / "mrn-4711", out, method="default")
    (archive / "mrn-4711").rename(archive / "a")

    scrubtrack.run(archive, out, keep=keep)

    assert names(out) == ["a/failed", "a/done"]
    assert not holding(out, "mrn-4711")


def test_a_renamed_recording_is_known_once_it_can_be_read_again(tmp_path, work):
    archive, out = tmp_path / "archive", tmp_path / "out"
    scrubtrack.run(keypoint_room(archive / "mrn-4711").parent, out)
    (typo := (archive / "mrn-4711").rename(archive / "a") / "scrubtrack.toml").write_text("x = 1")
    assert not scrubtrack.run(archive, out).ok
    typo.unlink()

    assert scrubtrack.run(archive, out).ok

    assert names(out) == ["a"]
    assert not holding(out, "mrn-4711")


def test_a_recording_is_known_though_its_videos_were_renamed_too(archive, networks, tmp_path, work):
    scrubtrack.run(archive, out := tmp_path / "out", **networks)
    new = (archive / "lab1/case-1").rename(archive / "lab1/a")
    for video in list(new.glob("*.mp4")):
        video.rename(video.with_name(video.name.upper()))

    assert scrubtrack.run(archive, out).ok

    assert not holding(out, "case-1")


def test_a_copy_of_a_result_inside_out_does_not_count_twice(tmp_path, work):
    archive, out = keypoint_room(tmp_path / "archive/room").parent, tmp_path / "out"
    scrubtrack.run(archive, out)
    shutil.copytree(out / "room", out / "room copy")

    assert scrubtrack.run(archive, out).skipped == ("room",)

    states = {each.recording: each.state for each in scrubtrack.status(out)}
    assert states == {"room": "done", "room copy": "failed"}
    with pytest.raises(scrubtrack.UserError, match="If it is a copy"):
        scrubtrack.read_table(out, "poses3d")
