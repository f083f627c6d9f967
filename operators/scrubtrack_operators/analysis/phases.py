"""A procedure's phases, and the sheets in which users log them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import BinaryIO

import numpy as np
from pydantic import Field

from scrubtrack_operators.analysis.seconds import Seconds
from scrubtrack_operators.analysis.settings import Name
from scrubtrack_operators.analysis.spelling import Spellings
from scrubtrack_operators.model.arrays import Bools, Floats
from scrubtrack_operators.model.errors import UserError
from scrubtrack_operators.model.settings import Section
from scrubtrack_operators.sources.sheets import Row, read_sheet
from scrubtrack_operators.sources.text import validate
from scrubtrack_operators.sources.times import TypedTime, WallClock, parse_time

COLUMN_ALIASES = {
    **dict.fromkeys(("start", "start_time", "from"), "start_s"),
    **dict.fromkeys(("end", "end_time", "to"), "end_s"),
}


class Phase(Section):
    """A named part of a recording.

    Attributes:
        recording: unused. Analyses of format 1 store it.
        inferred: whether it comes from the tracks, and not from the user.
    """

    recording: str | None = Field(None, exclude=True)
    phase: Name
    start_s: float
    end_s: float
    inferred: bool = False

    def holds(self, time_s: Floats) -> Bools:
        """Which of the seconds that begin at `time_s` belong to it."""
        return (self.start_s <= time_s) & (time_s < self.end_s)


@dataclass(frozen=True)
class LoggedPhase:
    """A row of a sheet. Only a recording's clock can turn its times into seconds."""

    where: str
    recording: str | None
    phase: str
    start: TypedTime
    end: TypedTime


def read_phases(file: BinaryIO, name: str) -> tuple[LoggedPhase, ...]:
    """The rows of `file`, which messages call `name`. Other columns are ignored."""
    sheet = read_sheet(file, name, ("phase", "start_s", "end_s"), COLUMN_ALIASES)
    has_names = any(row["recording"] for row in sheet.rows)
    for row in sheet.rows:
        if has_names and not row["recording"]:
            raise UserError(f"{row.where} names no recording. Fill that in on every line.")
    return tuple(
        LoggedPhase(
            row.where,
            row["recording"] or None,
            row["phase"],
            _typed_time(row, "start_s"),
            _typed_time(row, "end_s"),
        )
        for row in sheet.rows
    )


def place_phases(
    logged: Sequence[LoggedPhase], clock: WallClock
) -> tuple[tuple[Phase, ...], list[str]]:
    """One recording's rows on its own clock, and notes on how they were read."""
    typed = [time for row in logged for time in (row.start, row.end)]
    try:
        times_s = np.reshape(clock.seconds(typed), (-1, 2)).tolist()
    except UserError as error:
        raise UserError(f"{logged[0].where} and on: {error}") from None
    spellings, phases = Spellings("phase", (row.phase for row in logged)), []
    for row, (start_s, end_s) in zip(logged, times_s, strict=True):
        if end_s <= start_s:
            raise UserError(f"{row.where}: end_s must be after start_s.")
        values = {"phase": spellings[row.phase], "start_s": start_s, "end_s": end_s}
        phases.append(validate(Phase, values, row.where))
    short = [time.text for time in typed if time.time_of_day and time.text.count(":") == 1]
    notes = spellings.notes
    if short and clock.started_at is None:
        notes.append(
            f"A phase's time such as {short[-1]} is read as minutes and seconds. For times of day, "
            "set started_at in [input]."
        )
    return tuple(phases), notes


def empty_phases(phases: Sequence[Phase], seconds: Seconds) -> Iterator[str]:
    """Notes on the phases to which no second of the recording belongs."""
    for phase in phases:
        if len(seconds) and not phase.holds(seconds.time_s).any():
            first_s, last_s = seconds.time_s[0], seconds.time_s[-1] + 1
            is_inside = first_s < phase.end_s and phase.start_s < last_s
            cause = (
                "is shorter than a second. Give its times in seconds"
                if is_inside
                else f"lies outside the recording, from {first_s:g} s to {last_s:g} s. If its "
                "times are times of day, set started_at in [input]"
            )
            yield f"The phase {phase.phase!r}, {phase.start_s:g} s to {phase.end_s:g} s, {cause}."


def _typed_time(row: Row, column: str) -> TypedTime:
    try:
        return parse_time((row.number(column) or 0.0) if row.is_number(column) else row[column])
    except ValueError as error:
        raise UserError(f"{row.where}, {column}: {error}.") from None
