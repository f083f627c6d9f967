"""One recording's analysis, as a study reads it."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from scrubtrack_operators.analysis.roles import OTHER_STAFF
from scrubtrack_operators.analysis.settings import StudySettings
from scrubtrack_operators.model.arrays import Bools, Floats

ALL_PHASES = "all"
ALL_STAFF = "all staff"


@dataclass(frozen=True)
class PhaseSeconds:
    """A phase, with all of its repeats. `rows` (T,) are its seconds among the timeline's."""

    name: str
    inferred: bool
    rows: Bools


@dataclass(frozen=True)
class RoleRows:
    """A role. `rows` (N,) are its people's among the positions."""

    name: str
    staff: bool
    rows: Bools


@dataclass(frozen=True, eq=False)
class CaseTables:
    """The tables of these names, and the settings that they were made with."""

    positions: pa.Table
    timeline: pa.Table
    phases: pa.Table
    people: pa.Table
    settings: StudySettings

    @cached_property
    def time_s(self) -> Floats:
        """(T,) the start of each second."""
        return floats(self.timeline["time_s"])

    @cached_property
    def watched_s(self) -> Floats:
        """(T,) how much of each second was watched."""
        return np.nan_to_num(floats(self.timeline["watched_s"]))

    @cached_property
    def present_s(self) -> Floats:
        """(N,) the time that each position stands for."""
        return floats(self.positions["present_s"])

    def by_position(self, by_second: np.ndarray) -> np.ndarray:
        """(N,) for each position, the value (T,) of its second."""
        return np.asarray(by_second[self._second])

    @cached_property
    def roles(self) -> list[RoleRows]:
        """The roles that somebody has, and those that the room's rules look for.

        A role that a rule gave to nobody was absent. One that only other cases have is unknown.
        """
        role = self.positions["role"].fill_null(OTHER_STAFF)
        not_staff = {name.casefold() for name in self.settings.analysis.not_staff}
        names = [*self.settings.roles, *sorted(role.unique().to_pylist()), OTHER_STAFF]
        lowered = pc.utf8_lower(role)
        return [
            RoleRows(name, key.casefold() not in not_staff, np.asarray(pc.equal(lowered, key)))
            for key, name in {pc.utf8_lower(name).as_py(): name for name in names}.items()
        ]

    @cached_property
    def phase_seconds(self) -> list[PhaseSeconds]:
        """The whole recording, then each phase in the order of its first start."""
        phases: dict[tuple[str, bool], PhaseSeconds] = {}
        for row in self.phases.sort_by("start_s").to_pylist():
            name, inferred = row["phase"], bool(row["inferred"])
            name = f"{name} (typed)" if name.casefold() == ALL_PHASES else name
            none = PhaseSeconds(name, inferred, np.zeros(len(self.time_s), bool))
            phase = phases.setdefault((name.casefold(), inferred), none)
            phase.rows[(row["start_s"] <= self.time_s) & (self.time_s < row["end_s"])] = True
        return [PhaseSeconds(ALL_PHASES, False, np.ones(len(self.time_s), bool)), *phases.values()]

    @cached_property
    def _second(self) -> np.ndarray:
        return np.searchsorted(self.time_s, floats(self.positions["time_s"]))


def floats(column: pa.ChunkedArray) -> Floats:
    """(N,) float64, with NaN for null."""
    return np.asarray(column.cast(pa.float64()))
