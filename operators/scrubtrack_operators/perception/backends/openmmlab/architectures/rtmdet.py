"""mmdet's RTMDet (Lyu et al., 2022), with its boxes restated in YOLOX's form."""

from typing import ClassVar

import torch

from scrubtrack_operators.perception.backends.openmmlab.architectures.base import DetectorModel
from scrubtrack_operators.perception.backends.openmmlab.configs import Config, plain

# An anchor that sees nobody may give a box of no size, which has no logarithm.
_LEAST_SIDE_CELLS = 0.1


class RTMDet(DetectorModel):
    """Its classes don't compete for an anchor, so people are the one class of its output."""

    head = "RTMDetSepBNHead"
    class_layers = "bbox_head.rtm_cls."
    train_cfg: ClassVar[Config] = {
        "assigner": {"type": "DynamicSoftLabelAssigner", "topk": 13},
        "allowed_border": -1,
        "pos_weight": -1,
    }
    presence_maps = 0

    def __init__(self, model: Config, person: int) -> None:
        # The levels share convolutions but not BatchNorm, which can only be folded into copies.
        model = plain(model)
        model["bbox_head"]["share_conv"] = False
        super().__init__(model, person=0)
        self._class = slice(person, person + 1)

    def forward(self, images: torch.Tensor) -> torch.Tensor:
        classes, distances_px = self.model(images, mode="tensor")
        levels = [
            _level(logits[:, self._class].float().sigmoid(), sides_px.float() / stride)
            for logits, sides_px, stride in zip(classes, distances_px, self.strides, strict=True)
        ]
        return torch.cat(levels, dim=2).transpose(1, 2)


def _level(score: torch.Tensor, distances: torch.Tensor) -> torch.Tensor:
    """(N, 6, anchors) from each anchor's distances in cells to its left, top, right and bottom.

    As in mmdet, a box ends at the edges of the input.
    """
    ones = torch.ones_like(score)
    cell = torch.cat([ones.cumsum(3), ones.cumsum(2)], dim=1) - 1
    before = distances[:, :2].minimum(cell)
    after = distances[:, 2:].minimum(cell[:, :, -1:, -1:] + 1 - cell)
    log_size = (before + after).clamp(min=_LEAST_SIDE_CELLS).log()
    return torch.cat([(after - before) / 2, log_size, ones, score], dim=1).flatten(2)
