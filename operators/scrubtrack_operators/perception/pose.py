"""Finding joints: what comes before and after a top-down pose net, whichever backend runs it."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from scrubtrack_operators.model.arrays import Floats, Rows
from scrubtrack_operators.model.errors import UserError
from scrubtrack_operators.model.limits import MAX_JOINTS
from scrubtrack_operators.model.pictures import Picture
from scrubtrack_operators.model.skeleton import COCO_17, UPPER_BODY_9, Skeleton
from scrubtrack_operators.perception.batching import Batcher
from scrubtrack_operators.perception.imaging import Batch
from scrubtrack_operators.perception.network import PoseNetwork
from scrubtrack_operators.perception.settings import PerceptionSettings

_SKELETONS = {"coco-17": COCO_17, "upper-body-9": UPPER_BODY_9}


@dataclass(frozen=True, eq=False)
class Keypoints(Rows):
    """The joints of some people.

    Attributes:
        xy: (N, J, 2) float32 pixels; NaN for a joint not found.
        confidence: (N, J) float32 up to 1; 0 for a joint not found.
    """

    xy: Floats
    confidence: Floats


class PoseEstimator:
    """Boxes in, joints out. It keeps nothing from one call to the next."""

    def __init__(self, network: PoseNetwork, settings: PerceptionSettings) -> None:
        self.network = network
        joints, self._cells = _joints_and_cells(network)
        self.skeleton = _skeleton(network, settings, joints)
        self._flip_test = settings.flip_test
        self._batcher = Batcher(network, settings.batch_crops)
        # UDP spans a window from the first sample to the last, the others to one beyond the last.
        self._short_by = int(network.codec.corner_aligned)

    def __call__(self, pictures: Sequence[Picture], boxes: Floats) -> Keypoints:
        """The joints of whoever is in each of `boxes` (N, 4), in the matching one of N pictures."""
        if not len(boxes):
            shape = (0, len(self.skeleton))
            return Keypoints(np.empty((*shape, 2), np.float32), np.empty(shape, np.float32))
        parts = self._batcher.map(lambda rows: self._pose(pictures[rows], boxes[rows]), len(boxes))
        return Keypoints.concatenate(parts)

    def _pose(self, pictures: Sequence[Picture], boxes: Floats) -> Keypoints:
        network, imaging = self.network, self.network.imaging
        corner, extent = self._windows(boxes)
        step = extent / (np.array(network.size) - self._short_by)
        output = self._output(imaging.crop(pictures, corner, step, network.size))
        peaks, confidence = network.codec.decode(output, imaging)
        cell_px = extent / (np.array(self._cells) - self._short_by)
        xy = corner[:, None] + peaks * cell_px[:, None]
        return Keypoints(xy.astype(np.float32), confidence.astype(np.float32))

    def _windows(self, boxes: Floats) -> tuple[Floats, Floats]:
        """The (N, 2) top left corner and size of each box, widened to the network's proportions."""
        low, high = np.hsplit(boxes.astype(np.float64), 2)
        size = np.array(self.network.size)
        extent = ((high - low) / size).max(axis=1, keepdims=True) * size * self.network.margin
        return (low + high - extent) / 2, extent

    def _output(self, crops: Batch) -> Batch:
        output = self.network(crops)
        if not self._flip_test:
            return output
        backwards = list(reversed(range(self.network.size[0])))
        mirrored = self.network(crops[:, :, backwards])[:, list(self.skeleton.mirror)]
        return (output + self.network.codec.unmirror(mirrored)) / 2


def _joints_and_cells(network: PoseNetwork) -> tuple[int, tuple[int, int]]:
    shape = network.probe().shape
    cells = network.codec.cells(shape)
    if cells is None or not 1 <= shape[1] <= MAX_JOINTS:
        raise UserError(
            f"{network.name} is not a heatmap pose model: expected an output of shape "
            f"(1, joints, height, width), got {shape}. If it is a detector, give it as "
            "--detector. SimCC (RTMPose) and regression heads are not supported."
        )
    return shape[1], cells


def _skeleton(network: PoseNetwork, settings: PerceptionSettings, heatmaps: int) -> Skeleton:
    named = settings.skeleton or network.joints
    fix = (
        'Set skeleton under [perception] to "coco-17", "upper-body-9" or a list of names in the '
        "order of the heatmaps."
    )
    if not named:
        if heatmaps == len(COCO_17):
            return COCO_17
        raise UserError(f"{network.name} has {heatmaps} joints and does not name them. {fix}")
    skeleton = _SKELETONS[named] if isinstance(named, str) else Skeleton(named)
    distinct = len(set(skeleton.joints))
    if not distinct == len(skeleton) == heatmaps:
        source = "the skeleton setting" if settings.skeleton else "the model"
        raise UserError(
            f"{network.name} has {heatmaps} heatmaps, but {source} names {len(skeleton)} joints"
            f"{'' if distinct == len(skeleton) else ', some of them twice'}. {fix}"
        )
    return skeleton
