"""`scrubtrack calibration board`."""

import re
from typing import TYPE_CHECKING, Annotated

import typer

from scrubtrack.cli.accuracy import show_accuracy
from scrubtrack.cli.display import console, print_json, say, table
from scrubtrack.cli.options import Json
from scrubtrack.cli.watching import watching
from scrubtrack_operators.model.errors import UserError

if TYPE_CHECKING:
    from scrubtrack.api.board import BoardCalibration


def board(
    folder: Annotated[str, typer.Argument(help="A video or a folder of images for each camera.")],
    square_m: Annotated[float, typer.Option(metavar="M", help="A square's side, as printed.")],
    out: Annotated[
        str, typer.Option(metavar="PATH", help="A .toml file or a folder. Never overwritten.")
    ] = "calibration.toml",
    charuco: Annotated[
        str | None, typer.Option(metavar="4x5", help="A ChArUco board of so many squares.")
    ] = None,
    marker_m: Annotated[
        float | None, typer.Option(metavar="M", help="A ChArUco marker's side.")
    ] = None,
    chessboard: Annotated[
        str | None, typer.Option(metavar="4x7", help="A chessboard of so many inner corners.")
    ] = None,
    lenses: Annotated[
        str | None, typer.Option(metavar="FILE", help="A calibration whose lenses are kept.")
    ] = None,
    as_json: Json = False,
) -> None:
    """Calibrate the cameras from a printed board.

    Finds each lens and, if the cameras saw the board at the same moments, their poses.
    """
    from scrubtrack.api.board import calibrate_from_board

    with watching() as observer:
        done = calibrate_from_board(
            folder,
            out,
            square_m=square_m,
            charuco=_sides(charuco, "--charuco"),
            marker_m=marker_m,
            chessboard=_sides(chessboard, "--chessboard"),
            lenses=lenses,
            observer=observer,
        )
    if as_json:
        fitted = [vars(own) | {"camera": own.camera.name} for own in done.lenses]
        files = {"file": str(done.file), "picture": done.picture and str(done.picture)}
        said = {"board": done.board, "notes": done.notes}
        print_json(files | said | {"cameras": done.cameras, "lenses": fitted})
    else:
        _show(done)


def _show(done: "BoardCalibration") -> None:
    if done.picture:
        show_accuracy(done.board, done.cameras)
    else:
        rows = (
            (
                own.camera.name,
                str(own.views),
                f"{own.error_px:.2f}",
                f"{own.focal_px:.0f} ± {own.focal_px * own.focal_sigma:.0f}",
            )
            for own in done.lenses
        )
        console().print(
            table(done.board, ("Camera", "Pictures", "Error px", "Focal length px"), rows), ""
        )
    for note in done.notes:
        say(note)
    if done.picture:
        say(f"Wrote {done.file}. Check in {done.picture} that the cameras are where they hang.")
        say(
            "Its floor and heights are a guess from how they hang. A run measures the floor itself."
        )
    else:
        say(f"Wrote only the lenses to {done.file}. Give it as --lenses to `board` or to `solve`.")


def _sides(text: str | None, option: str) -> tuple[int, int] | None:
    if text is None:
        return None
    if not (sides := re.fullmatch(r"\s*(\d{1,3})\s*[xX×,]\s*(\d{1,3})\s*", text)):
        raise UserError(f"{option} {text} is not two numbers, as in 4x5.")
    return int(sides[1]), int(sides[2])
