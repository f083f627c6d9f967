"""What stands and hangs round the table, in the room's axes. The patient's head is towards +x."""

import math
from itertools import pairwise

from scrubtrack_operators.simulation.shapes import Box, Point, Tube

# How far along x, either way, anything reaches that is lower than a head.
REACH_M = 1.6


def _on_the_c(degrees: float) -> Point:
    return (
        0.62 + 0.88 * math.cos(math.radians(degrees)),
        0,
        1.05 + 0.8 * math.sin(math.radians(degrees)),
    )


TABLE = Box((-1.1, -0.35, 0.0), (1.1, 0.35, 0.9))
C_ARM: tuple[Box | Tube, ...] = (
    *(Tube(start, end, 0.09) for start, end in pairwise(map(_on_the_c, range(-60, 106, 15)))),
    Tube((0.39, 0, 1.8), (0.39, 0, 1.65), 0.08),
    Box((0.22, -0.17, 1.52), (0.56, 0.17, 1.62)),  # the X-ray detector, over the chest
    Tube(_on_the_c(45), (1.35, 0, 3.0), 0.07),
)
MONITORS = (
    Box((-1.55, 0.08, 1.5), (-0.98, 0.14, 1.9)),
    Box((-0.95, 0.08, 1.5), (-0.38, 0.14, 1.9)),
)
BOOM = Tube((-0.965, 0.15, 1.7), (-0.965, 0.15, 3.0), 0.035)
TROLLEY = Box((-REACH_M, -0.32, 0.0), (-1.16, 0.32, 0.82))

EQUIPMENT: tuple[Box | Tube, ...] = (*C_ARM, *MONITORS, BOOM, TROLLEY)
