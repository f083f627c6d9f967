"""First poses for the cameras, from the frames at which two of them saw the board."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import cv2
import numpy as np
from numpy.typing import ArrayLike
from scipy.spatial.transform import Rotation

from scrubtrack_operators.model.arrays import Floats
from scrubtrack_operators.model.camera import Camera
from scrubtrack_operators.model.errors import UserError
from scrubtrack_operators.survey.board.board import Board

_TRIED_FRAMES = 24
# A camera that is placed from one picture finds the board in the others about this well.
_FITS_RAD = np.radians(3)
_CLEARLY_BETTER = 0.1
_NO_LENS = np.eye(3), np.zeros(5)


class UnplacedCameras(UserError):
    """The pictures may give lenses, but they do not say where the cameras are."""


@dataclass(frozen=True, eq=False)
class _Pose:
    """Into a camera's frame. `turn` is which of the board's turns was assumed for it."""

    rotation: Floats
    shift: Floats
    turn: int = 0

    @classmethod
    def of(cls, rodrigues: ArrayLike, shift: ArrayLike) -> "_Pose":
        return cls(
            Rotation.from_rotvec(np.ravel(rodrigues)).as_matrix(), np.ravel(shift).astype(float)
        )

    def apply(self, points: Floats) -> Floats:
        return points @ self.rotation.T + self.shift

    def is_unlike(self, other: "_Pose") -> bool:
        """Whether the two are turned by over 60°."""
        return bool(np.trace(self.rotation @ other.rotation.T) < 2)


def place_cameras(
    lenses: Sequence[Camera], xy: Floats, board: Board
) -> tuple[list[Camera], Floats]:
    """The cameras in the first one's frame, and `xy` (F, K, C, 2) with the corners named alike."""
    xy, cameras = xy.copy(), list(lenses)
    sees = np.asarray(np.isfinite(xy[..., 0]).any(axis=1))
    world = np.full((*xy.shape[:2], 3), np.nan)
    extent = np.zeros(len(xy))
    index = int(sees[sees.sum(axis=1) > 1].sum(axis=0).argmax())
    cameras[index] = replace(lenses[index], rotation=np.eye(3), translation=np.zeros(3))
    waiting = set(range(len(lenses))) - {index}
    while waiting:
        # Each frame's board is where the placed camera that sees it largest has it.
        camera = cameras[index]
        for frame in np.flatnonzero(sees[:, index]):
            plane = camera.normalise(xy[frame, :, index])
            if (spread := float(np.nanstd(plane, axis=0).prod())) > extent[frame]:
                for pose in _board_poses(board, plane)[:1]:
                    local = pose.apply(board.corners)
                    world[frame] = (local - camera.translation) @ camera.rotation
                    extent[frame] = spread

        shared = sees & (extent > 0)[:, None]
        index = max(sorted(waiting), key=lambda own: shared[:, own].sum())
        frames = np.flatnonzero(shared[:, index])
        if not len(frames):
            apart = ", ".join(lenses[own].name for own in sorted(waiting))
            raise UnplacedCameras(
                f"{apart} never saw the board together with the other cameras. Hold it where "
                "neighbouring cameras both see it, for a few seconds."
            )
        cameras[index], xy[frames, :, index] = _place(
            lenses[index], xy[frames, :, index], world[frames], board
        )
        waiting.remove(index)
    return cameras, xy


def _place(lens: Camera, xy: Floats, world: Floats, board: Board) -> tuple[Camera, Floats]:
    """The pose that most frames fit, and `xy` (F, K, 2) turned to suit `world` (F, K, 3)."""
    turns = np.array(board.turns)
    turned = lens.normalise(xy)[:, turns].swapaxes(0, 1)

    def misses(pose: _Pose) -> Floats:
        """(turns, F) as shares of the most that still fits, and 1 beyond that."""
        local = pose.apply(world)
        off = np.linalg.norm(local[..., :2] / np.maximum(local[..., 2:], 1e-9) - turned, axis=-1)
        return np.asarray(np.minimum(np.nanmean(off, axis=-1) / _FITS_RAD, 1))

    costs = {pose: misses(pose).min(axis=0).mean() for pose in _candidates(turned, world, board)}
    best = min(costs, key=costs.__getitem__)
    rivals = (pose for pose, cost in costs.items() if cost < costs[best] + _CLEARLY_BETTER)
    if any(pose.turn != best.turn and pose.is_unlike(best) for pose in rivals):
        raise UnplacedCameras(
            f"This board looks the same when it is turned, so {lens.name} could be on either "
            "side. Show it in more places, or use a board with one odd and one even side."
        )
    xy = np.take_along_axis(xy, turns[misses(best).argmin(axis=0)][..., None], axis=1)
    used = (misses(best).min(axis=0) < 1)[:, None] & np.isfinite(xy[..., 0])
    if used.any():
        start = Rotation.from_matrix(best.rotation).as_rotvec()[:, None], best.shift[:, None].copy()
        seen = lens.normalise(xy[used])
        best = _Pose.of(*cv2.solvePnPRefineLM(world[used], seen, *_NO_LENS, *start))
    return replace(lens, rotation=best.rotation, translation=best.shift), xy


def _candidates(turned: Floats, world: Floats, board: Board) -> Iterator[_Pose]:
    """World to camera, as each of some frames alone gives it for each turn of the board."""
    for frame in np.unique(np.linspace(0, len(world) - 1, _TRIED_FRAMES).astype(int)):
        middle = world[frame].mean(axis=0)
        axes = np.linalg.lstsq(board.corners[:, :2], world[frame] - middle)[0]
        to_board = np.vstack([axes, np.cross(*axes)])
        for turn, plane in enumerate(turned[:, frame]):
            for pose in _board_poses(board, plane):
                rotation = pose.rotation @ to_board
                yield _Pose(rotation, pose.shift - rotation @ middle, turn)


def _board_poses(board: Board, plane: Floats) -> list[_Pose]:
    """Board to camera: a small flat target has two that fit, of which the better comes first."""
    found = np.isfinite(plane[:, 0])
    _, turns, shifts, _ = cv2.solvePnPGeneric(
        board.corners[found], plane[found], *_NO_LENS, flags=cv2.SOLVEPNP_IPPE
    )
    return [_Pose.of(*own) for own in zip(turns, shifts, strict=True) if np.isfinite(own).all()]
