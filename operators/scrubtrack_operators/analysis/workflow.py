"""One recording's tracks, corrected and measured. The tables and the report both start here."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from types import MappingProxyType

import numpy as np

from scrubtrack_operators.analysis.anchors import anchor_of
from scrubtrack_operators.analysis.corrections import CorrectedPeople, Corrections, correct
from scrubtrack_operators.analysis.coverage import Coverage
from scrubtrack_operators.analysis.doors import find_crossings, propose_doors
from scrubtrack_operators.analysis.duplicates import duplicate_rows
from scrubtrack_operators.analysis.events import Event, door_crossings, zone_visits
from scrubtrack_operators.analysis.identities import DROPPED
from scrubtrack_operators.analysis.inferred_phases import infer_phases
from scrubtrack_operators.analysis.layout import RoomLayout
from scrubtrack_operators.analysis.phases import Phase, empty_phases
from scrubtrack_operators.analysis.positions import Positions, measure_positions
from scrubtrack_operators.analysis.roles import Role, assign_roles
from scrubtrack_operators.analysis.routes import Route, find_routes
from scrubtrack_operators.analysis.seconds import Seconds
from scrubtrack_operators.analysis.settings import Door, StudySettings
from scrubtrack_operators.analysis.spelling import plain
from scrubtrack_operators.analysis.targets import Target
from scrubtrack_operators.analysis.tracks import Tracks
from scrubtrack_operators.model.arrays import Floats
from scrubtrack_operators.model.camera import Rig
from scrubtrack_operators.model.scene import Floor

# Nothing that is measured here changes faster, and 90 minutes at this rate fit in memory.
RATE_HZ = 10


@dataclass(frozen=True, eq=False)
class Person:
    """Somebody as corrected.

    Attributes:
        path: (N, 2) the filtered place of each row of their `tracks`.
        walked_m: None for somebody who was only in frames that show no movement.
    """

    number: int
    role: str | None
    staff: bool
    tracks: Tracks
    path: Floats
    walked_m: float | None
    events: tuple[Event, ...]

    @property
    def label(self) -> str:
        return f"{self.number} {self.role}" if self.role else str(self.number)


@dataclass(frozen=True, eq=False)
class Workflow:
    """What everybody did.

    Attributes:
        coverage: every frame.
        watched: the frames that the tracks point into.
        tracks: as corrected, sorted by person, with their (N, 2) filtered `path`.
        logged_phases: the user's.
    """

    study: StudySettings
    layout: RoomLayout
    coverage: Coverage
    watched: Coverage
    seconds: Seconds
    corrected: CorrectedPeople
    tracks: Tracks
    path: Floats
    positions: Positions
    logged_phases: tuple[Phase, ...]

    @classmethod
    def of(
        cls,
        tracks: Tracks,
        coverage: Coverage,
        rig: Rig,
        floor: Floor,
        study: StudySettings,
        corrections: Corrections,
        phases: Sequence[Phase] = (),
        targets: Mapping[str, Target] = MappingProxyType({}),
    ) -> "Workflow":
        """Analyse `tracks`, which are at the frames of `coverage.watched(RATE_HZ)`.

        Args:
            targets: those of the `corrected` of the last analysis.
        """
        layout, watched = RoomLayout.of(study, rig, floor), coverage.watched(RATE_HZ)
        seconds = Seconds.of(coverage, watched)
        corrected = correct(tracks, corrections, watched, anchor_of(rig, floor), targets)
        tracks = corrected.identities.apply(tracks)
        kept = np.flatnonzero(~duplicate_rows(tracks))
        tracks = tracks[kept[np.argsort(tracks.person[kept], kind="stable")]]
        corrected.identities.person[~np.isin(corrected.identities.person, tracks.person)] = DROPPED
        positions, path = measure_positions(
            tracks, seconds, [*layout.zones.values()], study.analysis.min_walk_m, floor.measured
        )
        return cls(
            study,
            layout,
            coverage,
            watched,
            seconds,
            corrected,
            tracks,
            path,
            positions,
            (*phases,),
        )

    @cached_property
    def poses(self) -> Tracks:
        """The row of the tracks for each of the positions."""
        return self.tracks[self.positions.row]

    @property
    def roles(self) -> dict[int, Role]:
        return self._roles_and_notes[0]

    @cached_property
    def events(self) -> list[Event]:
        """In order of time."""
        crossings = find_crossings(self._routes, self.path, self.layout.doors)
        events = (
            *zone_visits(self.positions, self.tracks, self.seconds, [*self.study.zones]),
            *door_crossings(crossings, self.tracks, self.study.analysis.passage_gap_s),
        )
        return sorted(events, key=lambda event: event.start_s)

    @cached_property
    def phases(self) -> tuple[Phase, ...]:
        """The user's, or else those that the tracks show."""
        return self.logged_phases or infer_phases(
            self.positions, self.poses, self.seconds, self.roles, self.study.analysis.operators
        )

    @cached_property
    def proposed_doors(self) -> dict[str, Door]:
        """Where people come and go, and no door is drawn."""
        reach_m = max(self.study.analysis.door_reach_m, 1.0)
        return propose_doors(self._routes, self.path, self.layout.doors, reach_m)

    @cached_property
    def people(self) -> tuple[Person, ...]:
        not_staff, events = set(map(plain, self.study.analysis.not_staff)), defaultdict(list)
        for event in self.events:
            events[event.person].append(event)
        people = []
        for number, own in self.positions.of_each_person().items():
            role = self.roles[number].name if number in self.roles else None
            rows = slice(
                *np.searchsorted(self.tracks.person, np.array([number, number + 1], np.int32))
            )
            steps_m = self.positions.walked_m[own]
            walked_m = float(np.nansum(steps_m)) if np.isfinite(steps_m).any() else None
            staff, tracks = plain(role or "") not in not_staff, self.tracks[rows]
            people.append(
                Person(number, role, staff, tracks, self.path[rows], walked_m, (*events[number],))
            )
        return tuple(people)

    @property
    def staff(self) -> list[Person]:
        return [person for person in self.people if person.staff]

    @property
    def people_count(self) -> int:
        return self._count(self.people)

    @property
    def staff_count(self) -> int:
        return self._count(self.staff)

    @property
    def walked_m(self) -> float | None:
        """By all staff; None where no two frames were watched in a row."""
        if not self.seconds.shows_movement.any():
            return None
        return sum(person.walked_m or 0.0 for person in self.staff)

    @cached_property
    def notes(self) -> tuple[str, ...]:
        """What was typed and could not be applied, and what the numbers cannot tell."""
        return (
            *self.corrected.notes,
            *self._roles_and_notes[1],
            *empty_phases(self.logged_phases, self.seconds),
            *self.layout.outside_the_room(self.study, self.positions.place),
            *self._door_notes(),
            *([_STILLS] if self._is_stills and self.people else []),
        )

    def extent(self, cameras: Floats) -> Floats:
        """(2, 2) the low and the high corner of the floor that has everything but stray poses."""
        study = self.study
        doors = (*study.doors.values(), *self.proposed_doors.values())
        spots = [cameras[:, :2], *study.zones.values(), *(door.posts for door in doors)]
        spots += [[point[:2]] for point in study.points.values()]
        spots += [np.quantile(each.tracks.place, [0.01, 0.99], axis=0) for each in self.people]
        every = np.concatenate([np.asarray(each) for each in spots])
        return np.array([every.min(axis=0) - 0.4, every.max(axis=0) + 0.4])

    @cached_property
    def _roles_and_notes(self) -> tuple[dict[int, Role], list[str]]:
        return assign_roles(self.positions, self.poses, self.study, self.corrected.roles)

    @cached_property
    def _routes(self) -> list[Route]:
        return find_routes(self.tracks, self.path, self.watched)

    @property
    def _is_stills(self) -> bool:
        return bool(2 * self.seconds.shows_movement.sum() < self.seconds.is_watched.sum())

    def _count(self, people: Sequence[Person]) -> int:
        """Nobody can be followed from one still to the next, so stills give the most at once."""
        if not self._is_stills:
            return len(people)
        theirs = np.isin(self.positions.person, [person.number for person in people])
        return int(np.bincount(self.positions.second[theirs]).max(initial=0))

    def _door_notes(self) -> Iterator[str]:
        used = {event.name for event in self.events if event.kind == "door_crossing"}
        if self.proposed_doors and (unused := [n for n in self.study.doors if n not in used]):
            yield f"Nobody uses the door {unused[0]!r}, while people come and go elsewhere."
        for name, door in self.proposed_doors.items():
            posts, inside = np.array(door.posts).tolist(), list(door.inside or ())
            yield (
                "People come and go where no door is drawn. To count them, add to scrubtrack.toml: "
                f"[doors.{name}] with posts = {posts} and inside = {inside}."
            )


_STILLS = (
    "Its frames are stills, so its people are the most at once, and each row of people.parquet is "
    "one appearance."
)
