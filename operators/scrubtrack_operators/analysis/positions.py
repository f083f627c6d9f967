"""Where each person is in each second, and what they do there. Every table is a sum over this."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from scrubtrack_operators.analysis.posture import WALKING_M_PER_S, postures
from scrubtrack_operators.analysis.seconds import Seconds
from scrubtrack_operators.analysis.tracks import Tracks, slices_between
from scrubtrack_operators.analysis.walking import filtered_path, speed_m_per_s, steps_m
from scrubtrack_operators.analysis.zones import Zone
from scrubtrack_operators.model.arrays import Bools, Floats, Ints, Rows

NO_VISIT = -1


@dataclass(frozen=True, eq=False)
class Positions(Rows):
    """One row for each person in each watched second, sorted by person and then by time.

    Attributes:
        person: (M,) int32.
        second: (M,) its index in the `Seconds`.
        row: (M,) the row of the tracks that stands for it.
        present_s: (M,) the time that it stands for.
        place: (M, 2) on the filtered path.
        speed_m_per_s: (M,)
        walked_m: (M,) the path of that second; NaN in a frame that stands alone.
        posture: (M,) a `Posture`.
        visit: (M, Z) for each zone, a number that the rows of one visit share, or `NO_VISIT`.
    """

    person: Ints
    second: Ints
    row: Ints
    present_s: Floats
    place: Floats
    speed_m_per_s: Floats
    walked_m: Floats
    posture: Ints
    visit: Ints

    @property
    def is_still(self) -> Bools:
        return self.speed_m_per_s < WALKING_M_PER_S

    def of_each_person(self) -> dict[int, slice]:
        people = slices_between(np.diff(self.person, prepend=-1) != 0)
        return {int(self.person[rows.start]): rows for rows in people}

    def nearest(self, person: Ints, time_s: Floats, seconds: Seconds) -> Ints:
        """(N,) each person's row of that time, or else their nearest in time."""
        return _nearest(self.person, self.second, person, time_s, seconds)


def measure_positions(
    tracks: Tracks, seconds: Seconds, zones: Sequence[Zone], min_walk_m: float, floor_measured: bool
) -> tuple[Positions, Floats]:
    """The positions in `tracks`, which are sorted by person, and the tracks' (N, 2) filtered path.

    Walks and visits are found at the tracks' own rate, and only then put into seconds.
    """
    row, second, present_s = _sample(tracks, seconds)
    path, (speed, step_m) = np.empty((len(tracks), 2)), np.zeros((2, len(tracks)))
    visit = np.full((len(tracks), len(zones)), NO_VISIT, np.int32)
    for rows in tracks.unbroken_runs():
        run = tracks[rows]
        path[rows] = filtered_path(run)
        speed[rows] = speed_m_per_s(run.time_s, path[rows])
        step_m[rows] = steps_m(run, path[rows], speed[rows], min_walk_m)
        for column, zone in enumerate(zones):
            for stay in zone.visits(path[rows], run.span_s):
                visit[rows, column][stay] = rows.start + stay.start

    person, steps = tracks.person[row], np.flatnonzero(step_m)
    step_row = _nearest(person, second, tracks.person[steps], tracks.time_s[steps], seconds)
    walked_m = np.where(seconds.shows_movement[second], 0, np.nan)
    np.add.at(walked_m, step_row, step_m[steps])
    posture = np.empty(len(row), np.int64)
    positions = Positions(
        person, second, row, present_s, path[row], speed[row], walked_m, posture, visit[row]
    )
    for own in positions.of_each_person().values():
        posture[own] = postures(tracks[row[own]], speed[row[own]], floor_measured)
    return positions, path


def _sample(tracks: Tracks, seconds: Seconds) -> tuple[Ints, Ints, Floats]:
    """The rows at the frames that stand for the seconds, with each one's second and its time."""
    watched = np.flatnonzero(seconds.is_watched)
    first, stop = (
        np.searchsorted(seconds.frame_index[watched], tracks.frame_index, side)
        for side in ("left", "right")
    )
    # At under a frame a second, one frame stands for several seconds.
    row = np.repeat(np.arange(len(tracks)), stop - first)
    second = watched[first[row] + np.arange(len(row)) - np.searchsorted(row, row)]
    present_s = seconds.watched_s[second]

    # Somebody who came and went between two of those frames still gets a row.
    missed = np.flatnonzero(~np.isin(tracks.person, tracks.person[row]))
    _, index, of_person = np.unique(tracks.person[missed], return_index=True, return_inverse=True)
    brief, brief_s = missed[index], np.bincount(of_person, tracks.span_s[missed])
    at = np.searchsorted(row, brief)
    return (
        np.insert(row, at, brief),
        np.insert(second, at, seconds.index_of(tracks.time_s[brief])),
        np.insert(present_s, at, np.minimum(brief_s, 1)),
    )


def _nearest(person: Ints, second: Ints, whose: Ints, time_s: Floats, seconds: Seconds) -> Ints:
    if not len(whose):
        return np.empty(0, np.int64)
    apart = 4.0 * len(seconds)  # so that anybody's own rows are nearer than the next person's
    middle = person * apart + second + 0.5
    wanted = whose * apart + (time_s - seconds.time_s[0]) + 1e-4
    return np.asarray(np.searchsorted((middle[1:] + middle[:-1]) / 2, wanted))
