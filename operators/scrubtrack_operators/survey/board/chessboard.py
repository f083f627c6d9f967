"""Finds a chessboard's corners, in an order that does not depend on how the board is held."""

import cv2
import numpy as np

from scrubtrack_operators.model.arrays import Floats, Pixels
from scrubtrack_operators.survey.board.board import Board

# The search costs by the pixel, so it is done at this size and only refined at the full one.
_SEARCH_SIDE_PX = 1280
_FLAGS = cv2.CALIB_CB_ADAPTIVE_THRESH | cv2.CALIB_CB_NORMALIZE_IMAGE | cv2.CALIB_CB_FAST_CHECK
_UNTIL_CONVERGED = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 30, 1e-3)


class ChessboardFinder:
    def __init__(self, board: Board) -> None:
        self.board = board

    def find(self, grey: Pixels) -> Floats | None:
        """(K, 2) pixels, or None unless the whole board shows."""
        scale = min(1, _SEARCH_SIDE_PX / max(grey.shape))
        small = cv2.resize(grey, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
        pattern = self.board.columns, self.board.rows
        found, corners = cv2.findChessboardCorners(small, pattern, flags=_FLAGS)
        if not found:
            return None
        grid = ((corners + 0.5) / scale - 0.5).reshape(self.board.rows, self.board.columns, 2)
        side_px = min(np.linalg.norm(np.diff(grid, axis=axis), axis=2).min() for axis in (0, 1))
        reach = int(np.clip(side_px / 3, 2, 11))
        points = grid.reshape(-1, 1, 2).astype(np.float32)
        refined = cv2.cornerSubPix(grey, points, (reach, reach), (-1, -1), _UNTIL_CONVERGED)
        return _oriented(refined.reshape(grid.shape).astype(np.float64), grey).reshape(-1, 2)


def _oriented(grid: Floats, grey: Pixels) -> Floats:
    """(rows, columns, 2) as seen from the front, and starting at a dark square if it can."""
    across, down = grid[0, -1] - grid[0, 0], grid[-1, 0] - grid[0, 0]
    if across[0] * down[1] < across[1] * down[0]:
        grid = grid[::-1]
    x, y = np.round((grid[:-1, :-1] + grid[1:, 1:]) / 2).astype(int).transpose(2, 0, 1)
    shade, is_first_colour = grey[y, x], np.indices(x.shape).sum(axis=0) % 2 == 0
    is_dark = shade[is_first_colour].mean() < shade[~is_first_colour].mean()
    return grid if is_dark else grid[::-1, ::-1]
