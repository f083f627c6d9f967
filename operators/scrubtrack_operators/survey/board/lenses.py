"""One camera's lens from its pictures of a board, by OpenCV's form of Zhang's method."""

from dataclasses import dataclass

import cv2
import numpy as np

from scrubtrack_operators.model.arrays import Floats, Ints
from scrubtrack_operators.model.camera import Camera, Rig
from scrubtrack_operators.model.errors import UserError
from scrubtrack_operators.sources.calibration.native import calibration_text
from scrubtrack_operators.survey.board.board import Board, BoardViews

# More pictures that are alike add only time, and a false sense of certainty.
_FEWEST_VIEWS, _MOST_VIEWS = 3, 40
_FEWEST_CORNERS = 6
_OUTLIER = 3  # times the median picture's error
# A term that is less sure than this does more harm free than held at its usual value.
USUAL_PRINCIPAL, USUAL_K2 = 0.03, 0.2
_SURE_FOCAL = 0.1
_OTHER = 0.05  # two calibrations of one lens differ by less, as a share of the focal length
# OpenCV takes each corner's error for its own. Real lenses are about this much further off.
_TOO_SURE = 2
_WORST_ERROR_DEG = 0.2

_ADVICE = (
    "Show it the board in ten or more places, near enough to fill a quarter of the picture and "
    "tilted by about 30° each way. Or give its lens with --lenses."
)


@dataclass(frozen=True)
class FittedLens:
    """A `camera` at the origin, from so many `views`.

    Attributes:
        focal_sigma, principal_sigma: standard errors, as shares of the focal length; 0 if held.
        k1_sigma, k2_sigma: of the radial distortion, likewise.
    """

    camera: Camera
    views: int
    error_px: float
    focal_sigma: float
    principal_sigma: float
    k1_sigma: float
    k2_sigma: float

    @property
    def focal_px(self) -> float:
        return float(self.camera.matrix[0, 0])


def fit_lens(seen: BoardViews, board: Board) -> FittedLens:
    """Square pixels and radial distortion. Raises `UserError` where the pictures leave it open."""
    frames = _varied_frames(seen.xy)
    if len(frames) < _FEWEST_VIEWS:
        raise UserError(f"{seen.camera} shows the board in too few places for its lens. {_ADVICE}")
    flags = cv2.CALIB_FIX_ASPECT_RATIO | cv2.CALIB_ZERO_TANGENT_DIST | cv2.CALIB_FIX_K3
    _, error_px = _calibrate(seen, board, frames, flags)
    frames = frames[error_px <= _OUTLIER * np.median(error_px)]
    lens, _ = _calibrate(seen, board, frames, flags)
    held = cv2.CALIB_FIX_PRINCIPAL_POINT * (not lens.principal_sigma < USUAL_PRINCIPAL)
    if held := held | cv2.CALIB_FIX_K2 * (not lens.k2_sigma < USUAL_K2):
        lens, _ = _calibrate(seen, board, frames, flags | held)
    if not lens.focal_sigma < _SURE_FOCAL:
        raise UserError(f"The pictures of {seen.camera} leave its focal length open. {_ADVICE}")
    if np.degrees(lens.error_px / lens.focal_px) > _WORST_ERROR_DEG:
        raise UserError(
            f"No lens fits the pictures of {seen.camera}: the best is off by {lens.error_px:.1f} "
            "px. Keep the board flat and still, and the zoom fixed. A fisheye needs --lenses."
        )
    return lens


def require_lens(given: Camera, seen: BoardViews, board: Board) -> None:
    """Raises `UserError` if the pictures clearly show another lens, which poses would hide."""
    try:
        shown = fit_lens(seen, board)
    except UserError:
        return  # too few pictures to tell, which is why it was given
    focal_px = given.matrix[0, 0]
    if not given.fisheye and abs(focal_px / shown.focal_px - 1) > _OTHER + 3 * shown.focal_sigma:
        raise UserError(
            f"By --lenses, {seen.camera} has a focal length of {focal_px:.0f} px, but its pictures "
            f"show {shown.focal_px:.0f} px. Check the cameras' names and zoom, or omit --lenses."
        )


def lenses_text(rig: Rig) -> str:
    """A calibration without poses, so that nothing can take it for a whole one."""
    lines = calibration_text(rig).splitlines(keepends=True)
    return "".join(line for line in lines if not line.startswith(("rotation =", "translation =")))


def _varied_frames(xy: Floats) -> Ints:
    """Each next frame is the one in which the corners lie furthest from where they have been."""
    frames = np.flatnonzero(np.isfinite(xy[..., 0]).sum(axis=1) >= _FEWEST_CORNERS)
    if not len(frames):
        return frames
    outline = np.hstack([np.nanmin(xy[frames], axis=1), np.nanmax(xy[frames], axis=1)])
    apart_px, chosen = np.full(len(frames), np.inf), list[int]()
    while len(chosen) < _MOST_VIEWS and apart_px.max() > 3:
        chosen.append(int(apart_px.argmax()))
        apart_px = np.minimum(apart_px, np.linalg.norm(outline - outline[chosen[-1]], axis=1))
    return frames[chosen]


def _calibrate(
    seen: BoardViews, board: Board, frames: Ints, flags: int
) -> tuple[FittedLens, Floats]:
    """The lens, and each picture's error in pixels."""
    found = np.isfinite(seen.xy[frames, :, 0])
    corners = [board.corners[own].astype(np.float32) for own in found]
    pixels = [xy[own].astype(np.float32) for xy, own in zip(seen.xy[frames], found, strict=True)]
    try:
        error_px, matrix, distortions, _, _, sigmas, _, by_view = cv2.calibrateCameraExtended(
            corners, pixels, seen.size, np.eye(3), np.zeros(5), flags=flags
        )
    except cv2.error:
        raise UserError(f"The pictures of {seen.camera} leave its lens open. {_ADVICE}") from None
    terms = np.asarray(matrix, float), np.asarray(distortions, float).ravel()
    camera = Camera(seen.camera, seen.size, *terms, np.eye(3), np.zeros(3))
    _, focal, x, y, k1, k2 = (_TOO_SURE * sigmas.ravel()[:6]).tolist()
    focal_px = abs(float(matrix[0, 0]))
    lens = FittedLens(camera, len(frames), error_px, focal / focal_px, max(x, y) / focal_px, k1, k2)
    return lens, np.asarray(by_view, float).ravel()
