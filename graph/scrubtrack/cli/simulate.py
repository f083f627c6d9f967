"""`scrubtrack simulate`."""

import shlex
from typing import Annotated, Literal

import typer

from scrubtrack.cli.display import say
from scrubtrack.cli.watching import watching

_NEXT = {
    "video": "scrubtrack run {} --out OUT --detector demo-yolox --pose demo-hrnet",
    "keypoints": "scrubtrack run {} --out OUT",
    "coco": "scrubtrack train detector {} --from demo-yolox --out MODEL",
}


def simulate(
    out: Annotated[str, typer.Option("--out", metavar="ARCHIVE", help="A new folder, or s3://")],
    form: Annotated[
        Literal["video", "keypoints", "coco"],
        typer.Option("--as", help="An archive to run, or labelled pictures to train on."),
    ] = "video",
    rooms: Annotated[int, typer.Option(help="Each has one recording.")] = 2,
    seed: Annotated[int, typer.Option(help="The first room's; the others count up.")] = 1,
    cameras: Annotated[int, typer.Option(help="In each room.")] = 5,
    staff: Annotated[int, typer.Option(help="The most in a room at once.")] = 5,
    seconds: Annotated[float, typer.Option(help="The length of each recording.")] = 20,
    fps: Annotated[
        float | None, typer.Option(help="Default: 10 for video, 25 for keypoints, 0.1 for coco.")
    ] = None,
    skeleton: Annotated[
        Literal["coco17", "upper_body9"], typer.Option(help="The joints of keypoints and truth.")
    ] = "coco17",
    width: Annotated[
        int, typer.Option(metavar="PX", help="Of the pictures, which are 16:9.")
    ] = 640,
    lens: Annotated[float, typer.Option(metavar="DEG", help="How wide the cameras see.")] = 90,
    depth: Annotated[
        bool, typer.Option("--depth", help="Cameras measure depth too, with noise and holes.")
    ] = False,
    changing_light: Annotated[
        bool, typer.Option("--changing-light", help="The lights go down now and then.")
    ] = False,
    light: Annotated[float, typer.Option(metavar="SHARE", help="Of full light.")] = 1,
    gowns: Annotated[
        bool, typer.Option("--gowns", help="Hoods, gowns and lead aprons, and a draped patient.")
    ] = False,
    procedure: Annotated[
        bool,
        typer.Option("--procedure", help="A team with roles, who step out and return."),
    ] = False,
    faults: Annotated[
        Literal["mvor", "mild"] | None,
        typer.Option(help="Of keypoints. Default: mvor, as bad as in real interventions."),
    ] = None,
) -> None:
    """Write simulated cath labs, with their calibration and their truth in 2D and 3D."""
    from scrubtrack.api.simulate import simulate as write_rooms

    with watching() as observer:
        names = write_rooms(
            out,
            form=form,
            rooms=rooms,
            seed=seed,
            cameras=cameras,
            staff=staff,
            duration_s=seconds,
            fps=fps,
            skeleton=skeleton,
            width_px=width,
            lens_deg=lens,
            depth=depth,
            changing_light=changing_light,
            light=light,
            gowns=gowns,
            procedure=procedure,
            faults=faults,
            observer=observer,
        )
    say(f"{len(names)} room(s) are in {out}. Next: {_NEXT[form].format(shlex.quote(out))}")
