"""`Imaging` on a torch device. A picture goes there once, and only boxes and peaks come back."""

from collections.abc import Sequence
from functools import cache
from itertools import groupby
from weakref import WeakKeyDictionary

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from scrubtrack_operators.model.arrays import Floats, Pixels
from scrubtrack_operators.model.pictures import Picture, Yuv
from scrubtrack_operators.perception.imaging import (
    MAX_LOG_CELLS,
    PADDING_GREY,
    Boxes,
    Colours,
    DecodeParams,
    HeatmapPeaks,
    Size,
)

# Suppression compares every pair. A person lights up about ten anchors.
_MOST_CANDIDATES = 2048


class TensorImaging:
    def __init__(self, device: str) -> None:
        self._device = torch.device(device)
        self._uploaded: WeakKeyDictionary[Picture, Tensor] = WeakKeyDictionary()

    def size(self, picture: Picture) -> Size:
        _, height, width = self._bgr(picture).shape
        return width, height

    def letterbox(self, pictures: Sequence[Picture], fitted: Size, canvas: Size) -> Tensor:
        scaled = [
            functional.interpolate(self._bgr(each)[None].float(), fitted[::-1], mode="bilinear")
            for each in pictures
        ]
        margins = (0, canvas[0] - fitted[0], 0, canvas[1] - fitted[1])
        return functional.pad(torch.cat(scaled), margins, value=PADDING_GREY).permute(0, 2, 3, 1)

    def crop(self, pictures: Sequence[Picture], corner: Floats, step: Floats, size: Size) -> Tensor:
        width, height = size
        ticks = [torch.arange(side, device=self._device) for side in size]
        cells = torch.stack(torch.meshgrid(*ticks, indexing="xy"), dim=-1)
        # In grid_sample's terms, a picture's outer edges lie at -1 and 1.
        half_px = np.array([self.size(picture) for picture in pictures]) / 2
        start, stride = self._tensor([(corner + 0.5) / half_px - 1, step / half_px])
        grids = start[:, None, None] + stride[:, None, None] * cells
        runs = [(picture, len(list(own))) for picture, own in groupby(pictures)]
        crops = [  # A picture's crops are sampled as one tall strip.
            functional.grid_sample(
                self._bgr(picture)[None].float(), grid.view(1, -1, width, 2), align_corners=False
            )
            for (picture, _), grid in zip(runs, grids.split([n for _, n in runs]), strict=True)
        ]
        return torch.cat(crops, dim=2).view(3, -1, height, width).permute(1, 2, 3, 0)

    def planes(self, bgr: Tensor | Pixels, colours: Colours) -> Tensor:
        pixels = torch.as_tensor(bgr, device=self._device)
        mean, deviation = self._tensor([colours.mean, colours.deviation])
        ordered = pixels.flip(-1) if colours.rgb else pixels
        return torch.permute((ordered - mean) / deviation, (0, 3, 1, 2))

    def boxes(self, outputs: Tensor, params: DecodeParams) -> list[Boxes]:
        score = outputs[..., 4] * outputs[..., 5 + params.person]
        valid = (score >= params.least_score) & (outputs[..., 5:].argmax(-1) == params.person)
        valid &= outputs[..., :4].isfinite().all(-1)
        count = min(int(valid.sum(1).max()), _MOST_CANDIDATES)
        score, rows = score.where(valid, -1).sort(descending=True, stable=True)
        score, rows = score[:, :count], rows[:, :count]
        raw = outputs[..., :4].take_along_dim(rows[..., None], dim=1)
        anchors = self._tensor(params.anchors)[rows]
        centre = anchors[..., :2] + raw[..., :2]
        half = raw[..., 2:].clamp(-MAX_LOG_CELLS, MAX_LOG_CELLS).exp() / 2
        xyxy = torch.cat([centre - half, centre + half], dim=-1) * anchors[..., 2:]
        score = score.where(_survivors(xyxy, params.duplicate_iou), -1)
        found = self.fetch(torch.cat([xyxy, score[..., None]], dim=-1))
        return [Boxes(own[:, :4], own[:, 4])[own[:, 4] >= 0] for own in found]

    def heatmap_peaks(self, maps: Tensor, radius: int) -> HeatmapPeaks:
        highest, side = maps.flatten(1).argmax(1), 2 * radius + 1
        row, column = highest // maps.shape[2], highest % maps.shape[2]
        squares = functional.pad(maps, (radius,) * 4).unfold(1, side, 1).unfold(2, side, 1)
        around = squares[torch.arange(len(maps), device=self._device), row, column]
        return HeatmapPeaks(torch.stack([column, row], 1).cpu().numpy(), self.fetch(around))

    def fetch(self, batch: Tensor) -> Floats:
        return batch.cpu().numpy()

    def _bgr(self, picture: Picture) -> Tensor:
        """(3, H, W) bytes, which stay on the device for as long as the picture lives."""
        if picture not in self._uploaded:
            if yuv := picture.yuv:
                self._uploaded[picture] = self._converted(yuv)
            else:
                bgr = torch.tensor(np.ascontiguousarray(picture.bgr), device=self._device)
                self._uploaded[picture] = bgr.permute(2, 0, 1)
        return self._uploaded[picture]

    def _converted(self, yuv: Yuv) -> Tensor:
        planes = torch.tensor(yuv.planes, device=self._device)
        height, width = len(planes) * 2 // 3, planes.shape[1]
        black, greys, tints = (0.0, 255, 255) if yuv.full_range else (16.0, 219, 224)
        blue, red = 2 * (1 - yuv.blue), 2 * (1 - yuv.red)
        green = np.array([yuv.blue * blue, yuv.red * red]) / (yuv.blue + yuv.red - 1)
        mixture = self._tensor(np.array([[blue, 0], green, [0, red]]) * 255 / tints)
        tint = mixture @ (planes[height:].view(2, -1) - 128.0)
        grey = (planes[:height] - black) * (255 / greys)
        # Four pixels share each tint.
        bgr = grey.view(height // 2, 2, -1, 2) + tint.view(3, height // 2, 1, -1, 1)
        return bgr.round_().clamp_(0, 255).byte().view(3, height, width)

    def _tensor(self, values: object) -> Tensor:
        return torch.tensor(np.asarray(values, np.float32), device=self._device)


@cache
def imaging_on(device: str) -> TensorImaging:
    """One for both networks, so that they share what is uploaded."""
    return TensorImaging(device)


def _survivors(xyxy: Tensor, duplicate_iou: float) -> Tensor:
    """(N, K) which of the boxes (N, K, 4), best first, greedy suppression would keep.

    A box survives unless a better survivor overlaps it. Each round settles at least the next box.
    """
    low, high = xyxy[..., :2], xyxy[..., 2:]
    sides = high[:, None].minimum(high[:, :, None]) - low[:, None].maximum(low[:, :, None])
    # Not `prod`, whose CUDA kernel is compiled at its first use.
    shared, area = (xy[..., 0] * xy[..., 1] for xy in (sides.clamp(min=0), high - low))
    beats = (shared > duplicate_iou * (area[:, None] + area[:, :, None] - shared)).triu(1)
    kept = torch.ones_like(area, dtype=torch.bool)
    while True:
        before, kept = kept, ~(beats & kept[..., None]).any(1)
        if torch.equal(before, kept):
            return kept
