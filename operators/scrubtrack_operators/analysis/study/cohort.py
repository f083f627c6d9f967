"""Gathers the cases of a study one at a time, and keeps only their sums."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from statistics import fmean

import pyarrow as pa
import pyarrow.compute as pc

from scrubtrack_operators.analysis.roles import OTHER_STAFF
from scrubtrack_operators.analysis.study.case import (
    ALL_PHASES,
    ALL_STAFF,
    CaseTables,
)
from scrubtrack_operators.analysis.study.case_sheet import CaseSheet
from scrubtrack_operators.analysis.study.measures import KEYS, measure_case
from scrubtrack_operators.analysis.study.occupancy import CameraPlaces, FloorMap
from scrubtrack_operators.analysis.study.summary import summarise
from scrubtrack_operators.analysis.study.xray.beam import Beam


@dataclass(frozen=True)
class CohortTables:
    """What a study found.

    Attributes:
        by_case: each case's measures with its `group`, for `ALL_STAFF` too.
        roles: the staff's, in the order of the rules.
        phases: each name and whether it was inferred, in their usual order.
        floor_maps: the one with the most cases first.
    """

    by_case: pa.Table
    summary: pa.Table
    roles: tuple[str, ...]
    phases: tuple[tuple[str, bool], ...]
    floor_maps: tuple[FloorMap, ...]

    def measures(self, sheet: CaseSheet) -> pa.Table:
        """A row for each case, role and phase, with the `sheet`'s columns. None counts twice."""
        table = self.by_case.filter(pc.field("role") != ALL_STAFF).drop_columns("group")
        recordings = table["recording"].to_pylist()
        for column in sheet.table.column_names:
            name = column
            while name.casefold() in map(str.casefold, table.column_names):
                name = f"case_{name}"
            table = table.append_column(name, sheet.values(column, recordings))
        return table


class Cohort:
    """Names that differ only in their capitals are one name, spelt as it first came.

    Args:
        near_m: how close to a point counts as near it.
        scrub: takes out of a role's, phase's, zone's or point's name what must not be shared.
    """

    def __init__(self, near_m: float, scrub: Callable[[str], str] = str) -> None:
        self._near_m, self._scrub = near_m, scrub
        self._labels = {name: name for name in (ALL_PHASES, ALL_STAFF, OTHER_STAFF)}
        self._tables: list[pa.Table] = []
        self._maps: list[FloorMap] = []
        self._phase_ranks: dict[tuple[str, bool], list[float]] = defaultdict(list)

    def label(self, name: str) -> str:
        if (key := name.casefold()) not in self._labels:
            label = self._scrub(name)
            while label in self._labels.values():
                label += "*"
            self._labels[key] = label
        return self._labels[key]

    def add(
        self,
        recording: str,
        case: CaseTables,
        *,
        quality: str | None,
        group: str,
        room: str,
        cameras: CameraPlaces,
        beam: Beam | None,
    ) -> None:
        table = measure_case(case, self._near_m, beam, self.label)
        for index, name, value in [
            (0, "recording", recording),
            (5, "quality", quality),
            (6, "group", group),
        ]:
            table = table.add_column(
                index, name, pa.repeat(pa.scalar(value, pa.string()), len(table))
            )
        self._tables.append(table)

        phases = case.phase_seconds[1:]
        for rank, phase in enumerate(phases):
            self._phase_ranks[self.label(phase.name), phase.inferred].append(
                (rank + 0.5) / len(phases)
            )

        floor_map = next(
            (own for own in self._maps if own.takes(cameras, room, case.settings)), None
        )
        if floor_map is None:
            self._maps.append(floor_map := FloorMap(cameras, case.settings))
        floor_map.add(case, room, self.label)

    def finish(self) -> CohortTables:
        by_case = pa.concat_tables(self._tables, promote_options="default").combine_chunks()
        names = [name for name in by_case.column_names if name not in (*KEYS, "quality", "group")]
        staff = by_case.filter(pc.field("staff"))["role"].unique().to_pylist()
        roles = sorted(staff, key=lambda role: (role == ALL_STAFF, role == OTHER_STAFF))
        phases = sorted(self._phase_ranks, key=lambda key: (key[1], fmean(self._phase_ranks[key])))
        return CohortTables(
            by_case,
            summarise(by_case, names).sort_by("group"),
            (ALL_STAFF,) if roles == [OTHER_STAFF, ALL_STAFF] else tuple(roles),
            tuple(phases),
            tuple(sorted(self._maps, key=lambda own: -own.cases)),
        )
