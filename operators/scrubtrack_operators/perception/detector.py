"""Finding people: what comes before and after a YOLOX, whichever backend runs it."""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache

import numpy as np

from scrubtrack_operators.model.arrays import Floats
from scrubtrack_operators.model.errors import UserError
from scrubtrack_operators.model.pictures import Picture
from scrubtrack_operators.perception.batching import Batcher
from scrubtrack_operators.perception.imaging import Boxes, DecodeParams, Size
from scrubtrack_operators.perception.network import DetectorNetwork
from scrubtrack_operators.perception.settings import PerceptionSettings


class Detector:
    """Pictures in, boxes out. It keeps nothing from one picture to the next."""

    def __init__(self, network: DetectorNetwork, settings: PerceptionSettings) -> None:
        self.network = _resized(network, settings.detector_size_px)
        self.batcher = Batcher(network, network.max_batch or settings.batch_pictures)
        self._settings = settings
        _check_output(self.network, anchors=len(_anchors(self.network.size, network.strides)))

    def __call__(self, pictures: Sequence[Picture]) -> list[Boxes]:
        """The people in each of `pictures`, which have one size."""
        batches = self.batcher.map(lambda rows: self._detect(pictures[rows]), len(pictures))
        return [boxes for batch in batches for boxes in batch]

    def _detect(self, pictures: Sequence[Picture]) -> list[Boxes]:
        network, settings, imaging = self.network, self._settings, self.network.imaging
        size = np.array(imaging.size(pictures[0]))
        fitted = np.maximum(size * (network.size / size).min() + 0.5, 1).astype(int)
        width, height = fitted.tolist()
        canvas = self._canvas(width, height)
        outputs = network(imaging.letterbox(pictures, (width, height), canvas))
        anchors = _anchors(canvas, network.strides)
        params = DecodeParams(
            anchors, network.person, settings.tracked_score, settings.duplicate_iou
        )
        scale = np.tile(fitted / size, 2).astype(np.float32)
        return [
            Boxes(boxes.xyxy / scale, boxes.score)[: settings.max_people]
            for boxes in imaging.boxes(outputs, params)
        ]

    def _canvas(self, width: int, height: int) -> Size:
        """The least that holds a picture of this size in whole cells, if the network takes it."""
        if self._settings.pad_to_square or not self.network.resizable:
            return self.network.size
        cell = max(self.network.strides)
        return math.ceil(width / cell) * cell, math.ceil(height / cell) * cell


@lru_cache(8)
def _anchors(canvas: Size, strides: tuple[int, ...]) -> Floats:
    """See `DecodeParams.anchors`."""
    width, height = canvas
    cells = [
        (column, row, stride)
        for stride in strides
        for row, column in np.ndindex(height // stride, width // stride)
    ]
    return np.array(cells, np.float32)


def _resized(network: DetectorNetwork, side_px: int | None) -> DetectorNetwork:
    if side_px is None or network.size == (side_px, side_px):
        return network
    if not network.resizable:
        width, height = network.size
        raise UserError(
            f"{network.name} takes only {width}×{height} pictures, but detector_size_px is "
            f"{side_px}. Remove that setting, or export the model with a free size."
        )
    return replace(network, size=(side_px, side_px))


def _check_output(network: DetectorNetwork, anchors: int) -> None:
    output = network.probe()
    if output.ndim != 3 or output.shape[1] != anchors or output.shape[2] < 6 + network.person:
        fix = "Export it as Megvii's YOLOX does, without decoding or NMS."
        if output.ndim == 4:
            fix = "If it is a pose model, give it as --pose."
        raise UserError(
            f"{network.name} is not a YOLOX detector: expected an output of shape "
            f"(1, {anchors}, 5 + classes), got {output.shape}. {fix}"
        )
    # An offset is a cell or two, whereas decoded centres spread over the whole picture.
    decoded = np.median(output[..., 0]) > network.size[0] / 4
    if decoded or np.abs(output[..., 4:] - 0.5).max() > 0.501:
        raise UserError(
            f"{network.name} gives {'decoded boxes' if decoded else 'scores outside 0 to 1'}. "
            "Export it as Megvii's YOLOX does by default, with sigmoids and without decoding."
        )
