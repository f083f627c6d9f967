"""The tables of an analysis. Every measure in them is a sum over the table of positions."""

from collections.abc import Iterable, Sequence
from itertools import pairwise
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from scrubtrack_operators.analysis.angles import SEGMENTS
from scrubtrack_operators.analysis.identities import DROPPED
from scrubtrack_operators.analysis.positions_table import (
    DISTANCES,
    DOOR_COUNTS,
    nullable,
    positions_table,
    second_columns,
)
from scrubtrack_operators.analysis.workflow import Workflow
from scrubtrack_operators.model.arrays import Bools, Floats, Ints
from scrubtrack_operators.sources.times import WallClock

_Fields = Sequence[tuple[str, pa.DataType]]

_WHO = (("person", pa.int32()), ("role", pa.string()), ("staff", pa.bool_()))
POSTURE_COLUMNS = {
    **{name: f"{name}_s" for name in ("standing", "walking", "low", "lying")},
    "unknown": "unknown_posture_s",
}
_BAND_EDGES_DEG = (0, 20, 60, 180)
# No source of scatter is a point from this near, and one stray pose would outweigh an hour.
NEAREST_M = 0.2
_NO_CLOCK = WallClock()


def analysis_tables(workflow: Workflow, clock: WallClock = _NO_CLOCK) -> dict[str, pa.Table]:
    """Every table by its name, without the `recording` and `quality` columns."""
    seconds = second_columns(workflow, clock)
    positions = positions_table(workflow, seconds)
    people, timeline = _by_person(positions), _timeline(workflow, positions, seconds)
    return {
        "positions": positions,
        "people": _people(workflow, people),
        "events": _events(workflow),
        "timeline": timeline,
        "phases": _phases(workflow, positions, timeline),
        "distances": _distances(workflow, people),
        "angles": _angles(workflow, people),
        "identities": _identities(workflow),
    }


class _Groups:
    """The positions, each in one of `size` groups."""

    def __init__(self, positions: pa.Table, group: Ints, size: int) -> None:
        self.positions, self.group, self.size = positions, group, size

    def __getitem__(self, column: str) -> NDArray[Any]:
        """A column, with NaN for null."""
        return np.asarray(self.positions[column])

    def has(self, column: str, value: str) -> Bools:
        return np.asarray(pc.equal(self.positions[column], value))

    def sum(self, values: NDArray[Any]) -> Floats:
        return np.bincount(self.group, np.nan_to_num(values), self.size).astype(np.float64)

    def time_s(self, holds: Bools | bool = True) -> Floats:
        return self.sum(self["present_s"] * holds)

    def least(self, values: Floats) -> Floats:
        least = np.full(self.size, np.nan)
        np.fmin.at(least, self.group, values)
        return least

    def mean(self, values: NDArray[Any]) -> Floats:
        """Over time; NaN for a group without values."""
        known_s = self.time_s(np.isfinite(values))
        return self.sum(self["present_s"] * values) / np.where(known_s, known_s, np.nan)


def _by_person(positions: pa.Table) -> _Groups:
    people, group = np.unique(positions["person"], return_inverse=True)
    return _Groups(positions, group, len(people))


def _people(workflow: Workflow, people: _Groups) -> pa.Table:
    """A row for each person."""
    from_s = workflow.seconds.watched_from_s[workflow.seconds.index_of(people["time_s"])]
    measures = {
        "first_s": people.least(from_s),
        "last_s": -people.least(-from_s - people["present_s"]),
        "present_s": people.time_s(),
        "measured_share": people.mean(people["measured"]),
        "walked_m": people.sum(people["walked_m"]),
        **{
            column: people.time_s(people.has("posture", own))
            for own, column in POSTURE_COLUMNS.items()
        },
        **{f"zone_{own}_s": people.time_s(people[f"zone_{own}"]) for own in workflow.study.zones},
    }
    causes = {
        "the frames are too far apart to show movement": (
            people.sum(np.isfinite(people["walked_m"])) == 0,
            ("walked_m", "walking_s"),
        ),
        "the hips and shoulders were never measured together": (
            people.sum(np.isfinite(people["trunk_deg"])) == 0,
            ("standing_s", "low_s", "lying_s"),
        ),
        "the floor is a guess": (not workflow.layout.floor_measured, ("standing_s", "low_s")),
    }
    reasons: list[list[str]] = [[] for _ in workflow.people]
    for cause, (holds, names) in causes.items():
        unknown = np.array([holds & (measures[name] == 0) for name in names])
        for name, rows in zip(names, unknown, strict=True):
            measures[name][rows] = np.nan
        for row in np.flatnonzero(unknown.any(axis=0)):
            reasons[row].append(f"{', '.join(np.array(names)[unknown[:, row]])}: {cause}")
    roles = [workflow.roles.get(person.number) for person in workflow.people]
    return _with_who(
        workflow,
        range(people.size),
        {
            **{name: nullable(values) for name, values in measures.items()},
            "role_source": pa.array([role and role.source for role in roles], pa.string()),
            "role_clarity": pa.array([role and role.clarity for role in roles], pa.float64()),
            "null_reason": pa.array(["; ".join(own) or None for own in reasons], pa.string()),
        },
    )


def _events(workflow: Workflow) -> pa.Table:
    """A row for each zone visit and door crossing, in order of time."""
    who = _who(workflow)
    return _table(
        (vars(event) | who[event.person] for event in workflow.events),
        _WHO,
        _typed(pa.string(), "kind", "name", "direction"),
        _typed(pa.float64(), "start_s", "end_s", "duration_s", "measured_share"),
        [("observed", pa.bool_()), ("passage", pa.int32())],
    )


def _timeline(workflow: Workflow, positions: pa.Table, columns: dict[str, pa.Array]) -> pa.Table:
    """A row for each second. Where the room was not watched, the counts are null."""
    seconds = workflow.seconds
    each = _Groups(positions, seconds.index_of(np.asarray(positions["time_s"])), len(seconds))
    staff, moves = each["staff"], seconds.shows_movement

    def count(holds: Bools, known: Bools = seconds.is_watched) -> pa.Array:
        return pa.array(each.sum(holds).astype(np.int32), mask=~known)

    return pa.table(
        {
            "time_s": columns["time_s"],
            "cameras": seconds.cameras,
            "people": count(np.ones_like(staff)),
            "staff": count(staff),
            "staff_measured": count(staff & each["measured"]),
            "staff_walking": count(staff & each.has("posture", "walking"), moves),
            "walked_m": pa.array(each.sum(staff * each["walked_m"]), mask=~moves),
            **{f"zone_{own}": count(staff & each[f"zone_{own}"]) for own in workflow.study.zones},
            "watched_s": seconds.watched_s,
        }
        | columns
    )


def _phases(workflow: Workflow, positions: pa.Table, timeline: pa.Table) -> pa.Table:
    """A row for each phase, about the staff. One that was never watched has only its times."""
    seconds, zones = workflow.seconds, workflow.study.zones
    each = _Groups(positions, seconds.index_of(np.asarray(positions["time_s"])), len(seconds))
    staff, head_count = each["staff"], np.asarray(timeline["staff"].fill_null(0))
    means = {"mean_staff": each.time_s(staff)}
    means |= {f"zone_{own}_mean_staff": each.time_s(staff & each[f"zone_{own}"]) for own in zones}
    sums = {"walked_m": each.sum(staff * each["walked_m"])}
    for name in DOOR_COUNTS if workflow.study.doors else ():
        # A door lets air in for a patient as it does for staff.
        sums[name] = each.sum((staff | (name == "passages")) * each[name]).astype(np.int32)

    rows = []
    for phase in workflow.phases:
        during = phase.holds(seconds.time_s)
        row = phase.model_dump() | {"watched_s": (watched_s := seconds.watched_s[during].sum())}
        if watched_s:
            row |= {name: own[during].sum() / watched_s for name, own in means.items()}
            row["most_staff"] = head_count[during].max()
        if seconds.shows_movement[during].any():
            row |= {name: own[during].sum() for name, own in sums.items()}
        rows.append(row)
    return _table(
        rows,
        [("phase", pa.string())],
        _typed(pa.float64(), "start_s", "end_s", "watched_s", "mean_staff"),
        _typed(pa.int32(), "most_staff", *DOOR_COUNTS),
        _typed(pa.float64(), "walked_m", *list(means)[1:]),
        [("inferred", pa.bool_())],
    )


def _distances(workflow: Workflow, people: _Groups) -> pa.Table:
    """A row for each person, point and joint, unless the joint was never located."""
    parts = []
    for point in workflow.study.points:
        for joint, column in DISTANCES.items():
            r_m, measured = people[column.format(point)], people[f"{joint}_measured"]
            inverse_square = people["present_s"] / np.maximum(r_m, NEAREST_M) ** 2
            parts.append(
                {
                    "point": point,
                    "joint": joint,
                    "duration_s": people.time_s(np.isfinite(r_m)),
                    "measured_share": people.mean(np.where(np.isnan(r_m), np.nan, measured)),
                    "min_m": people.least(np.where(measured, r_m, np.nan)),
                    "mean_m": people.mean(r_m),
                    "inverse_square_s_per_m2": people.sum(inverse_square),
                }
            )
    measures = ("duration_s", "measured_share", "min_m", "mean_m", "inverse_square_s_per_m2")
    fields = [*_typed(pa.string(), "point", "joint"), *_typed(pa.float64(), *measures)]
    return _rows_for_each_person(workflow, parts, fields, unless_null="mean_m")


def _angles(workflow: Workflow, people: _Groups) -> pa.Table:
    """A row for each person, angle and band, unless the angle was never measured."""
    parts = []
    for name in SEGMENTS:
        degrees, uncertainty_deg = people[f"{name}_deg"], people[f"{name}_uncertainty_deg"]
        known = np.isfinite(degrees)
        middle, low, high = (
            np.digitize(degrees + sign * uncertainty_deg, _BAND_EDGES_DEG[1:-1])
            for sign in (0, -1, 1)
        )
        for band, (from_deg, to_deg) in enumerate(pairwise(_BAND_EDGES_DEG)):
            parts.append(
                {
                    "angle": name,
                    "from_deg": from_deg,
                    "to_deg": to_deg,
                    "duration_s": people.time_s(known & (middle == band)),
                    "at_least_s": people.time_s(known & (low == band) & (high == band)),
                    "at_most_s": people.time_s(known & (low <= band) & (band <= high)),
                    "uncertainty_deg": people.mean(uncertainty_deg),
                }
            )
    times = _typed(pa.float64(), "duration_s", "at_least_s", "at_most_s", "uncertainty_deg")
    fields = [("angle", pa.string()), *_typed(pa.int32(), "from_deg", "to_deg"), *times]
    return _rows_for_each_person(workflow, parts, fields, unless_null="uncertainty_deg")


def _identities(workflow: Workflow) -> pa.Table:
    """A row for each piece of a track that is somebody, to join the poses to the other tables."""
    who, pieces = _who(workflow), workflow.corrected.identities
    rows = (
        {"track": track, "start_s": start_s, "end_s": end_s} | who[person]
        for track, start_s, end_s, person in zip(*pieces.columns(), strict=True)
        if person != DROPPED
    )
    return _table(rows, [("track", pa.int32())], _typed(pa.float64(), "start_s", "end_s"), _WHO)


def _rows_for_each_person(
    workflow: Workflow, parts: Sequence[dict[str, Any]], fields: _Fields, unless_null: str
) -> pa.Table:
    """A row for each person and part, whose values are one for all or (P,) one for each."""
    people = len(workflow.people)
    columns = {
        name: nullable(np.ravel([np.broadcast_to(own[name], people) for own in parts], "F"), kind)
        for name, kind in fields
    }
    table = _with_who(workflow, np.repeat(np.arange(people), len(parts)), columns)
    return table.filter(table[unless_null].is_valid())


def _with_who(workflow: Workflow, index: Iterable[int], columns: dict[str, pa.Array]) -> pa.Table:
    """`columns`, after those that say who each row is: the person of that `index`."""
    who = _table(_who(workflow).values(), _WHO).take(np.fromiter(index, np.int64))
    return pa.table(dict(zip(who.column_names, who.columns, strict=True)) | columns)


def _who(workflow: Workflow) -> dict[int, dict[str, Any]]:
    return {
        person.number: {"person": person.number, "role": person.role, "staff": person.staff}
        for person in workflow.people
    }


def _typed(kind: pa.DataType, *names: str) -> _Fields:
    return [(name, kind) for name in names]


def _table(rows: Iterable[dict[str, Any]], *fields: _Fields) -> pa.Table:
    schema = pa.schema([field for group in fields for field in group])
    return pa.Table.from_pylist(list(rows), schema)
