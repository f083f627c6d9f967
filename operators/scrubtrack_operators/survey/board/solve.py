"""A rig from the corners of a board: lenses, first poses, the bundle adjustment, then metres."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.spatial import KDTree
from scipy.spatial.distance import pdist

from scrubtrack_operators.model.arrays import Floats
from scrubtrack_operators.model.camera import Camera, Rig
from scrubtrack_operators.survey.board.board import Board, BoardViews
from scrubtrack_operators.survey.board.lenses import USUAL_K2, USUAL_PRINCIPAL, FittedLens
from scrubtrack_operators.survey.board.placement import UnplacedCameras, place_cameras
from scrubtrack_operators.survey.cameras.similarity import Similarity
from scrubtrack_operators.survey.floor import guess_floor
from scrubtrack_operators.survey.solver.accuracy import CameraAccuracy, accuracy_of
from scrubtrack_operators.survey.solver.adjustment import (
    ImagePoints,
    Prior,
    Spread,
    adjust,
    triangulate,
)

_STEPS = 12
# The corners of one picture share its blur and its lag, and are worth about this many free points.
_POINTS_A_FRAME = 4
_AGREES_RAD = np.radians(0.3)
_WORST_SHAPE = 0.03  # of the board's size
_MAX_TURN_SIGMA_DEG, _MAX_POSITION_SIGMA_M = 2.0, 0.15

_NOT_TOGETHER = (
    "Pictures of the same number or time must show the same moment. If the videos began at "
    "different times, set offset_s in [input.cameras], or hold the board still in each place."
)


@dataclass(frozen=True, eq=False)
class BoardRig:
    """In metres. Its z is up and its floor at 0 only as far as the cameras' hanging tells.

    Attributes:
        frames: how many showed the board to two or more cameras.
        shape_error_m: the median by which distances between triangulated corners are off.
    """

    rig: Rig
    accuracy: tuple[CameraAccuracy, ...]
    frames: int
    shape_error_m: float


def solve_board(
    views: Sequence[BoardViews], lenses: Sequence[Camera | FittedLens], board: Board
) -> BoardRig:
    """A lens that was given as a `Camera` is held, and one that was fitted is improved.

    Raises:
        UnplacedCameras: unless the cameras agree on where the board was.
    """
    cameras = [own.camera if isinstance(own, FittedLens) else own for own in lenses]
    cameras, xy = place_cameras(cameras, np.stack([own.xy for own in views], axis=2), board)
    xy = xy[(np.isfinite(xy[..., 0]).sum(axis=2) > 1).any(axis=1)]
    if not len(xy):
        raise UnplacedCameras("That takes two cameras that see the board at once.")
    frames, corners = xy.shape[:2]
    flat = xy.reshape(frames * corners, len(cameras), 2)
    weight = _frame_weights(triangulate(cameras, flat).reshape(frames, corners, 3), board)
    prior = Prior(cameras, np.array([_spread(own).array() for own in lenses]))
    adjusted = adjust(cameras, ImagePoints(flat, np.repeat(weight, corners)), prior, _STEPS)
    _require_agreement(adjusted.cameras, adjusted.error_px.reshape(frames, corners, -1))

    found = np.array([pdist(own) for own in adjusted.xyz.reshape(frames, corners, 3)])
    printed_m = pdist(board.corners)
    is_long = printed_m >= np.median(printed_m)
    scale = float(np.nanmedian((printed_m / found)[:, is_long]))
    shape_error_m = float(np.nanmedian(abs(scale * found - printed_m)))
    if not shape_error_m < _WORST_SHAPE * printed_m.max():
        raise UnplacedCameras(f"The cameras agree on no rigid board. {_NOT_TOGETHER}")
    accuracy = accuracy_of(adjusted, scale)
    _require_certainty(accuracy)
    return BoardRig(_upright(adjusted.cameras, scale), accuracy, frames, shape_error_m)


def _spread(lens: Camera | FittedLens) -> Spread:
    if isinstance(lens, Camera):
        return Spread(turn_deg=20, shift_m=1)
    return Spread(
        turn_deg=20,
        shift_m=1,
        zoom=lens.focal_sigma,
        principal=lens.principal_sigma or USUAL_PRINCIPAL,
        barrel=lens.k1_sigma,
        barrel_edge=lens.k2_sigma or USUAL_K2,
    )


def _frame_weights(xyz: Floats, board: Board) -> Floats:
    """(F,) a board that lies still counts once, however long it is filmed."""
    middles = np.nanmean(xyz, axis=1)
    repeats = KDTree(middles).query_ball_point(middles, board.square_m / 4, return_length=True)
    return np.asarray(min(1, _POINTS_A_FRAME / xyz.shape[1]) / repeats)


def _require_agreement(cameras: Sequence[Camera], error_px: Floats) -> None:
    """Any one frame (F, K, C) can be made to fit, so most of each camera's must."""
    for index, camera in enumerate(cameras):
        own_px = error_px[..., index]
        shared = np.isfinite(own_px).any(axis=1)
        agrees = np.nanmedian(own_px[shared], axis=1) < _AGREES_RAD * camera.matrix[0, 0]
        if 2 * np.count_nonzero(agrees) <= len(agrees):
            raise UnplacedCameras(
                f"{camera.name} agrees with the others on where the board is in only "
                f"{np.count_nonzero(agrees)} of {len(agrees)} pictures. {_NOT_TOGETHER}"
            )


def _require_certainty(accuracy: Sequence[CameraAccuracy]) -> None:
    for own in accuracy:
        if own.turn_sigma_deg > _MAX_TURN_SIGMA_DEG or own.position_sigma_m > _MAX_POSITION_SIGMA_M:
            raise UnplacedCameras(
                f"{own.camera} is placed to no better than {own.uncertainty}. Show the board in "
                "more places, all over the room, or use a larger one."
            )


def _upright(cameras: Sequence[Camera], scale: float) -> Rig:
    rig = Rig(tuple(map(Similarity(scale=scale).camera, cameras)))
    floor = guess_floor(rig)
    below = floor.to_world(floor.to_floor(rig.centres.mean(axis=0)) * [1, 1, 0])
    return Rig(tuple(map(Similarity(floor.axes, -floor.axes @ below).camera, rig)))
