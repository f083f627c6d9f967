"""Any other top-down model whose output we can read, built by mmpose itself."""

import torch

from scrubtrack_operators.perception.backends.openmmlab import configs
from scrubtrack_operators.perception.backends.openmmlab.architectures.base import PoseModel


class AnyMMPose(PoseModel):
    """An estimator's layers, without its own pre- and post-processing."""

    def __init__(self, model: configs.Config) -> None:
        super().__init__(model)
        estimator = configs.build("mmpose", model)
        self.backbone = estimator.backbone
        self.neck = estimator.neck if estimator.with_neck else torch.nn.Identity()
        self.head = estimator.head

    @classmethod
    def recognises(cls, model: configs.Config) -> bool:
        return configs.type_of(model["head"]) in ("HeatmapHead", "RTMCCHead", "SimCCHead")

    def forward(self, images: torch.Tensor) -> torch.Tensor:
        output = self.head(self.neck(self.backbone(images)))
        return output if isinstance(output, torch.Tensor) else torch.cat(output, dim=-1)
