"""`Imaging` on a torch device.

A batch of pictures goes there in one copy from pinned memory, which does not hold up the caller.
Only candidate boxes and the cells round each peak come back.
"""

import math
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
    PADDING_GREY,
    Boxes,
    Colours,
    DecodeParams,
    HeatmapPeaks,
    Size,
)
from scrubtrack_operators.perception.imaging.host import distinct

# A person lights up about ten anchors.
_MOST_CANDIDATES = 2048
# As floats, a picture of 1080p takes 25 MB.
_PICTURES_AS_FLOATS = 16
_BATCH_STEP = 8

# All of a `Yuv` but its planes: the shares of red and blue, full range, and interleaved colours.
_YuvForm = tuple[float, float, bool, bool]


class TensorImaging:
    out_of_memory = (MemoryError, torch.OutOfMemoryError)

    def __init__(self, device: str) -> None:
        self._device = torch.device(device)
        self._row: WeakKeyDictionary[Picture, int] = WeakKeyDictionary()
        self._uploaded = torch.empty(0)
        self._form: _YuvForm | None = None
        self._constant = cache(self._send)

    def upload(self, pictures: Sequence[Picture]) -> None:
        """They replace those that went before. They go as YUV if all are of one such form."""
        if all(picture in self._row for picture in pictures):
            return
        self._row.clear()
        self._uploaded = torch.empty(0)
        pictures = list(dict.fromkeys(pictures))
        staged, self._form = self._staged_yuv(pictures) or (self._staged_bgr(pictures), None)
        self._uploaded = self._to_device(staged)
        self._row.update({picture: row for row, picture in enumerate(pictures)})

    def size(self, picture: Picture) -> Size:
        self.upload([picture])
        rows, width = self._uploaded.shape[1:3]
        return width, rows * 2 // 3 if self._form else rows

    def letterbox(self, pictures: Sequence[Picture], fitted: Size, canvas: Size) -> Tensor:
        self.upload(pictures)
        scaled = [
            functional.interpolate(self._bgr(pictures[some]), fitted[::-1], mode="bilinear")
            for some in _chunks(len(pictures))
        ]
        margins = (0, canvas[0] - fitted[0], 0, canvas[1] - fitted[1])
        return functional.pad(torch.cat(scaled), margins, value=PADDING_GREY).permute(0, 2, 3, 1)

    def crop(self, pictures: Sequence[Picture], corner: Floats, step: Floats, size: Size) -> Tensor:
        """Each picture's crops are sampled as one tall strip, as long as the longest."""
        self.upload(pictures)
        runs = [(picture, len(list(own))) for picture, own in groupby(pictures)]
        sources, counts = [picture for picture, _ in runs], [count for _, count in runs]
        # In grid_sample's terms, a picture's outer edges lie at -1 and 1.
        half_px = np.array(self.size(pictures[0])) / 2
        windows = np.zeros((len(runs), max(counts), 2, 2))
        is_used = np.arange(max(counts)) < np.array(counts)[:, None]
        windows[is_used] = np.stack([(corner + 0.5) / half_px - 1, step / half_px], axis=1)
        start, stride = self._send(windows)[:, :, None, None].unbind(-2)
        ticks = [torch.arange(side, dtype=torch.float32, device=self._device) for side in size]
        cells = torch.stack(torch.meshgrid(*ticks, indexing="xy"), dim=-1)
        crops = []
        for some in _chunks(len(runs)):
            grid = torch.addcmul(start[some], stride[some], cells).flatten(1, 2)
            strips = functional.grid_sample(self._bgr(sources[some]), grid, align_corners=False)
            each = strips.view(len(grid), 3, -1, size[1], size[0]).permute(0, 2, 3, 4, 1)
            crops += [own[:count] for own, count in zip(each, counts[some], strict=True)]
        return torch.cat(crops)

    def planes(self, bgr: Tensor | Pixels, colours: Colours) -> Tensor:
        pixels = bgr if isinstance(bgr, Tensor) else self._send(bgr)
        mean, deviation = self._constant((colours.mean, colours.deviation))
        ordered = pixels.flip(-1) if colours.rgb else pixels
        return torch.permute((ordered - mean) / deviation, (0, 3, 1, 2))

    def boxes(self, outputs: Tensor, params: DecodeParams) -> list[Boxes]:
        """The best anchors come back in one copy. So few are quicker to suppress on the host."""
        score = outputs[..., 4] * outputs[..., 5 + params.person]
        score = score.masked_fill(outputs[..., 5:].argmax(-1) != params.person, -1)
        score, rows = score.sort(descending=True, stable=True)
        score, rows = score[:, :_MOST_CANDIDATES, None], rows[:, :_MOST_CANDIDATES, None]
        regressed = outputs[..., :4].take_along_dim(rows, dim=1)
        found = []
        for own in self.fetch(torch.cat([regressed, score, rows.float()], dim=-1)):
            own = own[own[:, 4] >= params.least_score]
            anchors = params.anchors[own[:, 5].astype(np.intp)]
            found.append(distinct(own[:, :4], anchors, own[:, 4], params.duplicate_iou))
        return found

    def heatmap_peaks(self, maps: Tensor, radius: int) -> HeatmapPeaks:
        highest, side = maps.flatten(1).argmax(1), 2 * radius + 1
        row, column = highest // maps.shape[2], highest % maps.shape[2]
        squares = functional.pad(maps, (radius,) * 4).unfold(1, side, 1).unfold(2, side, 1)
        around = squares[torch.arange(len(maps), device=maps.device), row, column]
        found = self.fetch(torch.cat([torch.stack([column, row], 1).float(), around.flatten(1)], 1))
        return HeatmapPeaks(found[:, :2].astype(np.int64), found[:, 2:].reshape(-1, side, side))

    def is_finite(self, batch: Tensor) -> bool:
        return bool(batch.isfinite().all())

    def join(self, batches: Sequence[Tensor]) -> Tensor:
        return torch.cat(list(batches))

    def fetch(self, batch: Tensor) -> Floats:
        return batch.cpu().numpy()

    def _staged_yuv(self, pictures: Sequence[Picture]) -> tuple[Tensor, _YuvForm] | None:
        if (first := pictures[0].yuv) is None:
            return None
        staged = self._pinned((len(pictures), *first.planes.shape), torch.uint8)
        for row, picture in enumerate(pictures):
            yuv = picture.yuv if row else first
            if yuv is None or _form_of(yuv) != _form_of(first):
                return None
            staged.numpy()[row] = yuv.planes
        return staged, _form_of(first)

    def _staged_bgr(self, pictures: Sequence[Picture]) -> Tensor:
        staged = self._pinned((len(pictures), *pictures[0].bgr.shape), torch.uint8)
        np.stack([picture.bgr for picture in pictures], out=staged.numpy())
        return staged

    def _bgr(self, pictures: Sequence[Picture]) -> Tensor:
        """(N, 3, H, W) floats from 0 to 255."""
        stored = torch.stack([self._uploaded[self._row[picture]] for picture in pictures])
        if self._form is None:
            return stored.permute(0, 3, 1, 2).float()
        count, rows, width = stored.shape
        height, (red, blue, full_range, interleaved) = rows * 2 // 3, self._form
        gain, mixture = _to_bgr(red, blue, full_range)
        from_u, from_v, offset = self._constant(mixture)[..., None]
        chroma = stored[:, height:]
        pairs = chroma.reshape(count, -1, 2).mT if interleaved else chroma.reshape(count, 2, -1)
        u, v = pairs.float().split(1, dim=1)  # type: ignore[no-untyped-call]
        # Four pixels share each tint.
        tint = offset.addcmul(from_u, u).addcmul_(from_v, v).view(count, 3, height // 2, 1, -1, 1)
        luma = stored[:, :height].view(count, 1, height // 2, 2, -1, 2)
        return torch.add(tint, luma, alpha=gain).clamp_(0, 255).reshape(count, 3, height, width)

    def _send(self, values: object) -> Tensor:
        numbers = np.asarray(values)
        staged = self._pinned(numbers.shape, torch.float32)
        staged.numpy()[...] = numbers
        return self._to_device(staged)

    def _pinned(self, shape: tuple[int, ...], dtype: torch.dtype) -> Tensor:
        """Torch keeps such buffers for reuse, and hands none out while a copy from it runs."""
        return torch.empty(shape, dtype=dtype, pin_memory=self._device.type == "cuda")

    def _to_device(self, staged: Tensor) -> Tensor:
        return staged.to(self._device, non_blocking=True)


@cache
def imaging_on(device: str) -> TensorImaging:
    """One for both networks, so that they share what is uploaded."""
    return TensorImaging(device)


def padded_size(count: int) -> int:
    """Batches come in few sizes, since kernels are chosen and graphs recorded for each."""
    return min(1 << (count - 1).bit_length(), math.ceil(count / _BATCH_STEP) * _BATCH_STEP)


def _chunks(count: int) -> list[slice]:
    return [
        slice(start, start + _PICTURES_AS_FLOATS) for start in range(0, count, _PICTURES_AS_FLOATS)
    ]


def _form_of(yuv: Yuv) -> _YuvForm:
    return yuv.red, yuv.blue, yuv.full_range, yuv.interleaved


@cache
def _to_bgr(
    red: float, blue: float, full_range: bool
) -> tuple[float, tuple[tuple[float, ...], ...]]:
    """The gain of the brightness; and for blue, green and red those of U and V, and a constant."""
    black, greys, tints = (0, 255, 255) if full_range else (16, 219, 224)
    green, gain = 1 - red - blue, 255 / greys
    from_u = 2 * (1 - blue) * np.array([1, -blue / green, 0]) * 255 / tints
    from_v = 2 * (1 - red) * np.array([0, -red / green, 1]) * 255 / tints
    offset = -128 * (from_u + from_v) - black * gain
    return gain, tuple(tuple(row.tolist()) for row in (from_u, from_v, offset))
