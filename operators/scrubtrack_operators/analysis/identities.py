"""Who each piece of a result's tracks is, once they are corrected."""

from dataclasses import dataclass, replace

import numpy as np

from scrubtrack_operators.analysis.tracks import Tracks
from scrubtrack_operators.model.arrays import Floats, Ints, Rows

DROPPED = -1


@dataclass(frozen=True, eq=False)
class Identities(Rows):
    """The pieces. A track is a `person` of the result.

    Attributes:
        track: (P,) int32.
        start_s, end_s: (P,) a track's pieces cover all time, each up to but without its end.
        person: (P,) int32, or `DROPPED`. It is the track's number where nothing was corrected.
    """

    track: Ints
    start_s: Floats
    end_s: Floats
    person: Ints

    @classmethod
    def uncorrected(cls, tracks: Tracks) -> "Identities":
        track = np.unique(tracks.person)
        forever = np.full(len(track), np.inf)
        return cls(track, -forever, forever, track.copy())

    def piece_at(self, track: int, time_s: float) -> int:
        during = (self.start_s <= time_s) & (time_s < self.end_s)
        return int(np.argmax(during & (self.track == track)))

    def cut(self, track: int, *times_s: float) -> "Identities":
        """These pieces, with one of `track` beginning at each of the times. Nobody changes."""
        pieces = self[np.arange(len(self))]
        for time_s in filter(np.isfinite, times_s):
            if pieces.start_s[piece := pieces.piece_at(track, time_s)] < time_s:
                rest = pieces[np.array([piece])]
                rest.start_s[0] = pieces.end_s[piece] = time_s
                pieces = Identities.concatenate([pieces, rest])
        return pieces

    def person_of(self, track: Ints, time_s: Floats) -> Ints:
        """(N,) who each of some rows of the result is."""
        person = track.copy()
        for piece in np.flatnonzero(self.person != self.track):
            within = (self.start_s[piece] <= time_s) & (time_s < self.end_s[piece])
            person[within & (track == self.track[piece])] = self.person[piece]
        return person

    def apply(self, tracks: Tracks) -> Tracks:
        """`tracks` renumbered, with one row for each person at each frame."""
        if (self.person == self.track).all():
            return tracks
        person = self.person_of(tracks.person, tracks.time_s)
        key = tracks.frame_index * (self.person.max() + 2) + person
        first = np.unique(key, return_index=True)[1]
        return replace(tracks, person=person)[first[person[first] != DROPPED]]
