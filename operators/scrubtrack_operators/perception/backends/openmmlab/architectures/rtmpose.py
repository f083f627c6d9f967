"""RTMPose (Jiang et al., 2023) without mmpose. mmdet has the backbone."""

import math
from types import MappingProxyType

import torch
from torch import Tensor, nn
from torch.nn import functional

from scrubtrack_operators.perception.backends.openmmlab import configs
from scrubtrack_operators.perception.backends.openmmlab.architectures.base import (
    PoseModel,
    has_only,
    topdown_config,
)
from scrubtrack_operators.perception.joint_names import HALPE_26

# Depth and width.
_SCALES = {"s": (0.33, 0.5), "m": (0.67, 0.75), "l": (1.0, 1.0)}
_SIGMAS_BINS = {(192, 256): (4.9, 5.66), (288, 384): (6.0, 6.93)}
_ATTENTION = {
    "dropout_rate": 0.0,
    "drop_path": 0.0,
    "act_fn": "SiLU",
    "use_rel_bias": False,
    "pos_enc": False,
}


def rtmpose_config(
    scale: str, size: tuple[int, int] = (192, 256), joints: tuple[str, ...] = ()
) -> configs.Config:
    depth, width = _SCALES[scale]
    backbone = {
        "_scope_": "mmdet",
        "type": "CSPNeXt",
        "arch": "P5",
        "expand_ratio": 0.5,
        "deepen_factor": depth,
        "widen_factor": width,
        "out_indices": (4,),
        "channel_attention": True,
        "norm_cfg": {"type": "SyncBN"},
        "act_cfg": {"type": "SiLU"},
    }
    bins = {"input_size": size, "simcc_split_ratio": 2.0}
    head = bins | {
        "type": "RTMCCHead",
        "in_channels": int(1024 * width),
        "in_featuremap_size": (size[0] // 32, size[1] // 32),
        "final_layer_kernel_size": 7,
        "gau_cfg": {"hidden_dims": 256, "s": 128, "expansion_factor": 2} | _ATTENTION,
        "loss": {
            "type": "KLDiscretLoss",
            "use_target_weight": True,
            "beta": 10.0,
            "label_softmax": True,
        },
        "decoder": bins | {"type": "SimCCLabel", "sigma": _SIGMAS_BINS[size], "normalize": False},
    }
    return topdown_config(backbone, head, joints)


class RTMPose(PoseModel):
    published = MappingProxyType(
        {
            "rtmpose-s": rtmpose_config("s"),
            "rtmpose-m": rtmpose_config("m"),
            "rtmpose-m-aic": rtmpose_config("m"),
            "rtmpose-l": rtmpose_config("l", size=(288, 384)),
            "rtmpose-m-halpe26": rtmpose_config("m", joints=HALPE_26.joints),
        }
    )

    def __init__(self, model: configs.Config) -> None:
        super().__init__(model)
        self.backbone = configs.build("mmdet", dict(model["backbone"]) | {"type": "CSPNeXt"})
        self.head = _Head(model["head"])

    @classmethod
    def recognises(cls, model: configs.Config) -> bool:
        backbone, head = model["backbone"], model["head"]
        return (
            (configs.type_of(backbone), configs.type_of(head)) == ("CSPNeXt", "RTMCCHead")
            and not model.get("neck")
            and has_only(head, *cls.published["rtmpose-m"]["model"]["head"])
            and _ATTENTION.items() <= dict(head.get("gau_cfg", {})).items()
        )

    def forward(self, images: Tensor) -> Tensor:
        bins: Tensor = self.head(self.backbone(images)[-1])
        return bins


class _Head(nn.Module):
    """Each joint's feature map becomes a token. The tokens attend to each other, and give bins."""

    def __init__(self, head: configs.Config) -> None:
        super().__init__()
        kernel, attention = head.get("final_layer_kernel_size", 1), head["gau_cfg"]
        cells, width = math.prod(head["in_featuremap_size"]), attention["hidden_dims"]
        columns, rows = (int(px * head.get("simcc_split_ratio", 2)) for px in head["input_size"])
        self.final_layer = nn.Conv2d(
            head["in_channels"], head["out_channels"], kernel, padding=kernel // 2
        )
        self.mlp = nn.Sequential(_ScaleNorm(cells), nn.Linear(cells, width, bias=False))
        self.gau = _GatedAttention(
            width, int(width * attention["expansion_factor"]), attention["s"]
        )
        self.cls_x = nn.Linear(width, columns, bias=False)
        self.cls_y = nn.Linear(width, rows, bias=False)

    def forward(self, features: Tensor) -> Tensor:
        tokens = self.gau(self.mlp(self.final_layer(features).flatten(2)))
        return torch.cat([self.cls_x(tokens), self.cls_y(tokens)], dim=-1)


class _ScaleNorm(nn.Module):
    """Brings each vector's root mean square to the one learnt value `g`."""

    def __init__(self, length: int) -> None:
        super().__init__()
        self.g, self._length = nn.Parameter(torch.ones(1)), length

    def forward(self, vectors: Tensor) -> Tensor:
        rms: Tensor = torch.linalg.vector_norm(vectors, dim=-1, keepdim=True) * self._length**-0.5
        return vectors / rms.clamp(min=1e-5) * self.g


class _GatedAttention(nn.Module):
    """The gated attention unit of Hua et al., 2022: one head, with a squared ReLU for softmax."""

    def __init__(self, width: int, inner: int, key_width: int) -> None:
        super().__init__()
        self._widths = [inner, inner, key_width]
        self.gamma = nn.Parameter(torch.rand(2, key_width))
        self.beta = nn.Parameter(torch.rand(2, key_width))
        self.o = nn.Linear(inner, width, bias=False)
        self.uv = nn.Linear(width, sum(self._widths), bias=False)
        self.ln = _ScaleNorm(width)
        self.res_scale = nn.ParameterDict({"scale": torch.ones(width)})

    def forward(self, tokens: Tensor) -> Tensor:
        projected = functional.silu(self.uv(self.ln(tokens)))
        gate, values, shared = torch.split(projected, self._widths, dim=-1)
        queries, keys = (shared * self.gamma[row] + self.beta[row] for row in (0, 1))
        weights = (queries @ keys.transpose(1, 2) / math.sqrt(self._widths[-1])).relu()
        attended: Tensor = self.o(gate * ((weights * weights) @ values))
        shortcut: Tensor = tokens * self.res_scale["scale"]
        return shortcut + attended
