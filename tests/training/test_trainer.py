"""The trainer as a library: its losses, its samples, and what it can be told to leave alone."""

from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
import pytest
import torch

from scrubtrack_operators.model.skeleton import COCO_17
from scrubtrack_operators.perception.backends.openmmlab import configs, topdown, workarounds
from scrubtrack_operators.perception.catalogue import locate
from scrubtrack_operators.training import hardware
from scrubtrack_operators.training.detector import DetectorTask
from scrubtrack_operators.training.hardware import Hardware
from scrubtrack_operators.training.labels import LabelledPeople, LabelledPicture, LabelSet
from scrubtrack_operators.training.pose import PoseTask
from scrubtrack_operators.training.pose_losses import LOSSES
from scrubtrack_operators.training.recipe import Recipe
from scrubtrack_operators.training.trainer import Trainer
from tests.perception.tiny_networks import draw, stand_in

pytestmark = pytest.mark.filterwarnings("ignore:::mm", "ignore:::torch", "ignore::FutureWarning")

BOX = np.array([[40.0, 20, 120, 220]])
RECIPE = Recipe(epochs=1, batch=2, optimiser="adam", rate=1e-3)
DETECTOR, POSE = locate("demo-yolox", "detector", Path()), locate("demo-hrnet", "pose", Path())


@pytest.fixture
def labels(tmp_path):
    xy = stand_in(BOX[0])[None]
    cv2.imwrite(str(file := tmp_path / "picture.png"), draw((320, 240), xy, BOX))
    people = LabelledPeople(BOX, xy, np.ones((1, 17), bool), np.zeros(1, bool))
    return LabelSet(COCO_17, (LabelledPicture(file, (320, 240), "case", people),) * 2)


@pytest.mark.skipif(not workarounds.has_mmpose(), reason="needs mmpose")
@pytest.mark.parametrize("name", ["hrnet-w32", "vitpose-base", "rtmpose-m"])
def test_a_pose_loss_is_mmposes(name):
    files, random = locate(name, "pose", Path()), np.random.default_rng(0)
    model = configs.read_config(files).model
    _, codec = topdown.architecture_of(model, files)
    xy, weight = random.uniform(5, 180, (1, 17, 2)), random.choice([0, 0.5, 1], (1, 17))
    xy[0, 3] = -90
    with workarounds.scope("mmpose"):
        from mmpose.registry import KEYPOINT_CODECS, MODELS

        target = KEYPOINT_CODECS.build(model.head.decoder).encode(xy, weight)
        loss = MODELS.build(model.head.loss)
    target = {key: torch.tensor(value, dtype=torch.float32) for key, value in target.items()}
    if "heatmaps" in target:
        output = 0.05 * torch.rand(1, 17, 64, 48)
        expected = loss(output, target["heatmaps"][None], target["keypoint_weights"])
    else:
        output, bins = torch.rand(1, 17, 896), [target[f"keypoint_{axis}_labels"] for axis in "xy"]
        expected = loss(output.split([384, 512], -1), bins, target["keypoint_weights"])

    ours = LOSSES[type(codec)](
        codec, model.head, output, torch.tensor(xy).float(), torch.tensor(weight).float()
    )
    assert float(ours) == pytest.approx(float(expected), rel=2e-3)


def test_a_samples_joints_lie_on_their_dots_and_keep_their_weights(labels):
    picture = replace(labels.pictures[0], joint_weight=np.linspace(0, 1, 17)[None])
    task, mirrored = PoseTask(POSE, labels), set()
    colours = picture.read()[tuple(picture.people.xy[0].round().astype(int).T[::-1])]
    np.random.seed(0)
    for _ in range(8):
        sample = task.sample((picture, slice(0, 1)))
        origin = (16 * sample["weight"]).round().astype(int)
        mirrored.add(origin.tolist() == COCO_17.mirror.tolist())
        x, y = sample["xy"].round().astype(int).T
        inside = (x >= 0) & (x < 96) & (y >= 0) & (y < 128)
        np.testing.assert_allclose(
            sample["bgr"][y[inside], x[inside]], colours[origin][inside], atol=25
        )
    assert mirrored == {False, True}


def test_a_crowds_region_is_not_taught_as_background(labels):
    def loss(people):
        np.random.seed(0)
        sample = task.sample((replace(labels.pictures[0], people=people), slice(None)))
        return float(task.loss(network, [sample], "cpu").detach())

    task = DetectorTask(DETECTOR, labels)
    network = task.build()
    everywhere = replace(
        LabelledPeople.boxed(np.array([[0.0, 0, 320, 240]])), crowd=np.ones(1, bool)
    )
    assert loss(everywhere) < 0.2 * loss(everywhere[:0])


@pytest.mark.parametrize("frozen", [False, True])
def test_batch_norm_can_be_frozen(labels, frozen):
    task, recipe = PoseTask(POSE, labels), RECIPE.model_copy(update={"freeze_batch_norm": frozen})
    trainer = Trainer(task, task.examples(labels), recipe, Hardware("cpu", 1, 0))
    before = {name: each.clone() for name, each in trainer.weights().items()}
    list(trainer.epoch(0))
    changed = {name for name, each in trainer.weights().items() if not each.equal(before[name])}
    assert "backbone.conv1.weight" in changed
    assert {"backbone.bn1.running_mean", "backbone.bn1.bias"} & changed == (
        set() if frozen else {"backbone.bn1.running_mean", "backbone.bn1.bias"}
    )


def test_workers_need_no_shared_memory(labels, monkeypatch):
    def no_room(*_):
        raise RuntimeError("No space left on device")

    for name in ("_share_fd_cpu_", "_share_filename_cpu_"):
        monkeypatch.setattr(torch.UntypedStorage, name, no_room)
    task = DetectorTask(DETECTOR, labels)
    trainer = Trainer(task, task.examples(labels), RECIPE, Hardware("cpu", 1, workers=1))
    trainer._batches.timeout = 30
    assert len(list(trainer.epoch(0))) == 1


@pytest.mark.parametrize(("free", "workers", "threads"), [(3, None, 3), (3, 2, 1), (64, 0, 16)])
def test_threads_and_workers_fit_the_free_cores(monkeypatch, free, workers, threads):
    monkeypatch.setattr(hardware, "free_cores", lambda: free)
    monkeypatch.setattr(torch, "get_num_threads", lambda: 16)
    assert Hardware.choose("cpu", workers, print).threads == threads
