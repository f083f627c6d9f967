"""`positions.parquet`: a row for each person and second, with all that the other tables sum."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from scrubtrack_operators.analysis.angles import angles
from scrubtrack_operators.analysis.phases import Phase
from scrubtrack_operators.analysis.positions import NO_VISIT
from scrubtrack_operators.analysis.posture import Posture
from scrubtrack_operators.analysis.tracks import BODY
from scrubtrack_operators.analysis.workflow import Workflow
from scrubtrack_operators.model.arrays import Floats
from scrubtrack_operators.sources.times import WallClock

DOOR_COUNTS = ("crossings_in", "crossings_out", "crossings_inferred", "passages")
# The column of each joint's distance to a point.
DISTANCES = {"head": "head_distance_{}_m", "torso": "distance_{}_m"}


def second_columns(workflow: Workflow, clock: WallClock) -> dict[str, pa.Array]:
    """`time_s`, `clock_time` and `phase` of each of the recording's seconds."""
    time_s = workflow.seconds.time_s
    shown = (clock.at(each) for each in time_s.tolist())
    local = [each and each.replace(tzinfo=None) for each in shown]
    return {
        "time_s": pa.array(time_s),
        "clock_time": pa.array(local, pa.timestamp("us")),
        "phase": _phase_names(workflow.phases, time_s),
    }


def positions_table(workflow: Workflow, seconds: dict[str, pa.Array]) -> pa.Table:
    """Sorted by time and then by person. `seconds` are the `second_columns`."""
    positions, poses, study = workflow.positions, workflow.poses, workflow.study
    who = np.searchsorted([person.number for person in workflow.people], positions.person)
    columns = {
        "person": pa.array(positions.person, pa.int32()),
        "role": pa.array([person.role for person in workflow.people], pa.string()).take(who),
        "staff": pa.array([person.staff for person in workflow.people], pa.bool_()).take(who),
        **{name: column.take(positions.second) for name, column in seconds.items()},
        "present_s": positions.present_s,
        "measured": poses.seen,
        "x_m": positions.place[:, 0],
        "y_m": positions.place[:, 1],
        "walked_m": nullable(positions.walked_m),
        "posture": pa.array([each.name.lower() for each in Posture]).take(positions.posture),
    }
    for zone, visit in zip(study.zones, positions.visit.T, strict=True):
        columns[f"zone_{zone}"] = visit != NO_VISIT
    for joint, column in DISTANCES.items():
        for name, point in study.points.items():
            distance_m = np.linalg.norm(poses.joint(joint) - np.array(point), axis=1)
            columns[column.format(name)] = nullable(distance_m)
        columns[f"{joint}_measured"] = poses.measured[:, BODY.joints.index(joint)]
    columns |= _door_counts(workflow)
    for name, angle in angles(poses, study.analysis.joint_error_m).items():
        columns[f"{name}_deg"] = nullable(angle.degrees.astype(np.float32))
        columns[f"{name}_uncertainty_deg"] = nullable(angle.uncertainty_deg.astype(np.float32))
    return pa.table(columns).take(np.argsort(positions.second, kind="stable"))


def nullable(values: NDArray[Any], kind: pa.DataType | None = None) -> pa.Array:
    """With null in place of NaN."""
    array = pa.array(values, from_pandas=True)
    return array.cast(kind) if kind else array


def _phase_names(phases: Sequence[Phase], time_s: Floats) -> pa.Array:
    """Where phases overlap, the one that began last."""
    index = np.full(len(time_s), len(phases))
    for own, phase in sorted(enumerate(phases), key=lambda each: (each[1].start_s, -each[1].end_s)):
        index[phase.holds(time_s)] = own
    return pa.array([*(phase.phase for phase in phases), None], pa.string()).take(index)


def _door_counts(workflow: Workflow) -> dict[str, pa.Array]:
    """Each passage counts for whoever began it. All are null where no door is watched."""
    positions = workflow.positions
    crossings = [event for event in workflow.events if event.kind == "door_crossing"]
    person, time_s = np.reshape([(each.person, each.start_s) for each in crossings], (-1, 2)).T
    row = positions.nearest(person, time_s, workflow.seconds)
    firsts = {each.passage: each for each in reversed(crossings)}
    counts = [
        (
            own.direction == "in",
            own.direction == "out",
            not own.observed,
            firsts[own.passage] is own,
        )
        for own in crossings
    ]
    totals = np.zeros((len(positions), len(DOOR_COUNTS)), np.int32)
    np.add.at(totals, row, np.array(counts, np.int32).reshape(-1, len(DOOR_COUNTS)))
    unknown = np.isnan(positions.walked_m) | (not workflow.study.doors)
    return {
        name: pa.array(own, mask=unknown) for name, own in zip(DOOR_COUNTS, totals.T, strict=True)
    }
