"""mmdet's YOLOX (Ge et al., 2021), with the output of Megvii's ONNX export."""

from typing import ClassVar

import torch

from scrubtrack_operators.perception.backends.openmmlab.architectures.base import DetectorModel
from scrubtrack_operators.perception.backends.openmmlab.configs import Config


class Yolox(DetectorModel):
    head = "YOLOXHead"
    class_layers = "bbox_head.multi_level_conv_cls."
    train_cfg: ClassVar[Config] = {"assigner": {"type": "SimOTAAssigner"}}
    presence_maps = 2

    def forward(self, images: torch.Tensor) -> torch.Tensor:
        levels = [
            torch.cat([box, objectness.sigmoid(), classes.sigmoid()], dim=1).flatten(2)
            for classes, box, objectness in zip(*self.model(images, mode="tensor"), strict=True)
        ]
        return torch.cat(levels, dim=2).transpose(1, 2)
