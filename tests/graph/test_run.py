"""What a run makes of good input."""

import json
import shutil

import cv2
import duckdb
import numpy as np
import pyarrow.compute as pc
import pyarrow.parquet as pq
import pytest

import scrubtrack
from scrubtrack_operators.model.skeleton import COCO_17
from tests.graph.command import call, flags
from tests.graph.recordings import (
    SIZE,
    film,
    film_camera,
    front_rig,
    keypoint_room,
    tables,
    walker,
    walker_error_m,
)
from tests.perception.tiny_networks import draw

pytestmark = pytest.mark.usefixtures("work")


def test_videos_become_one_track_at_the_true_place(archive, networks, tmp_path):
    result = scrubtrack.run(archive, tmp_path / "out", **networks)

    folder = tmp_path / "out/lab1/case-1"
    poses = tables(folder)["poses3d"]
    assert result.ok
    assert poses["frame"].to_pylist() == list(range(16))
    assert poses["time_s"].to_pylist() == pytest.approx(np.arange(16) / 25)
    assert set(poses["person"].to_pylist()) == {0}
    assert set(poses["recording"].to_pylist()) == {"lab1/case-1"}
    assert walker_error_m(folder) < 0.02
    assert pc.mean(poses["torso_z"]).as_py() == pytest.approx(1.42, abs=0.02)


def test_the_tables_have_the_documented_columns(archive, networks, tmp_path):
    scrubtrack.run(archive, tmp_path / "out", **networks)

    made = tables(tmp_path / "out/lab1/case-1")
    joints_2d = {f"{joint}_{part}" for joint in COCO_17.joints for part in ("x", "y", "score")}
    joints_3d = {
        f"{joint}_{part}"
        for joint in (*COCO_17.joints, "head", "torso", "stomach")
        for part in ("x", "y", "z", "score", "views", "sigma_m")
    }
    when, box = {"camera", "frame", "time_s"}, {"box_x1", "box_y1", "box_x2", "box_y2"}
    assert set(made["keypoints"].column_names) == (
        when | box | {"detection", "score", "track"} | joints_2d
    )
    assert (
        set(made["poses3d"].column_names) == {"recording", "frame", "time_s", "person"} | joints_3d
    )
    assert made["frames"].column_names == [
        "camera",
        "frame",
        "time_s",
        "has_picture",
        "camera_frame",
    ]
    assert made["matches"].join(made["keypoints"], ["frame", "camera", "detection"]).num_rows == 48
    manifest = json.loads((tmp_path / "out/lab1/case-1/manifest.json").read_text())
    assert manifest["format_version"] == 2
    assert manifest["inputs"].keys() == {"cam1.mp4", "cam2.mp4", "cam3.mp4"}
    assert manifest["cpu_s"].keys() == {"cameras", "read", "survey", "fusion", "write"}
    assert manifest["floor"]["up"] == pytest.approx([0, 0, 1], abs=0.03)


def test_duckdb_reads_an_archive_of_several_skeletons(tmp_path):
    keypoint_room(tmp_path / "archive/lab 1/café", seed=1)
    keypoint_room(tmp_path / "archive/lab2/o'clock [2]", skeleton="upper_body9")
    out = tmp_path / "out"

    scrubtrack.run(tmp_path / "archive", out)

    query = "select recording, count(*) from read_parquet(?, union_by_name = true) group by 1"
    counts = dict(duckdb.execute(query, [f"{out}/**/poses3d.parquet"]).fetchall())
    assert counts.keys() == {"lab 1/café", "lab2/o'clock [2]"}
    assert counts["lab 1/café"] == tables(out / "lab 1/café")["poses3d"].num_rows > 50
    assert pq.read_table(out / "recordings.parquet")["state"].to_pylist() == ["done", "done"]


def test_a_result_is_an_input_that_gives_the_same_tables(archive, networks, tmp_path):
    film_camera(archive / "lab1/case-1/cam3.mp4", front_rig()["cam3"], frames=9)
    scrubtrack.run(archive, tmp_path / "first", **networks)

    scrubtrack.run(tmp_path / "first", tmp_path / "second")

    assert tables(tmp_path / "second/lab1/case-1") == tables(tmp_path / "first/lab1/case-1")


def test_an_empty_room_gives_empty_tables_and_pictures_everywhere(networks, tmp_path):
    film(tmp_path / "empty", frames=5, empty=True)

    result = scrubtrack.run(tmp_path / "empty", tmp_path / "out", **networks)

    made = tables(tmp_path / "out/empty")
    assert (result.ok, result.recordings[0].people) == (True, 0)
    assert [made[name].num_rows for name in ("keypoints", "poses3d", "matches")] == [0, 0, 0]
    assert "left_wrist_z" in made["poses3d"].column_names
    assert made["frames"]["has_picture"].to_pylist() == [True] * 15


@pytest.mark.parametrize("method", ["default", "jiang2022"])
def test_keypoints_with_no_rows_are_an_empty_recording(tmp_path, method):
    room = keypoint_room(tmp_path / "room")
    (room / "frames.parquet").unlink()
    pq.write_table(pq.read_table(room / "keypoints.parquet")[:0], room / "keypoints.parquet")

    assert scrubtrack.run(room, tmp_path / "out", method=method).ok
    assert [table.num_rows for table in tables(tmp_path / "out/room").values()] == [0] * 4


def test_missing_video_is_marked_and_said(archive, networks, tmp_path, capsys):
    (archive / "lab1/case-1/cam1.mp4").unlink()
    film_camera(archive / "lab1/case-1/cam3.mp4", front_rig()["cam3"], frames=10)

    assert call("run", archive, "--out", tmp_path / "out", *flags(networks)) == 0

    frames = tables(tmp_path / "out/lab1/case-1")["frames"].to_pandas()
    assert frames.groupby("camera").has_picture.sum().to_dict() == {
        "cam1": 0,
        "cam2": 16,
        "cam3": 10,
    }
    assert frames.has_picture.notna().all()
    assert "nothing from cam1" in capsys.readouterr().err


def test_video_at_another_size_is_reported_in_the_calibrations_pixels(archive, networks, tmp_path):
    camera = front_rig()["cam2"]
    (archive / "lab1/case-1/cam2.mp4").unlink()
    film_camera(archive / "lab1/case-1/CAM2.MKV", camera, frames=16, scale=1.5)

    scrubtrack.run(archive, tmp_path / "out", **networks)

    found = tables(tmp_path / "out/lab1/case-1")["keypoints"].to_pandas()
    first = found[found.camera == "cam2"].iloc[0]
    truth = camera.project(np.array([0.02, 0.13, 0.5]))
    assert [first.left_knee_x, first.left_knee_y] == pytest.approx(truth, abs=2)


def test_segments_images_and_a_late_camera_give_the_clean_result(archive, networks, tmp_path):
    case, rig = archive / "lab1/case-1", front_rig()
    for video in case.glob("*.mp4"):
        video.unlink()
    film_camera(case / "cam1.mkv", rig["cam1"], frames=12, start_s=4 / 25)
    (case / "scrubtrack.toml").write_text("[input]\nfps = 25\ncameras.cam1.offset_s = 0.16")
    for camera in ("cam2", "cam3"):
        (case / camera).mkdir()
    film_camera(case / "cam2/part9.mp4", rig["cam2"], frames=7)
    film_camera(case / "cam2/part10.avi", rig["cam2"], frames=9, start_s=7 / 25)
    for frame in range(16):
        picture = draw(SIZE, [rig["cam3"].project(walker(frame / 25))])
        cv2.imwrite(str(case / f"cam3/{frame}.png"), picture)

    scrubtrack.run(archive, tmp_path / "out", **networks)

    made = tables(tmp_path / "out/lab1/case-1")
    assert made["poses3d"]["frame"].to_pylist() == list(range(16))
    assert set(made["poses3d"]["person"].to_pylist()) == {0}
    assert walker_error_m(tmp_path / "out/lab1/case-1") < 0.02
    assert pc.sum(made["frames"]["has_picture"]).as_py() == 12 + 16 + 16


def test_settings_are_overridden_key_by_key_from_the_root_to_the_flags(tmp_path):
    keypoint_room(tmp_path / "archive/lab1/case")
    (tmp_path / "scrubtrack.toml").write_text(
        "method = 'default'\n[perception]\nmax_people = 1\nmatch_iou = 0.1\nlost_track_s = 1.5"
    )
    (tmp_path / "archive/lab1/scrubtrack.toml").write_text(
        "[perception]\nmax_people = 2\nmatch_iou = 0.2"
    )
    (tmp_path / "mine.toml").write_text("method = 'default'\n[perception]\nmax_people = 3")

    result = scrubtrack.run(
        tmp_path / "archive", tmp_path / "out", config=tmp_path / "mine.toml", method="jiang2022"
    )

    settings = result.manifest("lab1/case").settings
    used = [settings["perception"][key] for key in ("lost_track_s", "match_iou", "max_people")]
    assert (settings["method"], used) == ("jiang2022", [1.5, 0.2, 3])


def test_recordings_of_one_calibration_share_one_floor(tmp_path):
    for name, duration_s in (("a", 2), ("b", 4)):
        keypoint_room(tmp_path / "archive" / name, duration_s=duration_s)

    result = scrubtrack.run(tmp_path / "archive", tmp_path / "out")

    assert result.manifest("a").floor == result.manifest("b").floor
    assert result.manifest("a").floor.origin_m == pytest.approx([0, 0, 0], abs=0.1)


def test_results_and_stray_files_in_the_archive_are_not_input(archive, networks):
    (archive / "lab1/case-1/Thumbs.db").write_bytes(b"\0")
    shutil.copy(archive / "lab1/calibration.toml", archive / "lab1/case-1/._cam1.mp4")
    (archive / "lab1/loop").symlink_to(archive)
    scrubtrack.run(archive, archive / "out", **networks)

    for out in ("out", "another"):
        result = scrubtrack.run(archive, archive / out, **networks)
        assert [each.recording for each in result.recordings] == ["lab1/case-1"]


def test_the_summary_and_status_keep_names_as_text(tmp_path, capsys):
    keypoint_room(tmp_path / "archive/[red]:smile:")
    keypoint_room(tmp_path / "archive/broken").joinpath("calibration.toml").write_text("[")

    assert call("run", tmp_path / "archive", "--out", tmp_path / "out") == 1
    summary = capsys.readouterr().out
    assert call("status", tmp_path / "out", "--json") == 0

    assert "[red]:smile:: 3 people" in summary
    assert "Reprojection error" in summary
    assert str(tmp_path / "out/[red]:smile:/poses3d.parquet") in summary
    rows = json.loads(capsys.readouterr().out)
    assert [(row["recording"], row["state"]) for row in rows] == [
        ("broken", "failed"),
        ("[red]:smile:", "done"),
    ]
