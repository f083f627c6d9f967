"""An observer's sheet: door passages with time and direction, or head counts at moments."""

import re
from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import BinaryIO, Literal

import numpy as np

from scrubtrack_operators.model.arrays import Floats, Ints
from scrubtrack_operators.model.errors import UserError
from scrubtrack_operators.model.limits import MAX_DETECTIONS_A_VIEW
from scrubtrack_operators.sources.sheets import Row, match_recording, read_sheet
from scrubtrack_operators.sources.times import WallClock, parse_time

Mark = Literal["in", "out", "start", "end"]

_ALIASES = {
    **dict.fromkeys(("time_s", "timestamp", "clock_time", "video_time"), "time"),
    **dict.fromkeys(("count", "head_count", "headcount", "persons", "number", "n"), "people"),
    "in_out": "direction",
}
_WORDS: dict[Mark, str] = {
    "in": "in i enter enters entered entering entry entrance",
    "out": "out o exit exits exited exiting leave leaves left leaving",
    "start": "start begin",
    "end": "end stop",
}
_MARKS = {word: mark for mark, words in _WORDS.items() for word in words.split()}


@dataclass(frozen=True)
class ObserverRows:
    """The rows of one recording."""

    rows: Sequence[Row]
    clock: WallClock

    @cached_property
    def time_s(self) -> Floats:
        times = []
        for row in self.rows:
            try:
                times.append(parse_time(row["time"], row.decimal_mark or "."))
            except ValueError as error:
                raise UserError(f"{row.where}: {error}.") from None
        try:
            return np.array(self.clock.seconds(times))
        except UserError as error:
            raise UserError(f"{self.rows[0].where} and below: {error}") from None

    @property
    def marks(self) -> list[Mark]:
        """Each row's direction, or that it is where the observer began or stopped watching."""
        for row in self.rows:
            if row["direction"].casefold() not in _MARKS:
                raise UserError(f"{row.where}: direction is {row['direction']!r}. Write in or out.")
        return [_MARKS[row["direction"].casefold()] for row in self.rows]

    def counts(self, column: str, if_empty: int) -> Ints:
        counts = [row.number(column) for row in self.rows]
        for row, count in zip(self.rows, counts, strict=True):
            if count is not None and count not in range(MAX_DETECTIONS_A_VIEW + 1):
                raise UserError(f"{row.where}: {column} is {row[column]}, which is no head count.")
        return np.array([if_empty if count is None else count for count in counts], np.int64)


def is_observer_sheet(file: BinaryIO, name: str) -> bool:
    """Whether a file of truth is a sheet without the joints or detections that labels have."""
    header = file.read(2**14).partition(b"\n")[0]
    file.seek(0)
    is_sheet = name.lower().endswith((".csv", ".tsv", ".txt", ".xlsx", ".xls"))
    is_by_frame = b"frame" in header and b"time" not in header.lower()
    return is_sheet and not (is_by_frame or re.search(rb"\w_x\b|\bdetection\b", header))


class ObserverSheet:
    """Its columns tell what it holds: a `direction`, or else a count of `people` or `staff`."""

    def __init__(self, file: BinaryIO, name: str) -> None:
        self.name = name
        self.rows = read_sheet(file, name, ["time"], _ALIASES).rows
        if not self.rows:
            raise UserError(f"{name} has no rows, so there is nothing to score against.")
        if not (self.is_of_doors or self.counted):
            raise UserError(f"Beside `time`, {name} needs `direction`, `people` or `staff`.")

    @property
    def is_of_doors(self) -> bool:
        return any(row["direction"] for row in self.rows)

    @property
    def counted(self) -> list[str]:
        """The columns of head counts that it has."""
        return [name for name in ("people", "staff") if any(row[name] for row in self.rows)]

    @property
    def names_recordings(self) -> bool:
        return any(row["recording"] for row in self.rows)

    def by_recording(self, names: Collection[str]) -> tuple[dict[str, list[Row]], list[str]]:
        """The rows of each of `names`, and what the others name. An empty cell repeats the last."""
        rows, unknown, typed = defaultdict(list), [], ""
        for row in self.rows:
            typed = row["recording"] or typed
            if name := match_recording(typed, names):
                rows[name].append(row)
            else:
                unknown.append(typed or "(none)")
        return rows, list(dict.fromkeys(unknown))
