"""`scrubtrack status`."""

from typing import Annotated

import typer

from scrubtrack.cli.display import print_json
from scrubtrack.cli.options import Json
from scrubtrack.cli.summary import show_statuses, show_troubles


def status(
    out: Annotated[str, typer.Argument(help="A run's --out. The run may be under way.")],
    as_json: Json = False,
) -> None:
    """Show the progress and quality of each recording, worst first."""
    from scrubtrack.api.status import status as read_status

    statuses = read_status(out)
    if as_json:
        print_json(statuses)
    else:
        show_statuses(statuses)
        show_troubles(statuses)
