"""Where on the floor each role spends its time, averaged over the cases of one room."""

from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from scrubtrack_operators.analysis.settings import StudySettings
from scrubtrack_operators.analysis.study.case import CaseTables, floats
from scrubtrack_operators.model.arrays import Floats

CELL_M = 0.1
_REACH_M = 15
# Cameras that stand this near to where they stood share a floor frame, as far as a map can show.
_SAME_PLACE_M = 0.25

CameraPlaces = Mapping[str, Floats]


def is_same_layout(cameras: CameraPlaces, others: CameraPlaces) -> bool:
    """Whether most cameras (3,) hang at the same place in two recordings' floor frames."""
    apart_m = [np.linalg.norm(at - others[name]) for name, at in cameras.items() if name in others]
    return bool(2 * len(apart_m) > len(cameras) and np.median(apart_m) < _SAME_PLACE_M)


@dataclass(eq=False)
class FloorMap:
    """The cases whose floor coordinates mean the same. Each counts equally, however long it is.

    Attributes:
        settings: the first case's, for its zones, doors and points.
    """

    cameras: CameraPlaces
    settings: StudySettings
    rooms: Counter[str] = field(default_factory=Counter)
    cases_by_role: Counter[str] = field(default_factory=Counter)
    _cells: dict[str, Counter[tuple[int, int]]] = field(default_factory=dict)

    @property
    def cases(self) -> int:
        return self.rooms.total()

    @property
    def room(self) -> str:
        return self.rooms.most_common(1)[0][0]

    def takes(self, cameras: CameraPlaces, room: str, settings: StudySettings) -> bool:
        """Cameras may be moved. Zones that still hold in the room show that its frame has not."""
        has_zones = bool(settings.zones) and settings.zones == self.settings.zones
        return is_same_layout(cameras, self.cameras) or (has_zones and room in self.rooms)

    def add(self, case: CaseTables, room: str, label: Callable[[str], str]) -> None:
        self.rooms[room] += 1
        place = np.column_stack([floats(case.positions[axis]) for axis in ("x_m", "y_m")])
        middle = np.mean(list(self.cameras.values()), axis=0)[:2]
        is_placed = (abs(place - middle) < _REACH_M).all(axis=1)
        min_per_h = 60 * case.present_s / case.watched_s.sum()
        for role in case.roles:
            rows = role.rows & is_placed
            corners = np.floor(place[rows] / CELL_M)
            cells, index = np.unique(corners[:, 0] + 1j * corners[:, 1], return_inverse=True)
            keys = ((int(cell.real), int(cell.imag)) for cell in cells.tolist())
            spent = np.bincount(index, min_per_h[rows], len(cells)).tolist()
            totals = self._cells.setdefault(label(role.name), Counter())
            totals.update(dict(zip(keys, spent, strict=True)))
            self.cases_by_role[label(role.name)] += 1

    def densities(self, low_m: Floats, high_m: Floats) -> dict[str, Floats]:
        """By role, (Y, X) minutes per watched hour and square metre, between two corners (2,)."""
        edges = [
            np.arange(low, high + CELL_M / 2, CELL_M)
            for low, high in zip(low_m, high_m, strict=True)
        ]
        maps = {}
        for role, cells in self._cells.items():
            if cells:
                middles_m = (np.array(list(cells)) + 0.5) * CELL_M
                spent, _ = np.histogramdd(middles_m, edges, weights=list(cells.values()))
                maps[role] = spent.T / CELL_M**2 / self.cases_by_role[role]
        return maps

    def bounds(self) -> tuple[Floats, Floats]:
        """Two corners (2,), on whole cells, round the cameras, the drawing and nearly everybody."""
        settings = self.settings
        spots: list[Any] = [at[:2] for at in self.cameras.values()]
        spots += [point[:2] for point in settings.points.values()]
        spots += [corner for zone in settings.zones.values() for corner in zone]
        spots += [post for door in settings.doors.values() for post in door.posts]
        if visited := [cell for cells in self._cells.values() for cell in cells]:
            spots += list(np.percentile(visited, [0.5, 99.5], axis=0) * CELL_M)
        low, high = np.min(spots, axis=0) / CELL_M, np.max(spots, axis=0) / CELL_M
        return (np.floor(low) - 4) * CELL_M, (np.ceil(high) + 4) * CELL_M
