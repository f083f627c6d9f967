"""`scrubtrack models`."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from scrubtrack.cli.display import console, number, print_json, say, table
from scrubtrack.cli.options import Json, ModelsFolder

app = typer.Typer(no_args_is_help=True, help="List, download and export weights.")


@app.command("list")
def list_(models: ModelsFolder = None, as_json: Json = False) -> None:
    """List the published models, and which have been downloaded."""
    from scrubtrack.api.models import list_models

    known = list_models(models)
    if as_json:
        print_json(known)
        return
    rows = (
        (
            m.name,
            m.role,
            number(m.coco_ap),
            ", ".join(m.presets),
            m.training_data or "",
            "yes" if m.present else "no",
        )
        for m in known
    )
    heads = ("Name", "Role", "COCO AP", "Presets", "Trained on", "Here")
    console().print(table(None, heads, rows, left=(0, 1, 3, 4, 5)), "")
    for device in ("GPU", "CPU"):
        defaults = " and ".join(m.name for m in known if m.default_on == device)
        say(f"Default on a {device}: {defaults}")
    say(f"Folder: {known[0].file.parent}")


@app.command()
def fetch(
    names: Annotated[
        list[str] | None, typer.Argument(help="Models or presets. Default: both defaults.")
    ] = None,
    to: Annotated[
        Path | None,
        typer.Option(metavar="FOLDER", help="A folder to carry to a cluster. Default: your cache."),
    ] = None,
) -> None:
    """Download models and verify them."""
    from scrubtrack.api.models import fetch_models

    with console(stderr=True).status("Downloading"):
        files = fetch_models(names or (), to)
    for file in files:
        say(str(file))


@app.command()
def export(
    role: Annotated[Literal["detector", "pose"], typer.Argument(help="Which network it is.")],
    model: Annotated[str, typer.Argument(help="A name or CONFIG.py,CHECKPOINT.pth.")],
    out: Annotated[str, typer.Option(metavar="FILE.onnx", help="A new file.")],
    models: ModelsFolder = None,
) -> None:
    """Write a model as ONNX, and verify that it answers as torch does."""
    from scrubtrack.api.models import export_model

    with console(stderr=True).status("Exporting"):
        difference = export_model(role, model, out, models)
    say(f"{out} agrees with torch to {difference:.0e} of the largest output.")
