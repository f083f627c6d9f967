"""The options that several commands share."""

from pathlib import Path
from typing import Annotated

import typer

Json = Annotated[bool, typer.Option("--json", help="Print JSON.")]
RayAddress = Annotated[
    str | None,
    typer.Option(
        "--address",
        metavar="RAY",
        help="A Ray head's HOST:PORT, or auto. Default: the job's cluster inside a Ray job, else "
        "a private Ray on this machine.",
    ),
]
ModelsFolder = Annotated[
    Path | None,
    typer.Option(
        "--models",
        metavar="FOLDER",
        help="Where models are kept. Default: $SCRUBTRACK_MODELS, else your cache.",
    ),
]
