"""The columns of the tables on a page, and how their values read."""

from dataclasses import dataclass
from typing import Any, Literal

UNKNOWN = "–"

# A moment is a link to that time, a mark is a word in its colour, and prose may wrap.
Kind = Literal["number", "duration", "moment", "person", "words", "mark", "prose"]


@dataclass(frozen=True)
class Column:
    """A column, whose `key` is its name in the CSV file.

    Attributes:
        form, scale: how a number is written, and what it is multiplied by first.
        compared_in: for a measure that the index draws, the size of its axis's unit and a caption.
    """

    key: str
    title: str
    kind: Kind = "number"
    form: str = ",.0f"
    scale: float = 1
    compared_in: tuple[float, str] | None = None

    @property
    def is_words(self) -> bool:
        return self.kind in ("words", "mark", "prose")

    def text(self, value: Any) -> str:
        if self.is_words:
            return value or ""
        return number(value, self.form, self.scale) if self.kind == "number" else clock(value)


def clock(seconds: float | None) -> str:
    if seconds is None:
        return UNKNOWN
    minutes, rest = divmod(round(abs(seconds)), 60)
    return f"{'-' * (round(seconds) < 0)}{minutes // 60}:{minutes % 60:02}:{rest:02}"


def number(value: float | None, form: str = ",.0f", scale: float = 1) -> str:
    return UNKNOWN if value is None else format(value * scale, form)
