import pickle
import subprocess
import sys

import numpy as np
import onnx
import pytest
from pydantic import ValidationError

from scrubtrack_operators.model.detections import NO_TRACK, Detections
from scrubtrack_operators.model.errors import UserError
from scrubtrack_operators.model.pictures import Bitmap, Pictures
from scrubtrack_operators.model.skeleton import COCO_17, UPPER_BODY_9
from scrubtrack_operators.perception.camera_state import CameraState
from scrubtrack_operators.perception.settings import PerceptionSettings
from tests.perception.tiny_networks import (
    assert_identical,
    draw,
    stand_in,
    write_decoding_detector,
    write_detector,
    write_pose,
)

FRAMES = 7
STARTS = np.array([[60, 40, 180, 330], [440, 100, 530, 300]])
BOXES = STARTS + np.arange(FRAMES)[:, None, None] * [6, 2, 6, 2]
JOINTS = np.array([[stand_in(box) for box in boxes] for boxes in BOXES])


def film(bgr):
    return Pictures(100 + np.arange(len(bgr)), np.arange(len(bgr)) / 25, tuple(map(Bitmap, bgr)))


WALK = film([draw((640, 360), *people) for people in zip(JOINTS, BOXES, strict=True)])


def perceive(perception, pictures=WALK):
    return perception.step(pictures, CameraState(PerceptionSettings(detect_every_s=0)))


def left_to_right(found):
    return found[np.lexsort([found.box[:, 0], found.frame])]


def test_people_are_found_where_they_were_drawn_from_their_first_picture(load):
    perception = load()
    found = left_to_right(perceive(perception))
    assert perception.skeleton == COCO_17
    assert perception.devices == "detector on cpu (ONNX Runtime), pose on cpu (ONNX Runtime)"
    assert found.frame.tolist() == np.repeat(WALK.frame, 2).tolist()
    assert found.track.tolist() == [NO_TRACK] * 2 + [0, 1] * (FRAMES - 1)
    np.testing.assert_allclose(found.box, BOXES.reshape(-1, 4), atol=1)
    np.testing.assert_allclose(found.xy, JOINTS.reshape(-1, 17, 2), atol=1)
    assert_identical(found[:0], Detections.empty(17))


@pytest.mark.parametrize("size", [(1080, 1920), (333, 211), (200, 200)])
@pytest.mark.parametrize("detector_size_px", [None, 512])
def test_pixels_are_the_pictures_own_at_any_size(load, size, detector_size_px):
    box = np.round(np.array([0.3, 0.1, 0.7, 0.9]) * np.tile(size, 2))
    picture = draw(size, [stand_in(box)], [box], dot_px=size[1] / 70)
    found = perceive(load(detector_size_px=detector_size_px), film([picture]))
    np.testing.assert_allclose(found.box, [box], atol=max(size) / 300)
    np.testing.assert_allclose(found.xy, [stand_in(box)], atol=size[1] / 200)


@pytest.mark.parametrize("count", [0, 3])
def test_an_empty_room_gives_no_rows(load, count):
    assert_identical(perceive(load(), film([draw((64, 48))] * count)), Detections.empty(17))


def test_a_hidden_joint_is_missing(load):
    joints = stand_in(STARTS[0])
    joints[9] = np.nan
    found = perceive(load(), film([draw((640, 360), [joints])]))
    assert np.flatnonzero(np.isnan(found.xy[0, :, 0])).tolist() == [9]
    assert np.flatnonzero(found.confidence[0] == 0).tolist() == [9]


def test_poor_boxes_without_a_track_and_boxes_beyond_the_limit_are_dropped(load):
    settings = PerceptionSettings(person_score=0.95)
    assert len(load(person_score=0.95).step(WALK, CameraState(settings))) == 0
    assert len(perceive(load(max_people=1))) == FRAMES


def test_another_process_gives_the_same_bits_without_torch(load, tmp_path):
    expected = perceive(load())
    script = """
import pickle, sys
from pathlib import Path
from scrubtrack_operators.perception import catalogue, presets, settings
assert not {"onnxruntime", "trackers", "pooch"} & set(sys.modules)
from scrubtrack_operators.perception.pipeline import Perception, CameraState
files = [catalogue.locate(f"{role}.onnx", role, Path()) for role in ("detector", "pose")]
defaults = settings.PerceptionSettings(detect_every_s=0)
perception = Perception(*files, defaults, device="cpu", threads=1)
found = perception.step(pickle.load(sys.stdin.buffer), CameraState(defaults))
assert not {"torch", "mmengine", "mmdet", "mmpose", "ray"} & set(sys.modules)
pickle.dump(found, sys.stdout.buffer)
"""
    command = [sys.executable, "-c", script]
    output = subprocess.check_output(command, input=pickle.dumps(WALK), cwd=tmp_path)
    assert_identical(pickle.loads(output), expected)


@pytest.mark.parametrize("batch", [1, 4])
def test_exports_of_fixed_batch_and_size_give_the_same(load, tmp_path, batch):
    detector = write_detector(tmp_path / "d.onnx", batch=batch, fixed_size=True)
    pose = write_pose(tmp_path / "p.onnx", batch=batch)
    assert_identical(perceive(load(detector, pose)), perceive(load()))
    with pytest.raises(UserError, match=r"d\.onnx takes only 320×320.*detector_size_px is 640"):
        load(detector, detector_size_px=640)


def test_models_in_each_others_places_are_named(load, tmp_path):
    with pytest.raises(UserError, match=r"p\.onnx is not a detector.*--pose"):
        load(detector=write_pose(tmp_path / "p.onnx"))
    with pytest.raises(UserError, match=r"d\.onnx is not a pose model.*--detector"):
        load(pose=write_detector(tmp_path / "d.onnx"))


@pytest.mark.parametrize("kept_bytes", [0, 1000])
def test_a_truncated_file_is_named(load, tmp_path, kept_bytes):
    path = write_pose(tmp_path / "p.onnx")
    path.write_bytes(path.read_bytes()[:kept_bytes])
    with pytest.raises(UserError, match=r"p\.onnx can't be loaded.*copy it again"):
        load(pose=path)


@pytest.mark.parametrize(
    ("added", "cause"), [([160, 160, 0, 0, 0, 0], "decoded boxes"), ([0] * 4 + [-9] * 2, "scores")]
)
def test_a_detector_exported_another_way_is_refused(load, tmp_path, added, cause):
    path = write_detector(tmp_path / "d.onnx")
    model = onnx.load(path)
    graph, output = model.graph, model.graph.output[0]
    graph.initializer.append(onnx.numpy_helper.from_array(np.float32(added), "added"))
    graph.node.append(onnx.helper.make_node("Add", [output.name, "added"], ["other"]))
    output.name = "other"
    onnx.save(model, path)
    with pytest.raises(UserError, match=rf"d\.onnx gives {cause}"):
        load(path)


@pytest.mark.parametrize("entry", [{"decoding": "simcc"}, {"blur_kernel": 4}, {"margin": "wide"}])
def test_bad_metadata_is_named(load, tmp_path, entry):
    with pytest.raises(UserError, match=f"metadata has {next(iter(entry))}"):
        load(pose=write_pose(tmp_path / "p.onnx", metadata=entry))


@pytest.mark.parametrize(
    ("joints", "setting"),
    [(UPPER_BODY_9.joints, None), (9, "upper-body-9"), (9, list(UPPER_BODY_9.joints))],
)
def test_the_model_or_a_setting_names_the_joints(load, tmp_path, joints, setting):
    perception = load(pose=write_pose(tmp_path / "p.onnx", joints=joints), skeleton=setting)
    drawn = stand_in(STARTS[0], joints=9)
    assert perception.skeleton == UPPER_BODY_9
    found = perceive(perception, film([draw((640, 360), [drawn])]))
    np.testing.assert_allclose(found.xy, [drawn], atol=1)


@pytest.mark.parametrize(
    ("setting", "cause"),
    [(None, "does not name them"), ("coco-17", "names 17"), (["head"] * 9, "twice")],
)
def test_joints_are_never_guessed(load, tmp_path, setting, cause):
    with pytest.raises(UserError, match=f"{cause}.*Set skeleton"):
        load(pose=write_pose(tmp_path / "p.onnx", joints=9), skeleton=setting)


@pytest.mark.parametrize("setting", [{"detector_size_px": 500}, {"tracked_score": 0.9}])
def test_impossible_settings_are_refused(setting):
    with pytest.raises(ValidationError, match=next(iter(setting))):
        PerceptionSettings(**setting)


@pytest.mark.parametrize(("rtmdet", "red"), [(False, 200), (True, (200 - 123.675) / 58.395)])
def test_mmdeploys_detectors_give_their_people_and_get_their_own_colours(
    load, tmp_path, rtmdet, red
):
    detector = write_decoding_detector(tmp_path / "end2end.onnx", rtmdet=rtmdet)
    picture = np.full((360, 640, 3), (0, 0, 200), np.uint8)

    (boxes,) = load(detector).detect([Bitmap(picture)])

    np.testing.assert_allclose(boxes.xyxy, [[20, 40, 120, 300]], atol=0.01)
    np.testing.assert_allclose(boxes.score, [0.5 + red / 1000], atol=1e-5)


def test_a_joints_name_may_have_a_space(load, tmp_path):
    pose = write_pose(tmp_path / "p.onnx", joints=["head top", " neck"])
    assert load(pose=pose).skeleton.joints == ("head top", "neck")
