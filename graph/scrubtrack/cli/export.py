"""`scrubtrack export`."""

import shlex
from typing import Annotated

import typer

from scrubtrack.cli.display import say
from scrubtrack.cli.interchange import export_tables
from scrubtrack.cli.outcomes import Only, Results, conclude, counting
from scrubtrack_operators.model.errors import UserError


def export(
    out: Results,
    csv: Annotated[bool, typer.Option("--csv", help="Write the analysis and the poses.")] = False,
    table: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME", help="With --csv: just this table. Can be repeated."),
    ] = None,
    trc: Annotated[bool, typer.Option("--trc", help="Write each person for OpenSim.")] = False,
    filled: Annotated[
        bool, typer.Option("--filled", help="With --trc: include joints that were filled in.")
    ] = False,
    coco: Annotated[
        str | None,
        typer.Option(
            metavar="FOLDER",
            help="Write pictures, with the 3D poses as labels to correct, into this new folder.",
        ),
    ] = None,
    frames: Annotated[int, typer.Option(help="With --coco: how many of each recording.")] = 20,
    only: Only = None,
) -> None:
    """Write results in the formats of other tools."""
    if csv + trc + (coco is not None) != 1:
        raise UserError("Choose one format: --csv, --trc or --coco FOLDER.")
    if (table and not csv) or (filled and not trc):
        raise UserError("--table goes with --csv, and --filled with --trc.")
    if coco is None:
        export_tables(out, trc=trc, tables=table or (), filled=filled, only=only or ())
        return
    from scrubtrack.api.export import export_coco

    with counting("Exporting") as listener:
        outcomes = export_coco(out, coco, frames=frames, only=only or (), on_outcome=listener)
    if done := [each for each in outcomes if each.files]:
        say(f"{len(done)} recording(s) are model-labelled in {done[0].files[0]}")
        say("The pictures show people unblurred. Correct the labels in CVAT or the like, and then:")
        say(f"scrubtrack train detector {shlex.quote(coco)} --from rtmdet-tiny --out MODEL")
    conclude(outcomes)
