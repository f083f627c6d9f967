"""People's routes from where they appear to where they vanish, across breaks in their tracks.

Doors are judged on these, since a track that breaks beside a door has not gone through it.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from scrubtrack_operators.analysis.coverage import Coverage
from scrubtrack_operators.analysis.posture import WALKING_M_PER_S
from scrubtrack_operators.analysis.tracks import Tracks
from scrubtrack_operators.model.arrays import Floats, Ints

# People are found a moment after the video begins, and lost a moment before it ends.
_SETTLING_S = 0.5
# A track may linger for this long after the next has begun.
_OVERLAP_S = 2.0
# Nobody leaves the room and is back this soon, and a walker is not lost for longer.
_BRIEF_S = 3.0
# Somebody who stands still can be hidden for this long, and be found on the same spot.
_HIDDEN_S = 60.0
# A track that passes from one who leaves to one who enters may be cut a little after it turns.
_COURSE_S = 3
_SAME_SPOT_M = 0.6
_BRISK_M_PER_S = 1.5


class End(NamedTuple):
    """Where a run or a route begins or ends.

    Attributes:
        velocity, course: (2,) metres a second, over the second beside it and over several.
    """

    person: int
    time_s: float
    place: Floats
    velocity: Floats
    course: Floats

    @property
    def moves(self) -> bool:
        return bool(np.hypot(*self.velocity) > WALKING_M_PER_S)


@dataclass(frozen=True, eq=False)
class Route:
    """One body's way through the room, as `rows` of the tracks.

    Attributes:
        appears, vanishes: None where the video, and not the person, begins or ends there.
    """

    rows: Ints
    appears: End | None
    vanishes: End | None


def find_routes(tracks: Tracks, path: Floats, watched: Coverage) -> list[Route]:
    """The routes in `tracks`, which are sorted by person, and have the filtered `path` (N, 2)."""
    moves = watched.shows_movement
    runs = [run for run in tracks.unbroken_runs() if moves[tracks.frame_index[run.start]]]
    starts, ends = ([_end(tracks, path, run, side) for run in runs] for side in (0, -1))
    following: dict[int, int] = {}
    continued: set[int] = set()
    for _, before, after in sorted(_possible_breaks(starts, ends)):
        same_stretch = tracks.stretch[runs[before].start] == tracks.stretch[runs[after].start]
        if same_stretch and before not in following and after not in continued:
            following[before] = after
            continued.add(after)

    routes = []
    for first in sorted(set(range(len(runs))) - continued):
        chain = [first]
        while chain[-1] in following:
            chain.append(following[chain[-1]])
        rows = np.concatenate([np.arange(runs[each].start, runs[each].stop) for each in chain])
        rows = rows[tracks.time_s[rows] >= np.maximum.accumulate(tracks.time_s[rows])]
        begin, stop = np.searchsorted(watched.stretch, tracks.stretch[rows[0]] + np.arange(2))
        start, end = starts[first], ends[chain[-1]]
        appears = start.time_s - watched.time_s[begin] > _SETTLING_S
        vanishes = watched.time_s[stop - 1] - end.time_s > _SETTLING_S
        routes.append(Route(rows, start if appears else None, end if vanishes else None))
    return routes


def _end(tracks: Tracks, path: Floats, run: slice, side: int) -> End:
    """The start (`side` 0) or the end (-1) of a run."""
    time_s, place = tracks.time_s[run], path[run]
    # A track coasts on, or stops, for a moment after the cameras have lost the person.
    seen_s = time_s[tracks.seen[run]] if tracks.seen[run].any() else time_s

    def velocity(over_s: float) -> Floats:
        around_s = seen_s[side] + over_s * (np.array([0, 1]) + side)
        moved_m = [np.diff(np.interp(around_s, time_s, xs))[0] for xs in place.T]
        return np.array(moved_m, np.float64) / over_s

    return End(
        int(tracks.person[run.start]),
        float(time_s[side]),
        place[side],
        velocity(1),
        velocity(_COURSE_S),
    )


def _possible_breaks(starts: list[End], ends: list[End]) -> Iterator[tuple[float, int, int]]:
    """A cost, and the index of a run and of one that may carry it on."""
    start_s = np.array([start.time_s for start in starts])
    for before, end in enumerate(ends):
        gap_s = start_s - end.time_s
        soon = (start_s > start_s[before]) & (gap_s >= -_OVERLAP_S) & (gap_s <= _HIDDEN_S)
        for after in np.flatnonzero(soon).tolist():
            if ends[after].time_s > end.time_s and _is_break(end, starts[after]):
                other_person = end.person != starts[after].person
                apart_m = np.hypot(*(starts[after].place - end.place))
                yield other_person + apart_m + abs(gap_s[after]) / _HIDDEN_S, before, after


def _is_break(end: End, start: End) -> bool:
    """Whether one body was lost and found. If one leaves as another enters, their ways oppose."""
    gap_s, apart_m = abs(start.time_s - end.time_s), np.hypot(*(start.place - end.place))
    if not end.moves and not start.moves and apart_m <= _SAME_SPOT_M:
        return True
    if gap_s > _BRIEF_S or apart_m > _SAME_SPOT_M + _BRISK_M_PER_S * gap_s:
        return False
    if end.person == start.person:
        return True
    if end.course @ start.course < -(WALKING_M_PER_S**2):
        return False
    if end.moves and start.moves:
        return bool(end.velocity @ start.velocity > 0)
    return bool(gap_s <= 1 and apart_m <= _SAME_SPOT_M)
