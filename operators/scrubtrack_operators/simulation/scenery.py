"""The empty room as the cameras see it. Its colours and what lines its walls differ by seed."""

from collections.abc import Iterator

import numpy as np

from scrubtrack_operators.simulation.equipment import EQUIPMENT, MONITORS, TROLLEY
from scrubtrack_operators.simulation.raycast import SCENERY, Solids
from scrubtrack_operators.simulation.room import Room
from scrubtrack_operators.simulation.shapes import Box, Point, Tube

Painted = tuple[Box | Tube, Point]

_CASING = (235, 238, 238)
_STEEL = (185, 182, 178)
_SCREEN = (38, 32, 30)
_DRAPE = (205, 175, 125)
_DOORWAY = (70, 72, 78)
_SKIN_M = 0.004


def furnish(room: Room, rng: np.random.Generator) -> Solids:
    """Everything that never moves."""
    parts = [*_shell(room, rng), *_on_the_walls(room, rng), *_round_the_table(room)]
    rows = [
        (shape.low, shape.high, 0, bgr)
        if isinstance(shape, Box)
        else (shape.start, shape.end, shape.radius_m, bgr)
        for shape, bgr in parts
    ]
    start, end, radius_m, bgr = (np.array(column, float) for column in zip(*rows, strict=True))
    return Solids(start, end, radius_m, bgr, np.zeros(len(rows), bool), np.full(len(rows), SCENERY))


def _shell(room: Room, rng: np.random.Generator) -> Iterator[Painted]:
    x, y, z = room.corner.real, room.corner.imag, room.height_m
    floor, wall = _tint(rng.uniform(150, 205), 9, rng), _tint(rng.uniform(235, 275), 7, rng)
    yield Box((-x, -y, -1), (x, y, 0)), floor
    yield Box((-x, -y, z), (x, y, z + 1)), wall
    for side in (-1, 1):
        yield Box((side * x, -y, 0), (side * (x + 1), y, z)), wall
        yield Box((-x, side * y, 0), (x, side * (y + 1), z)), wall
    seam = _tint(0.88 * np.mean(floor), 0, rng)
    for at in np.arange(1 - x, x, 1.2):
        yield Box((at, -y, 0), (at + 0.025, y, _SKIN_M)), seam
    for at in np.arange(1 - y, y, 1.2):
        yield Box((-x, at, 0), (x, at + 0.025, _SKIN_M)), seam


def _on_the_walls(room: Room, rng: np.random.Generator) -> Iterator[Painted]:
    x, y, door, screen = room.corner.real, room.corner.imag, room.door.imag, room.monitor
    yield Box((-x, door - 0.65, 0), (0.02 - x, door + 0.65, 2.2)), _STEEL
    yield Box((-x, door - 0.57, 0), (0.03 - x, door + 0.57, 2.12)), _DOORWAY
    yield Box((screen.real - 0.6, screen.imag, 1.5), (screen.real + 0.6, y, 2.2)), _SCREEN
    for side, last_m in ((-1, x - 1), (1, screen.real - 1.6)):
        for left in np.arange(0.4 - x, last_m, 1.0):
            low, high = rng.choice([(0, 0.9), (0, 2), (1.2, 1.9), (1.3, 1.6)])
            cupboard = Box(
                (left, side * y, low), (left + rng.uniform(0.4, 0.95), side * (y - 0.1), high)
            )
            yield cupboard, _tint(rng.uniform(110, 250), 16, rng)


def _round_the_table(room: Room) -> Iterator[Painted]:
    yield room.table, _DRAPE
    if not room.equipped:
        return
    for part in EQUIPMENT:
        yield part, _STEEL if part is TROLLEY else _CASING
    for monitor in MONITORS:
        (left, front, bottom), (right, _, top) = monitor.low, monitor.high
        glass = Box(
            (left + 0.02, front - _SKIN_M, bottom + 0.02), (right - 0.02, front, top - 0.02)
        )
        yield glass, _SCREEN


def _tint(grey: float, spread: float, rng: np.random.Generator) -> Point:
    blue, green, red = rng.normal(grey, spread, 3)
    return blue, green, red
