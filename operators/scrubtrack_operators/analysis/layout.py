"""The zones and doors of a study, laid out in one room."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import numpy as np
import shapely

from scrubtrack_operators.analysis.doors import Doorway
from scrubtrack_operators.analysis.settings import StudySettings
from scrubtrack_operators.analysis.zones import Zone
from scrubtrack_operators.model.arrays import Floats
from scrubtrack_operators.model.camera import Rig
from scrubtrack_operators.model.scene import Floor

# A room may reach this far beyond its cameras and its people.
_BEYOND_M = 2.5


@dataclass(frozen=True, eq=False)
class RoomLayout:
    """`cameras` is (C, 2), the spots on the floor below them."""

    zones: Mapping[str, Zone]
    doors: Mapping[str, Doorway]
    cameras: Floats
    floor_measured: bool

    @classmethod
    def of(cls, study: StudySettings, rig: Rig, floor: Floor) -> "RoomLayout":
        cameras, settings = floor.to_floor(rig.centres)[:, :2], study.analysis
        middle = cameras.mean(axis=0)
        return cls(
            {name: Zone(corners, settings) for name, corners in study.zones.items()},
            {name: Doorway(name, door, middle, settings) for name, door in study.doors.items()},
            cameras,
            floor.measured,
        )

    def outside_the_room(self, study: StudySettings, places: Floats) -> Iterator[str]:
        """Notes on what is drawn far from the cameras and from people's `places` (N, 2)."""
        room = shapely.MultiPoint(
            np.concatenate([self.cameras, places[:: len(places) // 2000 + 1]])
        )
        shapes = {f"zone {name!r}": shapely.Polygon(own) for name, own in study.zones.items()}
        shapes |= {f"door {n!r}": shapely.LineString(own.posts) for n, own in study.doors.items()}
        shapes |= {f"point {n!r}": shapely.Point(own[:2]) for n, own in study.points.items()}
        for what, shape in shapes.items():
            if (away_m := shape.distance(room.convex_hull)) > _BEYOND_M:
                yield (
                    f"The {what} lies {away_m:.0f} m outside the room, so its numbers mean "
                    "nothing. Take its place from the report's floor plan, in metres."
                )
