"""Lay the tiles out on one picture."""

import math
from collections.abc import Sequence

import numpy as np

from scrubtrack_operators.model.arrays import Pixels
from scrubtrack_operators.visualization.rendering.camera_tile import CameraTile
from scrubtrack_operators.visualization.rendering.frame import ReplayFrame
from scrubtrack_operators.visualization.rendering.room_tile import RoomTile

_SCREEN_PX = np.array([1920, 1080])
_GUTTER_PX = 4


class Mosaic:
    """A grid of equal cells that fits a Full HD screen. The room gets the spare cells."""

    def __init__(self, cameras: Sequence[CameraTile], room: RoomTile | None) -> None:
        self._cameras, self._room = cameras, room
        shape = np.array(cameras[0].framing.size)
        room_cells = 2 if shape[1] > shape[0] else 1  # an upright cell is too narrow
        count = len(cameras) + (room_cells if room else 0)
        grids = [np.array([across, math.ceil(count / across)]) for across in range(1, count + 1)]
        self._grid = max(grids, key=lambda grid: (_SCREEN_PX / (grid * shape)).min())
        scale = min((_SCREEN_PX / (self._grid * shape)).min(), 1.0)
        self._cell = np.maximum(shape * scale // 2 * 2, 4 * _GUTTER_PX).astype(int)

    @property
    def size(self) -> tuple[int, int]:
        width, height = (self._grid * self._cell).tolist()
        return width, height

    def draw(self, frame: ReplayFrame) -> Pixels:
        canvas = np.zeros((*self.size[::-1], 3), np.uint8)
        space = self._cell - _GUTTER_PX
        for index, camera in enumerate(self._cameras):
            shape = np.array(camera.framing.size)
            width, height = (
                np.maximum(shape * (space / shape).min(), 1).round().astype(int).tolist()
            )
            self._paste(canvas, index, camera.draw(frame, (width, height)))
        if self._room:
            spare = self._grid[0] - len(self._cameras) % self._grid[0]
            width, height = (self._cell * (spare, 1) - _GUTTER_PX).tolist()
            self._paste(canvas, len(self._cameras), self._room.draw(frame, (width, height)))
        return canvas

    def _paste(self, canvas: Pixels, index: int, tile: Pixels) -> None:
        left, top = self._cell * divmod(index, self._grid[0])[::-1] + _GUTTER_PX // 2
        canvas[top : top + tile.shape[0], left : left + tile.shape[1]] = tile
