"""What each member of staff does with their time: at random, or by their role in a procedure."""

import math
from dataclasses import dataclass, replace
from enum import IntEnum
from itertools import chain, cycle, islice
from typing import Any

import numpy as np

from scrubtrack_operators.simulation.room import Room

# In a shorter procedure every stay and absence shrinks with it, down to a quarter.
_FULL_LENGTH_S, _LEAST_SCALE = 1200.0, 0.25
_VISIT_S = (60.0, 480.0)
_HANDOVER_S = 20.0
_ZONE_HALF_WIDTH_M = 0.42

_TEAM = (
    "cardiologist",
    "scrub nurse",
    "circulating nurse",
    "radiographer",
    "visitor",
    "anaesthetist",
    "relief",
)
_OTHERS = ("visitor", "circulating nurse", "visitor")


class Activity(IntEnum):
    WALK = 0
    STAND = 1
    WORK = 2
    SIT = 3
    KNEEL = 4
    LEAVE = 5


@dataclass(frozen=True)
class Station:
    """A place of work, x + iy in metres, and the way to face there in radians from the x axis."""

    place: complex
    facing: float


@dataclass(frozen=True)
class Chore:
    """Something to do next.

    Attributes:
        odds: against the routine's other chores.
        lasts_s: the shortest and the longest that it takes. For `LEAVE`, that is the absence.
        station: where it is done; None for any place that suits the activity.
    """

    activity: Activity
    odds: float
    lasts_s: tuple[float, float]
    station: Station | None = None


@dataclass(frozen=True)
class Routine:
    """One member of staff, or a succession of them.

    Attributes:
        start_s: when they first come in; None if they are in the room from the start.
        end_s: after which they leave for good.
        returns: whether they come back after leaving. If not, somebody new does.
    """

    role: str
    chores: tuple[Chore, ...]
    start_s: float | None = None
    end_s: float = math.inf
    returns: bool = True


def random_routines(staff: int, rng: np.random.Generator, *, turnover: bool) -> list[Routine]:
    """Staff with no roles, who are never at one thing for long."""
    chores = [
        Chore(Activity.WORK, 0.36, (6, 30)),
        Chore(Activity.STAND, 0.3, (1, 8)),
        Chore(Activity.SIT, 0.12, (8, 25)),
        Chore(Activity.KNEEL, 0.1, (4, 9)),
    ]
    if turnover:
        chores.append(Chore(Activity.LEAVE, 0.12, (10, 40)))
    inside = staff - staff // 3 if turnover else staff
    return [
        Routine("staff", tuple(chores), None if index < inside else start_s, returns=False)
        for index, start_s in enumerate(rng.uniform(1, 12, staff).tolist())
    ]


def procedure_routines(
    room: Room, staff: int, duration_s: float, rng: np.random.Generator
) -> list[Routine]:
    """A team whose members step out and return, and visitors who come once.

    With seven or more, a second scrub nurse relieves the first.
    """
    scale = min(max(duration_s / _FULL_LENGTH_S, _LEAST_SCALE), 1)
    chores = {
        role: tuple(replace(c, lasts_s=(scale * c.lasts_s[0], scale * c.lasts_s[1])) for c in own)
        for role, own in _chores(stations(room)).items()
    }
    team: list[Routine] = []
    for role in islice(chain(_TEAM, cycle(_OTHERS)), staff):
        if role == "cardiologist":
            start_s, end_s = duration_s * rng.uniform((0.03, 0.88), (0.15, 0.95))
            team.append(Routine(role, chores[role], start_s, end_s))
        elif role == "visitor":
            start_s = duration_s * rng.uniform(0.1, 0.9)
            end_s = start_s + scale * rng.uniform(*_VISIT_S)
            team.append(Routine(role, chores[role], start_s, end_s))
        elif role == "relief":
            start_s, relieved = duration_s * rng.uniform(0.4, 0.6), _TEAM.index("scrub nurse")
            team.append(replace(team[relieved], start_s=start_s))
            team[relieved] = replace(team[relieved], end_s=start_s + scale * _HANDOVER_S)
        else:
            team.append(Routine(role, chores[role]))
    return team


def stations(room: Room) -> dict[str, Station]:
    """Where the members of a team work."""
    return {
        "operator": Station(-0.2 - 0.68j, math.pi / 2),
        "assist": Station(0.7 - 0.68j, math.pi / 2),
        "trolley": Station(1.4 - 1.7j, -math.pi / 2),
        "console": Station(room.corner.imag * 1j - room.corner.real + 1.5 - 1.1j, -0.6),
        "anaesthesia": Station(2.2 + 0.5j, math.pi),
    }


def study_settings(room: Room) -> dict[str, Any]:
    """The zones, the door and the roles that a user would put in this room's scrubtrack.toml."""
    square = _ZONE_HALF_WIDTH_M * np.array([-1 - 1j, 1 - 1j, 1 + 1j, -1 + 1j])
    posts = -room.corner.real + 1j * (room.door.imag + np.array([-0.6, 0.6]))

    def points(places: Any) -> Any:
        return np.column_stack([places.real, places.imag]).round(2).tolist()

    return {
        "zones": {name: points(own.place + square) for name, own in stations(room).items()},
        "doors": {"corridor": {"posts": points(posts)}},
        "roles": {
            "cardiologist": ["operator"],
            "scrub nurse": ["assist", "trolley"],
            "radiographer": ["console"],
            "anaesthetist": ["anaesthesia"],
        },
    }


def _chores(at: dict[str, Station]) -> dict[str, tuple[Chore, ...]]:
    work, stand, sit, leave = Activity.WORK, Activity.STAND, Activity.SIT, Activity.LEAVE
    return {
        "cardiologist": (
            Chore(work, 0.75, (30, 150), at["operator"]),
            Chore(stand, 0.12, (5, 30)),
            Chore(leave, 0.13, (20, 180)),
        ),
        "scrub nurse": (
            Chore(work, 0.5, (20, 90), at["assist"]),
            Chore(work, 0.36, (10, 40), at["trolley"]),
            Chore(stand, 0.09, (3, 15)),
            Chore(leave, 0.05, (20, 120)),
        ),
        "circulating nurse": (
            Chore(stand, 0.55, (5, 60)),
            Chore(work, 0.1, (5, 20)),
            Chore(sit, 0.1, (20, 90)),
            Chore(Activity.KNEEL, 0.07, (4, 12)),
            Chore(leave, 0.18, (20, 300)),
        ),
        "radiographer": (
            Chore(work, 0.55, (30, 120), at["console"]),
            Chore(stand, 0.2, (5, 30)),
            Chore(work, 0.08, (5, 20)),
            Chore(leave, 0.17, (20, 200)),
        ),
        "anaesthetist": (
            Chore(sit, 0.45, (40, 180), at["anaesthesia"]),
            Chore(work, 0.25, (15, 60), at["anaesthesia"]),
            Chore(stand, 0.15, (5, 30)),
            Chore(leave, 0.15, (60, 400)),
        ),
        "visitor": (Chore(stand, 1, (10, 60)),),
    }
