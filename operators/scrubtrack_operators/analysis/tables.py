"""The tables of an analysis: each schema, and the way from a `Workflow` to it."""

from collections.abc import Iterable, Sequence
from dataclasses import asdict
from typing import Any

import numpy as np
import pyarrow as pa

from scrubtrack_operators.analysis.angles import bands
from scrubtrack_operators.analysis.corrections import DROPPED
from scrubtrack_operators.analysis.coverage import tick
from scrubtrack_operators.analysis.person import Person
from scrubtrack_operators.analysis.phases import Phase
from scrubtrack_operators.analysis.posture import Posture
from scrubtrack_operators.analysis.proximity import proximities
from scrubtrack_operators.analysis.workflow import Workflow
from scrubtrack_operators.model.arrays import Bools, Floats, Ints

_Fields = Sequence[tuple[str, pa.DataType]]

_WHO = (("person", pa.int32()), ("role", pa.string()), ("staff", pa.bool_()))


def analysis_tables(workflow: Workflow, phases: Sequence[Phase]) -> dict[str, pa.Table]:
    """Every table by its name, without the `recording` column."""
    return {
        "people": people_table(workflow),
        "events": events_table(workflow),
        "timeline": timeline_table(workflow),
        "phases": phases_table(workflow, phases),
        "distances": distances_table(workflow),
        "angles": angles_table(workflow),
        "identities": identities_table(workflow),
    }


def people_table(workflow: Workflow) -> pa.Table:
    """A row for each person."""
    postures = ("standing_s", "walking_s", "low_s", "lying_s", "unknown_posture_s")
    zones = (f"zone_{name}_s" for name in workflow.study.zones)
    measures = ("first_s", "last_s", "present_s", "measured_share", "walked_m", *postures, *zones)
    rows = []
    for person in workflow.people:
        time_s, span_s = person.tracks.time_s, person.tracks.span_s
        values = (
            time_s[0],
            time_s[-1] + span_s[-1],
            span_s.sum(),
            np.average(person.tracks.seen, weights=span_s),
            person.walked_m,
            *np.bincount(person.posture, span_s, len(Posture)),
            *(span_s[inside].sum() for inside in person.in_zone.values()),
        )
        unknown = {"walking_s": None} if person.walked_m is None else {}
        rows.append(_who(person) | dict(zip(measures, values, strict=True)) | unknown)
    return _table(rows, _WHO, _reals(*measures))


def events_table(workflow: Workflow) -> pa.Table:
    """A row for each zone visit and door crossing, in order of time."""
    rows = (_who(person) | asdict(event) for person in workflow.people for event in person.events)
    words = [(name, pa.string()) for name in ("kind", "name", "direction")]
    times = _reals("start_s", "end_s", "duration_s", "measured_share")
    return _table(rows, _WHO, words, times, [("observed", pa.bool_())]).sort_by("start_s")


def timeline_table(workflow: Workflow) -> pa.Table:
    """A row for each second. Where the room was not watched, only `cameras` has a value."""
    coverage, watched, staff = workflow.coverage, workflow.watched, workflow.staff
    seconds = coverage.seconds
    frame_index, known = watched.during(seconds)
    moves = known & np.append(watched.shows_movement, False)[frame_index]

    def head_count(frame_indices: Iterable[Ints], known: Bools = known) -> pa.Array:
        count = np.bincount(
            np.concatenate([np.empty(0, int), *frame_indices]), minlength=len(watched) + 1
        )
        return pa.array(count[frame_index], pa.int32(), mask=~known)

    walked_m = np.zeros(len(seconds))
    for person in staff:
        np.add.at(walked_m, tick(person.tracks.time_s) - seconds[0], person.step_m)
    cameras = np.zeros(len(seconds), np.int32)
    for frames in (coverage, watched):
        shown, has_frame = frames.during(seconds)
        cameras[has_frame] = frames.has_picture[shown[has_frame]].sum(axis=1)

    columns = {
        "time_s": pa.array(seconds, pa.float64()),
        "cameras": cameras,
        "people": head_count(person.tracks.frame_index for person in workflow.people),
        "staff": head_count(person.tracks.frame_index for person in staff),
        "staff_measured": head_count(
            person.tracks.frame_index[person.tracks.seen] for person in staff
        ),
        "staff_walking": head_count(
            (p.tracks.frame_index[p.posture == Posture.WALKING] for p in staff), moves
        ),
        "walked_m": pa.array(walked_m, mask=~moves),
    }
    for zone in workflow.study.zones:
        columns[f"zone_{zone}"] = head_count(p.tracks.frame_index[p.in_zone[zone]] for p in staff)
    return pa.table(columns)


def phases_table(workflow: Workflow, phases: Sequence[Phase]) -> pa.Table:
    """A row for each phase, about the staff. One that was never watched has only its times."""
    zones = {zone: f"zone_{zone}_mean_staff" for zone in workflow.study.zones}
    counts = [(name, pa.int32()) for name in ("most_staff", "crossings_in", "crossings_out")]
    return _table(
        (_summary(workflow, phase, zones) for phase in phases),
        [("phase", pa.string())],
        _reals("start_s", "end_s", "watched_s", "mean_staff"),
        counts,
        _reals("walked_m", *zones.values()),
    )


def distances_table(workflow: Workflow) -> pa.Table:
    """A row for each person, point and joint."""
    rows = (
        _who(person) | {"point": name} | asdict(proximity)
        for person in workflow.people
        for name, point in workflow.study.points.items()
        for proximity in proximities(person.tracks, point)
    )
    measures = _reals("duration_s", "measured_share", "min_m", "mean_m", "inverse_square_s_per_m2")
    return _table(rows, _WHO, [("point", pa.string()), ("joint", pa.string())], measures)


def angles_table(workflow: Workflow) -> pa.Table:
    """A row for each person, angle and band."""
    rows = (
        _who(person) | asdict(band)
        for person in workflow.people
        for band in bands(person.tracks, workflow.study.analysis.joint_error_m)
    )
    band = [("angle", pa.string()), ("from_deg", pa.int32()), ("to_deg", pa.int32())]
    times = _reals("duration_s", "at_least_s", "at_most_s", "uncertainty_deg")
    return _table(rows, _WHO, band, times)


def identities_table(workflow: Workflow) -> pa.Table:
    """A row for each piece of a track that is somebody, to join the poses to the other tables."""
    pieces = workflow.corrected.identities
    people = {person.number: _who(person) for person in workflow.people}
    rows = (
        {"track": track, "start_s": start_s, "end_s": end_s} | people[person]
        for track, start_s, end_s, person in zip(*pieces.columns(), strict=True)
        if person != DROPPED and person in people
    )
    return _table(rows, [("track", pa.int32())], _reals("start_s", "end_s"), _WHO)


def _summary(workflow: Workflow, phase: Phase, zones: dict[str, str]) -> dict[str, Any]:
    def during(time_s: Floats) -> Bools:
        return (phase.start_s <= time_s) & (time_s < phase.end_s)

    watched, staff = workflow.watched, workflow.staff
    watched_s = watched.span_s[during(watched.time_s)].sum()
    row = phase.model_dump() | {"watched_s": watched_s}
    if not watched_s:
        return row
    rows = [(person, during(person.tracks.time_s)) for person in staff]
    frame_indices = np.concatenate(
        [np.empty(0, int), *(p.tracks.frame_index[own] for p, own in rows)]
    )
    row["mean_staff"] = watched.span_s[frame_indices].sum() / watched_s
    row["most_staff"] = np.bincount(frame_indices).max(initial=0)
    moves = watched.shows_movement[during(watched.time_s)].any()
    if moves:
        row["walked_m"] = sum(person.step_m[own].sum() for person, own in rows)
    if moves and workflow.study.doors:
        events = [event for person in staff for event in person.events]
        ways = [e.direction for e in events if phase.start_s <= e.start_s < phase.end_s]
        row |= {"crossings_in": ways.count("in"), "crossings_out": ways.count("out")}
    for zone, column in zones.items():
        spent_s = sum(p.tracks.span_s[own & p.in_zone[zone]].sum() for p, own in rows)
        row[column] = spent_s / watched_s
    return row


def _who(person: Person) -> dict[str, Any]:
    return {"person": person.number, "role": person.role, "staff": person.staff}


def _reals(*names: str) -> _Fields:
    return [(name, pa.float64()) for name in names]


def _table(rows: Iterable[dict[str, Any]], *fields: _Fields) -> pa.Table:
    schema = pa.schema([field for group in fields for field in group])
    return pa.Table.from_pylist(list(rows), schema)
