"""Finding people: what comes before and after a detector, whichever backend runs it."""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache

import numpy as np

from scrubtrack_operators.model.arrays import Floats
from scrubtrack_operators.model.errors import UserError
from scrubtrack_operators.model.pictures import Picture
from scrubtrack_operators.perception.batching import Batcher
from scrubtrack_operators.perception.imaging import Batch, Boxes, DecodeParams, Size
from scrubtrack_operators.perception.imaging.host import corners
from scrubtrack_operators.perception.network import DECODED_BOXES, DetectorNetwork
from scrubtrack_operators.perception.settings import PerceptionSettings


class Detector:
    """Pictures in, boxes out. It keeps nothing from one picture to the next."""

    def __init__(self, network: DetectorNetwork, settings: PerceptionSettings) -> None:
        self.network = _resized(network, settings.detector_size_px)
        self.batcher = Batcher(network, network.max_batch or settings.batch_pictures)
        self._settings = settings
        _check_output(self.network, anchors=len(_anchors(self.network.size, network.strides)))

    def __call__(self, pictures: Sequence[Picture], *, half: bool = False) -> list[Boxes]:
        """The people in each of `pictures`, which have one size."""
        batches = self.batcher.map(lambda rows: self._detect(pictures[rows], half), len(pictures))
        return [boxes for batch in batches for boxes in batch]

    def every_anchor(self, picture: Picture, *, half: bool) -> Boxes:
        """The box and score of each anchor, in the pixels of the network's input."""
        outputs, anchors, _ = self._run([picture], half)
        (output,) = self.network.imaging.fetch(outputs)
        score = output[:, 4] * output[:, 5 + self.network.person]
        return Boxes(corners(output[:, :4], anchors), score)

    def _detect(self, pictures: Sequence[Picture], half: bool) -> list[Boxes]:
        network, settings = self.network, self._settings
        outputs, anchors, scale = self._run(pictures, half)
        params = DecodeParams(
            anchors, network.person, settings.tracked_score, settings.duplicate_iou
        )
        return [
            Boxes(boxes.xyxy / scale, boxes.score)[: settings.max_people]
            for boxes in network.imaging.boxes(outputs, params)
        ]

    def _run(self, pictures: Sequence[Picture], half: bool) -> tuple[Batch, Floats, Floats]:
        """The network's outputs, their anchors, and the (4,) factors by which boxes shrank."""
        network, imaging = self.network.in_precision(half=half), self.network.imaging
        size = np.array(imaging.size(pictures[0]))
        fitted = np.maximum(size * (network.size / size).min() + 0.5, 1).astype(int)
        width, height = fitted.tolist()
        canvas = self._canvas(width, height)
        outputs = network(imaging.letterbox(pictures, (width, height), canvas))
        scale = np.tile(fitted / size, 2).astype(np.float32)
        return outputs, _anchors(canvas, network.strides), scale

    def _canvas(self, width: int, height: int) -> Size:
        """The least that holds a picture of this size in whole cells, if the network takes it."""
        if self._settings.pad_to_square or not self.network.resizable:
            return self.network.size
        cell = max(self.network.strides or DetectorNetwork.strides)
        return math.ceil(width / cell) * cell, math.ceil(height / cell) * cell


@lru_cache(8)
def _anchors(canvas: Size, strides: tuple[int, ...]) -> Floats:
    """See `DecodeParams.anchors`."""
    if not strides:
        return np.tile(np.array([0, 0, 1], np.float32), (DECODED_BOXES, 1))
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
        fix = "Export it with `scrubtrack models export`, with MMDeploy, or as Megvii's YOLOX does."
        if output.ndim == 4:
            fix = "If it is a pose model, give it as --pose."
        raise UserError(
            f"{network.name} is not a detector: expected an output of shape "
            f"(1, {anchors}, 5 + classes), got {output.shape}. {fix}"
        )
    # An offset is a cell or two, whereas decoded centres spread over the whole picture.
    decoded = network.strides and np.median(output[..., 0]) > network.size[0] / 4
    if decoded or np.abs(output[..., 4:] - 0.5).max() > 0.501:
        raise UserError(
            f"{network.name} gives {'decoded boxes' if decoded else 'scores outside 0 to 1'}. "
            "Export it as Megvii's YOLOX does by default, with sigmoids and without decoding."
        )
