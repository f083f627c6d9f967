"""A clip as the networks should see it: cut out of a mosaic, with square pixels, and upright."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property, partial

import cv2
import numpy as np

from scrubtrack_operators.model.arrays import Floats, Pixels
from scrubtrack_operators.model.depth import DepthPicture, at_size
from scrubtrack_operators.model.pictures import Picture
from scrubtrack_operators.sources.video.clip import Clip, Size, turned

Box = tuple[int, int, int, int]


@dataclass(frozen=True)
class Adjustment:
    """What is done to each picture, in this order.

    Attributes:
        whole: the width and height of the pictures as they come.
        crop: the left, top, width and height of the part that is kept.
        size: what that part is stretched to.
        turns: the quarter turns anticlockwise that it then gets.
    """

    whole: Size
    crop: Box
    size: Size
    turns: int = 0

    @property
    def is_needed(self) -> bool:
        return self != Adjustment(self.whole, (0, 0, *self.whole), self.whole)

    def apply(self, picture: Picture) -> Picture:
        if not isinstance(picture, DepthPicture):
            return _AdjustedPicture(picture, self)
        colour = picture.colour and self.apply(picture.colour)
        return DepthPicture(partial(self._depth_m, picture), colour)

    def pixels(self, bgr: Pixels) -> Pixels:
        left, top, width, height = self.crop
        kept = bgr[top : top + height, left : left + width]
        if (width, height) != self.size:
            kept = np.asarray(cv2.resize(kept, self.size), np.uint8)
        return np.ascontiguousarray(np.rot90(kept, self.turns))

    def _depth_m(self, picture: DepthPicture) -> Floats | None:
        if picture.depth_m is None:
            return None
        left, top, width, height = self.crop
        kept = at_size(picture.depth_m, self.whole)[top : top + height, left : left + width]
        return np.rot90(at_size(kept, self.size), self.turns)


@dataclass(frozen=True, eq=False)
class _AdjustedPicture:
    original: Picture
    adjustment: Adjustment
    yuv: None = None

    @cached_property
    def bgr(self) -> Pixels:
        return self.adjustment.pixels(self.original.bgr)


@dataclass(frozen=True)
class AdjustedClip:
    """A `Clip` with the times of `original`."""

    original: Clip
    adjustment: Adjustment

    @property
    def size(self) -> Size:
        return turned(self.adjustment.size, self.adjustment.turns)

    @property
    def turns(self) -> int:
        return (self.original.turns + self.adjustment.turns) % 4

    @property
    def fps(self) -> float:
        return self.original.fps

    @property
    def duration_s(self) -> float:
        return self.original.duration_s

    @property
    def gaps_s(self) -> list[tuple[float, float]]:
        return self.original.gaps_s

    def pictures(
        self, from_s: float = 0, until_s: float | None = None, threads: int = 1
    ) -> Iterator[tuple[float, Picture]]:
        for time_s, picture in self.original.pictures(from_s, until_s, threads):
            yield time_s, self.adjustment.apply(picture)
