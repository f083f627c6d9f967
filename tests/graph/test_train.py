import json
import shutil
import socket

import cv2
import pyarrow.parquet as pq
import pytest
import torch

import scrubtrack
from scrubtrack import UserError
from scrubtrack_operators.model.skeleton import UPPER_BODY_9
from scrubtrack_operators.perception import devices
from scrubtrack_operators.perception.backends.openmmlab import workarounds
from scrubtrack_operators.training.hardware import Hardware
from tests.graph.command import call
from tests.graph.demo_models import three_classes
from tests.graph.recordings import snapshot
from tests.perception.openmmlab_models import (
    NARROW_RTMDET,
    NARROW_RTMPOSE,
    NARROW_VITPOSE,
    config_of,
    with_random_weights,
)

needs_mmpose = pytest.mark.skipif(not workarounds.has_mmpose(), reason="needs mmpose")
POSE_CONFIGS = "mmpose::body_2d_keypoint"
SMALL_INPUT = (
    "test_dataloader = dict(dataset=dict(pipeline=[dict(type='Resize', scale=(256, 256))]))"
)
NARROW_HEAD = "model['head']['deconv_out_channels'] = (8, 8)"
ROOMS = {"form": "coco", "rooms": 2, "seed": 50, "skeleton": "upper_body9", "width_px": 480}


@pytest.fixture(autouse=True)
def offline(monkeypatch):
    monkeypatch.setattr(socket, "getaddrinfo", lambda *_: pytest.fail("It used the network"))
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    yield
    torch.set_num_threads(threads)


@pytest.fixture(scope="module")
def labels(tmp_path_factory):
    scrubtrack.simulate(
        folder := tmp_path_factory.mktemp("labels"), cameras=4, duration_s=30, **ROOMS
    )
    return folder


@pytest.fixture(scope="module")
def few_labels(tmp_path_factory):
    folder = tmp_path_factory.mktemp("few")
    scrubtrack.simulate(folder, cameras=2, staff=1, duration_s=10, **ROOMS)
    return folder


def official(folder, base, changes=""):
    (folder / "official.py").write_text(f"_base_ = {base!r}\n{changes}")
    return str(folder / "official.py")


def test_a_detector_learns_to_box_people_as_the_labels_do(labels, tmp_path, capsys):
    file = next(shutil.copytree(labels, tmp_path / "wide").rglob("*.json"))
    document = json.loads(file.read_text())
    for annotation in document["annotations"]:
        x, y, width, height = annotation["bbox"]
        annotation["bbox"] = [x - 0.7 * width, y, 2.4 * width, height]
    file.write_text(json.dumps(document))
    flags = ["--from", "demo-yolox", "--out", tmp_path / "model", "--epochs", 2, "--batch", 1]
    assert call("train", "detector", file, *flags, "--optimiser=adam", "--rate=1e-3", "--json") == 0
    trained = json.loads(capsys.readouterr().out)
    assert trained["after"]["ap50"] > trained["before"]["ap50"] + 0.2
    assert trained["epochs"][-1]["loss"] < trained["epochs"][0]["loss"]
    assert len(trained["validated_on"]) == 1
    assert cv2.imread(trained["curves"]).std() > 10


def test_a_pose_model_learns_nine_joints_and_runs_through_both_methods(labels, tmp_path, work):
    trained = scrubtrack.train(
        "pose", labels, tmp_path / "nine", start="demo-hrnet", epochs=2, batch=3, rate=2e-3
    )
    assert trained.after.ap > trained.before.ap + 0.2
    assert trained.epochs[-1].loss < trained.epochs[0].loss

    archive, out = tmp_path / "archive", tmp_path / "out"
    scrubtrack.simulate(archive, rooms=1, cameras=4, staff=2, duration_s=2, fps=5)
    for method in ("default", "jiang2022"):
        assert scrubtrack.run(
            archive, out, detector="demo-yolox", pose=trained.model, method=method
        ).ok
        columns = pq.read_schema(out / "room1" / "poses3d.parquet").names
        assert tuple(name[:-2] for name in columns if name.endswith("_z")) == UPPER_BODY_9.joints
        poses = scrubtrack.evaluate(out, archive / "room1" / "truth3d.parquet").poses
        assert poses.recall > 0.6
        assert poses.mpjpe_mm < 100


def test_of_many_classes_people_are_kept(few_labels, tmp_path):
    def before(start, name):
        return scrubtrack.train(
            "detector", few_labels, tmp_path / name, start=start, epochs=1
        ).before

    assert before(three_classes(tmp_path), "three") == before("demo-yolox", "one")
    assert before("demo-yolox", "one").ap > 0.1


def test_a_stopped_training_ends_as_an_unbroken_one_does(few_labels, tmp_path):
    class Stopper(scrubtrack.TrainingObserver):
        def step(self, done, steps, loss):
            if done == steps:
                raise KeyboardInterrupt

    def train(name, **how):
        how = {"start": "demo-yolox", "scratch": True, "epochs": 2, "batch": 1, "half": True} | how
        return scrubtrack.train("detector", few_labels, tmp_path / name, **how)

    with pytest.raises(KeyboardInterrupt):
        train("broken", observer=Stopper())
    assert train("broken").epochs == train("whole").epochs
    before = snapshot(tmp_path)
    assert before[tmp_path / "broken" / "weights.pth"] == before[tmp_path / "whole" / "weights.pth"]
    with pytest.raises(UserError, match=r"was made with rate = 0\.003, not 0\.1"):
        train("whole", rate=0.1)
    assert snapshot(tmp_path) == before


@needs_mmpose
def test_mmposes_resnet_trains_with_workers_and_fetches_no_pretraining(few_labels, tmp_path):
    narrow = """model = dict(
        backbone=dict(stem_channels=4, base_channels=4),
        head=dict(in_channels=128, deconv_out_channels=(8, 8, 8)),
    )"""
    start = official(
        tmp_path,
        f"{POSE_CONFIGS}/topdown_heatmap/coco/td-hm_res50_8xb64-210e_coco-256x192.py",
        narrow,
    )
    how = {"start": start, "scratch": True, "epochs": 2, "workers": 1}
    first, second = scrubtrack.train("pose", few_labels, tmp_path / "model", **how).epochs
    assert 0 < second.loss < 2 * first.loss
    assert "wrist" not in (tmp_path / "model" / "config.py").read_text()


@pytest.mark.parametrize(
    ("role", "base", "cause"),
    [
        (
            "detector",
            "mmdet::faster_rcnn/faster-rcnn_r50_fpn_1x_coco.py",
            "FasterRCNN, not a detector",
        ),
        pytest.param(
            "pose",
            f"{POSE_CONFIGS}/topdown_regression/coco/td-reg_res50_8xb64-210e_coco-256x192.py",
            "RegressionHead, which can't run",
            marks=needs_mmpose,
        ),
    ],
)
def test_what_run_could_not_take_is_refused_before_training(
    few_labels, tmp_path, role, base, cause
):
    with pytest.raises(UserError, match=cause):
        scrubtrack.train(
            role, few_labels, tmp_path / "model", start=official(tmp_path, base), scratch=True
        )
    assert not (tmp_path / "model").exists()


def test_a_folder_with_other_files_is_refused(few_labels, tmp_path):
    (tmp_path / "config.py").write_text("# mine")
    with pytest.raises(UserError, match=r"already holds config\.py"):
        scrubtrack.train("detector", few_labels, tmp_path, start="demo-yolox")
    assert snapshot(tmp_path) == {tmp_path / "config.py": b"# mine"}


@pytest.mark.parametrize(
    ("role", "name", "changes"),
    [
        ("detector", "rtmdet-tiny", NARROW_RTMDET + SMALL_INPUT),
        pytest.param("pose", "rtmpose-m-halpe26", NARROW_RTMPOSE, marks=needs_mmpose),
        pytest.param("pose", "vitpose-base", NARROW_VITPOSE + NARROW_HEAD, marks=needs_mmpose),
    ],
    ids=["rtmdet", "rtmpose", "vitpose"],
)
def test_todays_architectures_learn_and_what_they_write_needs_no_mmpose(
    few_labels, tmp_path, monkeypatch, role, name, changes
):
    files, _ = with_random_weights(tmp_path, config_of(name), changes)
    how = {"epochs": 3, "batch": 1, "optimiser": "adam", "rate": 2e-3}
    trained = scrubtrack.train(role, few_labels, tmp_path / "first", start=files.name, **how)
    assert trained.epochs[-1].loss < trained.epochs[0].loss

    monkeypatch.setattr(workarounds, "has_mmpose", lambda: False)
    again = scrubtrack.train(role, few_labels, tmp_path / "second", start=trained.model, epochs=1)
    assert again.before == trained.after


def test_a_gpu_that_torch_cannot_use_is_never_passed_over_in_silence(monkeypatch):
    if torch.cuda.is_available():
        pytest.skip("needs a torch without a GPU")
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
    monkeypatch.setattr(devices, "gpu_memories_bytes", lambda: [2**34])
    notes = []
    assert Hardware.choose("auto", None, notes.append).device == "cpu"
    assert "can't use the GPU" in notes[0]
    with pytest.raises(UserError, match="can't use the GPU"):
        Hardware.choose("gpu", None, notes.append)
