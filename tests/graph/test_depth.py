import json
import shutil

import cv2
import numpy as np
import pandas as pd
import pytest

import scrubtrack
from scrubtrack import UserError
from scrubtrack.archive.selection import select
from scrubtrack.archive.tree import Archive
from scrubtrack.store.paths import StoragePath
from scrubtrack_operators.model.camera import Camera, Rig
from scrubtrack_operators.model.depth import depth_of
from scrubtrack_operators.perception.pictorial.finder import Found
from scrubtrack_operators.sources.calibration.native import calibration_text
from scrubtrack_operators.training.coco_reader import read_labels
from tests.graph.command import call
from tests.graph.recordings import FPS, front_rig, tables, walker, walker_error_m, write_video
from tests.graph.rgbd import (
    CAMERA,
    depth_mm,
    film_rgbd,
    write_depth_images,
    write_depth_video,
    write_parts_model,
)
from tests.perception.tiny_networks import box_around
from tests.shared import shared

FRAMES = 8


@pytest.fixture(scope="module")
def master(tmp_path_factory):
    return film_rgbd(tmp_path_factory.mktemp("rgbd") / "case", FRAMES)


@pytest.fixture
def case(tmp_path, master):
    return shutil.copytree(master, tmp_path / "case")


@pytest.fixture
def colour(case):
    """The recording, for a test to give other depth."""
    shutil.rmtree(case / "cam2.depth")
    return case


@pytest.fixture
def run(case, tmp_path, networks, work):
    def run(**how):
        [status] = scrubtrack.run(case, tmp_path / "out", **networks | how).recordings
        return status.reason or tmp_path / "out" / "case"

    return run


def numbered(numbers, size=(64, 48)):
    """Flat depth pictures, whose millimetres tell their number."""
    return [np.full(size[::-1], 2000 + number, np.uint16) for number in numbers]


def depth_numbers(case, from_s=0):
    """The number of the depth that each colour picture gets."""
    [recording] = select(Archive(StoragePath.parse(case)))
    pictures = (each for own in recording.source.clips for _, each in own.clip.pictures(from_s))
    return [None if m is None else round(1000 * m[0, 0]) - 2000 for m in map(depth_of, pictures)]


def test_one_camera_with_depth_is_enough_from_check_to_report(case, run, capsys):
    assert call("check", case) == 0
    assert "video + depth" in capsys.readouterr().out
    result = run()
    assert walker_error_m(result) < 0.05
    found = tables(result)
    assert len(found["poses3d"]) == FRAMES
    assert found["frames"]["has_depth"].to_pylist() == [True] * FRAMES
    nose_m = (walker(0)[0] - CAMERA.centre) @ CAMERA.rotation[2]
    assert found["keypoints"]["nose_depth_m"][0].as_py() == pytest.approx(nose_m - 0.05, abs=0.03)
    assert call("report", result.parent) == 0
    assert scrubtrack.read_table(result.parent, "timeline")["people"].to_pylist() == [1]


def test_exported_labels_keep_their_depth_through_a_tool_that_drops_its_name(run, tmp_path):
    assert call("export", run(), "--coco", tmp_path / "labels", "--frames", 1) == 0
    [file] = (tmp_path / "labels").rglob("*.json")
    document = json.loads(file.read_text())
    del document["images"][0]["depth_file_name"]
    file.write_text(json.dumps(document))
    [picture] = read_labels([tmp_path / "labels"], joints=True).pictures
    assert (1000 * picture.read_depth()[::2, ::2]).round().tolist() == depth_mm(4).tolist()


def test_stored_depth_gives_the_same_poses_again(run, tmp_path):
    result = run()
    assert scrubtrack.run(result, tmp_path / "again").ok
    assert tables(tmp_path / "again" / "case") == tables(result)

    keypoints = pd.read_parquet(result / "keypoints.parquet")
    keypoints[keypoints.filter(like="_depth_m").columns] *= 1000
    keypoints.to_parquet(result / "keypoints.parquet")
    assert "which are not metres" in scrubtrack.check(result)[0].problem


def test_other_depth_repeats_the_camera_stage_and_nothing_else_does(case, run, work):
    run()
    work.take()
    run(settings={"fusion": {"smoothing_s": 0}})
    assert work.take() == ([], ["case"])
    cv2.imwrite(str(case / "cam2.depth" / "0000.png"), depth_mm(1))
    run()
    assert work.take() == (["case"], ["case"])


def test_a_damaged_depth_picture_is_not_an_empty_room(case, run):
    (case / "cam2.depth" / "0005.png").write_bytes(b"not a picture")
    frames = tables(run())["frames"].to_pandas()
    assert frames.has_picture.all()
    assert frames.frame[~frames.has_depth].tolist() == [5]


def test_lossless_video_goes_with_the_colour_by_its_stamps(colour):
    write_depth_video(colour / "Cam2_Depth.mkv", numbered(range(2 * FRAMES)), fps=2 * FPS)
    assert depth_numbers(colour) == list(range(0, 2 * FRAMES, 2))
    assert depth_numbers(colour, from_s=5 / FPS) == [10, 12, 14]


def test_as_many_images_as_pictures_go_one_for_one_whatever_their_first_number(colour):
    names = [f"d{number + 1}.png" for number in range(FRAMES)]
    write_depth_images(colour / "cam2.depth", numbered(range(FRAMES)), names)
    assert depth_numbers(colour) == list(range(FRAMES))


def test_fewer_images_need_a_rate_and_stale_depth_is_not_used(colour):
    write_depth_images(colour / "cam2.depth", numbered(range(4)))
    assert "Set depth_fps in [input.cameras.cam2]" in scrubtrack.check(colour)[0].problem
    (colour / "scrubtrack.toml").write_text("input.cameras.cam2.depth_fps = 25")
    assert depth_numbers(colour) == [0, 1, 2, 3, None, None, None, None]
    assert "cam2 has no depth from 0.16 s to 0.32 s." in scrubtrack.check(colour)[0].notes


def write_numbered(case, numbers):
    write_depth_images(case / "cam2.depth", numbered(numbers), [f"{n}.png" for n in numbers])


def colour_as_images(case, numbers):
    (case / "cam2.mp4").unlink()
    write_depth_images(case / "cam2", numbered(numbers), [f"{n}.png" for n in numbers])


@pytest.mark.parametrize("beside_images", [False, True])
@pytest.mark.parametrize("numbers", [range(0, 40, 5), [33 * n + n % 2 for n in range(FRAMES)]])
def test_as_many_images_go_one_for_one_whatever_their_step(colour, numbers, beside_images):
    if beside_images:
        colour_as_images(colour, numbers)
    write_numbered(colour, numbers)
    assert depth_numbers(colour) == list(numbers)


def test_depth_whose_first_numbers_are_missing_starts_late(colour):
    write_numbered(colour, range(3, FRAMES))
    (colour / "scrubtrack.toml").write_text("input.cameras.cam2.depth_fps = 25")
    assert depth_numbers(colour) == [None, None, None, 3, 4, 5, 6, 7]
    assert "3.png is taken to go with picture 3" in scrubtrack.check(colour)[0].notes[0]


def test_a_damaged_or_blank_picture_keeps_its_place_and_is_no_depth(colour):
    write_numbered(colour, range(FRAMES))
    (colour / "cam2.depth" / "0.png").write_bytes(b"not a picture")
    cv2.imwrite(str(colour / "cam2.depth" / "4.png"), np.zeros((48, 64), np.uint16))
    assert depth_numbers(colour) == [None, 1, 2, 3, None, 5, 6, 7]


@pytest.mark.parametrize("beside_images", [False, True])
def test_video_of_as_many_pictures_goes_one_for_one_whatever_its_rate(colour, beside_images):
    if beside_images:
        colour_as_images(colour, range(FRAMES))
    write_depth_video(colour / "cam2.depth.mkv", numbered(range(FRAMES)), fps=10)
    assert depth_numbers(colour) == list(range(FRAMES))


def test_depth_of_nothing_but_holes_is_noted(colour):
    write_depth_images(colour / "cam2.depth", [np.zeros((48, 64), np.uint16)] * FRAMES)
    assert "cam2.depth is blank" in scrubtrack.check(colour)[0].notes[0]


def test_video_of_another_count_is_not_laid_on_an_assumed_rate(colour):
    colour_as_images(colour, range(FRAMES))
    write_depth_video(colour / "cam2.depth.mkv", numbered(range(5)), fps=10)
    assert "Set fps in [input]: to 10 " in scrubtrack.check(colour)[0].problem
    (colour / "scrubtrack.toml").write_text("input.fps = 10")
    assert depth_numbers(colour) == [0, 1, 2, 3, 4, None, None, None]


def test_segments_and_dated_images_meet_on_one_clock(colour):
    (colour / "cam2").mkdir()
    for start in ("08-30-15", "08-30-20"):
        shutil.copy(colour / "cam2.mp4", colour / "cam2" / f"2024-04-12_{start}.mp4")
    (colour / "cam2.mp4").unlink()
    (colour / "scrubtrack.toml").write_text("input.cameras.cam2.offset_s = 3")
    names = [f"2024-04-12_08-30-{second}.005.png" for second in (14, 15, 20)]
    write_depth_images(colour / "cam2.depth", numbered(range(3)), names)
    assert depth_numbers(colour) == [1, 1, *6 * [None], 2, 2, *6 * [None]]


def as_images(convert):
    return lambda case: write_depth_images(
        case / "cam2.depth", [convert(depth_mm(0, scale=0.1))] * FRAMES
    )


BAD_DEPTH = {
    "not of 16-bit grey": as_images(lambda mm: (mm // 32).astype(np.uint8)),
    "stretched to 16 bits": as_images(lambda mm: mm // 32 * 257),
    "may be in centimetres": as_images(lambda mm: mm // 10),
    "may be in metres": lambda case: write_depth_images(
        case / "cam2.depth", [depth_mm(0, scale=0.1) // 1000 * (n != 4) for n in range(FRAMES)]
    ),
    "holds no 16-bit PNG": lambda case: (case / "cam2.depth").mkdir(),
    "fractions of a millimetre": as_images(lambda mm: mm * 5),
    "can't be aligned": as_images(lambda mm: mm[:, :40]),
    "yuv444p video, not lossless": lambda case: write_video(
        case / "cam2.depth.mp4", [np.zeros((48, 64, 3), np.uint8)] * FRAMES
    ),
}


@pytest.mark.parametrize("cause", BAD_DEPTH)
def test_depth_that_cannot_be_used_is_refused_with_its_cause(colour, cause):
    BAD_DEPTH[cause](colour)
    assert cause in scrubtrack.check(colour)[0].problem


def test_depth_can_be_passed_over(archive):
    BAD_DEPTH["not of 16-bit grey"](archive / "lab1" / "case-1")
    (archive / "scrubtrack.toml").write_text("input.depth = false")
    [found] = scrubtrack.check(archive)
    assert [camera.has_depth for camera in found.cameras] == [False] * 3


def test_depth_that_the_other_cameras_contradict_is_left_out(archive, networks, tmp_path, work):
    for camera, factor in zip(front_rig(), (1, 1.25), strict=False):
        pictures = [(factor * depth_mm(n, camera, 0.25)).astype(np.uint16) for n in range(16)]
        write_depth_images(archive / "lab1" / "case-1" / f"{camera.name}.depth", pictures)
    findings = scrubtrack.run(archive, tmp_path / "out", **networks).manifest("lab1/case-1")
    [finding] = (each for each in findings.survey.findings if each.kind == "depth")
    assert "cam2 puts people about 1.2" in finding.message
    result = tmp_path / "out" / "lab1" / "case-1"
    assert walker_error_m(result) < 0.02
    frames = tables(result)["frames"].to_pandas()
    assert set(frames.camera[frames.has_depth]) == {"cam1"}


@pytest.mark.parametrize("life_size", [0, 2])
def test_a_lone_camera_whose_depth_makes_giants_shows_no_empty_room(colour, run, life_size):
    factors = life_size * [1] + (FRAMES - life_size) * [1.9]
    pictures = [(by * depth_mm(frame)).astype(np.uint16) for frame, by in enumerate(factors)]
    write_depth_images(colour / "cam2.depth", pictures)
    result = run()
    assert "times an adult's size" in (result / "manifest.json").read_text()
    assert not any(tables(result)["frames"]["has_depth"].to_pylist())


def test_the_thesis_method_says_that_it_has_no_use_for_depth(archive, run):
    assert "jiang2022 takes two" in run(method="jiang2022")
    write_depth_images(archive / "lab1" / "case-1" / "cam2.depth", numbered(range(16)))
    (archive / "scrubtrack.toml").write_text("method = 'jiang2022'")
    assert "makes no use of depth" in " ".join(scrubtrack.check(archive)[0].notes)


class KnowingFinder:
    """In the parts model's place: it knows where the walker starts."""

    def __init__(self, model):
        self.model = model

    def find(self, bgr, depth_m, max_people):
        assert (bgr is not None) == self.model.needs_colour
        xy = CAMERA.scaled(depth_m.shape[1] / CAMERA.size[0]).project(walker(0))
        columns = box_around(xy), 0.9, xy, np.full(len(xy), 0.9)
        return Found(*(np.float32([column]) for column in columns))

    def within(self, bgr, depth_m, boxes):
        return self.find(bgr, depth_m, 1)[np.zeros(len(boxes), int)]


@pytest.fixture
def parts(tmp_path, monkeypatch):
    monkeypatch.setattr(
        "scrubtrack_operators.perception.pictorial.stage.PartsFinder", KnowingFinder
    )
    return write_parts_model(tmp_path / "hdd.npz", "hdd")


def test_depth_alone_goes_through_a_parts_model_that_the_archive_names(colour, run, parts):
    (colour / "cam2.mp4").unlink()
    write_depth_images(colour / "cam2.depth", [depth_mm(0)] * FRAMES)
    assert "cam2 has depth and no colour" in run()
    (colour / "scrubtrack.toml").write_text("pose = '../hdd.npz'")
    result = run(detector=None, pose=None)
    assert len(tables(result)["poses3d"]) == FRAMES
    assert tables(result)["poses3d"]["nose_x"].to_numpy() == pytest.approx(
        walker(0)[0, 0], abs=0.05
    )
    assert call("render", result.parent) == 0


def test_a_parts_model_takes_a_detector_only_when_one_is_named(run, parts, networks, tmp_path):
    def detector(**named):
        run(**{"detector": None, "pose": None} | named)
        manifest = (tmp_path / "out" / "case" / "manifest.json").read_text()
        return json.loads(manifest)["models"]["detector"]["name"]

    assert detector(**networks) == str(networks["detector"])
    assert detector(pose=parts) == detector() == str(parts)
    assert detector(detector=networks["detector"]) == str(networks["detector"])
    assert detector(pose=parts) == str(networks["detector"])


def test_a_picture_that_a_depth_model_cannot_search_is_missing_video(case, run, parts):
    (case / "cam2.depth" / "0005.png").unlink()
    (case / "scrubtrack.toml").write_text("input.cameras.cam2.depth_fps = 25")
    frames = tables(run(detector=None, pose=parts))["frames"].to_pandas()
    assert frames.frame[~frames.has_picture].tolist() == [5]


def test_a_model_that_needs_what_a_camera_lacks_is_refused_first(archive, parts, tmp_path, work):
    [status] = scrubtrack.run(archive, tmp_path / "out", pose=parts).recordings
    assert "cam1, cam2, cam3 have no depth" in status.reason
    assert work.take() == ([], [])
    parts.write_bytes(b"junk")
    with pytest.raises(UserError, match="is not a parts model"):
        scrubtrack.run(archive, tmp_path / "out", pose=parts)


def test_four_real_people_stand_upright_at_their_size(tmp_path, work):
    for name, folder in (("color.png", "cam1"), ("depth.png", "cam1.depth")):
        (tmp_path / "case" / folder).mkdir(parents=True)
        shutil.copy(shared(f"data/rgbd_frame/{name}"), tmp_path / "case" / folder)
    matrix = np.array([[1392.45, 0, 944.45], [0, 944.87, 546.71], [0, 0, 1]])
    camera = Camera("cam1", (1920, 1080), matrix, np.zeros(5), np.eye(3), np.zeros(3))
    (tmp_path / "case" / "calibration.toml").write_text(calibration_text(Rig((camera,))))
    detector, pose = shared("models/yolox_nano.onnx"), shared("models/tinypose_256x192.onnx")
    scrubtrack.run(tmp_path / "case", tmp_path / "out", detector=detector, pose=pose)
    poses = pd.read_parquet(tmp_path / "out" / "case" / "poses3d.parquet")
    x, y, z = (
        poses[[f"left_ankle_{axis}", f"right_ankle_{axis}"]].mean(axis=1) - poses[f"head_{axis}"]
        for axis in "xyz"
    )
    assert y.between(1.4, 1.85).tolist() == [True] * 4
    assert (np.hypot(x, z) < 0.2 * y).all()
