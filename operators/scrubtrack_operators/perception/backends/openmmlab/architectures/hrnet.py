"""mmpose's HRNet without mmpose, which can't be a declared dependency. mmdet has the backbone."""

from collections import OrderedDict
from types import MappingProxyType

import torch

from scrubtrack_operators.perception.backends.openmmlab import configs
from scrubtrack_operators.perception.backends.openmmlab.architectures.base import (
    PoseModel,
    has_only,
    topdown_config,
)

_STAGES = {"stage1", "stage2", "stage3", "stage4"}


def coco_config(width: int) -> configs.Config:
    """What inference needs of mmpose's config for HRNet-W`width` on COCO at 256×192."""
    stages = {"stage1": _stage(1, "BOTTLENECK", [64])}
    for branches, modules in ((2, 1), (3, 4), (4, 3)):
        channels = [width * 2**branch for branch in range(branches)]
        stages[f"stage{branches}"] = _stage(modules, "BASIC", channels)
    codec = {"type": "MSRAHeatmap", "input_size": (192, 256), "heatmap_size": (48, 64), "sigma": 2}
    head = {"type": "HeatmapHead", "in_channels": width, "deconv_out_channels": None}
    return topdown_config({"type": "HRNet", "extra": stages}, head | {"decoder": codec})


def _stage(modules: int, block: str, channels: list[int]) -> configs.Config:
    return {
        "num_modules": modules,
        "num_branches": len(channels),
        "block": block,
        "num_blocks": (4,) * len(channels),
        "num_channels": tuple(channels),
    }


class HRNet(PoseModel):
    """A 1×1 convolution on the finest branch. Its weights have the names that mmpose gives them."""

    published = MappingProxyType({"hrnet-w32": coco_config(32), "hrnet-w48": coco_config(48)})

    def __init__(self, model: configs.Config) -> None:
        super().__init__(model)
        backbone = {"type": "HRNet", "extra": model["backbone"]["extra"]}
        self.backbone = configs.build(
            "mmdet", backbone | {"multiscale_output": False, "norm_eval": False}
        )
        final_layer = torch.nn.Conv2d(
            model["head"]["in_channels"], model["head"]["out_channels"], 1
        )
        self.head = torch.nn.Sequential(OrderedDict(final_layer=final_layer))

    @classmethod
    def recognises(cls, model: configs.Config) -> bool:
        backbone, head = model["backbone"], model["head"]
        return (
            configs.type_of(backbone) == "HRNet"
            and configs.type_of(head) == "HeatmapHead"
            and has_only(backbone, "extra", "in_channels")
            and set(backbone["extra"]) == _STAGES
            and not any("multiscale_output" in stage for stage in backbone["extra"].values())
            and not model.get("neck")
            and has_only(head, "in_channels", "out_channels", "deconv_out_channels")
            and not head.get("deconv_out_channels", "by default")
        )

    def forward(self, images: torch.Tensor) -> torch.Tensor:
        heatmaps: torch.Tensor = self.head(self.backbone(images)[0])
        return heatmaps
