"""The `scrubtrack` command, and how it ends: 0 if all went well, 1 if some failed, 2 if misused."""

import sys
from typing import Annotated

import typer

from scrubtrack.cli import (
    adapt,
    analyze,
    calibration,
    check,
    demo,
    doctor,
    evaluate,
    export,
    models,
    render,
    report,
    review,
    run,
    simulate,
    status,
    study,
    train,
)
from scrubtrack.version import VERSION
from scrubtrack_operators.model.errors import UserError

app = typer.Typer(
    no_args_is_help=True,
    add_completion=False,
    # Tracebacks are for faults of ours, and must not spill local variables into a cluster's logs.
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for command in (
    run.run,
    check.check,
    status.status,
    evaluate.evaluate,
    analyze.analyze,
    study.study,
    report.report,
    review.review,
    render.render,
    export.export,
    adapt.adapt,
    train.train,
    simulate.simulate,
    doctor.doctor,
    demo.demo,
):
    app.command()(command)
app.add_typer(calibration.app, name="calibration")
app.add_typer(models.app, name="models")


def _print_version(asked: bool) -> None:
    if asked:
        print(VERSION)
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
) -> None:
    """3D pose and identity of operating-room staff from multi-camera video."""


def main() -> None:
    try:
        app(prog_name="scrubtrack")
    except (UserError, OSError) as error:
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(2 if isinstance(error, UserError) else 1)
