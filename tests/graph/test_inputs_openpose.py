"""Folders of OpenPose JSON."""

import json

import numpy as np
import pyarrow.parquet as pq
import pytest

import scrubtrack
from scrubtrack.archive.selection import select
from scrubtrack.archive.tree import Archive
from scrubtrack.store.paths import StoragePath
from scrubtrack_operators.model.skeleton import COCO_17
from scrubtrack_operators.model.timeline import WHOLE, Window
from scrubtrack_operators.sources.calibration.native import calibration_text
from tests.graph.recordings import front_rig, tables, walker, walker_error_m
from tests.shared import shared

_ARMS = "right_shoulder right_elbow right_wrist left_shoulder left_elbow left_wrist"
_LEGS = "right_hip right_knee right_ankle left_hip left_knee left_ankle"
_FACE = "right_eye left_eye right_ear left_ear"
_PAIRS = " ".join(COCO_17.joints[5:11]), " ".join(COCO_17.joints[11:])
_BLAZE_FACE = "nose - left_eye - - right_eye - left_ear right_ear - -"
_LEFT_ARM_FIRST = "left_shoulder left_elbow left_wrist right_shoulder right_elbow right_wrist"
MODELS = {
    "BODY_25": f"nose neck {_ARMS} mid_hip {_LEGS} {_FACE}".split() + ["foot"] * 6,
    "BODY_25B": [*COCO_17.joints, *["other"] * 8],
    "COCO": f"nose neck {_ARMS} {_LEGS} {_FACE}".split(),
    "Halpe": [*COCO_17.joints, *["other"] * 9],
    "BODY_135": [*COCO_17.joints, *["other"] * 118],
    "Halpe-136": [*COCO_17.joints, *["other"] * 119],
    "BlazePose": f"{_BLAZE_FACE} {_PAIRS[0]} - - - - - - {_PAIRS[1]} - - - -".split(),
    "Human3.6M": f"pelvis {_LEGS} spine neck nose head {_LEFT_ARM_FIRST}".split(),
}


def openpose_room(folder, model="BODY_25", frames=range(10), suffix=""):
    folder.mkdir()
    (folder / "calibration.toml").write_text(calibration_text(front_rig()))
    for camera in front_rig():
        (own := folder / f"{camera.name}{suffix}").mkdir()
        for frame in frames:
            pixels = dict(zip(COCO_17.joints, camera.project(walker(frame / 25)), strict=True))
            pixels["neck"] = (pixels["left_shoulder"] + pixels["right_shoulder"]) / 2
            pixels["pelvis"] = (pixels["left_hip"] + pixels["right_hip"]) / 2
            points = [[*pixels[n], 0.9] if n in pixels else [0, 0, 0] for n in MODELS[model]]
            text = json.dumps({"people": [{"pose_keypoints_2d": np.ravel(points).tolist()}]})
            (own / f"{camera.name}_{frame:012}_keypoints.json").write_text(text)
    return folder


def read(folder, window=WHOLE):
    [found] = select(Archive(StoragePath.parse(folder)))
    [views] = found.source.read(found.calibration.rig.names, window)
    return views


def test_folders_of_json_become_one_track_at_the_true_place(tmp_path, work):
    room = openpose_room(tmp_path / "room", suffix="_json")
    (room / "cam2_json/cam2_000000000003_keypoints.json").unlink()
    (room / "cam2_json/cam2_000000000004_keypoints.json").write_text("")
    (room / "cam2_json/cam2_000000000005_keypoints.json").write_text('{"people": []}')
    (room / "cam1.mp4").touch()
    (room / "overview.mp4").touch()

    notes = scrubtrack.run(room, tmp_path / "out").manifest("room").notes

    frames = tables(tmp_path / "out/room")["frames"].to_pandas()
    assert walker_error_m(tmp_path / "out/room") < 0.02
    assert frames[~frames.has_picture][["camera", "frame"]].values.tolist() == [
        ["cam2", 3],
        ["cam2", 4],
    ]
    assert any("25 numbers a second are assumed" in note for note in notes)


@pytest.mark.parametrize("model", MODELS)
def test_each_models_joints_are_found_by_their_number_and_their_places(tmp_path, model):
    views = read(openpose_room(tmp_path / "room", model, frames=[0]))

    expected = front_rig()["cam1"].project(walker(0))
    expected[[joint not in MODELS[model] for joint in COCO_17.joints]] = np.nan
    assert views.detections.xy[0] == pytest.approx(expected, nan_ok=True)


@pytest.mark.parametrize(
    ("layout", "cause"), [("COCO", "in the order of human36m"), ("body_25", "has 17 points")]
)
def test_a_layout_that_the_people_belie_is_refused(tmp_path, layout, cause):
    room = openpose_room(tmp_path / "room", "Human3.6M")
    (room / "scrubtrack.toml").write_text(f"[input]\nlayout = '{layout}'")

    assert cause in scrubtrack.check(room)[0].problem


def test_points_in_no_known_order_are_refused(tmp_path, monkeypatch):
    monkeypatch.setitem(MODELS, "sorted", sorted(COCO_17.joints))

    assert "set layout" in scrubtrack.check(openpose_room(tmp_path / "room", "sorted"))[0].problem


def test_every_fifth_frame_keeps_its_number_at_the_set_rate(tmp_path):
    room = openpose_room(tmp_path / "room", frames=range(100, 125, 5))
    (room / "scrubtrack.toml").write_text("[input]\nfps = 50")

    views = read(room, Window(2.05, 2.35))

    assert (views.frame.tolist(), views.has_picture.all()) == ([105, 110, 115], True)
    assert views.time_s == pytest.approx([2.1, 2.2, 2.3])


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('{"people": [{"pose_key', "is not as OpenPose writes it"),
        ('{"shapes": []}', "it lacks 'people'"),
        ('{"people": [{"pose_keypoints_2d": [1, 2, 3]}]}', "has 1 points a person"),
    ],
)
def test_a_file_that_cannot_be_read_is_named(tmp_path, text, cause):
    room = openpose_room(tmp_path / "room", frames=range(2))
    (room / "cam3/cam3_000000000001_keypoints.json").write_text(text)

    problem = scrubtrack.check(room)[0].problem

    assert "cam3_000000000001_keypoints.json" in problem
    assert cause in problem


def test_shelf_as_openpose_wrote_it_equals_its_table():
    table = pq.read_table(shared("data/shelf/keypoints.parquet")).to_pandas()
    table = table[table.frame < 325].sort_values(["frame", "camera"], kind="stable")

    found = read(shared("data/shelf_openpose")).detections

    xy = table[[f"{joint}_{axis}" for joint in COCO_17.joints for axis in "xy"]].to_numpy()
    assert found.frame.tolist() == (table.frame - 300).tolist()
    np.testing.assert_allclose(found.xy.reshape(xy.shape), xy)
