"""Wrong input gives one message that names the cause, before any model loads."""

import os
import shutil

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import scrubtrack
from scrubtrack.store.layout import FORMAT_VERSION
from tests.graph.command import call, flags
from tests.graph.recordings import keypoint_room, snapshot, write_video
from tests.perception.tiny_networks import draw


def edit(path, old, new):
    path.write_text(path.read_text().replace(old, new, 1))


def keep_one_camera(case):
    for name in ("cam1.mp4", "cam3.mp4"):
        (case / name).unlink()
    settle(case, "method = 'jiang2022'")


BAD_RECORDINGS = {
    "cam2.mp4 can't be read as video": lambda case: (case / "cam2.mp4").write_text("not video"),
    "cam3.mp4 can't be read as video": lambda case: (case / "cam3.mp4").write_bytes(b""),
    "cam1.mp4 can't be read as video": lambda case: os.truncate(case / "cam1.mp4", 2000),
    "would be the camera 'cam9'": lambda case: (case / "cam1.mp4").rename(case / "cam9.mp4"),
    "are both camera cam1": lambda case: shutil.copy(case / "cam1.mp4", case / "cam1.mov"),
    "takes two. Use --method default, or add cam1, cam3": keep_one_camera,
    "is 640×360, but": lambda case: write_video(case / "cam1.mp4", [draw((640, 360))]),
    "can't be read as TOML": lambda case: edit(case.parent / "calibration.toml", "]", ""),
    "rotation` is missing": lambda case: edit(case.parent / "calibration.toml", "rotation", "r"),
    "`fusion.gait` is not a known": lambda case: settle(case, "[fusion]\ngait = 1"),
    "An OpenMMLab config is a program": lambda case: settle(case, "pose = 'evil.py,evil.pth'"),
    "over the limit of 256 KB": lambda case: settle(case, "#" * (2**18 + 1)),
    "holds for a whole run": lambda case: settle(case, "[cluster]\nattempts = 9"),
}


def settle(case, text):
    (case / "scrubtrack.toml").write_text(text)


@pytest.mark.parametrize("cause", BAD_RECORDINGS)
def test_a_bad_recording_fails_with_its_reason(archive, networks, tmp_path, work, capsys, cause):
    BAD_RECORDINGS[cause](archive / "lab1/case-1")

    assert call("run", archive, "--out", tmp_path / "out", *flags(networks)) == 1

    [message] = [line for line in capsys.readouterr().err.splitlines() if "failed" in line]
    [row] = pq.read_table(tmp_path / "out/recordings.parquet").to_pylist()
    assert cause in message
    assert (row["state"], message) == ("failed", f"lab1/case-1 failed: {row['reason']}")
    assert work.take() == ([], [])


def test_a_playlist_named_as_video_is_not_followed(archive, networks, tmp_path, work):
    (archive / "lab1/case-1/cam1.mp4").write_text("ffconcat version 1.0\nfile cam2.mp4\n")

    [status] = scrubtrack.run(archive, tmp_path / "out", **networks).recordings

    assert "cam1.mp4 can't be read as video" in status.reason


def test_a_fault_shared_by_many_recordings_is_told_once(archive, networks, tmp_path, work, capsys):
    shutil.copytree(archive / "lab1/case-1", archive / "lab1/case-2")
    (archive / "lab1/calibration.toml").write_text("")
    keypoint_room(archive / "lab2/fine")

    assert call("run", archive, "--out", tmp_path / "out", *flags(networks)) == 1

    [message] = [line for line in capsys.readouterr().err.splitlines() if "failed" in line]
    assert message.startswith("lab1/case-1, lab1/case-2 failed:")
    assert work.take() == ([], ["lab2/fine"])


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("nowhere --out out", "nowhere does not exist"),
        ("archive/lab1/calibration.toml --out out", "is a file"),
        ("blank --out out", "holds no recording"),
        ("archive --out archive/lab1/calibration.toml", "is a file"),
        ("archive --out archive/lab1/calibration.toml/out", "can't be written"),
        ("archive --out /proc/out", "can't be written"),
        ("archive --out archive", "holds recordings of the archive"),
        ("archive/lab1/case-1 --out archive/lab1", "would land in the recording"),
        ("archive --out out --pose nothing.onnx", "nothing.onnx"),
        ("archive --out out --only lab2", "matches no recording"),
        ("archive --out out --start 5 --end 0:05", "--end must be after"),
        ("archive --out out --config none.toml", "none.toml can't be read"),
        ("archive --out out --address http://127.0.0.1:8265", "ray job submit"),
        ("archive --out s3://key:secret@bucket/out", "AWS_ACCESS_KEY_ID"),
    ],
)
def test_a_wrong_call_changes_nothing(archive, tmp_path, monkeypatch, capsys, arguments, cause):
    (tmp_path / "blank").mkdir()
    monkeypatch.chdir(tmp_path)
    before = snapshot(tmp_path)

    assert call("run", *arguments.split()) == 2

    [message] = capsys.readouterr().err.splitlines()
    assert cause in message
    assert "secret@" not in message
    assert snapshot(tmp_path) == before


@pytest.mark.parametrize(
    "name", ["recordings.parquet", "room/poses3d.parquet", "room/manifest.json", "room"]
)
def test_a_users_file_in_the_way_is_never_overwritten(tmp_path, work, name):
    room, theirs = keypoint_room(tmp_path / "room"), tmp_path / "out" / name
    theirs.parent.mkdir(parents=True)
    pq.write_table(pa.table({"mine": [1]}), theirs)
    before = snapshot(tmp_path)

    with pytest.raises(scrubtrack.UserError, match=name):
        scrubtrack.run(room, tmp_path / "out")

    assert snapshot(tmp_path) == before


def test_a_result_that_the_user_has_edited_is_never_overwritten(tmp_path, work):
    room, out = keypoint_room(tmp_path / "room"), tmp_path / "out"
    scrubtrack.run(room, out)
    edited = pq.read_table(out / "room/poses3d.parquet")[:10]
    pq.write_table(edited, out / "room/poses3d.parquet")
    (out / "room/notes.txt").write_text("mine")

    [status] = scrubtrack.run(room, out, method="jiang2022").recordings

    assert "poses3d.parquet is not as scrubtrack wrote it" in status.reason
    assert pq.read_table(out / "room/poses3d.parquet") == edited
    (out / "room/poses3d.parquet").unlink()
    assert scrubtrack.run(room, out, method="jiang2022").ok
    assert (out / "room/notes.txt").read_text() == "mine"


def test_a_result_of_a_later_format_is_left_alone(tmp_path, work):
    room, out = keypoint_room(tmp_path / "room"), tmp_path / "out"
    scrubtrack.run(room, out)
    edit(
        out / ".scrubtrack/memory.json",
        f'"format_version": {FORMAT_VERSION}',
        '"format_version": 99',
    )

    with pytest.raises(scrubtrack.UserError, match="Upgrade scrubtrack"):
        scrubtrack.run(room, out)


def test_a_pilot_beyond_the_end_says_so(archive, networks, tmp_path, work):

    [status] = scrubtrack.run(archive, tmp_path / "out", start_s=60, **networks).recordings

    assert "no frame between --start and --end" in status.reason
