"""mmdet's YOLOX, made to answer as Megvii's ONNX export does."""

import math
from typing import Any

import torch

from scrubtrack_operators.model.errors import UserError
from scrubtrack_operators.perception.backends.openmmlab import configs
from scrubtrack_operators.perception.backends.openmmlab.checkpoint import Checkpoint
from scrubtrack_operators.perception.backends.openmmlab.runner import Runner
from scrubtrack_operators.perception.catalogue import ModelFiles
from scrubtrack_operators.perception.network import DetectorNetwork


class Yolox(torch.nn.Module):
    """Gathers the head's maps into the output that `DetectorNetwork` describes."""

    def __init__(self, model: Any) -> None:
        super().__init__()
        self.model = model

    def forward(self, images: torch.Tensor) -> torch.Tensor:
        levels = [
            torch.cat([box, objectness.sigmoid(), classes.sigmoid()], dim=1).flatten(2)
            for classes, box, objectness in zip(*self.model(images, mode="tensor"), strict=True)
        ]
        return torch.cat(levels, dim=2).transpose(1, 2)


def load_detector(files: ModelFiles, device: str, threads: int) -> DetectorNetwork:
    config = configs.read_config(files)
    with configs.blame(files):
        check_architecture(config.model, files)
        checkpoint = Checkpoint.read(files)
        model = configs.build("mmdet", config.model)
        checkpoint.load_into(model)
        strides = tuple(model.bbox_head.strides)
        scale = configs.step_of(config, "Resize").get("scale", (640, 640))
        side = math.ceil(max(scale) / max(strides)) * max(strides)
        classes = configs.dataset_of(config).get("metainfo", {}).get("classes", checkpoint.classes)
        colours = configs.colours_of(config)
    runner = Runner(Yolox(model), device, threads)
    return DetectorNetwork(
        name=files.name,
        forward=runner,
        device=runner.device,
        size=(side, side),
        colours=colours,
        max_batch=runner.max_batch,
        strides=strides,
        person=classes.index("person") if "person" in classes else 0,
    )


def check_architecture(model: configs.Config, files: ModelFiles) -> None:
    if configs.type_of(model.get("bbox_head") or {}) != "YOLOXHead":
        kind = configs.type_of(model)
        fix = "Give it as --pose." if "Pose" in kind else "Only detectors with a YOLOXHead can run."
        raise UserError(f"{files.configs[0]} describes a {kind}, not a YOLOX detector. {fix}")
