"""The options and the printing of the commands that work from results."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from itertools import count
from typing import TYPE_CHECKING, Annotated

import typer
from rich.text import Text

from scrubtrack.cli.display import console, duration, number, table

if TYPE_CHECKING:
    from scrubtrack.api.outcomes import Outcome

Results = Annotated[str, typer.Argument(help="A run's --out, or one recording's folder in it.")]
Only = Annotated[
    list[str] | None,
    typer.Option("--only", metavar="PATTERN", help="Just these recordings. Can be repeated."),
]
Config = Annotated[
    str | None,
    typer.Option(
        "--config", metavar="FILE", help="Zones, doors and points over the archive's. Remembered."
    ),
]
Phases = Annotated[
    str | None,
    typer.Option(
        "--phases", metavar="SHEET", help="Rows of recording, phase, start_s and end_s. Remembered."
    ),
]


@contextmanager
def counting(doing: str) -> Iterator[Callable[["Outcome"], None]]:
    """Show on a terminal how many recordings are done."""
    done = count(1)
    with console(stderr=True).status(doing) as status:
        yield lambda _: status.update(Text(f"{doing}: {next(done)} done"))


def show_outcomes(outcomes: "Sequence[Outcome]") -> None:
    rows = [
        (
            each.recording,
            each.quality or "",
            duration(each.watched_s),
            number(each.people),
            number(each.staff),
            number(None) if each.walked_m is None else f"{each.walked_m:,.0f} m",
        )
        for each in outcomes
        if not each.reason
    ]
    if rows:
        console().print(
            table(None, ("Recording", "Quality", "Watched", "People", "Staff", "Walked"), rows), ""
        )


def conclude(outcomes: "Sequence[Outcome]") -> None:
    """Print each note and reason once, however many share it, and exit with 1 if any failed."""
    names = defaultdict(list)
    for each in outcomes:
        for note in each.notes:
            names[f": {note}"].append(each.recording)
        if each.reason:
            names[f" failed: {each.reason}"].append(each.recording)
    for remark, own in names.items():
        who = "Every recording" if len(own) == len(outcomes) > 3 else ", ".join(own)
        console(stderr=True).print(who + remark, soft_wrap=True)
    if any(each.reason for each in outcomes):
        raise typer.Exit(1)
