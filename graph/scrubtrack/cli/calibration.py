"""`scrubtrack calibration`."""

import re
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from scrubtrack.cli.accuracy import show_accuracy
from scrubtrack.cli.board import board
from scrubtrack.cli.display import console, number, print_json, say, table
from scrubtrack.cli.options import Json, ModelsFolder
from scrubtrack.cli.watching import watching
from scrubtrack_operators.model.errors import UserError

if TYPE_CHECKING:
    from scrubtrack.api.calibration import CalibrationCheck
    from scrubtrack.api.solve import SolvedCalibration

app = typer.Typer(no_args_is_help=True, help="Work with the cameras' calibration.")
app.command()(board)

_Path = Annotated[str, typer.Argument(help="A recording, a folder of them, or the OUT of a run.")]
_Only = Annotated[list[str] | None, typer.Option(metavar="PATTERN", help="Only these recordings.")]
_Config = Annotated[
    str | None, typer.Option(metavar="FILE", help="Settings that override the archive's.")
]
_Model = Annotated[str | None, typer.Option(metavar="M", help="For video, as in `run`.")]
_End = Annotated[float | None, typer.Option(metavar="SECONDS", help="For video: stop here.")]
_Executor = Annotated[Literal["ray", "local"], typer.Option(help="For video, as in `run`.")]


@app.command()
def solve(
    path: Annotated[str, typer.Argument(metavar="RECORDING", help="Video, keypoints or a result.")],
    out: Annotated[
        str, typer.Option(metavar="PATH", help="A .toml file or a folder. Never overwritten.")
    ] = "calibration.toml",
    size: Annotated[
        str | None, typer.Option(metavar="WxH", help="For keypoints: the size of their pictures.")
    ] = None,
    lenses: Annotated[
        str | None, typer.Option(metavar="FILE", help="A calibration whose lenses are kept.")
    ] = None,
    distance: Annotated[
        tuple[str, str, float] | None,
        typer.Option(metavar="CAM CAM METRES", help="A measured distance, for an exact scale."),
    ] = None,
    only: _Only = None,
    config: _Config = None,
    detector: _Model = None,
    pose: _Model = None,
    models: ModelsFolder = None,
    end: _End = None,
    executor: _Executor = "ray",
    as_json: Json = False,
) -> None:
    """Calibrate the cameras from the people who walk about in one recording. No board is needed.

    Finds lenses, poses and clocks, in metres with z up and the floor at 0. The keypoints of video
    are not kept: to keep them, `run --only-2d` first and solve its result.
    """
    from scrubtrack.api.calibration import VideoOptions
    from scrubtrack.api.solve import solve_calibration

    with watching() as observer:
        solved = solve_calibration(
            path,
            out,
            size=None if size is None else _size(size),
            lenses=lenses,
            distance=distance,
            only=only or (),
            config=config,
            video=VideoOptions(detector, pose, models, end, observer, executor),
        )
    if as_json:
        print_json(_plain(solved) | {"file": str(solved.file), "picture": str(solved.picture)})
        return
    show_accuracy(solved.recording, solved.cameras)
    if solved.scale_sigma:
        say(
            "The scale is an estimate from the people's size, give or take "
            f"{solved.scale_sigma:.0%}. For an exact one, measure between two cameras: --distance."
        )
    for message in (*solved.notes, *(each.message for each in solved.findings)):
        say(message)
    if solved.findings:
        say("A calibration holds no clocks and no mirroring: each run finds those afresh.")
    say(f"Wrote {solved.file}. Check in {solved.picture} that the cameras are where they hang.")


@app.command()
def check(
    path: _Path,
    only: _Only = None,
    config: _Config = None,
    detector: _Model = None,
    pose: _Model = None,
    models: ModelsFolder = None,
    end: _End = None,
    executor: _Executor = "ray",
    as_json: Json = False,
) -> None:
    """Check each camera's pose and clock against the others, from the people that they see.

    Exits with 1 if anything is wrong. Video goes through the networks, and the keypoints are not
    kept: `run` makes the same check, and keeps them.
    """
    from scrubtrack.api.calibration import VideoOptions, check_calibration

    with watching() as observer:
        video = VideoOptions(detector, pose, models, end, observer, executor)
        checks = check_calibration(path, only=only or (), config=config, video=video)
    if as_json:
        print_json([_plain(each) for each in checks])
    else:
        for each in checks:
            _show_check(each)
    raise typer.Exit(0 if all(each.ok for each in checks) else 1)


@app.command()
def refine(
    path: _Path,
    out: Annotated[
        str, typer.Option(metavar="PATH", help="A .toml file or a folder. Never overwritten.")
    ] = "calibration.refined.toml",
    only: _Only = None,
    config: _Config = None,
    detector: _Model = None,
    pose: _Model = None,
    models: ModelsFolder = None,
    end: _End = None,
    executor: _Executor = "ray",
    as_json: Json = False,
) -> None:
    """Write the calibration, in metres, as the cameras stood at the end of one recording."""
    from scrubtrack.api.calibration import VideoOptions, refine_calibration

    with watching() as observer:
        video = VideoOptions(detector, pose, models, end, observer, executor)
        file, found = refine_calibration(path, out, only=only or (), config=config, video=video)
    if as_json:
        print_json({"file": str(file)} | _plain(found))
        return
    _show_check(found)
    say(f"Wrote {file}. A calibration holds no clocks: each run corrects those afresh.")


@app.command()
def convert(
    source: Annotated[str, typer.Argument(help="Another tool's calibration: a file or a folder.")],
    out: Annotated[
        str, typer.Option(metavar="PATH", help="A .toml file or a folder. Never overwritten.")
    ] = "calibration.toml",
    size: Annotated[
        str | None,
        typer.Option(metavar="WxH", help="The size calibrated at, if the file states none."),
    ] = None,
    cameras: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME,...", help="Keep only these. Patterns such as 'hd_*' work."),
    ] = None,
    rename: Annotated[
        list[str] | None,
        typer.Option(metavar="OLD=NEW,...", help="Give cameras the names of their videos."),
    ] = None,
    prefix: Annotated[
        str, typer.Option(metavar="TEXT", help="Put this before the names that are not renamed.")
    ] = "",
    undistorted: Annotated[
        bool | None,
        typer.Option(
            "--undistorted/--distorted", help="Whether the videos are undistorted already."
        ),
    ] = None,
    as_json: Json = False,
) -> None:
    """Write another tool's calibration as calibration.toml.

    Reads Anipose, Pose2Sim, Caliscope, EasyMocap, OpenCV, Azure Kinect, Panoptic, VoxelPose,
    4D Association, MVOR and Qualisys files.
    """
    from scrubtrack.api.convert import convert_calibration

    done = convert_calibration(
        source,
        out,
        size=None if size is None else _size(size),
        cameras=_split(cameras),
        rename=_new_names(_split(rename)),
        prefix=prefix,
        undistorted=undistorted,
    )
    if as_json:
        listed = [
            {"name": c.name, "size": c.size, "fisheye": c.fisheye, "centre": c.centre.tolist()}
            for c in done.rig
        ]
        file = str(done.file)
        print_json({"file": file, "format": done.format, "cameras": listed, "notes": done.notes})
        return
    rows = (
        (
            c.name,
            f"{c.size[0]}x{c.size[1]}",
            "fisheye" if c.fisheye else "pinhole",
            *(number(along, "z.3f") for along in c.centre),
        )
        for c in done.rig
    )
    say(f"Wrote {done.file} from {source} ({done.format}).")
    console().print(table(None, ("Camera", "Size", "Lens", "x", "y", "z"), rows, left=(0, 2)), "")
    for note in done.notes:
        say(note)
    say(
        f"Each video must bear its camera's name, such as {done.rig.names[0]}.mp4. For other "
        "names, convert with --rename or --prefix."
    )


def _plain(found: "CalibrationCheck | SolvedCalibration") -> dict[str, object]:
    return {key: value for key, value in vars(found).items() if key != "rig"}


def _show_check(found: "CalibrationCheck") -> None:
    if found.problem:
        console(stderr=True).print(f"{found.recording} failed: {found.problem}", soft_wrap=True)
        return
    heads = ("Camera", "Survey", "Agreement", "Once corrected")
    rows = (
        (
            own.camera,
            own.verdict,
            *(number(a, ".0%") for a in (own.agreement, own.agreement_corrected)),
        )
        for own in found.cameras
    )
    console().print(table(found.recording, heads, rows, left=(0, 1)), "")
    if any(own.agreement is not None for own in found.cameras):
        say(
            "Agreement is the share of a camera's people whom another camera sees in the same "
            "place: mostly over 50% in a sound rig, and under 30% by chance."
        )
    for finding in found.findings:
        say(finding.message)


def _size(text: str) -> tuple[int, int]:
    if not (sides := re.fullmatch(r"\s*(\d{1,9})\s*[xX×]\s*(\d{1,9})\s*", text)):
        raise UserError(f"--size {text} is not a size. Give width and height, as in 1920x1080.")
    return int(sides[1]), int(sides[2])


def _split(options: list[str] | None) -> list[str]:
    """The items of an option that may be repeated, or hold several with commas between."""
    return [item.strip() for option in options or () for item in option.split(",") if item.strip()]


def _new_names(pairs: list[str]) -> dict[str, str]:
    names: dict[str, str] = {}
    for pair in pairs:
        old, _, new = (part.strip() for part in pair.partition("="))
        if not new or old in names:
            raise UserError(f"--rename {pair} is wrong. Give each camera once, as OLD=NEW.")
        names[old] = new
    return names
