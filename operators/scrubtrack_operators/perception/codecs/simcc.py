"""SimCC (Li et al., 2022), which RTMPose uses: a joint's x and y are each one of many bins."""

from dataclasses import dataclass

import numpy as np

from scrubtrack_operators.model.arrays import Floats
from scrubtrack_operators.perception.imaging import Batch, Imaging, Size


@dataclass(frozen=True)
class SimCCCodec:
    """The `Codec` of an (N, J, columns + rows) output: the bins of x, and then those of y.

    Attributes:
        size: the width and height of the network's input, which the bins are in proportion to.
    """

    size: Size
    corner_aligned: bool = False

    @property
    def metadata(self) -> dict[str, object]:
        return {}

    def cells(self, shape: tuple[int, ...]) -> tuple[int, int] | None:
        columns = self._columns(shape[-1])
        return (columns, shape[-1] - columns) if len(shape) == 3 and columns >= 2 else None

    def split(self, output: Batch) -> tuple[Batch, Batch]:
        """The bins of x, and those of y."""
        columns = self._columns(int(output.shape[-1]))
        return output[..., :columns], output[..., columns:]

    def decode(self, output: Batch, imaging: Imaging) -> tuple[Floats, Floats]:
        """The highest bin on each axis. The lower of the two values is the confidence."""
        people, joints, _ = output.shape
        x, y = (
            imaging.heatmap_peaks(bins.reshape(people * joints, 1, -1), radius=0)
            for bins in self.split(output)
        )
        value = np.minimum(x.around, y.around).reshape(people, joints)
        cell = np.stack([x.cell[:, 0], y.cell[:, 0]], axis=1).reshape(people, joints, 2)
        return np.where(value[..., None] > 0, cell, np.nan), value.clip(0, 1)

    def unmirror(self, output: Batch) -> Batch:
        bins = output.shape[-1]
        columns = self._columns(bins)
        return output[..., [*reversed(range(columns)), *range(columns, bins)]]

    def _columns(self, bins: int) -> int:
        return round(bins * self.size[0] / sum(self.size))
