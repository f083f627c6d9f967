"""Finding people: what comes before and after a YOLOX, whichever backend runs it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import cv2
import numpy as np

from scrubtrack_operators.model.arrays import Floats, Pixels, Rows
from scrubtrack_operators.model.errors import UserError
from scrubtrack_operators.perception.batching import Batcher
from scrubtrack_operators.perception.network import DetectorNetwork
from scrubtrack_operators.perception.settings import PerceptionSettings

_PADDING_GREY = 114
_MAX_LOG_CELLS = 10


@dataclass(frozen=True, eq=False)
class Boxes(Rows):
    """The people in one picture, best first.

    Attributes:
        xyxy: (N, 4) float32 pixels. A box may reach beyond the picture.
        score: (N,) float32.
    """

    xyxy: Floats
    score: Floats


class Detector:
    """Pictures in, boxes out. It keeps nothing from one picture to the next."""

    def __init__(self, network: DetectorNetwork, settings: PerceptionSettings) -> None:
        self.network = _resized(network, settings.detector_size_px)
        self._settings = settings
        self._batcher = Batcher(network, settings.batch_frames)
        self._cell, self._stride = _anchors(self.network)
        _check_output(self.network, anchors=len(self._cell))

    def __call__(self, pictures: Sequence[Pixels]) -> list[Boxes]:
        batches = self._batcher.map(lambda rows: self._detect(pictures[rows]), len(pictures))
        return [boxes for batch in batches for boxes in batch]

    def _detect(self, pictures: Sequence[Pixels]) -> list[Boxes]:
        fitted = [_letterbox(picture, self.network.size) for picture in pictures]
        outputs = self.network(np.stack([canvas for canvas, _ in fitted]))
        return [
            self._distinct(self._candidates(output, scale))
            for output, (_, scale) in zip(outputs, fitted, strict=True)
        ]

    def _candidates(self, output: Floats, scale: Floats) -> Boxes:
        """The box of every anchor that sees a person rather than something else."""
        person = self.network.person
        score = output[:, 4] * output[:, 5 + person]
        rows = np.flatnonzero(score >= self._settings.tracked_score)
        rows = rows[output[rows, 5:].argmax(axis=1) == person]
        rows = rows[np.isfinite(output[rows, :4]).all(axis=1)]
        centre = self._cell[rows] + output[rows, :2]
        half = np.exp(output[rows, 2:4].clip(-_MAX_LOG_CELLS, _MAX_LOG_CELLS)) / 2
        corners = np.hstack([centre - half, centre + half]) * self._stride[rows, None]
        return Boxes(corners / np.tile(scale, 2), score[rows])

    def _distinct(self, boxes: Boxes) -> Boxes:
        """Non-maximum suppression."""
        xywh = np.hstack([boxes.xyxy[:, :2], boxes.xyxy[:, 2:] - boxes.xyxy[:, :2]])
        best = cv2.dnn.NMSBoxes(
            xywh.tolist(), boxes.score.tolist(), 0.0, self._settings.duplicate_iou
        )
        return boxes[np.array(best, np.int64)[: self._settings.max_people]]


def _letterbox(picture: Pixels, size: tuple[int, int]) -> tuple[Pixels, Floats]:
    """`picture` scaled into the top left of a grey canvas, and the (2,) scale along x and y."""
    original = np.array(picture.shape[1::-1])
    width, height = np.maximum(original * (size / original).min() + 0.5, 1).astype(int)
    canvas = np.full((size[1], size[0], 3), _PADDING_GREY, np.uint8)
    canvas[:height, :width] = cv2.resize(picture, (width, height))
    return canvas, ((width, height) / original).astype(np.float32)


def _anchors(network: DetectorNetwork) -> tuple[Floats, Floats]:
    """Each anchor's (A, 2) column and row in its grid, and that grid's (A,) stride in pixels."""
    width, height = network.size
    grids = [
        np.mgrid[: height // stride, : width // stride].reshape(2, -1)[::-1].T
        for stride in network.strides
    ]
    strides = np.repeat(network.strides, [len(grid) for grid in grids])
    return np.concatenate(grids).astype(np.float32), strides.astype(np.float32)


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
