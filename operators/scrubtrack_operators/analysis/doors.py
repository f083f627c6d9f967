"""Crossings of the doors that are drawn, and doors where the tracks suggest some."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Literal, NamedTuple

import numpy as np
from scipy.cluster.hierarchy import fclusterdata

from scrubtrack_operators.analysis.hysteresis import latch
from scrubtrack_operators.analysis.routes import End, Route
from scrubtrack_operators.analysis.settings import AnalysisSettings, Door
from scrubtrack_operators.model.arrays import Floats
from scrubtrack_operators.model.errors import UserError

# Somebody who never gets this much further from a door than where they appear has not used it.
_APPROACH_M = 0.5
_USUAL_WIDTH_M = 1.2
# The length of the mean of people's headings. It is 1 if all go one way, and 0 in an open floor.
_ONE_WAY = 0.7
# With a smaller share of all comings and goings, a spot is more likely a blind corner.
_LEAST_USE = 0.15


class Crossing(NamedTuple):
    """`observed` is false where it is inferred from the person appearing or vanishing there."""

    row: int
    direction: Literal["in", "out"]
    observed: bool


class Doorway:
    """A door's line, with `inward`, the unit vector across it into the room."""

    def __init__(self, name: str, door: Door, middle: Floats, settings: AnalysisSettings) -> None:
        """`middle` (2,) lies in the room, and serves where the door names no spot that does."""
        self.posts = np.array(door.posts)
        self._width_m = float(np.linalg.norm(self.posts[1] - self.posts[0]))
        self._along = (self.posts[1] - self.posts[0]) / self._width_m
        left = np.array([-self._along[1], self._along[0]])
        side_m = (np.asarray(door.inside or middle) - self.posts[0]) @ left
        if abs(side_m) < (0.01 if door.inside else 0.5):
            raise UserError(
                f"It is not clear which side of the door {name!r} is the room. Give it "
                "`inside = [x, y]`, a spot well away from its line."
            )
        self.inward = left * np.sign(side_m)
        self._settings = settings

    def away_m(self, place: Floats) -> Floats:
        """(...) from places (..., 2) to the nearest spot between the posts."""
        along_m = np.clip((place - self.posts[0]) @ self._along, 0, self._width_m)
        nearest = self.posts[0] + along_m[..., None] * self._along
        return np.asarray(np.linalg.norm(place - nearest, axis=-1))

    def crossings(self, path: Floats, appears: End | None, vanishes: End | None) -> list[Crossing]:
        """The crossings along a `path` (N, 2), in order.

        Cameras seldom see beyond a door, so a path that begins or ends at it counts too, provided
        that the person `appears` or `vanishes` there while the video goes on.
        """
        margin_m = self._settings.margin_m
        depth_m, along_m = ((path - self.posts[0]) @ axis for axis in (self.inward, self._along))
        side = latch(depth_m > margin_m, depth_m < -margin_m)
        over_line = np.flatnonzero(np.diff(depth_m > 0)) + 1
        found = []
        for settled in np.flatnonzero(side[1:] * side[:-1] < 0) + 1:
            row = int(over_line[np.searchsorted(over_line, settled, "right") - 1])
            share = depth_m[row - 1] / (depth_m[row - 1] - depth_m[row])
            through_m = along_m[row - 1] + share * (along_m[row] - along_m[row - 1])
            if -margin_m <= through_m <= self._width_m + margin_m:
                found.append(Crossing(row, "in" if side[settled] > 0 else "out", True))

        away_m, inside = self.away_m(path), side > 0
        furthest_m = away_m[inside].max(initial=0)
        # A door that is drawn a little too narrow or too far in is passed beside its posts.
        at_door = (away_m < furthest_m - _APPROACH_M) & (inside | (away_m < _APPROACH_M))
        ways = [crossing.direction for crossing in found]
        if at_door[0] and self._reaches(appears) and ways[:1] != ["in"]:
            found.insert(0, Crossing(0, "in", False))
        if at_door[-1] and self._reaches(vanishes) and ways[-1:] != ["out"]:
            found.append(Crossing(len(path) - 1, "out", False))
        return found

    def _reaches(self, end: End | None) -> bool:
        """Somebody who stands still further off was more likely hidden than gone."""
        if end is None:
            return False
        return bool(self.away_m(end.place) < self._settings.door_reach_m / (1 if end.moves else 2))


def find_crossings(
    routes: Sequence[Route], path: Floats, doors: Mapping[str, Doorway]
) -> Iterator[tuple[str, Crossing]]:
    """Each crossing with its door's name. Its `row` is one of `path` (N, 2).

    Somebody who appears or vanishes within reach of several doors used the nearest.
    """
    for route in routes if doors else ():
        own = path[route.rows]
        first, last = np.argmin([door.away_m(own[[0, -1]]) for door in doors.values()], axis=0)
        for index, (name, door) in enumerate(doors.items()):
            appears = route.appears if index == first else None
            vanishes = route.vanishes if index == last else None
            for crossing in door.crossings(own, appears, vanishes):
                yield name, crossing._replace(row=int(route.rows[crossing.row]))


def propose_doors(
    routes: Sequence[Route], path: Floats, doors: Mapping[str, Doorway], reach_m: float
) -> dict[str, Door]:
    """Doors where people walk into view and out of it, out of reach of any of `doors`.

    The most used comes first. They lie where the cameras' view ends, which may be short of a wall.
    """
    ends = [
        (end.place, sign * end.velocity / np.hypot(*end.velocity))
        for route in routes
        if np.ptp(path[route.rows], axis=0).max() > 2 * _APPROACH_M
        for end, sign in ((route.appears, 1), (route.vanishes, -1))
        if end and end.moves
    ]
    least = max(2, _LEAST_USE * len(ends))
    ends = [end for end in ends if all(door.away_m(end[0]) >= reach_m for door in doors.values())]
    if len(ends) < 2:
        return {}
    place, heading = np.array(ends).transpose(1, 0, 2)
    cluster = fclusterdata(place, _USUAL_WIDTH_M, "distance", method="average")
    found = []
    for label in np.argsort(-np.bincount(cluster), kind="stable"):
        own = cluster == label
        if own.sum() < least or np.hypot(*heading[own].mean(axis=0)) < _ONE_WAY:
            continue
        inward = heading[own].sum(axis=0) / np.hypot(*heading[own].sum(axis=0))
        middle = np.median(place[own], axis=0)
        beyond = np.linalg.norm(path - (middle - _USUAL_WIDTH_M * inward), axis=1) < _APPROACH_M
        # Behind a screen in mid-room people come back into view. Behind a door they seldom do.
        if sum(beyond[route.rows].any() for route in routes) < own.sum() / 2:
            half = np.array([-inward[1], inward[0]]) * _USUAL_WIDTH_M / 2
            *posts, inside = np.round([middle - half, middle + half, middle + inward], 2).tolist()
            found.append(Door(posts=posts, inside=inside))
    names = (f"door{number}" for number in range(1, len(doors) + len(found) + 1))
    return dict(zip((name for name in names if name not in doors), found, strict=False))
