"""How results are printed. Names come from users, so nothing here is read as markup."""

import json
import sys
from collections.abc import Iterable, Sequence
from dataclasses import asdict, is_dataclass
from datetime import timedelta
from typing import Any

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

NOTHING = "–"


def console(*, stderr: bool = False) -> Console:
    """In a log there is no screen to fit, so lines stay whole and can be searched."""
    terminal = (sys.stderr if stderr else sys.stdout).isatty()
    return Console(
        stderr=stderr, markup=False, highlight=False, emoji=False, width=None if terminal else 200
    )


def say(text: str = "") -> None:
    console().print(text, soft_wrap=True)


def print_json(value: object) -> None:
    print(json.dumps(value, default=_plain, allow_nan=False))


def table(
    title: str | None,
    heads: Sequence[str],
    rows: Iterable[Sequence[str]],
    left: Sequence[int] = (0,),
) -> Table:
    """The columns in `left` hold words, and the others numbers."""
    made = Table(
        title=title and Text(title, "bold"),
        title_justify="left",
        box=box.SIMPLE_HEAD,
        show_edge=False,
    )
    for column, head in enumerate(heads):
        made.add_column(head, justify="left" if column in left else "right", overflow="fold")
    for row in rows:
        made.add_row(*map(Text, row))
    return made


def number(value: float | None, form: str = ",", scale: float = 1) -> str:
    return NOTHING if value is None else format(value * scale, form)


def duration(seconds: float | None) -> str:
    return NOTHING if seconds is None else str(timedelta(seconds=round(seconds)))


def _plain(value: Any) -> object:
    return asdict(value) if is_dataclass(value) and not isinstance(value, type) else str(value)
