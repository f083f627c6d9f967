"""Where the staff go: each walks to a free spot, does something there, and picks the next.

Places and velocities are complex numbers, x + iy on the floor.
"""

import cmath
import math
from dataclasses import dataclass
from enum import IntEnum

import numpy as np
from numpy.typing import NDArray

from scrubtrack_operators.model.arrays import Floats, Ints
from scrubtrack_operators.simulation.room import Room

STEP_S = 0.1
NOBODY = -1

_BODY_RADIUS_M = 0.25
_SPOT_SPACING_M = 0.8
_GIVE_WAY_M = 1.2
_TURN_RAD_PER_S = 3.0
_REACTION_S = 0.4
_PATIENCE_S = 20.0
_RISING_S = 1.5


class Activity(IntEnum):
    WALK = 0
    STAND = 1
    WORK = 2
    SIT = 3
    KNEEL = 4
    LEAVE = 5


# What people go to do: its odds, and its shortest and longest stay in seconds.
_ERRANDS = {
    Activity.WORK: (0.36, 6, 30),
    Activity.STAND: (0.3, 1, 8),
    Activity.SIT: (0.12, 8, 25),
    Activity.KNEEL: (0.1, 4, 9),
    Activity.LEAVE: (0.12, 10, 40),
}


@dataclass(frozen=True, eq=False)
class Routes:
    """The staff at every `STEP_S`, on S posts. One person at a time holds a post.

    Attributes:
        person: (T, S) from 0 in order of appearance, or `NOBODY`.
        place: (T, S) complex, metres. An empty post waits at the door.
        heading: (T, S) radians from the x axis, without jumps of a full turn.
        activity: (T, S) an `Activity`.
    """

    person: Ints
    place: NDArray[np.complex128]
    heading: Floats
    activity: Ints


@dataclass
class _Post:
    """`activity` is what is being done now, and `errand` what will be done at `spot`."""

    place: complex
    person: int = NOBODY
    velocity: complex = 0j
    heading: float = 0.0
    pace_m_per_s: float = 1.0
    activity: Activity = Activity.STAND
    errand: Activity = Activity.STAND
    spot: complex = 0j
    facing: float = 0.0
    left_s: float = 0.0


def plan_routes(
    room: Room, staff: int, duration_s: float, rng: np.random.Generator, *, turnover: bool
) -> Routes:
    """Routes that keep bodies clear of each other, of the table and of the walls."""
    shift = _Shift(room, staff, rng, turnover)
    shape = (math.ceil(duration_s / STEP_S) + 2, staff)
    routes = Routes(*(np.empty(shape, kind) for kind in (np.int32, complex, float, np.int8)))
    for step in range(shape[0]):
        routes.person[step] = [post.person for post in shift.posts]
        routes.place[step] = [post.place for post in shift.posts]
        routes.heading[step] = [post.heading for post in shift.posts]
        routes.activity[step] = [post.activity for post in shift.posts]
        shift.step()
    return routes


class _Shift:
    def __init__(self, room: Room, staff: int, rng: np.random.Generator, turnover: bool) -> None:
        self._room = room
        self._rng = rng
        self._errands = [errand for errand in _ERRANDS if turnover or errand != Activity.LEAVE]
        self._table = room.island
        self._people = 0
        self.posts = [_Post(room.door, left_s=rng.uniform(1, 12)) for _ in range(staff)]
        for post in self.posts[: staff - staff // 3 if turnover else staff]:
            self._start_inside(post)

    def step(self) -> None:
        for post in self.posts:
            post.left_s -= STEP_S
            if post.person == NOBODY:
                self._wait_outside(post)
            elif post.activity == Activity.WALK:
                self._walk(post)
            else:
                self._stay(post)

    def _start_inside(self, post: _Post) -> None:
        """Put somebody in the middle of an errand, so that a recording has no quiet start."""
        spacing_m = _SPOT_SPACING_M
        while not self._admit(post, spacing_m):
            spacing_m = max(0.995 * spacing_m, 2 * _BODY_RADIUS_M)  # a crowd stands closer
        post.place, post.heading = post.spot, post.facing
        self._arrive(post)
        post.left_s *= self._rng.random() ** 2

    def _admit(self, post: _Post, spacing_m: float = _SPOT_SPACING_M) -> bool:
        """Give `post` to somebody new, if they find something to do in the room."""
        if not self._choose_errand(post, spacing_m) or post.errand == Activity.LEAVE:
            return False
        post.person, self._people = self._people, self._people + 1
        post.pace_m_per_s = self._rng.uniform(0.8, 1.4)
        return True

    def _wait_outside(self, post: _Post) -> None:
        _turn(post, 0.0)
        if post.left_s <= 0 and all(abs(at - post.place) > 1 for at in self._others(post)):
            post.left_s = _PATIENCE_S if self._admit(post) else 0

    def _stay(self, post: _Post) -> None:
        _turn(post, post.facing)
        if post.left_s < _RISING_S:
            post.activity = Activity.STAND
        if post.left_s <= 0:
            self._choose_errand(post)

    def _choose_errand(self, post: _Post, spacing_m: float = _SPOT_SPACING_M) -> bool:
        """Draw an errand, and set off on it unless somebody else has its spot."""
        odds = np.array([_ERRANDS[errand][0] for errand in self._errands])
        errand = self._errands[self._rng.choice(len(odds), p=odds / odds.sum())]
        spot, facing = self._draw_spot(errand)
        taken = (other.spot for other in self.posts if other is not post and other.person != NOBODY)
        if any(abs(spot - other) < spacing_m for other in taken):
            return False
        post.errand, post.spot, post.facing = errand, spot, facing
        post.activity, post.left_s = Activity.WALK, _PATIENCE_S
        return True

    def _draw_spot(self, errand: Activity) -> tuple[complex, float]:
        """Where to do `errand`, and which way to face there."""
        if errand == Activity.LEAVE:
            return self._room.door, math.pi
        if errand == Activity.WORK:
            side = self._rng.choice([-1, 1])
            x, y = self._rng.uniform(-1, 1) * self._table.real, self._table.imag + 0.3
            return complex(x, side * y), self._rng.normal(-side * math.pi / 2, 0.3)
        reach = self._room.corner - (0.6 + 0.6j)
        while True:
            x, y = self._rng.uniform(-1, 1, 2)
            spot = complex(x * reach.real, y * reach.imag)
            if abs(spot - _clamp(spot, self._table)) > 0.6 and abs(spot - self._room.door) > 1.2:
                return spot, self._rng.normal(cmath.phase(-spot), 1.0)

    def _arrive(self, post: _Post) -> None:
        post.activity, post.velocity = post.errand, 0j
        post.left_s = self._rng.uniform(*_ERRANDS[post.errand][1:]) + _RISING_S
        if post.errand == Activity.LEAVE:
            post.person = NOBODY

    def _walk(self, post: _Post) -> None:
        remaining_m = abs(post.spot - post.place)
        if remaining_m < 0.1:
            self._arrive(post)
            return
        if post.left_s <= 0:
            self._choose_errand(post)
        others = self._others(post)
        way = _give_way(post.place, self._way_round_table(post), others, remaining_m)
        _turn(post, cmath.phase(way))
        # People turn before they set off, and slow down before they stop.
        aligned = max(math.cos(cmath.phase(way) - post.heading), 0)
        wanted = way * aligned * min(post.pace_m_per_s, 0.2 + remaining_m)
        post.velocity += (wanted - post.velocity) * STEP_S / _REACTION_S
        place = self._free_place(post.place, post.velocity * STEP_S, others)
        post.velocity, post.place = (place - post.place) / STEP_S, place

    def _others(self, post: _Post) -> list[complex]:
        return [other.place for other in self.posts if other is not post and other.person != NOBODY]

    def _way_round_table(self, post: _Post) -> complex:
        """The direction to the spot, or along the table's edge while that is in the way."""
        way = _unit(post.spot - post.place)
        probe = post.place + way * min(abs(post.spot - post.place), 0.6)
        if abs(probe - _clamp(probe, self._table)) >= _BODY_RADIUS_M:
            return way
        outward = _unit(post.place - _clamp(post.place, self._table))
        anticlockwise = (post.spot * post.place.conjugate()).imag > 0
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


def _turn(post: _Post, towards: float) -> None:
    most = _TURN_RAD_PER_S * STEP_S
    post.heading += max(-most, min(most, math.remainder(towards - post.heading, math.tau)))


def _clamp(place: complex, corner: complex) -> complex:
    """The nearest point of the rectangle from `-corner` to `corner`."""
    x = max(-corner.real, min(corner.real, place.real))
    return complex(x, max(-corner.imag, min(corner.imag, place.imag)))


def _unit(vector: complex) -> complex:
    return cmath.rect(1, cmath.phase(vector))
