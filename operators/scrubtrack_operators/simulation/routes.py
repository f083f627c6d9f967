"""Where the staff go: each walks to a free spot, does something there, and picks the next.

Places and velocities are complex numbers, x + iy on the floor.
"""

import cmath
import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from scrubtrack_operators.model.arrays import Floats, Ints
from scrubtrack_operators.simulation.room import Room
from scrubtrack_operators.simulation.routines import Activity, Chore, Routine

STEP_S = 0.1
NOBODY = -1

_BODY_RADIUS_M = 0.25
_SPOT_SPACING_M = 0.8
_GIVE_WAY_M = 1.2
_TURN_RAD_PER_S = 3.0
_REACTION_S = 0.4
_LONGEST_WALK_S = 20.0
_RISING_S = 1.5
_STATION_SPREAD_M = (0.08, 0.03)
_LEAVE_FOR_GOOD = Chore(Activity.LEAVE, 1, (0, 0))


@dataclass(frozen=True, eq=False)
class Routes:
    """The staff at every `STEP_S`, in S columns. One person at a time has a column.

    Attributes:
        person: (T, S) from 0 in order of appearance, or `NOBODY`.
        place: (T, S) complex, metres. An empty column is at the door.
        heading: (T, S) radians from the x axis, without jumps of a full turn.
        activity: (T, S) an `Activity`.
    """

    person: Ints
    place: NDArray[np.complex128]
    heading: Floats
    activity: Ints


@dataclass
class _Walker:
    """One column of `Routes`: doing `activity` now, and `chore` at `spot`.

    Attributes:
        person: who is in the room, or `NOBODY`.
        last_person: who was, and may come back.
    """

    routine: Routine
    place: complex
    remaining_s: float
    person: int = NOBODY
    last_person: int = NOBODY
    velocity: complex = 0j
    heading: float = 0.0
    pace_m_per_s: float = 1.0
    activity: Activity = Activity.STAND
    chore: Chore = _LEAVE_FOR_GOOD
    spot: complex = 0j
    facing: float = 0.0


def plan_routes(
    room: Room, routines: Sequence[Routine], duration_s: float, rng: np.random.Generator
) -> Routes:
    """Routes that keep bodies clear of each other, of the table and of the walls."""
    crowd = _Crowd(room, routines, rng)
    shape = (math.ceil(duration_s / STEP_S) + 2, len(routines))
    routes = Routes(*(np.empty(shape, kind) for kind in (np.int32, complex, float, np.int8)))
    for step in range(shape[0]):
        routes.person[step] = [walker.person for walker in crowd.walkers]
        routes.place[step] = [walker.place for walker in crowd.walkers]
        routes.heading[step] = [walker.heading for walker in crowd.walkers]
        routes.activity[step] = [walker.activity for walker in crowd.walkers]
        crowd.step()
    return routes


class _Crowd:
    def __init__(self, room: Room, routines: Sequence[Routine], rng: np.random.Generator) -> None:
        self._room = room
        self._rng = rng
        self._table = room.table_corner
        self._people = 0
        self._time_s = 0.0
        self._stations = [c.station.place for own in routines for c in own.chores if c.station]
        self.walkers = [_Walker(own, room.door, own.start_s or 0) for own in routines]
        for walker in self.walkers:
            if walker.routine.start_s is None:
                self._start_inside(walker)

    def step(self) -> None:
        self._time_s += STEP_S
        for walker in self.walkers:
            walker.remaining_s -= STEP_S
            if walker.person == NOBODY:
                self._wait_outside(walker)
            elif walker.activity == Activity.WALK:
                self._walk(walker)
            else:
                self._stay(walker)

    def _start_inside(self, walker: _Walker) -> None:
        """Put somebody in the middle of a chore, so that a recording has no quiet start."""
        spacing_m = _SPOT_SPACING_M
        while not self._admit(walker, spacing_m):
            spacing_m = max(0.995 * spacing_m, 2 * _BODY_RADIUS_M)  # a crowd stands closer
        walker.place, walker.heading = walker.spot, walker.facing
        self._arrive(walker)
        walker.remaining_s *= self._rng.random() ** 2

    def _admit(self, walker: _Walker, spacing_m: float = _SPOT_SPACING_M) -> bool:
        """Let somebody in, if they find something to do in the room."""
        if not self._choose_chore(walker, spacing_m) or walker.chore.activity == Activity.LEAVE:
            return False
        if walker.last_person == NOBODY or not walker.routine.returns:
            walker.last_person, self._people = self._people, self._people + 1
            walker.pace_m_per_s = self._rng.uniform(0.8, 1.4)
        walker.person = walker.last_person
        return True

    def _wait_outside(self, walker: _Walker) -> None:
        _turn(walker, 0.0)
        is_due = walker.remaining_s <= 0 and self._time_s < walker.routine.end_s
        if is_due and all(abs(at - walker.place) > 1 for at in self._others(walker)):
            walker.remaining_s = _LONGEST_WALK_S if self._admit(walker) else 0

    def _stay(self, walker: _Walker) -> None:
        _turn(walker, walker.facing)
        if walker.remaining_s < _RISING_S:
            walker.activity = Activity.STAND
        if walker.remaining_s <= 0:
            self._choose_chore(walker)

    def _choose_chore(self, walker: _Walker, spacing_m: float = _SPOT_SPACING_M) -> bool:
        """Draw the next chore, and walk to its spot unless somebody else has that."""
        chores = walker.routine.chores if self._time_s < walker.routine.end_s else [_LEAVE_FOR_GOOD]
        odds = np.array([chore.odds for chore in chores])
        chore = chores[self._rng.choice(len(odds), p=odds / odds.sum())]
        spot, facing = self._draw_spot(chore)
        taken = [
            other.spot for other in self.walkers if other is not walker and other.person != NOBODY
        ]
        if not chore.station and chore.activity != Activity.LEAVE:
            taken += self._stations
        if any(abs(spot - other) < spacing_m for other in taken):
            return False
        walker.chore, walker.spot, walker.facing = chore, spot, facing
        walker.activity, walker.remaining_s = Activity.WALK, _LONGEST_WALK_S
        return True

    def _draw_spot(self, chore: Chore) -> tuple[complex, float]:
        """Where to do `chore`, and which way to face there."""
        if chore.station:
            offset = complex(*self._rng.normal(0, _STATION_SPREAD_M))
            return chore.station.place + offset, self._rng.normal(chore.station.facing, 0.3)
        if chore.activity == Activity.LEAVE:
            return self._room.door, math.pi
        if chore.activity == Activity.WORK:
            side = self._rng.choice([-1, 1])
            x, y = self._rng.uniform(-1, 1) * self._table.real, self._table.imag + 0.3
            return complex(x, side * y), self._rng.normal(-side * math.pi / 2, 0.3)
        reach = self._room.corner - (0.6 + 0.6j)
        while True:
            x, y = self._rng.uniform(-1, 1, 2)
            spot = complex(x * reach.real, y * reach.imag)
            if abs(spot - _clamp(spot, self._table)) > 0.6 and abs(spot - self._room.door) > 1.2:
                return spot, self._rng.normal(cmath.phase(-spot), 1.0)

    def _arrive(self, walker: _Walker) -> None:
        walker.activity, walker.velocity = walker.chore.activity, 0j
        walker.remaining_s = self._rng.uniform(*walker.chore.lasts_s) + _RISING_S
        if walker.activity == Activity.LEAVE:
            walker.person = NOBODY

    def _walk(self, walker: _Walker) -> None:
        remaining_m = abs(walker.spot - walker.place)
        if remaining_m < 0.1:
            self._arrive(walker)
            return
        if walker.remaining_s <= 0:
            self._choose_chore(walker)
        others = self._others(walker)
        way = _give_way(walker.place, self._way_round_table(walker), others, remaining_m)
        _turn(walker, cmath.phase(way))
        # People turn before they set off, and slow down before they stop.
        aligned = max(math.cos(cmath.phase(way) - walker.heading), 0)
        wanted = way * aligned * min(walker.pace_m_per_s, 0.2 + remaining_m)
        walker.velocity += (wanted - walker.velocity) * STEP_S / _REACTION_S
        place = self._free_place(walker.place, walker.velocity * STEP_S, others)
        walker.velocity, walker.place = (place - walker.place) / STEP_S, place

    def _others(self, walker: _Walker) -> list[complex]:
        return [
            other.place for other in self.walkers if other is not walker and other.person != NOBODY
        ]

    def _way_round_table(self, walker: _Walker) -> complex:
        """The direction to the spot, or along the table's edge while that is in the way."""
        way = _unit(walker.spot - walker.place)
        probe = walker.place + way * min(abs(walker.spot - walker.place), 0.6)
        if abs(probe - _clamp(probe, self._table)) >= _BODY_RADIUS_M:
            return way
        outward = _unit(walker.place - _clamp(walker.place, self._table))
        anticlockwise = (walker.spot * walker.place.conjugate()).imag > 0
        return outward * (1j if anticlockwise else -1j)

    def _free_place(self, start: complex, stride: complex, others: list[complex]) -> complex:
        """Where `stride` ends, sliding along whatever it meets; `start` if it is wedged."""
        place = start + stride
        for _ in range(4):
            place = _clamp(place, self._room.corner - _BODY_RADIUS_M * (1 + 1j))
            limits = [(other, 2 * _BODY_RADIUS_M) for other in others]
            limits.append((_clamp(place, self._table), _BODY_RADIUS_M))
            touched, gap_m = min(limits, key=lambda limit: abs(place - limit[0]) - limit[1])
            if abs(place - touched) >= gap_m:
                return place
            place = touched + _unit(place - touched) * (gap_m + 1e-3)
        return start


def _give_way(place: complex, way: complex, others: list[complex], remaining_m: float) -> complex:
    """`way`, bent to pass the people who are on it."""
    bend = 0.0
    for other in others:
        ahead = (other - place) / way
        if 0 < ahead.real < min(_GIVE_WAY_M, remaining_m) and abs(ahead.imag) < 0.6:
            bend -= math.copysign(1.4 * (1 - ahead.real / _GIVE_WAY_M), ahead.imag)
    return way * cmath.rect(1, bend)


def _turn(walker: _Walker, towards: float) -> None:
    most = _TURN_RAD_PER_S * STEP_S
    walker.heading += max(-most, min(most, math.remainder(towards - walker.heading, math.tau)))


def _clamp(place: complex, corner: complex) -> complex:
    """The nearest point of the rectangle from `-corner` to `corner`."""
    x = max(-corner.real, min(corner.real, place.real))
    return complex(x, max(-corner.imag, min(corner.imag, place.imag)))


def _unit(vector: complex) -> complex:
    return cmath.rect(1, cmath.phase(vector))
