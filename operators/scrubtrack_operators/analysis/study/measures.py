"""A case's measures by role and phase, each of them a sum over its positions."""

from collections.abc import Callable, Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from scrubtrack_operators.analysis.positions_table import DOOR_COUNTS
from scrubtrack_operators.analysis.study.case import ALL_STAFF, CaseTables, RoleRows, floats
from scrubtrack_operators.analysis.study.xray.beam import Beam
from scrubtrack_operators.analysis.tables import NEAREST_M, POSTURE_COLUMNS
from scrubtrack_operators.model.arrays import Floats

KEYS = ("recording", "role", "staff", "phase", "phase_inferred")

_HOUR_S = 3600


def measure_case(
    case: CaseTables, near_m: float, beam: Beam | None, label: Callable[[str], str]
) -> pa.Table:
    """A row for each role and phase, and for `ALL_STAFF` as one more role. Null is unknown.

    Args:
        near_m: a torso this close to a point is near it.
        label: gives a role, phase, zone or point the name that it has in the whole study.
    """
    staff = np.asarray(case.positions["staff"], bool)
    sums = _Sums(case, [*case.roles, RoleRows(ALL_STAFF, True, staff)])
    keys = [
        (label(role.name), role.staff, label(phase.name), phase.inferred)
        for role in sums.roles
        for phase in case.phase_seconds
    ]
    columns = dict(zip(KEYS[1:], map(pa.array, zip(*keys, strict=True)), strict=True))
    watched_s = sums.of_seconds(case.watched_s)
    columns["watched_s"] = pa.array(watched_s)
    for name, values in (*_workflow(sums, near_m, label), *(_exposure(sums, beam) if beam else ())):
        columns[name] = pa.array(values, mask=np.isnan(values) | (watched_s == 0))
    return pa.table(columns)


class _Sums:
    """Adds values up into (R * P,), by role and then by phase."""

    def __init__(self, case: CaseTables, roles: list[RoleRows]) -> None:
        self.case, self.roles = case, roles
        phases = [case.by_position(phase.rows) for phase in case.phase_seconds]
        self._cells = [np.flatnonzero(role.rows & phase) for role in roles for phase in phases]

    def of_positions(self, values: Floats) -> Floats:
        """Nobody sums to 0, but people whose `values` (N,) are all NaN sum to NaN."""
        totals = np.zeros(len(self._cells))
        for index, rows in enumerate(self._cells):
            own = values[rows]
            totals[index] = np.nan if len(own) and np.isnan(own).all() else np.nansum(own)
        return totals

    def of_seconds(self, values: Floats) -> Floats:
        by_phase = [values[phase.rows].sum() for phase in self.case.phase_seconds]
        return np.tile(by_phase, len(self.roles))


def _workflow(
    sums: _Sums, near_m: float, label: Callable[[str], str]
) -> Iterator[tuple[str, Floats]]:
    case, total = sums.case, sums.of_positions
    positions, present_s, watched_s = (
        case.positions,
        case.present_s,
        sums.of_seconds(case.watched_s),
    )

    def time_s(holds: pa.ChunkedArray) -> Floats:
        return total(floats(holds) * present_s)

    yield "present_s", (all_s := total(present_s))
    yield "mean_count", _ratio(all_s, watched_s)
    yield "measured_share", _ratio(time_s(positions["measured"]), all_s)

    # Between stills nobody is seen to move, so an empty room is no evidence that nobody did.
    moving_s = sums.of_seconds(case.watched_s * np.isfinite(floats(case.timeline["walked_m"])))
    walked_m = np.where(moving_s > 0, total(floats(positions["walked_m"])), np.nan)
    yield "walked_m", walked_m
    yield "walked_m_per_h", _ratio(walked_m, moving_s / _HOUR_S)

    person = np.asarray(positions["person"])
    for posture, name in POSTURE_COLUMNS.items():
        unknown = case.people.filter(pc.is_null(case.people[name]))["person"]
        holds = floats(pc.equal(positions["posture"], posture))
        yield name, total(np.where(np.isin(person, unknown), np.nan, holds * present_s))

    for zone in case.settings.zones:
        yield f"zone_{label(zone)}_s", (in_zone_s := time_s(positions[f"zone_{zone}"]))
        yield f"zone_{label(zone)}_mean_count", _ratio(in_zone_s, watched_s)

    for point in case.settings.points:
        distance_m = positions[f"distance_{point}_m"]
        yield f"near_{label(point)}_s", (near_s := time_s(pc.less_equal(distance_m, near_m)))
        yield f"near_{label(point)}_mean_count", _ratio(near_s, watched_s)
        located_s = time_s(pc.is_valid(distance_m))
        yield f"distance_{label(point)}_m", _ratio(time_s(distance_m), located_s)

    countable = (moving_s > 0) & bool(case.settings.doors)
    counts = {
        name: np.where(countable, total(floats(positions[name])), np.nan) for name in DOOR_COUNTS
    }
    yield from counts.items()
    crossings = counts["crossings_in"] + counts["crossings_out"]
    yield "crossings_per_h", _ratio(crossings, moving_s / _HOUR_S)
    yield "passages_per_h", _ratio(counts["passages"], moving_s / _HOUR_S)


def _exposure(sums: _Sums, beam: Beam) -> Iterator[tuple[str, Floats]]:
    case, total = sums.case, sums.of_positions
    distance_m = floats(case.positions[f"distance_{beam.point}_m"])
    on_s, dap = (case.by_position(each) * case.present_s for each in (beam.on_s, beam.dap_gy_cm2))
    logged, seen = (sums.of_seconds(beam.dap_gy_cm2 * share) for share in (1, case.watched_s))
    located = np.isfinite(distance_m)
    # With the beam on only while nobody watched, where people stood is unknown.
    known = np.where((logged > 0) & (seen == 0), np.nan, 1)

    yield "beam_on_s", sums.of_seconds(beam.on_s * case.watched_s)
    yield "dap_gy_cm2", logged
    yield "beam_present_s", known * total(on_s)
    yield "beam_distance_m", _ratio(total(on_s * distance_m), total(on_s * located))
    yield "exposure_index", known * total(dap / np.maximum(distance_m, NEAREST_M) ** 2)
    yield (
        "exposure_known_share",
        _ratio(seen, logged) * np.nan_to_num(_ratio(total(dap * located), total(dap)), nan=1),
    )


def _ratio(part: Floats, whole: Floats) -> Floats:
    return np.asarray(part / np.where(whole > 0, whole, np.nan))
