"""What a run makes of faulty cameras and of a room's limits, and the same survey on demand."""

import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pyarrow.parquet as pq
import pytest
from scipy.spatial.transform import Rotation

import scrubtrack
from scrubtrack_operators.model.camera import Rig
from scrubtrack_operators.model.tables import frames_table, keypoints_table
from scrubtrack_operators.model.timeline import Window
from scrubtrack_operators.simulation.camera_faults import CameraFault, record
from scrubtrack_operators.sources.calibration.native import calibration_text
from scrubtrack_operators.sources.keypoints.folder import read_folder
from tests.graph.command import call, flags
from tests.graph.recordings import keypoint_room, snapshot, tables
from tests.shared import reference_score, shared
from tests.survey.rooms import FPS, room

pytestmark = pytest.mark.usefixtures("work")

LATE_KNOCK = CameraFault(0, (3, 2, 0), window=Window(14.0))
WHOLE_PICTURE = [[0, 0], [1280, 0], [1280, 720], [0, 720]]


def write(folder, *faults):
    simulated, names = room(), room().rig.names
    recording = record(simulated, *faults)
    [views] = recording
    folder.mkdir()
    (folder / "calibration.toml").write_text(calibration_text(simulated.rig))
    pq.write_table(keypoints_table(views, names, simulated.skeleton), folder / "keypoints.parquet")
    pq.write_table(frames_table(recording.timeline, names), folder / "frames.parquet")
    return folder


def torsos(folder):
    poses = pd.read_parquet(folder / "poses3d.parquet")
    return poses[["torso_x", "torso_y", "torso_z"]].to_numpy()


def test_the_knocked_cath_lab_is_tracked_with_no_settings(tmp_path):
    result = scrubtrack.run(shared("data/cathlab_knocked"), tmp_path)

    knock, clock = result.manifest("cathlab_knocked").survey.findings
    scores = reference_score(
        "tracks", "cathlab_knocked", tmp_path / "cathlab_knocked/poses3d.parquet"
    )
    assert (knock.cameras, knock.turn_deg) == (("cam2",), pytest.approx(2.5, abs=0.3))
    assert (clock.cameras, clock.lag_s) == (("cam3",), pytest.approx(0.32, abs=0.04))
    assert scores["mota"] >= 0.97
    assert scores["mpjpe_mm"] <= 58


def test_a_corrected_result_agrees_with_itself_and_is_not_corrected_twice(tmp_path, capsys):
    case = write(tmp_path / "case", LATE_KNOCK, CameraFault(2, lag_s=0.5))
    given = snapshot(case)

    assert call("run", case, "--out", tmp_path / "first") == 0
    again = scrubtrack.run(tmp_path / "first", tmp_path / "second")

    said, made = capsys.readouterr().out, tables(tmp_path / "first/case")
    assert "cam1 is turned by 3." in said
    assert "The clock of cam3 is 0.50 s behind" in said
    assert snapshot(case) == given
    frames = made["frames"].to_pandas().query("camera == 'cam3'")
    assert frames.has_picture.tolist() == [False] * 5 + [True] * 235
    assert (frames.frame - frames.camera_frame).dropna().unique() == [0.5 * FPS]
    assert made["keypoints"].num_rows == pq.read_metadata(case / "keypoints.parquet").num_rows
    evaluated = scrubtrack.evaluate(tmp_path / "first").projection.by_camera
    for each in again.manifest("case").summary.cameras:
        assert evaluated[each.camera].median_mm == pytest.approx(1000 * each.error_m, rel=0.15)
        assert each.error_m < 0.045
    assert again.manifest("case").survey.findings == ()
    assert tables(tmp_path / "second/case")["poses3d"] == made["poses3d"]


def test_a_camera_that_is_left_out_has_no_picture_but_keeps_its_keypoints(tmp_path):
    case = write(tmp_path / "case", CameraFault(1, zoom=1.5, window=Window(14.0)))

    result = scrubtrack.run(case, tmp_path / "out", settings={"survey": {"max_lag_s": 0}})

    made = {name: each.to_pandas() for name, each in tables(tmp_path / "out/case").items()}
    assert not made["frames"].query("camera == 'cam2' and time_s > 14.5").has_picture.any()
    assert made["frames"].query("camera != 'cam2' or time_s < 13.5").has_picture.all()
    assert made["matches"].query("camera == 'cam2'").frame.max() == pytest.approx(140, abs=5)
    assert len(made["keypoints"]) == pq.read_metadata(case / "keypoints.parquet").num_rows
    assert result.manifest("case").summary.cameras[1].coverage == pytest.approx(14 / 24, abs=0.03)


def test_millimetres_on_any_axes_give_the_same_people_in_metres(tmp_path, capsys):
    plain = keypoint_room(tmp_path / "archive/plain", duration_s=4)
    odd = keypoint_room(tmp_path / "archive/odd", duration_s=4)
    axes = Rotation.from_rotvec([2.0, -0.7, 0.4]).as_matrix()
    rig, _ = read_folder(plain)
    cameras = (
        replace(c, rotation=c.rotation @ axes.T, translation=c.translation * 1000) for c in rig
    )
    (odd / "calibration.toml").write_text(calibration_text(Rig(tuple(cameras))))

    assert call("run", tmp_path / "archive", "--out", tmp_path / "out") == 0

    assert "odd: The calibration is inferred to be in millimetres" in capsys.readouterr().out
    expected = torsos(tmp_path / "out/plain") @ axes.T
    np.testing.assert_allclose(torsos(tmp_path / "out/odd"), expected, atol=0.02)


@pytest.mark.parametrize("method", ["default", "jiang2022"])
def test_bounds_and_masks_remove_people_and_keep_the_tables_joined(tmp_path, method):
    case = keypoint_room(tmp_path / "case", staff=3, cameras=4, turnover=False)
    scrubtrack.run(case, tmp_path / "free", method=method)
    (case / "scrubtrack.toml").write_text(
        f"[room]\nbounds_m = [[-4, -3], [4, -3], [4, 1], [-4, 1]]\nmasks.cam2 = [{WHOLE_PICTURE}]"
    )

    summary = scrubtrack.run(case, tmp_path / "out", method=method).manifest("case").summary

    made, free = tables(tmp_path / "out/case"), tables(tmp_path / "free/case")
    assert np.nanmax(torsos(tmp_path / "free/case")[:, 1]) > 1.5
    assert np.nanmax(torsos(tmp_path / "out/case")[:, 1]) < 1.2
    assert summary.outside > 0
    assert made["keypoints"] == free["keypoints"]
    assert set(made["matches"]["camera"].to_pylist()) == {"cam1", "cam3", "cam4"}
    assert (
        made["matches"].join(made["poses3d"], ["frame", "person"], join_type="left anti").num_rows
        == 0
    )
    assert summary.cameras[1].masked == made["keypoints"]["camera"].to_pylist().count("cam2")


def test_room_limits_never_repeat_the_networks(archive, networks, tmp_path, work):
    scrubtrack.run(archive, tmp_path / "out", **networks)
    work.take()
    (archive / "lab1/scrubtrack.toml").write_text("room.bounds_m = [[5, 5], [6, 5], [6, 6]]")

    result = scrubtrack.run(archive, tmp_path / "out", **networks)

    assert work.take() == ([], ["lab1/case-1"])
    assert result.recordings[0].people == 0


def test_a_mask_for_an_unknown_camera_fails_before_the_networks(archive, networks, tmp_path, work):
    (archive / "lab1/scrubtrack.toml").write_text(f"room.masks.cam9 = [{WHOLE_PICTURE}]")

    [status] = scrubtrack.run(archive, tmp_path / "out", **networks).recordings

    assert "'cam9'" in status.reason
    assert work.take() == ([], [])


def test_refine_writes_the_rig_as_it_stood_at_the_end_and_overwrites_nothing(tmp_path, capsys):
    case = write(tmp_path / "case", LATE_KNOCK)
    (case / "scrubtrack.toml").write_text("survey.max_lag_s = 0")

    assert call("calibration", "refine", case, "--out", case) == 2
    assert call("calibration", "refine", case, "--out", tmp_path / "new.toml") == 0

    refined, _ = read_folder(case, tmp_path / "new.toml")
    true = LATE_KNOCK.apply(room().true_rig["cam1"])
    turn = Rotation.from_matrix(refined["cam1"].rotation @ true.rotation.T)
    assert np.degrees(turn.magnitude()) < 0.8
    assert "cam1 is turned" in capsys.readouterr().out


def test_check_says_the_same_of_a_recording_and_of_its_result(tmp_path, capsys):
    case = write(tmp_path / "case", CameraFault(1, (3, 0, 0)))
    (case / "scrubtrack.toml").write_text("survey.max_lag_s = 0")
    scrubtrack.run(case, tmp_path / "out")

    statuses = [call("calibration", "check", each, "--json") for each in (case, tmp_path / "out")]

    [of_input], [of_result] = map(json.loads, capsys.readouterr().out.splitlines())
    assert statuses == [1, 1]
    assert of_input == of_result
    assert [each["verdict"] for each in of_input["cameras"]] == [
        "good",
        "corrected",
        "good",
        "good",
    ]


def test_video_is_checked_through_the_networks_and_too_little_refines_nothing(
    archive, networks, tmp_path, capsys
):
    before = snapshot(tmp_path)

    assert call("calibration", "check", archive, *flags(networks)) == 0
    assert call("calibration", "refine", archive, "--out", tmp_path, *flags(networks)) == 2

    assert "not checkable" in capsys.readouterr().out
    assert snapshot(tmp_path) == before
