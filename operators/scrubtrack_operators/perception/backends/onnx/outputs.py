"""The outputs of the ONNX files that other tools write, as the one array that we read."""

from collections.abc import Collection, Mapping

import numpy as np

from scrubtrack_operators.model.arrays import Floats
from scrubtrack_operators.perception.network import DECODED_BOXES

# MMDeploy's names, which rtmlib's and Pose2Sim's files have.
SIMCC = ("simcc_x", "simcc_y")
_BOXES, _CLASSES = "dets", "labels"


def is_simcc(names: Collection[str]) -> bool:
    return set(SIMCC) <= set(names)


def has_decoded_boxes(names: Collection[str]) -> bool:
    return _BOXES in names


def in_our_form(outputs: Mapping[str, Floats]) -> Floats:
    """SimCC's bins side by side, decoded boxes as anchors, or else the first output."""
    if is_simcc(outputs):
        return np.concatenate([outputs[name] for name in SIMCC], axis=-1, dtype=np.float32)
    if has_decoded_boxes(outputs):
        return _as_anchors(outputs[_BOXES].astype(np.float32), outputs.get(_CLASSES))
    return np.asarray(next(iter(outputs.values())), np.float32)


def _as_anchors(boxes: Floats, classes: Floats | None) -> Floats:
    """(N, K, 5) corners and scores, as the output of a `DetectorNetwork` without strides."""
    score = boxes[..., 4:] if classes is None else boxes[..., 4:] * (classes[..., None] == 0)
    low, high = boxes[..., :2], boxes[..., 2:4]
    rows = np.concatenate([(low + high) / 2, np.log((high - low).clip(1)), score], axis=-1)
    best = np.argsort(-score, axis=1, kind="stable")[:, :DECODED_BOXES]
    anchors = np.zeros((len(boxes), DECODED_BOXES, 6), np.float32)
    anchors[:, : best.shape[1], :5], anchors[..., 5] = np.take_along_axis(rows, best, axis=1), 1
    return anchors
