"""Edits to a recording's `phases.csv`, which keep its other rows, columns and titles."""

import csv
import io
from collections.abc import Iterator, Sequence

from scrubtrack_operators.analysis.phases import COLUMN_ALIASES, Phase, place_phases, read_phases
from scrubtrack_operators.model.errors import UserError
from scrubtrack_operators.review.edits import KeepPhases, MarkPhase, PhaseEdit, UnmarkPhase
from scrubtrack_operators.sources.sheets import column_key, match_recording
from scrubtrack_operators.sources.times import WallClock, parse_time

_FILE = "phases.csv"


def edit_phases(
    text: str, edit: PhaseEdit, phases: Sequence[Phase], recording: str, clock: WallClock
) -> tuple[str, str]:
    """The file's new text, and what was done in words.

    Args:
        phases: those that apply now. A new file begins with them, unless they are inferred.
    """
    sheet = _PhaseSheet(text or "phase,start_s,end_s\n", recording, clock)
    for phase in phases:
        if isinstance(edit, KeepPhases) if phase.inferred else not text:
            sheet.put(phase)
    match edit:
        case KeepPhases():
            words = "Kept the inferred phases"
        case UnmarkPhase(phase=phase):
            del sheet.records[sheet.index(phase)]
            words = f"Removed the phase {phase.phase}"
        case MarkPhase(replaces=replaces):
            sheet.put(_marked(edit), sheet.index(replaces) if replaces else None)
            words = f"{'Adjusted' if replaces else 'Added'} the phase {edit.phase}"
    return sheet.text, words


def _marked(edit: MarkPhase) -> Phase:
    """The page shows times elapsed, so those that are typed on it are never times of day."""
    try:
        start_s, end_s = (parse_time(each).elapsed_s for each in (edit.start, edit.end))
    except ValueError:
        start_s = end_s = None
    if start_s is None or end_s is None:
        raise UserError(
            "Give a phase's times as the page shows them, such as 0:12:30, or in seconds."
        )
    if end_s <= start_s:
        raise UserError("A phase must end after it starts.")
    return Phase(phase=edit.phase, start_s=start_s, end_s=end_s)


def _records(text: str, delimiter: str) -> Iterator[tuple[list[str], str]]:
    lines, done = io.StringIO(text.removesuffix("\n") + "\n").readlines(), 0
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
    for cells in reader:
        yield cells, "".join(lines[done : reader.line_num])
        done = reader.line_num


def _column_names(header: Sequence[str]) -> list[str]:
    keys = list(map(column_key, header))
    aliases = {key: name for key, name in COLUMN_ALIASES.items() if name not in keys}
    return [aliases.get(key, key) for key in keys]


class _PhaseSheet:
    """A valid CSV file as `records`, each with its cells and its text as it was typed."""

    def __init__(self, text: str, recording: str, clock: WallClock) -> None:
        self._recording, self._clock = recording, clock
        for delimiter in ",;\t":
            self._delimiter, self.records = delimiter, list(_records(text, delimiter))
            for index, (cells, _) in enumerate(self.records):
                self._header, self._columns = index, _column_names(cells)
                if {"phase", "start_s", "end_s"} <= set(self._columns):
                    return
        raise UserError(f"{_FILE} needs a header with the columns phase, start_s and end_s.")

    @property
    def text(self) -> str:
        return "".join(text for _, text in self.records)

    def index(self, wanted: Phase) -> int:
        """That of the record which gives this phase."""
        rows = [n for n, (cells, _) in enumerate(self.records) if "".join(cells).strip()]
        logged = read_phases(io.BytesIO(self.text.encode()), _FILE)
        own = {
            index: row
            for index, row in zip(rows[rows.index(self._header) + 1 :], logged, strict=True)
            if match_recording(row.recording or self._recording, [self._recording])
        }
        for index, phase in zip(own, place_phases([*own.values()], self._clock)[0], strict=True):
            if phase.model_copy(update={"recording": None}) == wanted:
                return index
        raise UserError(f"That phase is no longer in {_FILE}. Reload the page.")

    def put(self, phase: Phase, index: int | None = None) -> None:
        """Write `phase` into the record at `index`, or into a new one at the end."""
        values = {
            "phase": phase.phase,
            "start_s": self._number(phase.start_s),
            "end_s": self._number(phase.end_s),
        }
        if index is None:
            index = len(self.records)
            self.records.append(([], ""))
            if any(row.recording for row in read_phases(io.BytesIO(self.text.encode()), _FILE)):
                values["recording"] = self._recording
        old = self.records[index][0] + [""] * len(self._columns)
        cells = [values.get(column, cell) for column, cell in zip(self._columns, old, strict=False)]
        line = io.StringIO()
        csv.writer(line, delimiter=self._delimiter, lineterminator="\n").writerow(cells)
        self.records[index] = cells, line.getvalue()

    def _number(self, time_s: float) -> str:
        """With fewer than three decimals, which might be read as thousands."""
        text = f"{time_s:.2f}".rstrip("0").removesuffix(".")
        return text.replace(".", ",") if self._delimiter == ";" else text
