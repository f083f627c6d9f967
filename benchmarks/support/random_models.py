"""The published architectures with random weights, which take as long as trained ones.

A detector sees people all over a picture, so `max_people` sets how many are posed. A pose net is
unsure of every joint, so 16-bit floats pass their test. None of it needs mmpose.
"""

import math

import torch

from scrubtrack_operators.perception.backends.openmmlab import configs, topdown
from scrubtrack_operators.perception.catalogue import locate
from scrubtrack_operators.perception.presets import PUBLISHED

HALF_BOX_CELLS = torch.tensor([1.5, 3.5])


def random_model(name, folder):
    """Its files, as a user's own config and checkpoint."""
    role, config, weights = PUBLISHED[name].role, folder / f"{name}.py", folder / f"{name}.pth"
    published = locate(name, role, folder)
    if not weights.exists():
        torch.manual_seed(0)
        if role == "detector":
            config.write_text(f"_base_ = {PUBLISHED[name].config!r}\n")
            network = _detector(configs.read_config(published).model)
        else:
            own = topdown.read_config(published)
            config.write_text("".join(f"{key} = {value!r}\n" for key, value in own.items()))
            network = _pose_net(own["model"], published)
        torch.save({"state_dict": network.state_dict()}, weights)
    return locate(f"{config},{weights}", role, folder)


@torch.no_grad()
def _settled(network, pictures):
    """Keep activations near 1, as training does: neither past 16 bits, nor slow subnormals."""
    norms = [layer for layer in network.modules() if isinstance(layer, torch.nn.BatchNorm2d)]
    for layer in norms:
        layer.momentum = 1
        layer.weight.fill_(0.3)
        layer.bias.normal_(std=0.3)
    network.train()
    network(pictures)
    network.eval()
    for layer in norms:
        layer.running_var += layer.running_var.mean()
    return network


@torch.no_grad()
def _detector(model):
    is_yolox = configs.type_of(model) == "YOLOX"
    pictures = torch.rand(2, 3, 128, 128) * 255 if is_yolox else torch.randn(2, 3, 128, 128)
    network = _settled(configs.build("mmdet", model), pictures)
    head = network.bbox_head
    classes = head.multi_level_conv_cls if is_yolox else head.rtm_cls
    for layer in classes:
        layer.bias.fill_(-10)
    classes[-1].bias[0] = 3
    if is_yolox:
        head.multi_level_conv_obj[-1].bias.fill_(3)
        head.multi_level_conv_reg[-1].bias[2:] = HALF_BOX_CELLS.log() + math.log(2)
    else:
        head.rtm_reg[-1].bias[:] = (
            HALF_BOX_CELLS.log() if head.exp_on_reg else HALF_BOX_CELLS
        ).repeat(2)
    return network


@torch.no_grad()
def _pose_net(model, files):
    width, height = model["head"]["decoder"]["input_size"]
    crops = torch.randn(2, 3, height, width)
    network = _settled(topdown.architecture_of(model, files)[0](model), crops)
    head, scale = network.head, 0.1 / network(crops).abs().max()
    for layer in (head.cls_x, head.cls_y) if hasattr(head, "cls_x") else (head.final_layer,):
        layer.weight *= scale
        if layer.bias is not None:
            layer.bias.fill_(0.15)
    return network
