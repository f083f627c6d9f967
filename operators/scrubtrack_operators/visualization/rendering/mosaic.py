"""Lay the tiles out on one picture, and encode such pictures as a video."""

import math
from collections.abc import Iterable, Sequence
from fractions import Fraction
from typing import BinaryIO

import av
import numpy as np

from scrubtrack_operators.model.arrays import Pixels
from scrubtrack_operators.visualization.rendering.moment import Moment
from scrubtrack_operators.visualization.rendering.room_tile import RoomTile
from scrubtrack_operators.visualization.rendering.view import View

_SCREEN_PX = np.array([1920, 1080])
_GUTTER_PX = 4


class Mosaic:
    """A grid of equal cells that fits a Full HD screen. The panel takes those that are left."""

    def __init__(self, views: Sequence[View], panel: RoomTile) -> None:
        self._views, self._panel = views, panel
        shape = np.array(views[0].framing.size)
        count = len(views) + (2 if shape[1] > shape[0] else 1)  # an upright cell is too narrow
        grids = [np.array([across, math.ceil(count / across)]) for across in range(1, count + 1)]
        self._grid = max(grids, key=lambda grid: (_SCREEN_PX / (grid * shape)).min())
        scale = min((_SCREEN_PX / (self._grid * shape)).min(), 1.0)
        self._cell = np.maximum(shape * scale // 2 * 2, 4 * _GUTTER_PX).astype(int)

    @property
    def size(self) -> tuple[int, int]:
        width, height = (self._grid * self._cell).tolist()
        return width, height

    def draw(self, moment: Moment) -> Pixels:
        canvas = np.zeros((*self.size[::-1], 3), np.uint8)
        room = self._cell - _GUTTER_PX
        for index, view in enumerate(self._views):
            shape = np.array(view.framing.size)
            width, height = np.maximum(shape * (room / shape).min(), 1).round().astype(int).tolist()
            self._paste(canvas, index, view.draw(moment, (width, height)))
        spare = self._grid[0] - len(self._views) % self._grid[0]
        width, height = (self._cell * (spare, 1) - _GUTTER_PX).tolist()
        self._paste(canvas, len(self._views), self._panel.draw(moment, (width, height)))
        return canvas

    def _paste(self, canvas: Pixels, index: int, tile: Pixels) -> None:
        left, top = self._cell * divmod(index, self._grid[0])[::-1] + _GUTTER_PX // 2
        canvas[top : top + tile.shape[0], left : left + tile.shape[1]] = tile


def write_video(file: BinaryIO, mosaic: Mosaic, moments: Iterable[Moment], fps: float) -> None:
    """H.264 in MP4, which needs a `file` that can seek."""
    with av.open(file, "w", format="mp4") as container:
        rate = Fraction(fps).limit_denominator(1001)
        options = {"crf": "23", "preset": "veryfast"}
        stream = container.add_stream("libx264", rate=rate, options=options)
        (stream.width, stream.height), stream.pix_fmt = mosaic.size, "yuv420p"
        for moment in moments:
            container.mux(stream.encode(av.VideoFrame.from_ndarray(mosaic.draw(moment), "bgr24")))
        container.mux(stream.encode())
