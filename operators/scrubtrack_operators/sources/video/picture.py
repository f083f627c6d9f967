"""A decoded frame, whose colours are converted only if someone looks at it."""

from dataclasses import dataclass
from functools import cached_property
from typing import cast

import av
import numpy as np
from av.video.reformatter import ColorRange, Colorspace

from scrubtrack_operators.model.arrays import Pixels
from scrubtrack_operators.model.pictures import Yuv
from scrubtrack_operators.sources.video.clip import Size

_BT_601, _BT_709 = (0.299, 0.114), (0.2126, 0.0722)
# By the numbers of ITU-T H.273. FFmpeg takes 2, which is "unspecified", for BT.601.
_RED_AND_BLUE = {1: _BT_709, 2: _BT_601, 5: _BT_601, 6: _BT_601}
# FFmpeg refuses to convert the rarer matrices. As BT.709 their tints are off, but people show.
_CONVERTIBLE = {0, 4, 7, 9, *_RED_AND_BLUE}
_HALVED = ("yuv420p", "yuvj420p", "nv12")


@dataclass(frozen=True, eq=False)
class VideoPicture:
    """A `Picture`: `frame` scaled to `size`, and then turned."""

    frame: av.VideoFrame
    size: Size
    turns: int

    @cached_property
    def bgr(self) -> Pixels:
        matrix = None if self.frame.colorspace in _CONVERTIBLE else Colorspace.ITU709
        bgr = self.frame.reformat(*self.size, "bgr24", matrix, threads=1).to_ndarray()
        return cast(Pixels, np.rot90(bgr, self.turns).copy() if self.turns else bgr)

    @property
    def yuv(self) -> Yuv | None:
        frame, shares = self.frame, _RED_AND_BLUE.get(self.frame.colorspace)
        as_stored = not self.turns and (frame.width, frame.height) == self.size
        halves = frame.format.name in _HALVED and not np.any(np.mod(self.size, 2))
        if not (shares and as_stored and halves):
            return None
        planes, full_range = cast(Pixels, frame.to_ndarray()), frame.color_range == ColorRange.JPEG
        return Yuv(planes, *shares, full_range, interleaved=frame.format.name == "nv12")
