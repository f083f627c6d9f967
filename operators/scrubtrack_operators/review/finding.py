"""From a person to a time and a place that name them, and back."""

from dataclasses import dataclass

import numpy as np

from scrubtrack_operators.analysis.corrections import PersonAt
from scrubtrack_operators.analysis.identities import DROPPED, Identities
from scrubtrack_operators.analysis.tracks import Tracks

# With this much room, a correction still finds the same person after a rerun.
_ALONE_M = 1.0
_SAMPLES = 100
_WITHIN_M, _WITHIN_S = 0.5, 1.0


@dataclass(frozen=True, eq=False)
class PersonFinder:
    """`tracks` are a result's before any correction, in order of time."""

    tracks: Tracks
    identities: Identities

    def who(self, person_at: PersonAt) -> int | None:
        """The number of the person there and then, if there is one."""
        tracks, time_s = self.tracks, person_at.time_s
        rows = np.arange(*np.searchsorted(tracks.time_s, [time_s - _WITHIN_S, time_s + _WITHIN_S]))
        rows = rows[np.argsort(np.abs(tracks.time_s[rows] - time_s), kind="stable")]
        rows = rows[np.unique(tracks.person[rows], return_index=True)[1]]
        away_m = np.linalg.norm(tracks.place[rows] - person_at.at, axis=1)
        if away_m.min(initial=np.inf) > _WITHIN_M:
            return None
        track = tracks.person[rows[[away_m.argmin()]]]
        [person] = self.identities.person_of(track, np.array([time_s])).tolist()
        return None if person == DROPPED else int(person)

    def alone(self, own: Tracks) -> PersonAt:
        """Somebody at a moment when they are seen, with nobody near, and if possible midway."""
        rows = np.unique(np.linspace(0, len(own) - 1, _SAMPLES).astype(int))
        rows = rows[np.argsort(np.abs(rows - len(own) / 2), kind="stable")]
        first, stop = (
            np.searchsorted(self.tracks.frame_index, own.frame_index[rows], side)[:, None]
            for side in ("left", "right")
        )
        present = first + np.arange((stop - first).max() + 1)
        away_m = np.linalg.norm(
            self.tracks.place[np.minimum(present, stop - 1)] - own.place[rows, None], axis=2
        )
        next_m = np.sort(np.where(present < stop, away_m, np.inf))[:, 1]  # the nearest is they
        return person_at(own, rows[np.argmax(np.minimum(next_m, _ALONE_M) + own.seen[rows])])


def person_at(tracks: Tracks, row: int) -> PersonAt:
    """The time is rounded down, so that a split there takes in the row."""
    time_s = float(np.floor(tracks.time_s[row] * 100) / 100)
    return PersonAt(time_s=time_s, at=tracks.place[row].round(2).tolist())
