"""`scrubtrack doctor`."""

from typing import Annotated

import typer

from scrubtrack.cli.display import console, print_json, table
from scrubtrack.cli.options import Json, ModelsFolder, RayAddress


def doctor(
    archive: Annotated[str | None, typer.Argument(help="Check that nodes can read this.")] = None,
    out: Annotated[
        str | None, typer.Option("--out", metavar="OUT", help="Check that nodes share this.")
    ] = None,
    models: ModelsFolder = None,
    address: RayAddress = None,
    as_json: Json = False,
) -> None:
    """Check versions, GPU, weights and storage on every node."""
    from scrubtrack.api.doctor import doctor as examine

    findings = examine(archive, out, models=models, address=address)
    if as_json:
        print_json(findings)
    else:
        rows = ((each.node, each.check, each.verdict, each.detail) for each in findings)
        console().print(table(None, ("Node", "Check", "Verdict", ""), rows, left=range(4)))
    raise typer.Exit(int(any(each.verdict == "fault" for each in findings)))
