"""Follow one person through a recording."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Literal

import numpy as np

from scrubtrack_operators.analysis.coverage import Coverage
from scrubtrack_operators.analysis.doors import Doorway
from scrubtrack_operators.analysis.posture import mostly_lies, postures
from scrubtrack_operators.analysis.settings import AnalysisSettings, StudySettings
from scrubtrack_operators.analysis.tracks import Tracks
from scrubtrack_operators.analysis.walking import filtered_path, speed_m_per_s, steps_m
from scrubtrack_operators.analysis.zones import Zone
from scrubtrack_operators.model.arrays import Bools, Floats, Ints
from scrubtrack_operators.model.camera import Rig
from scrubtrack_operators.model.scene import Floor

PATIENT = "patient"

# People are found a moment after the video begins, and lost a moment before it ends.
_SETTLING_S = 0.5


@dataclass(frozen=True)
class RoomLayout:
    """A study's zones and doors, laid out in one room."""

    zones: Mapping[str, Zone]
    doors: Mapping[str, Doorway]
    floor_measured: bool
    settings: AnalysisSettings

    @classmethod
    def of(cls, study: StudySettings, rig: Rig, floor: Floor) -> "RoomLayout":
        middle, settings = floor.to_floor(rig.centres).mean(axis=0)[:2], study.analysis
        return cls(
            {name: Zone(corners, settings) for name, corners in study.zones.items()},
            {name: Doorway(name, door, middle, settings) for name, door in study.doors.items()},
            floor.measured,
            settings,
        )


@dataclass(frozen=True)
class Event:
    """A visit to a zone, or a crossing of a door, which takes no time.

    Attributes:
        observed: whether the person was seen before and after it. If not, a visit may have been
            longer, and a crossing is inferred from their appearing or vanishing.
    """

    kind: Literal["zone_visit", "door_crossing"]
    name: str
    direction: Literal["in", "out"] | None
    start_s: float
    end_s: float
    duration_s: float
    measured_share: float
    observed: bool


@dataclass(frozen=True, eq=False)
class Person:
    """Somebody's rows, and what they did at each.

    Attributes:
        step_m: (N,) the distance that each row adds to their walk.
        walked_m: their sum; None for somebody who was only in frames that show no movement.
        posture: (N,) a `Posture`.
        in_zone: by zone, (N,) whether the row is part of a visit.
    """

    number: int
    role: str | None
    staff: bool
    tracks: Tracks
    step_m: Floats
    walked_m: float | None
    posture: Ints
    in_zone: Mapping[str, Bools]
    events: tuple[Event, ...]

    @property
    def label(self) -> str:
        return f"{self.number} {self.role}" if self.role else str(self.number)


def measure_person(
    number: int, tracks: Tracks, role: str | None, layout: RoomLayout, watched: Coverage
) -> Person:
    """Unless a `role` is given, somebody who mostly lies is the patient."""
    step_m, speed = np.zeros((2, len(tracks)))
    in_zone = {name: np.zeros(len(tracks), bool) for name in layout.zones}
    events = []
    for run in tracks.unbroken_runs():
        rows = tracks[run]
        place = filtered_path(rows)
        speed[run] = speed_m_per_s(rows.time_s, place)
        step_m[run] = steps_m(rows.time_s, place, speed[run], layout.settings.min_walk_m)
        for name, zone in layout.zones.items():
            for stay in zone.visits(place, rows.span_s):
                in_zone[name][run][stay] = True
                events.append(_visit(name, rows[stay], stay.start > 0 and stay.stop < len(rows)))
        events += _crossings(rows, place, layout.doors, watched)

    posture = postures(tracks, speed, layout.floor_measured)
    if role is None and mostly_lies(tracks, posture):
        role = PATIENT
    staff = (role or "").casefold() not in {each.casefold() for each in layout.settings.not_staff}
    walked_m = float(step_m.sum()) if watched.shows_movement[tracks.frame_index].any() else None
    return Person(number, role, staff, tracks, step_m, walked_m, posture, in_zone, tuple(events))


def _visit(zone: str, stay: Tracks, observed: bool) -> Event:
    start_s, end_s = stay.time_s[0], stay.time_s[-1] + stay.span_s[-1]
    share = float(np.average(stay.seen, weights=stay.span_s))
    return Event("zone_visit", zone, None, start_s, end_s, stay.span_s.sum(), share, observed)


def _crossings(
    run: Tracks, place: Floats, doors: Mapping[str, Doorway], watched: Coverage
) -> Iterator[Event]:
    """Somebody who appears or vanishes within reach of several doors used the nearest."""
    if not doors:
        return
    appears, vanishes = _comes_and_goes(run, watched)
    first, last = np.argmin([door.away_m(place[[0, -1]]) for door in doors.values()], axis=0)
    for index, (name, door) in enumerate(doors.items()):
        found = door.crossings(place, appears and index == first, vanishes and index == last)
        for row, direction, observed in found:
            at_s, seen = float(run.time_s[row]), float(run.seen[row])
            yield Event("door_crossing", name, direction, at_s, at_s, 0, seen, observed)


def _comes_and_goes(run: Tracks, watched: Coverage) -> tuple[bool, bool]:
    """Whether the room was watched before `run`, and whether after it."""
    first, stop = np.searchsorted(watched.stretch, run.stretch[0] + np.arange(2))
    return (
        run.time_s[0] - watched.time_s[first] > _SETTLING_S,
        watched.time_s[stop - 1] - run.time_s[-1] > _SETTLING_S,
    )
