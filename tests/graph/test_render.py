import shutil
from unittest.mock import patch

import av
import cv2
import numpy as np
import pytest

import scrubtrack
from scrubtrack import UserError
from scrubtrack.results.finding import finished_folders
from scrubtrack.results.result import Result
from scrubtrack.store.manifest import Manifest
from scrubtrack.store.paths import StoragePath
from scrubtrack_operators.analysis.tracks import Tracks
from scrubtrack_operators.model.detections import Detections
from scrubtrack_operators.model.skeleton import COCO_17
from scrubtrack_operators.model.timeline import Window
from scrubtrack_operators.sources.video.framing import Framing
from scrubtrack_operators.survey.cameras.corrections import Correction, placed
from scrubtrack_operators.survey.cameras.findings import CameraCheck, Finding, SurveyReport
from scrubtrack_operators.visualization.drawing import colour
from scrubtrack_operators.visualization.rendering.camera_tile import CameraTile
from scrubtrack_operators.visualization.rendering.frame import ReplayFrame
from tests.analysis.scenes import STANDING, Scene
from tests.graph.command import call
from tests.graph.recordings import SIZE, front_rig, walker

CASE = "lab1/case-1"
CAMERA = front_rig()["cam2"]
HEAD_X, HEAD_Y = CAMERA.project(STANDING[0]).round().astype(int)
NOISE = np.random.default_rng(0).integers(0, 256, (*SIZE[::-1], 3), np.uint8)
NOBODY, NOTHING = Tracks.empty(), Detections.empty(len(COCO_17))


@pytest.fixture
def out(tmp_path, archive, networks, work):
    assert scrubtrack.run(archive, tmp_path / "out", **networks).ok
    return tmp_path / "out"


def pictures(file):
    with av.open(str(file)) as video:
        return [frame.to_ndarray(format="bgr24") for frame in video.decode(video=0)]


def tile(exposure, people=NOBODY, found=NOTHING, turns=0):
    scene, size = Scene(1), SIZE[::-1] if turns else SIZE
    view = CameraTile(
        0, Correction(CAMERA), Framing(size, turns, 1), scene.floor, COCO_17, exposure, {}
    )
    picture = np.ascontiguousarray(np.rot90(NOISE, turns))
    return view.draw(ReplayFrame(0, np.ones(1, bool), [picture], found, people), size)


def somebody():
    return Tracks.concatenate(Scene(1).add(3, (0, 0, 0), (0.1, 0, 0)).parts)


def detail(picture, x, y):
    """About 85 for noise, and near 0 where it is blurred."""
    return np.abs(np.diff(picture[y - 3 : y + 3, x - 4 : x + 4].astype(int), axis=1)).mean()


def test_by_default_nothing_is_left_to_see_though_nobody_was_detected():
    assert np.abs(np.diff(tile("blurred")[40:].astype(int), axis=1)).max() < 5
    np.testing.assert_array_equal(tile("clear")[40:], NOISE[40:])


def test_a_face_that_only_the_other_cameras_found_is_blurred():
    drawn = tile("faces-blurred", people=somebody())
    assert detail(drawn, HEAD_X + 20, HEAD_Y) < 5 < 50 < detail(drawn, 600, 400)


def test_a_detection_with_no_face_has_the_top_of_its_box_blurred():
    zero, xy = np.zeros(1, int), np.full((1, len(COCO_17), 2), np.nan)
    box = np.array([[400.0, 100, 480, 400]])
    drawn = tile("faces-blurred", found=Detections(zero, zero, zero, zero, box, xy, xy[..., 0]))
    assert detail(drawn, 440, 125) < 5 < 50 < detail(drawn, 440, 300)


@pytest.mark.parametrize("turns", [0, 1])
def test_a_pose_is_drawn_in_its_persons_colour_where_the_camera_sees_it(turns):
    drawn = np.rot90(tile("blurred", people=somebody(), turns=turns), -turns)
    assert f"#{drawn[HEAD_Y, HEAD_X, ::-1].tobytes().hex()}" == colour(3)


def test_the_command_writes_a_frame_for_each_of_the_results(out, capsys):
    assert call("render", out, CASE, "--start", 0.2, "--end", 0.4) == 0
    frames = pictures(out / CASE / "render-blurred-from-0.2s-to-0.4s.mp4")
    assert (len(frames), frames[0].shape) == (5, (960, 1280, 3))
    person = np.frombuffer(bytes.fromhex(colour(0)[1:]), np.uint8)[::-1].astype(int)
    drawn = np.abs(frames[0] - person).max(axis=2) < 30
    assert (drawn.reshape(2, 480, 2, 640).sum(axis=(1, 3)) > 100).all()


def test_the_pictures_are_those_that_the_run_saw_also_after_a_late_start_and_an_upgrade(
    tmp_path, archive, networks, work, monkeypatch
):
    settings = {"input": {"cameras": {"cam2": {"offset_s": 0.08}}}}
    scrubtrack.run(archive, tmp_path / "out", **networks, settings=settings, start_s=0.2)
    frames = scrubtrack.read_table(tmp_path / "out", "frames").to_pandas()
    [number] = frames.query("camera == 'cam2' and frame == 10").camera_frame
    monkeypatch.setattr("scrubtrack.archive.feeds._CAMERA_STAGE_REVISION", -1)
    reader = Result.open(finished_folders(StoragePath.parse(tmp_path / "out"))[CASE]).pictures()
    np.testing.assert_array_equal(
        reader.read(1, number)[0].bgr, pictures(archive / CASE / "cam2.mp4")[8]
    )


def surveyed(out, **report):
    file = StoragePath.parse(out / CASE / "manifest.json")
    Manifest.load(file).model_copy(update={"survey": SurveyReport(**report)}).save(file)


def test_poses_and_blurred_heads_follow_a_camera_that_was_knocked_midway(out):
    knocked = placed(CAMERA, cv2.Rodrigues(np.array([0, 0.15, 0]))[0] @ CAMERA.rotation)
    knock = Finding("knock", ("cam2",), "", Window(0.04), rotation=knocked.rotation.tolist())
    surveyed(out, corrected=True, findings=(knock,))
    with patch("scrubtrack_operators.visualization.rendering.camera_tile.blur_heads") as blur:
        scrubtrack.render(out, pixels="faces-blurred", end_s=0.06)
    # By frame, camera, and whether the head was detected or tracked.
    heads = np.reshape([each.args[1][0, :2] for each in blur.call_args_list], (2, 3, 2, 2))
    for own, camera in zip(heads[:, 1], (CAMERA, knocked), strict=True):
        np.testing.assert_allclose(own, [camera.project(walker(0)[:5].mean(axis=0))] * 2, atol=10)


def test_poses_and_blurred_heads_are_mirrored_for_a_camera_that_records_a_mirror_image(out):
    surveyed(out, corrected=True, findings=(Finding("mirror", ("cam1",), ""),))
    with patch("scrubtrack_operators.visualization.rendering.camera_tile.blur_heads") as blur:
        scrubtrack.render(out, pixels="faces-blurred", start_s=0.59, end_s=0.61)
    x, y = front_rig()["cam1"].project(walker(0.6)[:5].mean(axis=0))
    assert abs(x - SIZE[0] / 2) > 20
    for own in blur.call_args_list[:2]:
        np.testing.assert_allclose(own.args[1][0, :2], (SIZE[0] - x, y), atol=10)


@pytest.mark.parametrize("verdict", ["faulty", "left out"])
def test_a_camera_whose_calibration_is_wrong_is_blurred_whole(out, verdict):
    surveyed(out, cameras=(CameraCheck("cam1", verdict, 0, 0),))
    with patch(
        "scrubtrack_operators.visualization.rendering.camera_tile.blurred", side_effect=np.copy
    ) as whole:
        made = scrubtrack.render(out, pixels="faces-blurred", end_s=0.01)
    assert (whole.call_count, made.frames) == (1, 1)
    assert made.notes[-1].startswith("cam1 is blurred whole")


def test_without_the_right_video_only_poses_are_drawn(out, archive):
    shutil.copy(archive / CASE / "cam1.mp4", archive / CASE / "cam2.mp4")
    with pytest.raises(UserError, match="have changed or gone"):
        scrubtrack.render(out, pixels="clear")
    shutil.rmtree(archive)
    made = scrubtrack.render(out, end_s=0.1)
    assert (made.file.name, made.frames) == ("render-none-to-0.1s.mp4", 3)
    assert "drawn on a plain ground" in made.notes[-1]
