"""`scrubtrack study`."""

from collections.abc import Sequence
from dataclasses import fields
from typing import TYPE_CHECKING, Annotated

import typer

from scrubtrack.cli.display import console, number, print_json, say, table
from scrubtrack.cli.options import Json
from scrubtrack.cli.outcomes import Only, conclude, counting

if TYPE_CHECKING:
    from scrubtrack.api.study import StudyResult

_MOST_LISTED = 20


def study(
    results: Annotated[str, typer.Argument(metavar="OUT", help="A run's --out.")],
    out: Annotated[
        str, typer.Option("--out", metavar="FOLDER", help="A new folder, or an earlier study's.")
    ],
    cases: Annotated[
        str | None,
        typer.Option(metavar="SHEET", help="CSV or Excel: a `recording` column, and any others."),
    ] = None,
    by: Annotated[
        str | None,
        typer.Option(metavar="COLUMN", help="Compare these groups. `room` needs no sheet."),
    ] = None,
    only: Only = None,
    include_doubtful: Annotated[
        bool, typer.Option("--include-doubtful", help="Take doubtful recordings too.")
    ] = False,
    near: Annotated[
        float, typer.Option(metavar="METRES", help="How close to a point counts as near it.")
    ] = 1.0,
    xray: Annotated[
        list[str] | None,
        typer.Option(
            metavar="PATH",
            help="Irradiation events: a sheet, a DICOM dose report or a folder. Can be repeated.",
        ),
    ] = None,
    xray_point: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="The source of scatter, if [points] has several."),
    ] = None,
    xray_offset: Annotated[
        float, typer.Option(metavar="SECONDS", help="Added to the times of --xray.")
    ] = 0,
    pseudonymise: Annotated[
        bool,
        typer.Option(
            "--pseudonymise", help="Replace recordings' names; drop paths, dates and clock times."
        ),
    ] = False,
    key: Annotated[
        str | None,
        typer.Option(
            metavar="FILE", help="Where the pseudonyms are kept. Default: FOLDER-key.csv."
        ),
    ] = None,
    keep: Annotated[
        list[str] | None,
        typer.Option(metavar="COLUMN", help="Share this column of the sheet as it is."),
    ] = None,
    as_json: Json = False,
) -> None:
    """Turn all cases into one table by role and phase, with a summary, figures and methods."""
    from scrubtrack.api.study import study as run_study

    with counting("Analysing") as listener:
        result = run_study(
            results,
            out,
            cases=cases,
            by=by,
            only=only or (),
            include_doubtful=include_doubtful,
            near_m=near,
            xray=xray or (),
            xray_point=xray_point,
            xray_offset_s=xray_offset,
            pseudonymise=pseudonymise,
            key=key,
            keep=keep or (),
            on_outcome=listener,
        )
    if as_json:
        names = (each.name for each in fields(result) if each.name not in ("measures", "summary"))
        print_json({name: getattr(result, name) for name in names})
    else:
        show_study(result)
    left_out = {each.recording: each.left_out for each in result.flow.decisions}
    conclude([o for o in result.outcomes if left_out[o.recording] in (None, "analysis failed")])


def show_study(result: "StudyResult") -> None:
    flow = result.flow
    rows = [
        ("Recordings", number(len(flow.decisions))),
        *((f"  left out: {reason}", number(count)) for reason, count in flow.left_out.items()),
        ("Cases", number(len(flow.cases))),
        *((f"  {group}", number(n)) for group, n in flow.groups.items() if len(flow.groups) > 1),
    ]
    console().print(table(None, ("Study", "n"), rows), "")
    for reason in flow.left_out:
        _list(f"Left out ({reason})", [c.recording for c in flow.decisions if c.left_out == reason])
    _list("Rows of the sheet that match no recording", flow.unmatched_rows)
    _list("Recordings with no row in the sheet", flow.without_row)
    for note in result.notes:
        say(note)
    if result.key:
        say(f"The key is {result.key}. Keep it, and never share it.")
        say(
            "Roles, phases, zones and the columns that were kept are as you typed them: check them."
        )
    say(f"Open the study: {result.page}")


def _list(title: str, names: Sequence[str]) -> None:
    if names:
        more = len(names) - _MOST_LISTED
        say(f"{title}: {'; '.join(names[:_MOST_LISTED])}" + f"; and {more} more" * (more > 0))
