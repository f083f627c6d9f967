"""Our RTMDet, RTMPose, ViTPose and HRNet against OpenMMLab's, with random weights."""

import pickle
import subprocess
import sys
from dataclasses import replace
from importlib.util import find_spec
from pathlib import Path

import cv2
import numpy as np
import onnx
import pytest
import torch

import scrubtrack
from scrubtrack_operators.model.pictures import Bitmap
from scrubtrack_operators.perception import conversion, loading
from scrubtrack_operators.perception.backends.openmmlab import (
    configs,
    load_pose,
    topdown,
    workarounds,
)
from scrubtrack_operators.perception.backends.openmmlab.architectures.any_mmpose import AnyMMPose
from scrubtrack_operators.perception.backends.openmmlab.checkpoint import Checkpoint
from scrubtrack_operators.perception.catalogue import locate
from scrubtrack_operators.perception.detector import Detector
from scrubtrack_operators.perception.downloads import sha256
from scrubtrack_operators.perception.joint_names import HALPE_26, in_our_words
from scrubtrack_operators.perception.pose import PoseEstimator
from scrubtrack_operators.perception.presets import PUBLISHED, default_models
from scrubtrack_operators.perception.settings import PerceptionSettings
from tests.perception.openmmlab_models import (
    NARROW_RTMDET,
    NARROW_RTMPOSE,
    NARROW_VITPOSE,
    config_of,
    greedy_nms,
    their_network,
    their_output,
    with_random_weights,
)

pytestmark = pytest.mark.filterwarnings("ignore:::mm", "ignore:::torch", "ignore::FutureWarning")

NOISE = np.random.default_rng(0).integers(0, 256, (45, 80, 3), np.uint8)
BGR = cv2.resize(NOISE, (640, 360), interpolation=cv2.INTER_CUBIC)
CROPS = np.stack([BGR[:256, :192], BGR[-256:, -192:]])
BOXES = np.float32([[100, 40, 220, 330], [400, 100, 620, 300]])
POSE_NAMES = [name for name, model in PUBLISHED.items() if model.role == "pose"]
NARROW_HRNET = """
stages = {f"stage{n}": dict(num_modules=1, num_blocks=(1,) * n) for n in (1, 2, 3, 4)}
model = dict(backbone=dict(extra=stages))
"""
FULL = PerceptionSettings(precision="full")


@pytest.fixture(scope="module")
def rtmpose(tmp_path_factory):
    folder = tmp_path_factory.mktemp("rtmpose")
    return with_random_weights(folder, config_of("rtmpose-m-halpe26"), NARROW_RTMPOSE)[0]


@pytest.fixture(scope="module", params=["rtmdet-tiny", "rtmdet-m"])  # sizes as they are, and by exp
def rtmdet(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp("rtmdet")
    return with_random_weights(folder, config_of(request.param), NARROW_RTMDET)[0]


def shapes(network):
    return [(name, each.shape) for name, each in network.named_parameters()]


@pytest.mark.parametrize("name", POSE_NAMES)
def test_our_config_of_a_published_model_is_mmposes(name):
    files = locate(name, "pose", Path())
    ours, theirs = topdown.read_config(files), configs.read_config(files)
    architecture, codec = topdown.architecture_of(ours["model"], files)

    assert (architecture, codec) == topdown.architecture_of(theirs.model, files)
    assert architecture is not AnyMMPose
    assert configs.colours_of(ours) == configs.colours_of(theirs)
    assert "padding" not in configs.step_of(theirs, "GetBBoxCenterScale")
    head = ours["model"]["head"]
    assert head["decoder"].items() <= dict(theirs.model.head.decoder).items()
    assert head.get("loss", theirs.model.head.loss) == theirs.model.head.loss
    assert ours["model"]["backbone"].items() <= dict(theirs.model.backbone).items()
    with torch.device("meta"):
        assert shapes(architecture(ours["model"])) == shapes(their_network(files))
    unnamed = Checkpoint(files, {}, (), ())
    joints = [topdown.joints_of(configs.dataset_of(each), unnamed) for each in (ours, theirs)]
    assert joints[0] == (joints[1] and in_our_words(joints[1]))


@pytest.mark.parametrize(
    ("base", "changes"),
    [
        (config_of("hrnet-w32"), NARROW_HRNET),
        (config_of("rtmpose-m"), NARROW_RTMPOSE),
        (config_of("rtmpose-m"), NARROW_RTMPOSE + "model['head']['gau_cfg'] = dict(pos_enc=True)"),
        (config_of("vitpose-base"), NARROW_VITPOSE),
        (config_of("vitpose-base").replace("base", "base-simple"), NARROW_VITPOSE),
    ],
    ids=["hrnet", "rtmpose", "built by mmpose", "vitpose", "simple vitpose"],
)
def test_a_pose_net_gives_mmposes_output(tmp_path, base, changes):
    files, theirs = with_random_weights(tmp_path, base, changes)
    expected = their_output(theirs, CROPS)

    np.testing.assert_allclose(load_pose(files, "cpu", 1)(CROPS), expected, atol=1e-4)
    assert np.abs(expected[0] - expected[1]).max() > 0.05, "the picture made no difference"


def test_a_vitpose_of_the_older_layout_loads_and_exports_beside_its_data(tmp_path, monkeypatch):
    files, theirs = with_random_weights(tmp_path, config_of("vitpose-base"), NARROW_VITPOSE)
    weights, token = theirs.state_dict(), torch.ones(1, 1, 32)
    positions = torch.cat([token, weights["backbone.pos_embed"]], dim=1)
    torch.save(
        weights | {"backbone.cls_token": token, "backbone.pos_embed": positions}, files.weights
    )
    monkeypatch.setattr(conversion, "_MOST_BYTES", 1000)

    scrubtrack.export_model("pose", files.name, tmp_path / "vit.onnx")

    exported = locate(str(tmp_path / "vit.onnx"), "pose", Path())
    network = loading.load_pose(exported, FULL, "cpu", 1)
    assert [file.name for file in exported.external_data] == ["vit.onnx.data"]
    assert network.codec.decoding == "udp"
    np.testing.assert_allclose(network(CROPS), their_output(theirs, CROPS), atol=1e-4)


@pytest.mark.parametrize("flip_test", [False, True])
def test_simcc_joints_are_those_of_inference_topdown(rtmpose, flip_test):
    estimate = PoseEstimator(load_pose(rtmpose, "cpu", 1), PerceptionSettings(flip_test=flip_test))
    ours = estimate([Bitmap(BGR)] * 2, BOXES)
    with workarounds.scope("mmpose"):
        from mmpose.apis import inference_topdown, init_model

        network = init_model(*map(str, rtmpose.paths), device="cpu")
        network.test_cfg["flip_test"] = flip_test
        theirs = [sample.pred_instances for sample in inference_topdown(network, BGR, BOXES)]

    assert estimate.skeleton == HALPE_26
    np.testing.assert_allclose(ours.xy, [each.keypoints[0] for each in theirs], atol=0.01)
    scores = [each.keypoint_scores[0].clip(0, 1) for each in theirs]
    np.testing.assert_allclose(ours.confidence, scores, atol=0.01)


def test_an_exported_rtmpose_has_mmdeploys_outputs_and_needs_no_metadata(rtmpose, tmp_path):
    scrubtrack.export_model("pose", rtmpose.name, file := tmp_path / "rtmpose.onnx")
    model = onnx.load(file)
    assert [output.name for output in model.graph.output] == ["simcc_x", "simcc_y"]
    del model.metadata_props[:]
    onnx.save(model, file)
    pictures = [Bitmap(BGR)] * 2
    expected = PoseEstimator(load_pose(rtmpose, "cpu", 1), FULL)(pictures, BOXES)

    for files, device in ((locate(str(file), "pose", Path()), "cpu"), (rtmpose, "cpu:0")):
        estimate = PoseEstimator(loading.load_pose(files, FULL, device, 1), FULL)
        assert estimate.skeleton == HALPE_26
        assert np.mean(np.abs(estimate(pictures, BOXES).xy - expected.xy) < 0.01) > 0.95


def test_rtmdets_boxes_are_those_of_inference_detector(rtmdet, tmp_path, monkeypatch):
    bgr = cv2.resize(NOISE, (640, 610), interpolation=cv2.INTER_CUBIC)
    with workarounds.scope("mmdet"):
        from mmcv import _ext
        from mmdet.apis import inference_detector, init_detector

        monkeypatch.setattr(_ext, "nms", greedy_nms)
        network = init_detector(*map(str, rtmdet.paths), device="cpu")
        network.bbox_head.test_cfg.nms_pre = 150
        theirs = inference_detector(network, bgr).pred_instances[:10]
    scores = {"tracked_score": float(theirs.scores[-1]) - 1e-3, "person_score": 1, "max_people": 10}
    settings = PerceptionSettings(
        precision="full", pad_to_square=True, duplicate_iou=0.65, **scores
    )
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))

    assert len(theirs) == 10
    for device, words in (("cpu", "ONNX Runtime"), ("cpu:0", "torch")):
        detect = Detector(loading.load_detector(rtmdet, settings, device, 1), settings)
        (ours,) = detect([Bitmap(bgr)])
        assert words in detect.network.device
        np.testing.assert_allclose(ours.xyxy, theirs.bboxes, atol=0.05)
        np.testing.assert_allclose(ours.score, theirs.scores, atol=1e-4)
    layers = detect.network.forward.module.modules()
    assert not any(isinstance(layer, torch.nn.BatchNorm2d) for layer in layers)


def test_the_default_models_run_without_mmpose(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    pair = []
    for name in default_models(gpu=False):
        files = locate(name, PUBLISHED[name].role, tmp_path)
        content = {"state_dict": their_network(files).state_dict()}
        # Published checkpoints come in both of torch's formats.
        torch.save(content, files.weights, _use_new_zipfile_serialization="pose" in name)
        published = replace(files.published, sha256_prefix=sha256(files.weights)[:8])
        pair.append(replace(files, published=published))
    script = """
import pickle, sys
sys.modules["mmpose"] = None
import numpy as np
from scrubtrack_operators.model.pictures import Pictures
from scrubtrack_operators.perception.pipeline import CameraState, Perception, PerceptionSettings
anything = 1e-9
settings = PerceptionSettings(
    detector_size_px=64, person_score=anything, tracked_score=anything, max_people=1,
    precision="full",
)
picture = np.random.default_rng(0).integers(0, 256, (48, 64, 3), np.uint8)
pair = pickle.load(sys.stdin.buffer)
for device in ("cpu:0", "cpu"):
    perception = Perception(*pair, settings, device=device, threads=1)
    found = perception.step(Pictures.at_rate([picture], 25), CameraState(settings))
    print(perception.devices, found.xy.shape)
"""
    done = subprocess.run(
        [sys.executable, "-c", script], input=pickle.dumps(pair), capture_output=True
    )
    runtime = "OpenVINO" if find_spec("openvino") else "ONNX Runtime"
    assert done.stderr.decode() == ""
    assert done.stdout.decode().splitlines() == [
        "detector on cpu:0 (torch, float32), pose on cpu:0 (torch, float32) (1, 17, 2)",
        f"detector on cpu (ONNX Runtime), pose on cpu ({runtime}) (1, 17, 2)",
    ]
