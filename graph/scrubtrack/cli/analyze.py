"""`scrubtrack analyze`."""

from typing import Annotated

import typer

from scrubtrack.cli.display import print_json, say
from scrubtrack.cli.options import Json
from scrubtrack.cli.outcomes import Config, Only, Phases, Results, conclude, counting, show_outcomes


def analyze(
    out: Results,
    only: Only = None,
    config: Config = None,
    phases: Phases = None,
    drawn_on: Annotated[
        str | None,
        typer.Option(
            metavar="RECORDING",
            help="Confirm that the zones, doors and points fit this recording's floor plan.",
        ),
    ] = None,
    forget: Annotated[
        bool, typer.Option("--forget", help="Drop the --config and --phases of earlier calls.")
    ] = False,
    as_json: Json = False,
) -> None:
    """Write tables of people, zone visits, door crossings and head counts beside the poses."""
    from scrubtrack.api.analyze import analyze as run_analysis

    with counting("Analysing") as listener:
        outcomes = run_analysis(
            out,
            only=only or (),
            config=config,
            phases=phases,
            drawn_on=drawn_on,
            forget=forget,
            on_outcome=listener,
        )
    if as_json:
        print_json(outcomes)
    elif done := [each for each in outcomes if each.files]:
        show_outcomes(done)
        say(f"Each recording's folder has tables such as {done[0].files[0]}")
    conclude(outcomes)
