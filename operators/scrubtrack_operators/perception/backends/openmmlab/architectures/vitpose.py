"""ViTPose (Xu et al., 2022) without mmpose, and without mmpretrain, which has its backbone."""

from collections import OrderedDict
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

_SHAPE_KEYS = ("embed_dims", "num_layers", "num_heads", "feedforward_channels")
_SHAPES = {"base": (768, 12, 12, 3072), "large": (1024, 24, 16, 4096), "huge": (1280, 32, 16, 5120)}
_BACKBONE = {
    "patch_size": 16,
    "qkv_bias": True,
    "with_cls_token": False,
    "out_type": "featmap",
    "patch_cfg": {"padding": 2},
}
_HEAD_KEYS = ("in_channels", "out_channels", "deconv_out_channels", "deconv_kernel_sizes")
_NORM_EPSILON = 1e-6


def vitpose_config(arch: str) -> configs.Config:
    backbone = {"type": "mmpretrain.VisionTransformer", "arch": arch, "img_size": (256, 192)}
    codec = {"type": "UDPHeatmap", "input_size": (192, 256), "heatmap_size": (48, 64), "sigma": 2}
    head = {
        "type": "HeatmapHead",
        "in_channels": _SHAPES[arch][0],
        "deconv_out_channels": (256, 256),
        "deconv_kernel_sizes": (4, 4),
        "decoder": codec,
    }
    return topdown_config(backbone | _BACKBONE, head)


class ViTPose(PoseModel):
    """With the classic head of deconvolutions, or the simple one, which only scales up."""

    published = MappingProxyType(
        {"vitpose-base": vitpose_config("base"), "vitpose-huge": vitpose_config("huge")}
    )

    def __init__(self, model: configs.Config) -> None:
        super().__init__(model)
        self.backbone, self.head = _Transformer(model["backbone"]), _head(model["head"])
        self.neck = nn.Sequential()
        if neck := model.get("neck"):
            self.neck += nn.Sequential(
                nn.ReLU() if neck.get("apply_relu") else nn.Identity(),
                nn.Upsample(scale_factor=neck.get("scale_factor", 1), mode="bilinear"),
            )

    @classmethod
    def recognises(cls, model: configs.Config) -> bool:
        backbone, head, neck = model["backbone"], model["head"], model.get("neck") or {}
        return (
            (configs.type_of(backbone), configs.type_of(head))
            == ("VisionTransformer", "HeatmapHead")
            and has_only(backbone, *_BACKBONE, "arch", "img_size", "drop_path_rate")
            and all(backbone.get(key) == value for key, value in _BACKBONE.items())
            and (isinstance(backbone["arch"], dict) or backbone["arch"] in _SHAPES)
            and configs.type_of(neck) in ("", "FeatureMapProcessor")
            and has_only(neck, "scale_factor", "apply_relu")
            and has_only(head, *_HEAD_KEYS, "final_layer")
            and set(head.get("deconv_kernel_sizes") or ()) <= {4}
        )

    def current(self, weights: dict[str, Tensor]) -> dict[str, Tensor]:
        """mmpretrain's forerunner saved a class token and its position, though it used neither."""
        weights = {name: weights[name] for name in weights if name != "backbone.cls_token"}
        positions = weights.get(name := "backbone.pos_embed")
        if positions is not None and positions.shape[1] == self.backbone.pos_embed.shape[1] + 1:
            weights[name] = positions[:, 1:]
        return weights

    def forward(self, images: Tensor) -> Tensor:
        heatmaps: Tensor = self.head(self.neck(self.backbone(images)))
        return heatmaps


class _Transformer(nn.Module):
    """From a crop to a feature map with a cell for each patch."""

    def __init__(self, backbone: configs.Config) -> None:
        super().__init__()
        arch, patch_px = backbone["arch"], backbone["patch_size"]
        shape = [arch[key] for key in _SHAPE_KEYS] if isinstance(arch, dict) else _SHAPES[arch]
        width, depth, heads, inner = shape
        rows, columns = (side // patch_px for side in backbone["img_size"])
        self._map_shape = (-1, width, rows, columns)
        self.pos_embed = nn.Parameter(torch.randn(1, rows * columns, width) * 0.02)
        projection = nn.Conv2d(3, width, patch_px, patch_px, backbone["patch_cfg"]["padding"])
        self.patch_embed = nn.Sequential(OrderedDict(projection=projection))
        self.layers = nn.Sequential(*(_Block(width, heads, inner) for _ in range(depth)))
        self.ln1 = nn.LayerNorm(width, _NORM_EPSILON)

    def forward(self, images: Tensor) -> Tensor:
        patches = self.patch_embed(images).flatten(2).transpose(1, 2)
        tokens: Tensor = self.ln1(self.layers(patches + self.pos_embed))
        return tokens.transpose(1, 2).reshape(self._map_shape)


class _Block(nn.Module):
    def __init__(self, width: int, heads: int, inner: int) -> None:
        super().__init__()
        self._heads, self._head_width = heads, width // heads
        self.ln1 = nn.LayerNorm(width, _NORM_EPSILON)
        self.attn = nn.ModuleDict(
            {"qkv": nn.Linear(width, 3 * width), "proj": nn.Linear(width, width)}
        )
        self.ln2 = nn.LayerNorm(width, _NORM_EPSILON)
        widening = nn.Sequential(nn.Linear(width, inner), nn.GELU())
        self.ffn = nn.Sequential(
            OrderedDict(layers=nn.Sequential(widening, nn.Linear(inner, width)))
        )

    def forward(self, tokens: Tensor) -> Tensor:
        projected = self.attn["qkv"](self.ln1(tokens))
        by_head = projected.reshape(-1, tokens.shape[1], 3, self._heads, self._head_width)
        attended: Tensor = functional.scaled_dot_product_attention(
            *by_head.permute(2, 0, 3, 1, 4).unbind()
        )
        tokens = tokens + self.attn["proj"](attended.transpose(1, 2).flatten(2))
        return torch.add(tokens, self.ffn(self.ln2(tokens)))


def _head(head: configs.Config) -> nn.Module:
    width, layers = head["in_channels"], nn.Sequential()
    for following in head.get("deconv_out_channels", (256,) * 3) or ():
        doubling = nn.ConvTranspose2d(width, following, 4, stride=2, padding=1, bias=False)
        layers += nn.Sequential(doubling, nn.BatchNorm2d(following), nn.ReLU())
        width = following
    shape = head.get("final_layer") or {"kernel_size": 1}
    final_layer = nn.Conv2d(width, head["out_channels"], **shape)
    return nn.Sequential(OrderedDict(deconv_layers=layers, final_layer=final_layer))
