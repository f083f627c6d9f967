"""The tables on a recording's page."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass
from typing import Any

from scrubtrack_operators.visualization.report.columns import Column
from scrubtrack_operators.visualization.report.content import PageContent

Row = dict[str, Any]

_WHO = (Column("person", "Person", "person"), Column("role", "Role", "words"))
_SPAN = (Column("start_s", "Start", "moment"), Column("end_s", "End", "moment"))
_WALKED = Column("walked_m", "Walked, m")
_ROLE_SOURCES = {"correction": "given", "rule": "by rule", "posture": "by posture"}


@dataclass(frozen=True)
class PageTable:
    id: str
    title: str
    hint: str
    columns: Sequence[Column]
    rows: Sequence[Row]
    is_wide: bool = True


def page_tables(content: PageContent) -> Iterator[PageTable]:
    study, events = content.workflow.study, content.tables["events"].to_pylist()
    yield _people(content)
    if content.workflow.phases:
        yield _phases(content)
    if study.doors:
        crossings = [each for each in events if each["kind"] == "door_crossing"]
        yield _doors(list(study.doors), crossings)
        yield _crossings(crossings, is_wide=not study.zones)
    if study.zones:
        yield _visits([each for each in events if each["kind"] == "zone_visit"], not study.doors)
    yield _cameras(content)


def _people(content: PageContent) -> PageTable:
    rows = content.tables["people"].to_pylist()
    for row in rows:
        row["role_source"] = _ROLE_SOURCES.get(row["role_source"])
    columns = (
        *_WHO,
        Column("role_source", "Role is", "words"),
        Column("role_clarity", "Clarity", form=".0%"),
        Column("first_s", "First seen", "moment"),
        Column("last_s", "Last seen", "moment"),
        Column("present_s", "Present", "duration"),
        Column("measured_share", "Measured", form=".0%"),
        _WALKED,
        *(
            Column(f"{own}_s", own.title(), "duration")
            for own in ("standing", "walking", "low", "lying")
        ),
        *(Column(f"zone_{own}_s", own, "duration") for own in content.workflow.study.zones),
    )
    unused = {
        key for key in ("role_source", "role_clarity") if all(row[key] is None for row in rows)
    }
    columns = tuple(column for column in columns if column.key not in unused)
    hint = "choose one to see their path, heat map, visits and crossings"
    return PageTable("people", "People", hint, columns, rows)


def _phases(content: PageContent) -> PageTable:
    rows = content.tables["phases"].to_pylist()
    doors = (
        Column("crossings_in", "Crossings in"),
        Column("crossings_out", "Crossings out"),
        Column("crossings_inferred", "Of those, inferred"),
        Column("passages", "Passages"),
    )
    columns = (
        Column("phase", "Phase", "words"),
        Column("source", "Source", "mark"),
        *_SPAN,
        Column("watched_s", "Watched", "duration"),
        Column("mean_staff", "Mean staff", form=".1f"),
        Column("most_staff", "Most staff"),
        _WALKED,
        *(doors if content.workflow.study.doors else ()),
    )
    rows = [row | {"source": "inferred" if row["inferred"] else "marked"} for row in rows]
    return PageTable("phases", "Phases", "staff only, but for the passages", columns, rows)


def _doors(doors: Sequence[str], crossings: Sequence[Row]) -> PageTable:
    counts = {
        f"{way}_{word}": (way, is_seen)
        for way in ("in", "out")
        for word, is_seen in (("seen", True), ("inferred", False))
    }
    rows = []
    for door in doors:
        own = [each for each in crossings if each["name"] == door]
        kinds = [(each["direction"], each["observed"]) for each in own]
        row: Row = {"door": door, "passages": len({each["passage"] for each in own})}
        rows.append(row | {key: kinds.count(kind) for key, kind in counts.items()})
    columns = (
        Column("door", "Door", "words"),
        *(Column(key, key.replace("_", ", ").capitalize()) for key in counts),
        Column("passages", "Passages"),
    )
    hint = "everybody, the patient too; crossings close together are one passage"
    return PageTable("doors", "Doors", hint, columns, rows)


def _crossings(events: Sequence[Row], is_wide: bool) -> PageTable:
    columns = (
        Column("start_s", "Time", "moment"),
        Column("name", "Door", "words"),
        *_WHO,
        Column("direction", "Way", "words"),
        Column("evidence", "Evidence", "mark"),
    )
    rows = [each | {"evidence": "seen" if each["observed"] else "inferred"} for each in events]
    hint = "inferred: appeared or vanished there"
    return PageTable("crossings", "Door crossings", hint, columns, rows, is_wide)


def _visits(events: Sequence[Row], is_wide: bool) -> PageTable:
    columns = (
        *_SPAN,
        Column("name", "Zone", "words"),
        *_WHO,
        Column("duration_s", "Length", "duration"),
        Column("evidence", "Ends", "mark"),
    )
    rows = [each | {"evidence": "seen" if each["observed"] else "inferred"} for each in events]
    hint = "inferred: may have been longer"
    return PageTable("visits", "Zone visits", hint, columns, rows, is_wide)


def _cameras(content: PageContent) -> PageTable:
    verdicts = {check.camera: check.verdict for check in content.survey.cameras}
    rows = []
    for own in content.cameras:
        found = (each.message for each in content.survey.findings if own.camera in each.cameras)
        rows.append(
            asdict(own) | {"verdict": verdicts.get(own.camera), "findings": "\n".join(found)}
        )
    columns = (
        Column("camera", "Camera", "words"),
        Column("verdict", "Verdict", "mark"),
        Column("coverage", "Frames with a picture", form=".1%"),
        Column("error_m", "Error, mm", scale=1000),
        Column("error_px", "Error, px", form=".1f"),
        Column("findings", "Findings", "prose"),
    )
    hint = "the error is the median distance of its keypoints from the poses"
    return PageTable("cameras", "Cameras", hint, columns, rows)
