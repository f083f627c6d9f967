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
_SECONDS = re.compile(r"\d+(\.\d+|,\d{1,2})?")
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
        rows = list(_rows(data.decode("utf-8-sig"), name))
    except UnicodeDecodeError:
        raise UserError(f"{name} is not UTF-8 text. Save it again as CSV UTF-8.") from None
    except csv.Error as error:
        raise UserError(f"{name} is not valid CSV: {error}.") from None
    return tuple(_phase(row, f"{name}, line {line}") for line, row in rows)


def _rows(text: str, name: str) -> Iterator[tuple[int, dict[str, str]]]:
    """The rows below the header, with their line numbers. Spreadsheets choose the delimiter."""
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
        cells = [cell.strip() for cell in cells]
        if any(cells[len(header) :]):
            raise UserError(
                f"{name}, line {reader.line_num} has more cells than the header. Put quotes around "
                f"a value that holds {delimiter!r}."
            )
        if any(cells):
            yield reader.line_num, dict(zip(header, cells + [""] * len(header), strict=False))


def _phase(row: dict[str, str], where: str) -> Phase:
    start_s, end_s = (_seconds(row[column], f"{where}: {column}") for column in _NEEDED[1:])
    if end_s <= start_s:
        raise UserError(f"{where}: end_s must be after start_s.")
    if row.get("recording") == "":
        raise UserError(f"{where} names no recording. Fill that in on every line.")
    values = {"phase": row["phase"], "start_s": start_s, "end_s": end_s}
    return validate(Phase, values | {"recording": row.get("recording")}, where)


def _seconds(text: str, where: str) -> float:
    """1,200 and 12:30 each have two readings, and so are refused."""
    if _SECONDS.fullmatch(text):
        return float(text.replace(",", "."))
    if clock := _CLOCK.fullmatch(text):
        return 3600 * int(clock[1]) + 60 * int(clock[2]) + float(clock[3].replace(",", "."))
    raise UserError(
        f"{where} is {text!r}. Give the time since the recording began, as 750.5 or as 0:12:30.5."
    )
