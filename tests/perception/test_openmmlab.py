"""Users' configs and checkpoints, right and wrong."""

import socket
from fractions import Fraction
from pathlib import Path

import numpy as np
import pytest
import torch

from scrubtrack_operators.model.errors import UserError
from scrubtrack_operators.model.skeleton import UPPER_BODY_9
from scrubtrack_operators.perception.backends.openmmlab import (
    configs,
    load_detector,
    load_pose,
    workarounds,
)
from scrubtrack_operators.perception.backends.openmmlab.architectures import hrnet
from scrubtrack_operators.perception.catalogue import locate
from scrubtrack_operators.perception.presets import PUBLISHED

pytestmark = pytest.mark.filterwarnings("ignore::FutureWarning:mmdet")

POSE_CONFIGS = "mmpose::body_2d_keypoint"
TINY_YOLOX = "_base_ = 'mmdet::yolox/yolox_nano_8xb8-300e_coco.py'\n"


@pytest.fixture(autouse=True)
def no_network(monkeypatch):
    def refuse(*arguments, **options):
        pytest.fail("loading a model reached for the network")

    monkeypatch.setattr(socket, "getaddrinfo", refuse)
    monkeypatch.setattr(socket.socket, "connect", refuse)


def save_as_mmengine(network, path, dataset_meta=None, **options):
    from mmengine.logging import MessageHub

    hub = MessageHub("training")
    hub.update_scalar("train/loss", 0.5)
    meta = {"epoch": 1, "dataset_meta": {"sigmas": np.ones(17), **(dataset_meta or {})}}
    weights = network.state_dict() | {"ema_backbone_stem": torch.zeros(1)}
    content = {"meta": meta, "state_dict": weights, "message_hub": hub.state_dict()}
    torch.save(content, path, **options)


def test_a_published_file_is_verified_and_never_fetched_by_loading(tmp_path):
    files = locate("hrnet-w32", "pose", tmp_path)
    with pytest.raises(UserError, match=r"is missing.*models fetch hrnet-w32"):
        load_pose(files, "cpu", 1)
    files.weights.write_text("something else")
    with pytest.raises(UserError, match="is damaged or is not hrnet-w32"):
        load_pose(files, "cpu", 1)


@pytest.fixture
def own(tmp_path):
    """A user's config, with a checkpoint that is still empty."""

    def own(config):
        (tmp_path / "config.py").write_text(config)
        (tmp_path / "weights.pth").touch()
        return locate(f"{tmp_path}/config.py,{tmp_path}/weights.pth", "pose", Path())

    return own


def nine_joint_hrnet(own, dataset, dataset_meta=None):
    model = hrnet.coco_config(width=4)["model"]
    model["head"]["out_channels"] = 9
    for stage in model["backbone"]["extra"].values():
        stage.update(num_modules=1, num_blocks=(1,) * stage["num_branches"])
    files = own(f"model = {model}\ntest_dataloader = dict(dataset={dataset})")
    save_as_mmengine(hrnet.HRNet(model), files.weights, dataset_meta)
    return files


def test_joints_are_named_by_the_config_or_the_checkpoint_without_mmpose(own, monkeypatch):
    monkeypatch.setattr(workarounds, "has_mmpose", lambda: False)
    names = dict(enumerate(UPPER_BODY_9.joints))
    metainfo = {"keypoint_info": {index: {"name": name} for index, name in names.items()}}
    for dataset, meta in (({"metainfo": metainfo}, None), ({}, {"keypoint_id2name": names})):
        files = nine_joint_hrnet(own, {"type": "CocoDataset", **dataset}, meta)
        assert load_pose(files, "cpu", 1).joints == UPPER_BODY_9.joints


@pytest.mark.parametrize(
    "dataset",
    [
        {"type": "CrowdPoseDataset"},
        {"type": "CocoDataset", "metainfo": {"from_file": "configs/_base_/datasets/crowdpose.py"}},
    ],
)
def test_joints_are_named_by_mmposes_datasets(own, dataset):
    joints = load_pose(nine_joint_hrnet(own, dataset), "cpu", 1).joints
    assert (len(joints), joints[0], joints[-1]) == (14, "left_shoulder", "neck")


def test_a_device_that_is_not_there_is_named(own):
    with pytest.raises(UserError, match="cuda:99 was asked for"):
        load_pose(nine_joint_hrnet(own, {}), "cuda:99", 1)


def test_a_fine_tuned_detector_keeps_its_size_and_its_class_of_people(own):
    files = own(TINY_YOLOX + "model = dict(bbox_head=dict(num_classes=2))")
    network = configs.build("mmdet", configs.read_config(files).model)
    save_as_mmengine(network, files.weights, {"classes": ("table", "person")})
    detector = load_detector(files, "cpu", 1)
    assert (detector.size, detector.person) == ((416, 416), 1)
    assert detector(np.zeros((3, 64, 96, 3), np.uint8)).shape == (3, 96 + 24 + 6, 7)

    with pytest.raises(UserError, match=r"weights\.pth does not fit.*\[2, 64, 1, 1\].*\[80, 64"):
        load_detector(own(TINY_YOLOX), "cpu", 1)
    files.weights.write_bytes(files.weights.read_bytes()[:100_000])
    with pytest.raises(UserError, match=r"weights\.pth is damaged"):
        load_detector(files, "cpu", 1)


def test_a_checkpoint_with_other_objects_in_it_is_not_unpickled(own):
    files = own(TINY_YOLOX)
    torch.save({"state_dict": {}, "meta": {"rate": Fraction(1, 3)}}, files.weights)
    with pytest.raises(UserError, match=r"holds a pickled fractions\.Fraction"):
        load_detector(files, "cpu", 1)


@pytest.mark.parametrize(
    ("load", "base", "message"),
    [
        (load_detector, "mmdet::faster_rcnn/faster-rcnn_r50_fpn_1x_coco.py", "FasterRCNN, not"),
        (load_detector, PUBLISHED["hrnet-w32"].config, "Give it as --pose"),
        (load_pose, PUBLISHED["yolox-s"].config, "Give it as --detector"),
        (
            load_pose,
            f"{POSE_CONFIGS}/topdown_regression/coco/td-reg_res50_8xb64-210e_coco-256x192.py",
            "RegressionHead",
        ),
        (load_pose, "absent.py", "can't be used.*absent.py"),
    ],
)
def test_a_config_that_cannot_run_is_explained(own, load, base, message):
    with pytest.raises(UserError, match=rf"config\.py.*{message}"):
        load(own(f"_base_ = {base!r}"), "cpu", 1)


@pytest.mark.parametrize("text", ["model = dict(", "size = 3"])
@pytest.mark.parametrize("load", [load_detector, load_pose])
def test_a_broken_config_is_named(own, load, text):
    with pytest.raises(UserError, match=r"config\.py can't be used"):
        load(own(text), "cpu", 1)


def test_where_mmpose_is_needed_the_error_says_how_to_install_it(own, monkeypatch):
    base = f"{POSE_CONFIGS}/topdown_heatmap/coco/td-hm_res50_8xb64-210e_coco-256x192.py"
    files = own(f"_base_ = {base!r}")
    torch.save({}, files.weights)
    monkeypatch.setattr(workarounds, "has_mmpose", lambda: False)
    with pytest.raises(UserError, match=r"pip install --no-deps mmpose==1\.3\.2"):
        load_pose(files, "cpu", 1)
