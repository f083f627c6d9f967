"""A lab's log of irradiation events, read from a sheet."""

import re
import unicodedata
from dataclasses import dataclass, replace
from typing import BinaryIO

from scrubtrack_operators.model.errors import UserError
from scrubtrack_operators.sources.sheets import Row, read_sheet
from scrubtrack_operators.sources.times import TypedTime, parse_time

_ALIASES = {
    **dict.fromkeys(("time", "start_s", "time_s", "start_time", "datetime_started"), "start"),
    **dict.fromkeys(("end_s", "end_time", "stop"), "end"),
    **dict.fromkeys(("duration", "irradiation_duration", "irradiation_duration_s"), "duration_s"),
}
_DAP_COLUMN = re.compile(r"(?:dap|kap|doseareaproduct)(.*)")
_UNIT = re.compile(r"([dcmuμ]?)gyx?(c?m)2")
_PREFIXES = {"": 1, "d": 1e-1, "c": 1e-2, "m": 1e-3, "u": 1e-6, "μ": 1e-6}
_LONGEST_S = 3600


class NotAnIrradiationLog(UserError):
    """The file is of another kind, as opposed to a log with a fault in it."""


@dataclass(frozen=True)
class Irradiation:
    """One press of the pedal. `recording` and `room` are as typed, and empty if they were not."""

    start: TypedTime
    duration_s: float
    dap_gy_cm2: float
    recording: str = ""
    room: str = ""


def gy_cm2_in(unit: str) -> float | None:
    """How many Gy·cm² one `unit` is, however it is spelt; None if it is no dose-area product's."""
    found = _UNIT.fullmatch(_bare(unit))
    return _PREFIXES[found[1]] * (1 if found[2] == "cm" else 1e4) if found else None


def read_log_sheet(file: BinaryIO, name: str) -> list[Irradiation]:
    """Only the times, the dose-area product, `recording` and `room` are taken from it."""
    try:
        sheet = read_sheet(file, name, ["start"], _ALIASES)
    except UserError as error:
        raise NotAnIrradiationLog(str(error)) from None
    named = {column: _DAP_COLUMN.fullmatch(_bare(column)) for column in sheet.columns}
    units = {column: gy_cm2_in(found[1]) for column, found in named.items() if found}
    column, scale = next(((column, unit) for column, unit in units.items() if unit), ("", None))
    if scale is None:
        raise (UserError if units else NotAnIrradiationLog)(
            f"{name} needs a column of the dose-area product with its unit in its name, such as "
            "dap_gy_cm2, dap_mgy_cm2 or DAP (µGy·m²)."
        )
    events = []
    for row in filter(_is_event, sheet.rows):
        dap, duration_s = row.number(column), _duration_s(row)
        if dap is None or dap < 0 or not 0 <= duration_s <= _LONGEST_S:
            raise UserError(
                f"{row.where} needs a {column} of 0 or more, and a length from 0 to {_LONGEST_S} s."
            )
        start = _time(row, "start", row["date"])
        events.append(Irradiation(start, duration_s, dap * scale, row["recording"], row["room"]))
    return _in_one_date_order(events)


def _is_event(row: Row) -> bool:
    return not any(_bare(cell) in ("total", "sum") for cell in row.cells.values())


def _duration_s(row: Row) -> float:
    if (milliseconds := row.number("duration_ms")) is not None:
        return milliseconds / 1000
    if row["duration_s"] and (elapsed_s := _time(row, "duration_s").elapsed_s) is not None:
        return elapsed_s
    if row["end"]:
        start, end = _time(row, "start"), _time(row, "end")
        if start.elapsed_s is not None and end.elapsed_s is not None:
            return (end.elapsed_s - start.elapsed_s) % 86_400
        if start.time_of_day is not None and end.time_of_day is not None:
            start_s, end_s = (
                3600 * at.hour + 60 * at.minute + at.second + at.microsecond / 1e6
                for at in (start.time_of_day, end.time_of_day)
            )
            return (end_s - start_s) % 86_400
    raise UserError(f"{row.where} needs a duration_s, a duration_ms or an end.")


def _time(row: Row, column: str, date: str = "") -> TypedTime:
    try:
        typed = parse_time(row[column], row.decimal_mark or ".")
        if date and typed.time_of_day is not None and not typed.dates:
            return parse_time(f"{date} {row[column]}")
    except ValueError as error:
        raise UserError(f"{row.where}: {error}.") from None
    return typed


def _in_one_date_order(events: list[Irradiation]) -> list[Irradiation]:
    """One 25/04 in a log shows that its 03/04 is in April too."""

    def leads_with_day(typed: TypedTime, reading: int) -> bool:
        return re.match(rf"0?{typed.dates[reading].day}\D", typed.text) is not None

    clear = (e.start for e in events if len(e.start.dates) == 1 and e.start.dates[0].day > 12)
    orders = {leads_with_day(typed, 0) for typed in clear if not typed.text[:4].isdigit()}
    if len(orders) != 1:
        return events
    [day_first] = orders
    return [
        replace(
            e,
            start=replace(e.start, dates=(e.start.dates[leads_with_day(e.start, 0) != day_first],)),
        )
        if len(e.start.dates) == 2
        else e
        for e in events
    ]


def _bare(text: str) -> str:
    return re.sub(r"[\W_]", "", unicodedata.normalize("NFKC", text).casefold())
