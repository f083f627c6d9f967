"""Finds a ChArUco board's corners, and how the board was printed."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import product

import cv2
import numpy as np
from cv2 import aruco

from scrubtrack_operators.model.arrays import Floats, Ints, Pixels
from scrubtrack_operators.survey.board.board import Board

# The largest of each family, which begins with the markers of the smaller ones.
_DICTIONARIES = (
    *("DICT_4X4_1000", "DICT_5X5_1000", "DICT_6X6_1000", "DICT_7X7_1000", "DICT_ARUCO_ORIGINAL"),
    *("DICT_APRILTAG_36h11", "DICT_APRILTAG_25h9", "DICT_APRILTAG_16h5", "DICT_ARUCO_MIP_36h12"),
)
_FEWEST_MARKERS = 5
_FEWEST_CORNERS = 4
# How far from a flat grid a lens may bend the markers, in squares. Another layout is one off.
_BENT_SQUARES = 0.2


@dataclass(frozen=True)
class CharucoPrint:
    """One of the ways in which a `board` of these sizes may have been printed.

    Attributes:
        inverted: white for black, as saves ink.
        legacy: with the first square white, as OpenCV before 4.6 drew an even number of rows.
    """

    board: Board
    dictionary: str
    inverted: bool
    legacy: bool = False

    def __str__(self) -> str:
        squares = f"{self.board.columns + 1} × {self.board.rows + 1} squares"
        family = self.dictionary.removesuffix("_1000")
        return f"ChArUco, {squares}, {family}" + ", printed inverted" * self.inverted

    def layout(self) -> aruco.CharucoBoard:
        squares = self.board.columns + 1, self.board.rows + 1
        whole = aruco.getPredefinedDictionary(getattr(aruco, self.dictionary))
        # Markers that are not on the board could only be false ones.
        used = whole.bytesList[: squares[0] * squares[1] // 2 + 1]
        markers = aruco.Dictionary(used, whole.markerSize, whole.maxCorrectionBits)
        layout = aruco.CharucoBoard(squares, self.board.square_m, self.board.marker_m or 0, markers)
        layout.setLegacyPattern(self.legacy)
        return layout


class CharucoFinder:
    """For one camera. It counts the pictures that showed the board `mirrored`, from behind."""

    def __init__(self, printed: CharucoPrint) -> None:
        self.board, self._inverted = printed.board, printed.inverted
        self._detector = aruco.CharucoDetector(printed.layout())
        self._was_mirrored = False
        self.mirrored = 0

    def find(self, grey: Pixels) -> Floats | None:
        """(K, 2) pixels with NaN for hidden corners, or None if too few show."""
        grey = ~grey if self._inverted else grey
        for mirrored in (self._was_mirrored, not self._was_mirrored):
            corners, ids, _, _ = self._detector.detectBoard(cv2.flip(grey, 1) if mirrored else grey)
            if (
                ids is not None
                and len(ids) >= _FEWEST_CORNERS
                and self._span_a_plane(ids.ravel().astype(int))
            ):
                xy = np.full((len(self.board.corners), 2), np.nan)
                xy[ids.ravel().astype(int)] = corners.reshape(-1, 2)
                self._was_mirrored, self.mirrored = mirrored, self.mirrored + mirrored
                return xy * [-1, 1] + [grey.shape[1] - 1, 0] if mirrored else xy
        return None

    def _span_a_plane(self, ids: Ints) -> bool:
        """Whether four of these corners have no three in a line, as a homography needs."""
        rows, columns = np.divmod(ids, self.board.columns)
        lines = rows, columns, rows + columns, rows - columns + self.board.columns
        return bool(len(ids) - max(np.bincount(own).max() for own in lines) >= 2)


def identify_print(pictures: Iterable[Pixels], board: Board) -> CharucoPrint | None:
    """From the first of the grey `pictures` whose markers lie as one layout has them."""
    candidates = [CharucoPrint(board, *own) for own in product(_DICTIONARIES, (False, True))]
    candidates = [own for own in candidates if _has_markers_enough(own)]
    detectors = [aruco.ArucoDetector(own.layout().getDictionary()) for own in candidates]
    for grey in pictures:
        for (printed, detector), mirrored in product(
            zip(candidates, detectors, strict=True), (0, 1)
        ):
            shown = ~grey if printed.inverted else grey
            corners, ids, _ = detector.detectMarkers(cv2.flip(shown, 1) if mirrored else shown)
            if len(corners) >= _FEWEST_MARKERS:
                found = np.array(corners, float).reshape(-1, 4, 2), ids.ravel().astype(int)
                fits = [own for own in _layouts(printed) if _fits(own, *found)]
                if len(fits) == 1:
                    return fits[0]
    return None


def _has_markers_enough(printed: CharucoPrint) -> bool:
    return len(printed.layout().getDictionary().bytesList) >= len(printed.layout().getIds())


def _layouts(printed: CharucoPrint) -> Iterator[CharucoPrint]:
    """Users give a board's sides in either order."""
    board = printed.board
    for own in {board, replace(board, columns=board.rows, rows=board.columns)}:
        for legacy in (False, True) if own.rows % 2 else (False,):
            yield replace(printed, board=own, legacy=legacy)


def _fits(printed: CharucoPrint, corners: Floats, ids: Ints) -> bool:
    """Whether the markers (M, 4, 2) with these `ids` lie on one plane as the layout has them."""
    on_board = np.array(printed.layout().getObjPoints())[..., :2]
    is_known = ids < len(on_board)
    if np.count_nonzero(is_known) < _FEWEST_MARKERS:
        return False
    tolerance_m = _BENT_SQUARES * printed.board.square_m
    seen, wanted = corners[is_known].reshape(-1, 2), on_board[ids[is_known]].reshape(-1, 2)
    _, agrees = cv2.findHomography(seen, wanted, cv2.RANSAC, tolerance_m)
    return agrees is not None and bool(agrees.mean() > 0.85)
