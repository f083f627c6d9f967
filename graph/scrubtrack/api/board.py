"""`calibration board`: lenses and poses from pictures of a printed board."""

from dataclasses import dataclass

import numpy as np

from scrubtrack.api.rig_files import RigFiles, with_lenses
from scrubtrack.archive.inputs import VideoInput
from scrubtrack.archive.selection import InvalidRecording, select
from scrubtrack.archive.settings import Layer
from scrubtrack.archive.tree import Archive
from scrubtrack.stages.progress import Observer
from scrubtrack.store.paths import Address, StoragePath
from scrubtrack_operators.model.camera import Rig
from scrubtrack_operators.model.errors import UserError
from scrubtrack_operators.model.scene import Floor
from scrubtrack_operators.sources.video.containers import VIDEO_SUFFIXES
from scrubtrack_operators.survey.board.board import Board
from scrubtrack_operators.survey.board.lenses import FittedLens, fit_lens, lenses_text, require_lens
from scrubtrack_operators.survey.board.placement import UnplacedCameras
from scrubtrack_operators.survey.board.search import find_board
from scrubtrack_operators.survey.board.solve import solve_board
from scrubtrack_operators.survey.solver.accuracy import CameraAccuracy


@dataclass(frozen=True)
class BoardCalibration:
    """What the pictures of a board gave. Where that is only lenses, `file` has no poses.

    Attributes:
        picture: a plan of the rig; None with only lenses.
        board: the one that was found, in words.
        cameras: each one's error and uncertainty; empty with only lenses.
        lenses: as each camera's own pictures gave it; empty where they were given.
    """

    file: StoragePath
    picture: StoragePath | None
    board: str
    rig: Rig
    cameras: tuple[CameraAccuracy, ...]
    lenses: tuple[FittedLens, ...]
    notes: tuple[str, ...]


def calibrate_from_board(
    folder: Address,
    out: Address,
    *,
    square_m: float,
    charuco: tuple[int, int] | None = None,
    marker_m: float | None = None,
    chessboard: tuple[int, int] | None = None,
    lenses: Address | None = None,
    observer: Observer | None = None,
) -> BoardCalibration:
    """Find the lenses and, if the cameras saw the board together, their poses, and write them.

    Args:
        folder: a video or a folder of images for each camera, as a recording has.
        out: a `.toml` file, or the folder to put `calibration.toml` in. Nothing is overwritten.
        square_m, marker_m: the side of a square as it was printed, and of a ChArUco marker.
        charuco: its squares along each side.
        chessboard: its inner corners along each side.
        lenses: a calibration file, whose lenses are kept.

    Raises:
        UserError: where the pictures give no lens, or with `lenses`, no poses.
    """
    board, files = _board(square_m, charuco, marker_m, chessboard), RigFiles.free(out)
    source, tell = _pictures(folder), (observer or Observer()).note
    given = with_lenses(source.rig, lenses) if lenses else None
    clips = {
        camera: [(own.clip, own.placement) for own in source.clips if own.camera == camera]
        for camera in source.rig.names
    }
    found = find_board(clips, board, lambda camera: tell(f"Looking for the board in {camera}."))
    notes = [f"{camera} saw the board mirrored, from behind." for camera in found.mirrored]
    if given:
        for own in found.views:
            require_lens(given[own.camera], own, found.board)
    fitted = () if given else tuple(fit_lens(own, found.board) for own in found.views)
    try:
        solved = solve_board(found.views, given.cameras if given else fitted, found.board)
    except UnplacedCameras as error:
        if given:
            raise
        rig = Rig(tuple(own.camera for own in fitted))
        files.calibration.write(lenses_text(rig).encode())
        notes.append(f"The cameras' poses are not found. {error}")
        return BoardCalibration(
            files.calibration, None, found.description, rig, (), fitted, tuple(notes)
        )
    files.write(solved.rig, Floor(np.array([0.0, 0, 1]), 0, measured=False))
    notes.append(
        f"Two or more cameras saw the board at {solved.frames} moments. Triangulated, its "
        f"distances are off by {1000 * solved.shape_error_m:.1f} mm."
    )
    return BoardCalibration(
        files.calibration,
        files.picture,
        found.description,
        solved.rig,
        solved.accuracy,
        fitted,
        tuple(notes),
    )


def _board(
    square_m: float,
    charuco: tuple[int, int] | None,
    marker_m: float | None,
    chessboard: tuple[int, int] | None,
) -> Board:
    if charuco and marker_m is not None and not chessboard:
        return Board(charuco[0] - 1, charuco[1] - 1, square_m, marker_m)
    if chessboard and not charuco and marker_m is None:
        return Board(*chessboard, square_m)
    raise UserError(
        "Say which board it is: --charuco with its squares and --marker-m, or --chessboard with "
        "its inner corners."
    )


def _pictures(folder: Address) -> VideoInput:
    root, names = StoragePath.parse(folder), list[str]()
    if root.is_folder() and not any(
        n.lower().endswith(VIDEO_SUFFIXES) for n in root.listing().files
    ):
        # In an archive, only a calibration tells that folders called door and window are cameras.
        names = [name for name in root.listing().folders if not name.startswith(".")]
    cameras = Layer({"input": {"cameras": {name: {} for name in names}}}, str(root))
    found, *others = select(Archive(root, [cameras], calibrated=False), only_2d=True)
    if others:
        raise UserError(f"{folder} holds several recordings. Name one, such as {found.folder}.")
    if isinstance(found, InvalidRecording):
        raise UserError(found.reason)
    if not isinstance(found.source, VideoInput):
        raise UserError(f"{folder} holds keypoints. A board needs videos or images.")
    return found.source
