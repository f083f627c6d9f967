"""`Imaging` on a CPU, where OpenCV is quicker than torch and needs no second to load."""

from collections.abc import Sequence

import cv2
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from scrubtrack_operators.model.arrays import Floats, Pixels
from scrubtrack_operators.model.pictures import Picture
from scrubtrack_operators.perception.imaging import (
    MAX_LOG_CELLS,
    PADDING_GREY,
    Boxes,
    Colours,
    DecodeParams,
    HeatmapPeaks,
    Size,
)


class HostImaging:
    out_of_memory = (MemoryError,)

    def upload(self, pictures: Sequence[Picture]) -> None:
        """They are here already."""

    def size(self, picture: Picture) -> Size:
        height, width, _ = picture.bgr.shape
        return width, height

    def letterbox(self, pictures: Sequence[Picture], fitted: Size, canvas: Size) -> Pixels:
        batch = np.full((len(pictures), canvas[1], canvas[0], 3), PADDING_GREY, np.uint8)
        for own, picture in zip(batch, pictures, strict=True):
            own[: fitted[1], : fitted[0]] = cv2.resize(picture.bgr, fitted)
        return batch

    def crop(self, pictures: Sequence[Picture], corner: Floats, step: Floats, size: Size) -> Pixels:
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        crops = [
            cv2.warpAffine(picture.bgr, np.column_stack([np.diag(scale), at]), size, flags=flags)
            for picture, at, scale in zip(pictures, corner, step, strict=True)
        ]
        return np.asarray(crops)

    def planes(self, bgr: Pixels, colours: Colours) -> Floats:
        ordered = bgr[..., ::-1] if colours.rgb else bgr
        planes = np.ascontiguousarray(ordered.transpose(0, 3, 1, 2), np.float32)
        if colours != Colours(colours.rgb):
            planes -= np.array(colours.mean, np.float32).reshape(-1, 1, 1)
            planes /= np.array(colours.deviation, np.float32).reshape(-1, 1, 1)
        return planes

    def boxes(self, outputs: Floats, params: DecodeParams) -> list[Boxes]:
        return [_people(output, params) for output in outputs]

    def heatmap_peaks(self, maps: Floats, radius: int) -> HeatmapPeaks:
        row, column = np.divmod(maps.reshape(len(maps), -1).argmax(axis=1), maps.shape[2])
        padded = np.pad(maps, ((0, 0), (radius, radius), (radius, radius)))
        squares = sliding_window_view(padded, (2 * radius + 1,) * 2, axis=(1, 2))
        return HeatmapPeaks(np.stack([column, row], 1), squares[np.arange(len(maps)), row, column])

    def is_finite(self, batch: Floats) -> bool:
        return bool(np.isfinite(batch).all())

    def join(self, batches: Sequence[Floats]) -> Floats:
        return np.concatenate(batches)

    def fetch(self, batch: Floats) -> Floats:
        return batch


def _people(output: Floats, params: DecodeParams) -> Boxes:
    """The distinct boxes of the anchors that see a person rather than something else."""
    score = output[:, 4] * output[:, 5 + params.person]
    rows = np.flatnonzero(score >= params.least_score)
    rows = rows[output[rows, 5:].argmax(axis=1) == params.person]
    return distinct(output[rows, :4], params.anchors[rows], score[rows], params.duplicate_iou)


def corners(regressed: Floats, anchors: Floats) -> Floats:
    """(K, 4) x1, y1, x2, y2 from the (K, 4) offsets and log sizes of (K, 3) `anchors`."""
    centre = anchors[:, :2] + regressed[:, :2]
    half = np.exp(regressed[:, 2:].clip(-MAX_LOG_CELLS, MAX_LOG_CELLS)) / 2
    return np.asarray(np.hstack([centre - half, centre + half]) * anchors[:, 2:])


def distinct(regressed: Floats, anchors: Floats, score: Floats, duplicate_iou: float) -> Boxes:
    """The boxes of some anchors, after non-maximum suppression."""
    boxes = Boxes(corners(regressed, anchors), score)
    xywh = np.hstack([boxes.xyxy[:, :2], boxes.xyxy[:, 2:] - boxes.xyxy[:, :2]])
    best = cv2.dnn.NMSBoxes(xywh.tolist(), boxes.score.tolist(), 0.0, duplicate_iou)
    return boxes[np.array(best, np.int64)]


HOST = HostImaging()
