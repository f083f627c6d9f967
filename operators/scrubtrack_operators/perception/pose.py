"""Finding joints: what comes before and after a top-down pose net, whichever backend runs it."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from scrubtrack_operators.model.arrays import Floats, Rows
from scrubtrack_operators.model.errors import UserError
from scrubtrack_operators.model.limits import MAX_JOINTS
from scrubtrack_operators.model.pictures import Picture
from scrubtrack_operators.perception.batching import Batcher
from scrubtrack_operators.perception.imaging import Batch
from scrubtrack_operators.perception.joint_names import skeleton_of
from scrubtrack_operators.perception.network import PoseNetwork
from scrubtrack_operators.perception.settings import PerceptionSettings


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
        self.skeleton = skeleton_of(network, settings, joints)
        self._flip_test = settings.flip_test
        self._batcher = Batcher(network, settings.batch_crops)
        # UDP spans a window from the first sample to the last, the others to one beyond the last.
        self._short_by = int(network.codec.corner_aligned)

    def __call__(
        self, pictures: Sequence[Picture], boxes: Floats, *, half: bool = False
    ) -> Keypoints:
        """The joints of whoever is in each of `boxes` (N, 4), in the matching one of N pictures."""
        if not len(boxes):
            shape = (0, len(self.skeleton))
            return Keypoints(np.empty((*shape, 2), np.float32), np.empty(shape, np.float32))
        network = self.network.in_precision(half=half)
        parts = self._batcher.map(
            lambda rows: self._pose(network, pictures[rows], boxes[rows]), len(boxes)
        )
        return Keypoints.concatenate(parts)

    def input_px(self, boxes: Floats) -> Floats:
        """(N,) how many of the picture's pixels one pixel of each box's crop spans."""
        return np.asarray(self._windows(boxes)[1][:, 0] / self.network.size[0])

    def _pose(self, network: PoseNetwork, pictures: Sequence[Picture], boxes: Floats) -> Keypoints:
        imaging = network.imaging
        corner, extent = self._windows(boxes)
        step = extent / (np.array(network.size) - self._short_by)
        output = self._output(network, imaging.crop(pictures, corner, step, network.size))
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

    def _output(self, network: PoseNetwork, crops: Batch) -> Batch:
        output = network(crops)
        if not self._flip_test:
            return output
        backwards = list(reversed(range(network.size[0])))
        mirrored = network(crops[:, :, backwards])[:, list(self.skeleton.mirror)]
        return (output + network.codec.unmirror(mirrored)) / 2


def _joints_and_cells(network: PoseNetwork) -> tuple[int, tuple[int, int]]:
    shape = network.probe().shape
    cells = network.codec.cells(shape)
    if cells is None or not 1 <= shape[1] <= MAX_JOINTS:
        raise UserError(
            f"{network.name} is not a pose model: expected heatmaps of shape (1, joints, height, "
            f"width) or SimCC's two outputs, got {shape}. If it is a detector, give it as "
            "--detector. Regression heads are not supported."
        )
    return shape[1], cells
