"""What a pose net is trained to give, for each codec. The losses are mmpose's."""

import math
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

from scrubtrack_operators.perception.backends.openmmlab.configs import Config
from scrubtrack_operators.perception.codecs.heatmaps import HeatmapCodec
from scrubtrack_operators.perception.codecs.simcc import SimCCCodec

# A joint this many standard deviations outside the crop teaches nothing.
_REACH = 3
# How sharply the bins' targets are peaked where they go through a softmax.
_LABEL_BETA = 10.0


def heatmap_loss(
    codec: HeatmapCodec, head: Config, output: Tensor, xy: Tensor, weight: Tensor
) -> Tensor:
    """The mean squared error from a Gaussian at each of `xy` (N, J, 2), in the crop's pixels."""
    decoder, short_by = head["decoder"], int(codec.corner_aligned)
    cells = output.shape[3], output.shape[2]
    scale = [
        (n - short_by) / (px - short_by) for n, px in zip(cells, decoder["input_size"], strict=True)
    ]
    centre = xy * xy.new_tensor(scale)
    if codec.decoding == "quarter":
        centre = (centre + 0.5).floor()
    (across, down), is_near = _bells(centre, cells, (decoder["sigma"],) * 2)
    errors = (output - down[..., None] * across[..., None, :]).square().mean((2, 3))
    return (errors * weight * is_near).mean()


def simcc_loss(
    codec: SimCCCodec, head: Config, output: Tensor, xy: Tensor, weight: Tensor
) -> Tensor:
    """The Kullback-Leibler divergence of each axis's bins from a Gaussian."""
    decoder, options, axes = head["decoder"], head.get("loss") or {}, codec.split(output)
    sigma = decoder.get("sigma", 6.0)
    sigmas = tuple(sigma) if isinstance(sigma, list | tuple) else (sigma, sigma)
    centre = (xy * decoder.get("simcc_split_ratio", 2)).round()
    bells, is_near = _bells(centre, (axes[0].shape[-1], axes[1].shape[-1]), sigmas)
    divergence = torch.zeros_like(weight)
    for logits, target, own_sigma in zip(axes, bells, sigmas, strict=True):
        if decoder.get("normalize", True):
            target = target / (own_sigma * math.sqrt(2 * math.pi))
        if options.get("label_softmax"):
            target = (target * options.get("label_beta", _LABEL_BETA)).softmax(-1)
        log_odds = (logits * options.get("beta", 1)).log_softmax(-1)
        divergence = divergence + (torch.xlogy(target, target) - target * log_odds).mean(-1)
    return (divergence * weight * is_near).mean(1).sum()


LOSSES: dict[type, Callable[[Any, Config, Tensor, Tensor, Tensor], Tensor]] = {
    HeatmapCodec: heatmap_loss,
    SimCCCodec: simcc_loss,
}


def _bells(
    centre: Tensor, cells: tuple[int, int], sigmas: tuple[float, ...]
) -> tuple[list[Tensor], Tensor]:
    """(N, J, cells) Gaussians of height 1 along x and along y, and (N, J) which reach the cells."""
    bells, is_near = [], torch.ones_like(centre[..., 0], dtype=torch.bool)
    for own, count, sigma in zip(centre.unbind(-1), cells, sigmas, strict=True):
        distance = (torch.arange(count, device=own.device) - own[..., None]) / sigma
        bells.append((-distance.square() / 2).exp())
        is_near &= distance.abs().amin(-1) <= _REACH
    return bells, is_near
