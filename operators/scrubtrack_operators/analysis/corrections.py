"""A user's corrections. They name people by time and place, since a rerun renumbers them."""

from dataclasses import dataclass, replace
from typing import Annotated

import numpy as np
from pydantic import Field

from scrubtrack_operators.analysis.settings import Name, Spot
from scrubtrack_operators.analysis.tracks import Tracks
from scrubtrack_operators.model.arrays import Floats, Ints, Rows
from scrubtrack_operators.model.settings import Section

DROPPED = -1

_WITHIN_M = 0.5
_WITHIN_S = 1.0
_CLEARLY_NEARER_M = 0.1
# One track often lingers for a moment after the next has taken the person over.
_HANDOVER_S = 2.0


class PersonAt(Section):
    """The person whose hips were above `at` at that time."""

    time_s: Annotated[float, Field(strict=True)]
    at: Spot

    def __str__(self) -> str:
        return f"[{self.at[0]:g}, {self.at[1]:g}] at {self.time_s:g} s"


class Role(PersonAt):
    role: Name


class Merge(Section):
    people: tuple[PersonAt, ...] = Field(min_length=2)


class Corrections(Section):
    """The tables of `corrections.toml`, in the order in which they are applied.

    Attributes:
        split: from that time on, the track is somebody else.
        merge: these are one person.
        drop: this is nobody.
    """

    split: tuple[PersonAt, ...] = ()
    merge: tuple[Merge, ...] = ()
    drop: tuple[PersonAt, ...] = ()
    role: tuple[Role, ...] = ()


@dataclass(frozen=True, eq=False)
class Identities(Rows):
    """Who each piece of a track is. A track is a `person` of the result.

    Attributes:
        track: (P,) int32.
        start_s, end_s: (P,) a track's pieces cover all time, each up to but without its end.
        person: (P,) int32, or `DROPPED`. It is the track's number where nothing was corrected.
    """

    track: Ints
    start_s: Floats
    end_s: Floats
    person: Ints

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
        _, first = np.unique(
            tracks.frame_index * (self.person.max() + 2) + person, return_index=True
        )
        return replace(tracks, person=person)[first[person[first] != DROPPED]]


@dataclass(frozen=True)
class CorrectedPeople:
    """The outcome of the corrections. `notes` name those that could not be applied."""

    identities: Identities
    roles: dict[int, str]
    notes: tuple[str, ...]


def correct(tracks: Tracks, corrections: Corrections) -> CorrectedPeople:
    """Work out who is who in `tracks`.

    A correction that no longer fits is passed over rather than refused, since mending it takes
    the report.
    """
    corrector = _Corrector(tracks)
    for person_at in corrections.split:
        corrector.split(person_at)
    for merge in corrections.merge:
        corrector.merge(merge)
    for person_at in corrections.drop:
        corrector.drop(person_at)
    for role in corrections.role:
        corrector.name(role)
    return CorrectedPeople(corrector.pieces, corrector.roles, tuple(corrector.notes))


class _Corrector:
    def __init__(self, tracks: Tracks) -> None:
        self._tracks = tracks
        track = np.unique(tracks.person)
        forever = np.full(len(track), np.inf)
        self.pieces = Identities(track, -forever, forever, track.copy())
        self.roles: dict[int, str] = {}
        self.notes: list[str] = []

    def split(self, person_at: PersonAt) -> None:
        if (piece := self._find(person_at, "split")) is not None:
            rest = self.pieces[np.array([piece])]
            rest.start_s[0], rest.person[0] = person_at.time_s, self.pieces.person.max() + 1
            self.pieces.end_s[piece] = person_at.time_s
            self.pieces = Identities.concatenate([self.pieces, rest])

    def merge(self, merge: Merge) -> None:
        found = [self._find(person_at, "merge") for person_at in merge.people]
        people = self.pieces.person[[piece for piece in found if piece is not None]]
        tracks = self._tracks
        theirs = np.isin(self.pieces.person_of(tracks.person, tracks.time_s), people)
        twice = np.diff(tracks.frame_index[theirs], prepend=-1) == 0
        if (together_s := tracks.span_s[theirs][twice].sum()) > _HANDOVER_S:
            self.notes.append(
                f"The merge of {merge.people[0]} is not applied: they are in the room together "
                f"for {together_s:.0f} s. Split one of them first."
            )
        elif len(people):
            self.pieces.person[np.isin(self.pieces.person, people)] = people.min()

    def drop(self, person_at: PersonAt) -> None:
        if (piece := self._find(person_at, "drop")) is not None:
            self.pieces.person[self.pieces.person == self.pieces.person[piece]] = DROPPED

    def name(self, role: Role) -> None:
        if (piece := self._find(role, "role")) is None:
            return
        person = int(self.pieces.person[piece])
        if person == DROPPED:
            self.notes.append(f"The role for {role} is not applied: that person is dropped.")
        elif (first := self.roles.setdefault(person, role.role)) != role.role:
            self.notes.append(
                f"The role for {role} is not applied: that person is {first!r} already. If they "
                "are two people, split them."
            )

    def _find(self, person_at: PersonAt, kind: str) -> int | None:
        """The piece that `person_at` names, or None and a note."""
        tracks = self._tracks
        off_s = np.abs(tracks.time_s - person_at.time_s)
        rows = np.flatnonzero(off_s <= _WITHIN_S)
        rows = rows[np.argsort(off_s[rows], kind="stable")]
        rows = rows[np.unique(tracks.person[rows], return_index=True)[1]]
        away_m = np.linalg.norm(tracks.place[rows] - person_at.at, axis=1)
        nearest_m, next_m = np.sort(np.append(away_m, [np.inf, np.inf]))[:2]
        if nearest_m > _WITHIN_M:
            fault = f"nobody is within {_WITHIN_M} m"
        elif next_m - nearest_m < _CLEARLY_NEARER_M:
            fault = "two people are about as near"
        else:
            pieces, track = self.pieces, tracks.person[rows[away_m.argmin()]]
            during = (pieces.start_s <= person_at.time_s) & (person_at.time_s < pieces.end_s)
            return int(np.argmax(during & (pieces.track == track)))
        self.notes.append(
            f"The {kind} for {person_at} is not applied: {fault}. Take a time and a place from "
            "the report."
        )
        return None
