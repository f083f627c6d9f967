"""Small trained networks on real video, against OpenMMLab's own inference and across backends."""

from itertools import islice
from pathlib import Path

import av
import numpy as np
import pytest

from scrubtrack_operators.model.pictures import Bitmap, Pictures
from scrubtrack_operators.perception.backends import openmmlab
from scrubtrack_operators.perception.backends.openmmlab.workarounds import scope
from scrubtrack_operators.perception.camera_state import CameraState
from scrubtrack_operators.perception.catalogue import locate
from scrubtrack_operators.perception.detector import Detector
from scrubtrack_operators.perception.pipeline import Perception
from scrubtrack_operators.perception.pose import PoseEstimator
from scrubtrack_operators.perception.settings import PerceptionSettings
from tests.perception.openmmlab_models import greedy_nms
from tests.shared import shared

pytestmark = pytest.mark.filterwarnings("ignore:::mm", "ignore:::torch", "ignore::FutureWarning")
EXACT = {"detect_every_s": 0, "precision": "full", "pad_to_square": True}


def model(role, *names):
    return locate(",".join(str(shared("models") / name) for name in names), role, Path())


def perceive(detector, pose, bgr, device="cpu", **settings):
    settings = PerceptionSettings(**settings)
    perception = Perception(detector, pose, settings, device=device, threads=1)
    pictures = Pictures.at_rate(bgr, 60)
    return perception.step(pictures, CameraState(settings))


def frames(camera, count):
    with av.open(shared(f"data/balance_pair/{camera}.mp4")) as video:
        return [frame.to_ndarray(format="bgr24") for frame in islice(video.decode(video=0), count)]


@pytest.fixture(scope="module")
def stills():
    return [frames(f"cam0{camera}", 1)[0] for camera in (1, 2, 3, 4)]


@pytest.fixture(scope="module")
def onnx_pair():
    return model("detector", "yolox_nano.onnx"), model("pose", "tinypose_256x192.onnx")


@pytest.fixture(scope="module")
def by_onnx(onnx_pair, stills):
    return perceive(*onnx_pair, stills, **EXACT)


def test_boxes_are_those_of_inference_detector(stills, monkeypatch):
    files = model("detector", "yolox_nano_mmdet.py", "yolox_nano_mmdet.pth")
    settings = PerceptionSettings(duplicate_iou=0.65, tracked_score=0.05, **EXACT)
    ours = Detector(openmmlab.load_detector(files, "cpu", 1), settings)(list(map(Bitmap, stills)))
    with scope("mmdet"):
        from mmcv import _ext
        from mmdet.apis import inference_detector, init_detector

        monkeypatch.setattr(_ext, "nms", greedy_nms)
        theirs = inference_detector(init_detector(*map(str, files.paths), device="cpu"), stills)
    for boxes, sample in zip(ours, theirs, strict=True):
        found = sample.pred_instances
        people = found[(found.labels == 0) & (found.scores >= 0.05)]
        assert len(people) >= 2
        np.testing.assert_allclose(boxes.xyxy, people.bboxes, atol=0.01)
        np.testing.assert_allclose(boxes.score, people.scores, atol=1e-4)


UDP = """
udp = dict(type='UDPHeatmap', input_size=(192, 256), heatmap_size=(48, 64), sigma=2)
model = dict(head=dict(decoder=dict(udp, _delete_=True)))
test_dataloader = dict(dataset=dict(pipeline=[
    dict(type='LoadImage'),
    dict(type='GetBBoxCenterScale', padding=1.1),
    dict(type='TopdownAffine', input_size=(192, 256), use_udp=True),
    dict(type='PackPoseInputs'),
]))
"""


@pytest.mark.parametrize(
    ("changes", "flip_test"),
    [
        ("", False),
        ("model = dict(test_cfg=dict(flip_test=True))", True),
        ("model = dict(head=dict(decoder=dict(unbiased=False)))", False),
        (UDP, False),
    ],
    ids=["dark", "flipped", "quarter", "udp"],
)
def test_joints_are_those_of_inference_topdown(stills, by_onnx, tmp_path, changes, flip_test):
    config = tmp_path / "config.py"
    config.write_text(f"_base_ = {str(shared('models/tinypose_mmpose.py'))!r}\n{changes}")
    files = model("pose", config, "tinypose_mmpose.pth")
    settings = PerceptionSettings(flip_test=flip_test)
    estimate = PoseEstimator(openmmlab.load_pose(files, "cpu", 1), settings)
    ours = estimate([Bitmap(stills[frame]) for frame in by_onnx.frame], by_onnx.box)
    with scope("mmpose"):
        from mmpose.apis import inference_topdown, init_model

        network = init_model(str(config), str(files.weights), device="cpu")
        theirs = [
            sample.pred_instances
            for frame, still in enumerate(stills)
            for sample in inference_topdown(network, still, by_onnx.box[by_onnx.frame == frame])
        ]
    assert len(theirs) == 10
    np.testing.assert_allclose(ours.xy, [person.keypoints[0] for person in theirs], atol=1)
    scores = [person.keypoint_scores[0].clip(0, 1) for person in theirs]
    np.testing.assert_allclose(ours.confidence, scores, atol=0.01)


def test_the_backends_agree(stills, by_onnx):
    detector = model("detector", "yolox_nano_mmdet.py", "yolox_nano_mmdet.pth")
    pose = model("pose", "tinypose_mmpose.py", "tinypose_mmpose.pth")
    exported, as_on_a_gpu = (
        perceive(detector, pose, stills, device, detector_size_px=640, **EXACT)
        for device in ("cpu", "cpu:0")
    )
    np.testing.assert_allclose(exported.box, by_onnx.box, atol=0.1)
    np.testing.assert_allclose(exported.xy, by_onnx.xy, atol=1)
    # Torch scales pictures without OpenCV's rounding, which moves a few flat peaks.
    np.testing.assert_allclose(as_on_a_gpu.box, by_onnx.box, atol=1)
    assert np.quantile(np.abs(as_on_a_gpu.xy - by_onnx.xy), 0.95) < 1


def test_three_people_are_three_steady_tracks(onnx_pair):
    found = perceive(*onnx_pair, frames("cam01", 16))
    assert np.bincount(found.frame).tolist() == [3] * 16
    assert np.bincount(found.track[found.frame >= 12]).tolist() == [4, 4, 4]
