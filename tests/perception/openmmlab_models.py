"""OpenMMLab's own models with random weights, and its own inference, to hold ours to."""

import sys
from importlib import import_module
from importlib.util import find_spec, module_from_spec
from pathlib import Path

import numpy as np
import pytest
import torch

from scrubtrack_operators.perception.backends.openmmlab import configs, workarounds
from scrubtrack_operators.perception.catalogue import locate
from scrubtrack_operators.perception.presets import PUBLISHED

NARROW_RTMDET = """model = dict(
    backbone=dict(deepen_factor=0.167, widen_factor=0.125),
    neck=dict(in_channels=[32, 64, 128], out_channels=32, num_csp_blocks=1),
    bbox_head=dict(in_channels=32, feat_channels=32),
)
"""
NARROW_RTMPOSE = """model = dict(
    backbone=dict(deepen_factor=0.167, widen_factor=0.125), head=dict(in_channels=128)
)
"""
NARROW_VITPOSE = """model = dict(
    backbone=dict(arch=dict(
        _delete_=True, embed_dims=32, num_layers=2, num_heads=4, feedforward_channels=48
    )),
    head=dict(in_channels=32),
)
"""


def config_of(name):
    return PUBLISHED[name].config


def import_vision_transformer():
    """mmpretrain's, without the packages above it, which import torchvision."""
    if "mmpretrain" not in sys.modules and not find_spec("mmpretrain"):
        pytest.skip("needs mmpretrain")
    with workarounds.scope("mmdet"), workarounds.scope("mmpose"):
        for package in ("mmpretrain", "mmpretrain.models", "mmpretrain.models.backbones"):
            sys.modules.setdefault(package, module_from_spec(find_spec(package)))
        for unused in ("mmpretrain.models.utils.box_utils", "mmpretrain.utils.dependency"):
            workarounds._stand_in(unused)
        sys.modules["mmpretrain.utils.dependency"].WITH_MULTIMODAL = False
        import_module("mmpretrain.models.backbones.vision_transformer")


def their_network(files):
    config = configs.read_config(files)
    if configs.type_of(config.model.backbone) == "VisionTransformer":
        import_vision_transformer()
    return configs.build("mmdet" if "bbox_head" in config.model else "mmpose", config.model)


def with_random_weights(folder, base, changes=""):
    """A user's config that inherits from `base`, its checkpoint, and OpenMMLab's network."""
    config, weights = folder / "config.py", folder / "weights.pth"
    config.write_text(f"_base_ = {base!r}\n{changes}")
    weights.touch()
    role = "detector" if base.startswith("mmdet") else "pose"
    files = locate(f"{config},{weights}", role, Path())
    torch.manual_seed(0)
    network = their_network(files)
    _as_if_trained(network, role)
    torch.save({"state_dict": network.state_dict()}, weights)
    return files, network


@torch.no_grad()
def _as_if_trained(network, role):
    """No weight keeps a value that would hide its misuse, and activations stay near 1."""
    for weight in network.parameters():
        if weight.ndim == 1 or not weight.any():
            weight += 0.1 * torch.randn_like(weight)
    for layer in network.modules():
        if isinstance(layer, torch.nn.BatchNorm2d):
            layer.momentum = 1
            layer.weight *= 0.3  # which keeps SiLU nearly linear, and so the network from chaos
    if role == "detector":
        for layer in network.bbox_head.rtm_reg:
            layer.weight *= 0.3
            layer.bias += 2
        for layer in network.bbox_head.rtm_cls:
            layer.weight *= 10
            layer.bias[1:] = -20  # or other classes would fill mmdet's 300 places
    network.train()
    pictures = torch.nn.functional.interpolate(
        torch.randn(2, 3, 32, 24), (256, 192), mode="bicubic"
    )
    pictures[1, :, 100:] = 0  # as padding is
    network(pictures, None, mode="tensor")
    network.eval()
    for layer in network.modules():
        if isinstance(layer, torch.nn.BatchNorm2d):
            layer.running_var += 0.3 * layer.running_var.mean()  # so that no channel is blown up


def greedy_nms(boxes, scores, iou_threshold, offset):
    """In place of mmcv's compiled one."""
    from mmdet.structures.bbox import bbox_overlaps

    overlap, kept = bbox_overlaps(boxes, boxes), []
    for index in scores.argsort(descending=True).tolist():
        if not (overlap[index, kept] > iou_threshold).any():
            kept.append(index)
    return torch.tensor(kept, dtype=torch.long)


def their_output(network, bgr):
    with torch.no_grad():
        batch = {"inputs": list(torch.from_numpy(bgr).permute(0, 3, 1, 2)), "data_samples": []}
        output = network(network.data_preprocessor(batch)["inputs"], None, mode="tensor")
    return np.concatenate(output, axis=-1) if isinstance(output, tuple) else output.numpy()
