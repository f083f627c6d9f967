"""Looks for the board in every camera's pictures, at moments that the cameras share."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain, islice, zip_longest

import cv2
import numpy as np

from scrubtrack_operators.model.arrays import Floats, Pixels
from scrubtrack_operators.model.errors import UserError
from scrubtrack_operators.model.pictures import Picture
from scrubtrack_operators.sources.sync.camera_timeline import Placement
from scrubtrack_operators.sources.sync.feed import Feed, Sampling
from scrubtrack_operators.sources.video.clip import Clip
from scrubtrack_operators.survey.board.board import Board, BoardViews
from scrubtrack_operators.survey.board.charuco import CharucoFinder, identify_print
from scrubtrack_operators.survey.board.chessboard import ChessboardFinder

# So many moments are searched, however long the videos are.
_MOST_MOMENTS = 300
# Trying every way of printing costs as much as searching thirty pictures.
_MOST_TO_IDENTIFY = 60

PlacedClip = tuple[Clip, Placement]


@dataclass(frozen=True)
class FoundBoard:
    """The `board` as it was printed, and where each camera saw it.

    Attributes:
        description: of the print, in words.
        mirrored: the cameras that mostly saw it from behind.
    """

    board: Board
    description: str
    views: tuple[BoardViews, ...]
    mirrored: tuple[str, ...]


def find_board(
    cameras: Mapping[str, Sequence[PlacedClip]], board: Board, on_camera: Callable[[str], object]
) -> FoundBoard:
    """Raises `UserError` if a camera never shows it. `on_camera` is told whose turn it is."""
    printed = None
    if board.marker_m:
        spread = zip_longest(*(_here_and_there(clips) for clips in cameras.values()))
        pictures = (grey for grey in chain.from_iterable(spread) if grey is not None)
        if not (printed := identify_print(islice(pictures, _MOST_TO_IDENTIFY), board)):
            raise UserError(
                f"No picture shows a ChArUco board of {board.columns + 1} × {board.rows + 1} "
                "squares. Count its squares, not its corners, and hold it nearer and for longer."
            )
        board = printed.board

    period_s = _period_s(cameras)
    found, mirrored = {}, []
    for camera, clips in cameras.items():
        on_camera(camera)
        finder = CharucoFinder(printed) if printed else ChessboardFinder(board)
        found[camera] = dict(_search(clips, period_s, finder))
        if isinstance(finder, CharucoFinder) and 2 * finder.mirrored > len(found[camera]):
            mirrored.append(camera)
    description = str(printed or f"chessboard, {board.columns} × {board.rows} inner corners")
    if blind := [camera for camera, own in found.items() if not own]:
        raise UserError(
            f"No picture of {', '.join(blind)} shows the board ({description}). Hold it nearer, "
            + ("and still." if printed else "and whole. Count its inner corners, not its squares.")
        )
    moments, unseen = sorted(set(chain(*found.values()))), np.full((len(board.corners), 2), np.nan)
    views = (
        BoardViews(
            camera, cameras[camera][0][0].size, np.array([own.get(m, unseen) for m in moments])
        )
        for camera, own in found.items()
    )
    return FoundBoard(board, description, tuple(views), tuple(mirrored))


def _period_s(cameras: Mapping[str, Sequence[PlacedClip]]) -> float:
    """A whole number of the slowest camera's pictures."""
    fps = min(clip.fps / at.stretch for clips in cameras.values() for clip, at in clips)
    longest_s = max(sum(c.duration_s * at.stretch for c, at in own) for own in cameras.values())
    return float(np.ceil(longest_s * fps / _MOST_MOMENTS) / fps)


def _search(
    clips: Sequence[PlacedClip], period_s: float, finder: CharucoFinder | ChessboardFinder
) -> Iterator[tuple[int, Floats]]:
    width = clips[0][0].size[0]
    for clip, placement in clips:
        for batch in Feed(clip, sampling=Sampling.of(clip, placement, period_s)).batches(1, 1):
            grey = _grey(batch.picture[0])
            if (xy := finder.find(grey)) is not None:
                moment = round(float(placement.times_s(batch.time_s)[0]) / period_s)
                yield moment, (xy + 0.5) * width / grey.shape[1] - 0.5


def _here_and_there(clips: Sequence[PlacedClip]) -> Iterator[Pixels]:
    """Pictures from the middle first, and then ever more evenly from all over."""
    for count in range(_MOST_TO_IDENTIFY):
        index, share = divmod((0.5 + count * 0.618034) % 1 * len(clips), 1)
        clip = clips[int(index)][0]
        for _, picture in islice(clip.pictures(share * (clip.duration_s - 1 / clip.fps)), 1):
            yield _grey(picture)


def _grey(picture: Picture) -> Pixels:
    return np.asarray(cv2.cvtColor(picture.bgr, cv2.COLOR_BGR2GRAY), np.uint8)
