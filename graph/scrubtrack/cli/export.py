"""`scrubtrack export`."""

import shlex
from typing import Annotated

import typer

from scrubtrack.cli.display import say
from scrubtrack.cli.outcomes import Only, Results, conclude, counting


def export(
    out: Results,
    coco: Annotated[
        str,
        typer.Option(
            metavar="FOLDER",
            help="Write pictures, with the 3D poses as labels to correct, into this new folder.",
        ),
    ],
    frames: Annotated[int, typer.Option(help="With --coco: how many of each recording.")] = 20,
    only: Only = None,
) -> None:
    """Write results in the formats of other tools."""
    from scrubtrack.api.export import export_coco

    with counting("Exporting") as listener:
        outcomes = export_coco(out, coco, frames=frames, only=only or (), on_outcome=listener)
    if done := [each for each in outcomes if each.files]:
        say(f"{len(done)} recording(s) are model-labelled in {done[0].files[0]}")
        say("The pictures show people unblurred. Correct the labels in CVAT or the like, and then:")
        say(f"scrubtrack train detector {shlex.quote(coco)} --from yolox-x --out MODEL")
    conclude(outcomes)
