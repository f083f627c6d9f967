"""The user's CSV of a procedure's phases."""

import csv
import io
import re
from collections.abc import Iterator
from typing import BinaryIO

from scrubtrack_operators.analysis.settings import Name
from scrubtrack_operators.model.errors import UserError
from scrubtrack_operators.model.limits import MAX_TEXT_FILE_BYTES
from scrubtrack_operators.model.settings import Section
from scrubtrack_operators.sources.text import validate

_NEEDED = ("phase", "start_s", "end_s")
_SECONDS = re.compile(r"\d{1,10}([.,]\d+)?([eE][+-]?0?\d)?")
_THOUSANDS = re.compile(r"[1-9]\d{0,2}([.,])\d{3}")
_CLOCK = re.compile(r"(\d+):([0-5]\d):([0-5]\d(?:[.,]\d+)?)")


class Phase(Section):
    """A named part of a recording, or of every recording where that is None."""

    recording: str | None = None
    phase: Name
    start_s: float
    end_s: float


def read_phases(file: BinaryIO, name: str) -> tuple[Phase, ...]:
    """The rows of `file`, which messages call `name`. Other columns are ignored."""
    data = file.read(MAX_TEXT_FILE_BYTES + 1)
    if len(data) > MAX_TEXT_FILE_BYTES:
        raise UserError(f"{name} is over the limit of {MAX_TEXT_FILE_BYTES // 2**20} MB.")
    try:
        return tuple(_phases(data.decode("utf-8-sig"), name))
    except UnicodeDecodeError:
        raise UserError(f"{name} is not UTF-8 text. Save it again as CSV UTF-8.") from None
    except csv.Error as error:
        raise UserError(f"{name} is not valid CSV: {error}.") from None


def _phases(text: str, name: str) -> Iterator[Phase]:
    """The rows below the header. Spreadsheets choose the delimiter by their user's language."""
    for delimiter in ",;\t":
        lines = io.StringIO(text, newline="")
        reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
        headers = ([cell.strip().casefold() for cell in cells] for cells in reader)
        if header := next((cells for cells in headers if set(_NEEDED) <= set(cells)), None):
            break
    else:
        raise UserError(f"{name} needs a header with the columns {', '.join(_NEEDED)}.")
    for column in (*_NEEDED, "recording"):
        if header.count(column) > 1:
            raise UserError(f"{name} has two columns named {column}. Keep one.")
    for cells in reader:
        cells, where = [cell.strip() for cell in cells], f"{name}, line {reader.line_num}"
        if any(cells[len(header) :]):
            raise UserError(
                f"{where} has more cells than the header. Put quotes around a value that holds "
                f"{delimiter!r}."
            )
        if any(cells):
            row = dict(zip(header, cells + [""] * len(header), strict=False))
            yield _phase(row, where, decimal_mark="," if delimiter == ";" else ".")


def _phase(row: dict[str, str], where: str, decimal_mark: str) -> Phase:
    start_s, end_s = (_seconds(row[key], f"{where}: {key}", decimal_mark) for key in _NEEDED[1:])
    if end_s <= start_s:
        raise UserError(f"{where}: end_s must be after start_s.")
    if row.get("recording") == "":
        raise UserError(f"{where} names no recording. Fill that in on every line.")
    values = {"phase": row["phase"], "start_s": start_s, "end_s": end_s}
    return validate(Phase, values | {"recording": row.get("recording")}, where)


def _seconds(text: str, where: str, decimal_mark: str) -> float:
    """12:30 has two readings, as has 1,200 where the decimal mark is a point. Both are refused."""
    grouped = _THOUSANDS.fullmatch(text)
    if _SECONDS.fullmatch(text) and not (grouped and grouped[1] != decimal_mark):
        return float(text.replace(",", "."))
    if clock := _CLOCK.fullmatch(text):
        return 3600 * int(clock[1]) + 60 * int(clock[2]) + float(clock[3].replace(",", "."))
    raise UserError(
        f"{where} is {text!r}. Give the time since the recording began, as 750.5 or as 0:12:30.5."
    )
