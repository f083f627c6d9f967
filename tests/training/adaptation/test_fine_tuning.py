import io
from pathlib import Path

import cv2
import numpy as np
import pytest
import torch

from scrubtrack_operators.model.skeleton import COCO_17
from scrubtrack_operators.perception.catalogue import locate
from scrubtrack_operators.training.adaptation.fine_tuning import FineTuner, Replica
from scrubtrack_operators.training.hardware import Hardware
from scrubtrack_operators.training.labels import LabelledPeople, LabelledPicture, LabelSet
from tests.graph.demo_models import three_classes

LAYER = "bbox_head.multi_level_conv_cls.0.bias"


@pytest.mark.parametrize(("pictures", "share"), [(400, 0.85), (30, 0.17)])
def test_a_later_round_carries_on_from_the_last_and_is_drawn_back_to_the_original(
    tmp_path, pictures, share
):
    """The original has people as its second class, and what is made of it as its only one."""
    people = LabelledPeople.boxed(np.array([[0.0, 0, 9, 9]]))
    unread = (LabelledPicture(Path(str(n)), (9, 9), "a", people) for n in range(pictures))
    labels = LabelSet(COCO_17, tuple(unread))
    original = locate(three_classes(tmp_path), "detector", tmp_path)

    def untrained(start):
        tuner = FineTuner("detector", original, start, labels, 1, Hardware("cpu", 1, 0), Replica())
        config, weights = tuner.model_bytes()
        return config, torch.load(io.BytesIO(weights))

    config, saved = untrained(original)
    bias = float(saved["state_dict"][LAYER])
    saved["state_dict"][LAYER] += 1
    (tmp_path / "last.py").write_bytes(config)
    torch.save(saved, tmp_path / "last.pth")
    last = locate(f"{tmp_path / 'last.py'},{tmp_path / 'last.pth'}", "detector", tmp_path)
    assert float(untrained(last)[1]["state_dict"][LAYER]) == pytest.approx(bias + share)


def test_averaging_over_a_group_of_one_keeps_the_gradients(tmp_path, monkeypatch):
    cv2.imwrite(str(file := tmp_path / "a.png"), np.eye(64, dtype=np.uint8) * 255)
    people = LabelledPeople.boxed(np.array([[9.0, 9, 40, 50]]))
    labels = LabelSet(COCO_17, (LabelledPicture(file, (64, 64), "a", people),))
    start, cpu = locate("demo-yolox", "detector", tmp_path), Hardware("cpu", 1, 0)

    def trained(replica):
        tuner = FineTuner("detector", start, start, labels, 1, cpu, replica)
        list(tuner.epoch(0))
        return tuner.weights()

    monkeypatch.setenv("GLOO_SOCKET_IFNAME", "lo")
    torch.distributed.init_process_group(
        "gloo", (tmp_path / "store").as_uri(), world_size=1, rank=0
    )
    try:
        torch.testing.assert_close(trained(Replica(0, 2)), trained(Replica()))
    finally:
        torch.distributed.destroy_process_group()
