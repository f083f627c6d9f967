"""The page that lists and compares the recordings of an OUT."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from datetime import UTC, datetime
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from scrubtrack_operators.survey.cameras.findings import SurveyReport
from scrubtrack_operators.visualization.report.columns import Column
from scrubtrack_operators.visualization.report.templating import render_page

_MARKS = ("failed", "unfinished", "2d", "doubtful", "good")
_COLUMNS = (
    Column("mark", "Quality", "mark"),
    Column("cameras", "Cameras", "mark"),
    Column("study", "Study", "mark"),
    Column("remarks", "Remarks", "prose"),
    Column("watched_s", "Watched", "duration", compared_in=(60, "Watched, minutes")),
    Column("people", "People", compared_in=(1, "People")),
    Column("mean_staff", "Mean staff", form=".1f", compared_in=(1, "Mean staff in the room")),
    Column("walked_m_per_h", "Walked, m/h", compared_in=(1, "Staff walked, metres an hour")),
    Column("passages_per_h", "Passages /h", compared_in=(1, "Door passages an hour")),
    Column("coverage", "Coverage", form=".0%"),
    Column(
        "worst_error_m",
        "Worst error, mm",
        scale=1000,
        compared_in=(0.001, "Worst camera's error, mm"),
    ),
)


@dataclass(frozen=True)
class IndexEntry:
    """A recording's row. Its measures are None unless they are current.

    Attributes:
        link: None where it has no page.
        mark: its quality, or else what keeps it from having one, in a word or two.
        remarks: the reasons for that, and what was corrected.
        cameras: the worst of the survey's verdicts, unless all is well.
        include: whether the study takes it; None where that is undecided.
    """

    recording: str
    link: str | None
    mark: str
    remarks: tuple[str, ...]
    cameras: str | None = None
    include: bool | None = None
    watched_s: float | None = None
    people: int | None = None
    mean_staff: float | None = None
    walked_m_per_h: float | None = None
    passages_per_h: float | None = None
    coverage: float | None = None
    worst_error_m: float | None = None

    @property
    def rank(self) -> tuple[int, bool]:
        """Sorts the worst first."""
        return _MARKS.index(self.mark), self.cameras is None

    def row(self) -> dict[str, Any]:
        study = {True: "accepted", False: "excluded", None: None}[self.include]
        return asdict(self) | {"study": study, "remarks": "\n".join(self.remarks)}


def camera_mark(survey: SurveyReport) -> str | None:
    verdicts = {check.verdict for check in survey.cameras}
    return next((each for each in ("faulty", "left out", "corrected") if each in verdicts), None)


def rates(
    watched_s: float, walked_m: float | None, timeline: pa.Table, events: pa.Table | None
) -> dict[str, Any]:
    """Measures that compare recordings of any length. `events` is None without doors."""
    measures = {"mean_staff": pc.mean(timeline["staff"]).as_py()}
    if watched_s and walked_m is not None:
        measures["walked_m_per_h"] = 3600 * walked_m / watched_s
        if events is not None and "passage" in events.column_names:
            passages = pc.count_distinct(events["passage"]).as_py()
            measures["passages_per_h"] = 3600 * passages / watched_s
    return measures


def index_page(name: str, entries: Sequence[IndexEntry]) -> str:
    """Columns in which no recording has a value are left out."""
    entries = sorted(entries, key=lambda entry: entry.rank)
    rows = [entry.row() for entry in entries]
    columns = [own for own in _COLUMNS if any(row[own.key] not in (None, "") for row in rows)]
    return render_page(
        "index.html",
        "report/index.js",
        served=False,
        name=name,
        entries=entries,
        columns=columns,
        written=datetime.now(UTC),
    )


def error_page(name: str, message: str, index_link: str) -> str:
    """What is served in place of a page that can't be made."""
    return render_page(
        "error.html", None, served=False, name=name, message=message, index_link=index_link
    )
