"""`scrubtrack models`."""

from pathlib import Path
from typing import Annotated

import typer

from scrubtrack.cli.display import console, number, print_json, say, table
from scrubtrack.cli.options import Json, ModelsFolder

app = typer.Typer(no_args_is_help=True, help="List and download the published weights.")


@app.command("list")
def list_(models: ModelsFolder = None, as_json: Json = False) -> None:
    """List the presets, and which have been downloaded."""
    from scrubtrack.api.models import list_models

    known = list_models(models)
    if as_json:
        print_json(known)
        return
    rows = (
        (m.name, m.role, number(m.coco_ap), m.default_on or "", "yes" if m.present else "no")
        for m in known
    )
    heads = ("Name", "Role", "COCO AP", "Default on", "Downloaded")
    console().print(table(None, heads, rows, left=(0, 1, 3, 4)), "")
    say(f"Folder: {known[0].file.parent}")


@app.command()
def fetch(
    names: Annotated[
        list[str] | None, typer.Argument(help="Default: the defaults for both GPU and CPU.")
    ] = None,
    to: Annotated[
        Path | None,
        typer.Option(metavar="FOLDER", help="A folder to carry to a cluster. Default: your cache."),
    ] = None,
) -> None:
    """Download presets and verify them."""
    from scrubtrack.api.models import fetch_models

    with console(stderr=True).status("Downloading"):
        files = fetch_models(names or (), to)
    for file in files:
        say(str(file))
