"""The sheet of cases: a `recording` column, and whatever else the user knows of each."""

import re
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field
from typing import BinaryIO

import pyarrow as pa

from scrubtrack_operators.model.errors import UserError
from scrubtrack_operators.sources.sheets import Row, column_key, match_recording, read_sheet

# How people write that a number is missing.
_NO_NUMBER = {"", "-", "–", "?", ".", "na", "n/a", "#n/a", "nan", "null", "unknown"}
# A number with a leading zero, or with more digits than a float holds, is a code.
_CODE = re.compile(r"0\d+|\d{16,}")


@dataclass(frozen=True)
class CaseSheet:
    """The rows that belong to a recording.

    Attributes:
        recordings: the recording of each row of `table`.
        table: the other columns, under the names that were typed.
        unmatched: where each of the other rows stands, and what it names.
    """

    recordings: tuple[str, ...] = ()
    table: pa.Table = field(default_factory=lambda: pa.table({}))
    unmatched: tuple[str, ...] = ()

    def column(self, name: str) -> str | None:
        """The column that a user means by `name`."""
        same = (each for each in self.table.column_names if column_key(each) == column_key(name))
        return next(same, None)

    def values(self, column: str, recordings: Iterable[str]) -> pa.ChunkedArray:
        """The value of each of `recordings`, or null."""
        rows = {name: row for row, name in enumerate(self.recordings)}
        return self.table[column].take(pa.array(map(rows.get, recordings), pa.int32()))

    def texts(self, column: str) -> dict[str, str]:
        """By recording, the values that are not empty."""
        values = self.table[column].cast(pa.string()).to_pylist()
        return {name: text for name, text in zip(self.recordings, values, strict=True) if text}


def read_case_sheet(file: BinaryIO, name: str, recordings: Collection[str]) -> CaseSheet:
    sheet = read_sheet(file, name, required=["recording"])
    rows: dict[str, Row] = {}
    unmatched = []
    for row in sheet.rows:
        recording = match_recording(row["recording"], recordings) if row["recording"] else None
        if recording is None:
            unmatched.append(f"{row.where}: {row['recording'] or '(no recording)'}")
        elif (first := rows.setdefault(recording, row)).cells != row.cells:
            raise UserError(f"{first.where} and {row.where} are both {recording}. Keep one.")
    if not rows:
        raise UserError(
            f"No row of {name} names a recording. Names are like {min(recordings, default='a/b')}."
        )
    others = [column for column in sheet.columns if column_key(column) not in ("recording", "")]
    columns = {column: _typed(list(rows.values()), column) for column in others}
    return CaseSheet(tuple(rows), pa.table(columns), tuple(unmatched))


def _typed(rows: Sequence[Row], column: str) -> pa.Array:
    """Whole numbers, other numbers or text, whichever fits every cell."""
    is_given = [row[column].casefold() not in _NO_NUMBER for row in rows]
    given = [row for row, flag in zip(rows, is_given, strict=True) if flag]
    if not given or any(not row.is_number(column) or _CODE.fullmatch(row[column]) for row in given):
        return pa.array([row[column] or None for row in rows], pa.string())
    numbers = [
        row.number(column) if flag else None for row, flag in zip(rows, is_given, strict=True)
    ]
    is_whole = all(each.is_integer() and abs(each) < 2**53 for each in numbers if each is not None)
    return pa.array(numbers, pa.float64()).cast(pa.int64() if is_whole else pa.float64())
