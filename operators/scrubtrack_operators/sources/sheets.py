"""The sheets that users keep: CSV as any spreadsheet saves it, and Excel workbooks."""

import csv
import io
import re
import unicodedata
import warnings
import zipfile
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime, time, timedelta
from typing import BinaryIO

from scrubtrack_operators.model.errors import UserError
from scrubtrack_operators.model.limits import MAX_TEXT_FILE_BYTES
from scrubtrack_operators.sources.text import decoded, require_within

_ZIP, _OLD_EXCEL = b"PK\x03\x04", b"\xd0\xcf\x11\xe0"
_MAX_UNPACKED_BYTES = 16 * MAX_TEXT_FILE_BYTES
_MAX_COLUMNS = 256
_MAX_ROWS = 2**20
_HEADER_WITHIN_ROWS = 100

_NUMBER = re.compile(r"[+-]?(\d+([.,]\d*)?|[.,]\d+)([eE][+-]?\d{1,2})?")
_ONE_GROUP = re.compile(r"[+-]?[1-9]\d{0,2}[.,]\d{3}")
_GROUPED = re.compile(r"[+-]?[1-9]\d{0,2}(?P<mark>[., '])\d{3}((?P=mark)\d{3})*([.,]\d+)?")


@dataclass(frozen=True)
class Row:
    """One row below the header. `row["start_s"]` is a cell's text, and "" if there is none.

    Attributes:
        where: the file and the line, for messages.
        cells: by `column_key`.
        decimal_mark: "." or ","; None where the file does not show which it uses.
    """

    where: str
    cells: Mapping[str, str]
    decimal_mark: str | None

    def __getitem__(self, column: str) -> str:
        return self.cells.get(column_key(column), "")

    def is_number(self, column: str) -> bool:
        text = _ascii(self[column])
        return bool(_NUMBER.fullmatch(text) or _GROUPED.fullmatch(text))

    def number(self, column: str) -> float | None:
        """The cell as a number, or None if it is empty. One with two readings is refused."""
        text = _ascii(self[column])
        if not text:
            return None
        if _ONE_GROUP.fullmatch(text) and text[-4] != self.decimal_mark:
            raise UserError(
                f"{self.where}: {column} is {self[column]!r}, which may be {text[:-4]}{text[-3:]} "
                f"or a little over {text[:-4]}. Write it with no thousands separator, and with "
                "other than three decimals."
            )
        if not _NUMBER.fullmatch(text):
            if not (grouped := _GROUPED.fullmatch(text)):
                raise UserError(f"{self.where}: {column} is {self[column]!r}, not a number.")
            text = text.replace(grouped["mark"], "")
        return float(text.replace(",", "."))


@dataclass(frozen=True)
class Sheet:
    """A table. `columns` are the header's names as they were typed."""

    columns: tuple[str, ...]
    rows: tuple[Row, ...]


@dataclass(frozen=True)
class _Grid:
    """One reading of a file: a worksheet, or its text cut at one delimiter."""

    lines: Iterator[tuple[str, list[str]]]
    delimiter: str | None


def read_sheet(
    file: BinaryIO, name: str, required: Sequence[str], aliases: Mapping[str, str] | None = None
) -> Sheet:
    """The table in `file`, which messages call `name`. Titles and empty rows are passed over.

    Args:
        required: the columns by which the header is known.
        aliases: other names that a column may have, such as {"start": "start_s"}.
    """
    data = file.read(MAX_TEXT_FILE_BYTES + 1)
    require_within(len(data), MAX_TEXT_FILE_BYTES, name)
    if data.startswith(_OLD_EXCEL):
        raise UserError(f"{name} is an old or a locked workbook. Save it as .xlsx, or as CSV.")
    wanted = {column_key(column) for column in required}
    renamed = {column_key(old): column_key(new) for old, new in (aliases or {}).items()}
    for grid in _worksheets(data, name) if data.startswith(_ZIP) else _delimited(data, name):
        for _, (_, header) in zip(range(_HEADER_WITHIN_ROWS), grid.lines, strict=False):
            typed = [column_key(cell) for cell in header]
            keys = [key if renamed.get(key, key) in typed else renamed[key] for key in typed]
            if wanted <= set(keys):
                _require_distinct(header, keys, name)
                return Sheet(tuple(filter(None, header)), _rows(grid, keys))
    raise UserError(f"{name} needs a header with the columns {', '.join(required)}.")


def column_key(name: str) -> str:
    """What all spellings of a column's name share: `Start (s)` is `start_s`."""
    return "_".join(re.findall(r"[^\W_]+|[%#?<>+]", name.casefold()))


def match_recording(typed: str, names: Collection[str]) -> str | None:
    """The one of `names` that a user meant, whatever their slashes and capitals.

    The last folders of a name will do, and so will a whole path that ends in it.
    """
    if typed in names:
        return typed
    path, paths = _path(typed), {name: _path(name) for name in names}
    same = [name for name, own in paths.items() if own == path]
    ends = [name for name, own in paths.items() if own.endswith(path)]
    is_whole_path = re.match(r"[/\\]|[A-Za-z]:|\w+://", typed)
    within = [name for name, own in paths.items() if is_whole_path and path.endswith(own)]
    found = same or ends or within
    return found[0] if len(found) == 1 else None


def _path(name: str) -> str:
    parts = re.split(r"[/\\]", unicodedata.normalize("NFC", name).casefold())
    return "/" + "/".join(part.strip() for part in parts if part.strip() not in ("", "."))


def _delimited(data: bytes, name: str) -> Iterator[_Grid]:
    """Spreadsheets choose the delimiter by their user's language."""
    text = decoded(data)
    for delimiter in ",;\t":
        yield _Grid(_lines(text, delimiter, name), delimiter)


def _lines(text: str, delimiter: str, name: str) -> Iterator[tuple[str, list[str]]]:
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=delimiter, skipinitialspace=True)
    try:
        for cells in reader:
            yield f"{name}, line {reader.line_num}", [_tidy(cell) for cell in cells]
    except csv.Error as error:
        raise UserError(f"{name} is not valid CSV: {error}.") from None


def _worksheets(data: bytes, name: str) -> Iterator[_Grid]:
    import openpyxl  # slow to import, and seldom needed

    try:
        unpacked = sum(part.file_size for part in zipfile.ZipFile(io.BytesIO(data)).infolist())
        require_within(unpacked, _MAX_UNPACKED_BYTES, name)
        with warnings.catch_warnings(action="ignore"):  # of styles that it does not keep
            book = openpyxl.load_workbook(io.BytesIO(data), read_only=True, data_only=True)
            for sheet in book.worksheets:
                sheet.reset_dimensions()  # some programs state them wrongly
                lines = [
                    (
                        f"{name}, row {number}",
                        [_shown(cell.value, cell.number_format) for cell in cells[:_MAX_COLUMNS]],
                    )
                    for number, cells in zip(range(1, _MAX_ROWS), sheet.iter_rows(), strict=False)
                ]
                yield _Grid(iter(lines), None)
    except (zipfile.BadZipFile, KeyError, OSError, SyntaxError, TypeError, ValueError):
        raise UserError(f"{name} is not an Excel workbook. Save it as .xlsx, or as CSV.") from None


def _shown(value: object, number_format: str | None) -> str:
    """A cell as text. Excel stores a typed 5:10 as ten past five, and only its format tells."""
    if isinstance(value, datetime):
        return value.isoformat(" ") if value.time() != time() else value.date().isoformat()
    if isinstance(value, time):
        value = datetime.combine(datetime.min, value) - datetime.min
    if isinstance(value, timedelta):
        minutes, seconds = divmod(abs(value.total_seconds()), 60)
        text = f"{'-' * (value < timedelta())}{minutes // 60:.0f}:{minutes % 60:02.0f}"
        is_short = not seconds and not re.search("s|AM/PM", number_format or "s")
        return text if is_short else f"{text}:{seconds:06.3f}".rstrip("0").rstrip(".")
    if isinstance(value, float):
        return f"{value:.15g}"
    return "" if value is None else _tidy(str(value))


def _require_distinct(header: list[str], keys: list[str], name: str) -> None:
    for index, key in enumerate(keys):
        if key and key in keys[:index]:
            raise UserError(f"{name} has two columns named {header[index]}. Keep one.")


def _rows(grid: _Grid, keys: list[str]) -> tuple[Row, ...]:
    lines = [(where, cells) for where, cells in grid.lines if any(cells)]
    for where, cells in lines:
        if grid.delimiter and any(cells[len(keys) :]):
            raise UserError(
                f"{where} has more cells than the header. Put quotes around a value that holds "
                f"{grid.delimiter!r}."
            )
    mark = _decimal_mark([cell for _, cells in lines for cell in cells], grid.delimiter)
    return tuple(Row(where, dict(zip(keys, cells, strict=False)), mark) for where, cells in lines)


def _decimal_mark(cells: list[str], delimiter: str | None) -> str | None:
    """That of the numbers with only one reading. Without any, commas between cells mean a point."""
    clear = (cell for cell in cells if _NUMBER.fullmatch(cell) and not _ONE_GROUP.fullmatch(cell))
    marks = {mark for cell in clear for mark in ".," if mark in cell}
    if not marks or delimiter is None:
        return "." if delimiter in (",", None) else None
    return marks.pop() if len(marks) == 1 else None


def _tidy(text: str) -> str:
    return unicodedata.normalize("NFC", text).strip("\0").strip()


def _ascii(number: str) -> str:
    return unicodedata.normalize("NFKC", number).replace("−", "-")
