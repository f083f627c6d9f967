"""A user's corrections. They name people by time and place, since a rerun renumbers them."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Annotated, Any, BinaryIO, NamedTuple, Self

import numpy as np
from pydantic import Field, model_validator

from scrubtrack_operators.analysis.anchors import NO_CHANGE, Anchor, frame_change
from scrubtrack_operators.analysis.coverage import Coverage
from scrubtrack_operators.analysis.identities import DROPPED, Identities
from scrubtrack_operators.analysis.settings import Name, Spot
from scrubtrack_operators.analysis.spelling import plain
from scrubtrack_operators.analysis.targets import Target
from scrubtrack_operators.analysis.tracks import Tracks
from scrubtrack_operators.model.arrays import Bools, Ints
from scrubtrack_operators.model.errors import UserError
from scrubtrack_operators.model.settings import Section
from scrubtrack_operators.sources.text import read_toml, validate
from scrubtrack_operators.sources.times import WallClock, parse_time

_WITHIN_M = 0.5
_WITHIN_S = 1.0
_CLEARLY_NEARER_M = 0.1
# One track often lingers for a moment after the next has taken the person over.
_HANDOVER_S = 2.0
# After a rerun, a correction must still fit this share of what it was first applied to...
_LEAST_SHARE = 0.4
# ...and no more than so many times as much. A better run rightly joins pieces, but a drop deletes.
_MOST_GROWTH = {"drop": 2, "split": np.inf, "merge": 10, "role": 10}

TimeS = Annotated[float, Field(strict=True)]


class PersonAt(Section):
    """The person whose hips were above `at` at that time."""

    time_s: TimeS
    at: Spot

    def __str__(self) -> str:
        return f"[{self.at[0]:g}, {self.at[1]:g}] at {self.time_s:g} s"


class Split(PersonAt):
    until_s: TimeS | None = None

    @model_validator(mode="after")
    def _ends_later(self) -> Self:
        if self.until_s is not None and self.until_s <= self.time_s:
            raise ValueError("a split's `until_s` must be after its `time_s`")
        return self


class GivenRole(PersonAt):
    role: Name


class Merge(Section):
    people: tuple[PersonAt, ...] = Field(min_length=2)


class Inclusion(Section):
    """Whether a study takes this recording. None leaves that to its quality."""

    include: bool | None = None
    reason: str | None = Field(None, max_length=1000)


class Corrections(Section):
    """The tables of `corrections.toml`, in the order in which they are applied.

    Attributes:
        split: from that time on, the track is somebody else.
        merge: these are one person.
        drop: this is nobody.
    """

    split: tuple[Split, ...] = ()
    merge: tuple[Merge, ...] = ()
    drop: tuple[PersonAt, ...] = ()
    role: tuple[GivenRole, ...] = ()
    study: Inclusion = Inclusion()


@dataclass(frozen=True)
class CorrectedPeople:
    """The outcome of the corrections.

    Attributes:
        targets: what each was first applied to, to be passed to `correct` the next time.
        notes: name those that were not applied.
    """

    identities: Identities
    roles: dict[int, str]
    targets: dict[str, Target]
    notes: tuple[str, ...]


def read_corrections(file: BinaryIO, name: str, clock: WallClock) -> Corrections:
    """The corrections in `file`, which messages call `name`, with all their times in seconds."""
    tables = read_toml(file, name)
    typed = _typed_times(tables)
    try:
        times_s = clock.seconds([parse_time(table[key]) for table, key in typed])
    except (ValueError, UserError) as error:
        raise UserError(f"{name}: {str(error).rstrip('.')}.") from None
    for (table, key), time_s in zip(typed, times_s, strict=True):
        table[key] = time_s
    return validate(Corrections, tables, name)


def _typed_times(value: object) -> list[tuple[dict[str, Any], str]]:
    """The table and the key of every time within `value`."""
    if isinstance(value, dict):
        own = [(value, key) for key in ("time_s", "until_s") if key in value]
        return own + _typed_times(list(value.values()))
    return (
        [time for each in value for time in _typed_times(each)] if isinstance(value, list) else []
    )


def correct(
    tracks: Tracks,
    corrections: Corrections,
    watched: Coverage,
    anchor: Anchor,
    targets: Mapping[str, Target],
) -> CorrectedPeople:
    """Work out who is who in `tracks`, which are in order of time and in the frame of `anchor`.

    A correction that no longer fits is passed over rather than refused, since mending it takes
    the report.
    """
    corrector = _Corrector(tracks, watched, anchor, targets)
    for split in corrections.split:
        corrector.split(split)
    for merge in corrections.merge:
        corrector.merge(merge)
    for person_at in corrections.drop:
        corrector.drop(person_at)
    for role in corrections.role:
        corrector.give(role)
    return CorrectedPeople(
        corrector.pieces, corrector.roles, corrector.targets, tuple(corrector.notes)
    )


class _Match(NamedTuple):
    """The piece that a correction names, and the times within it that the correction is about."""

    track: int
    piece: int
    start_s: float
    end_s: float


class _Corrector:
    def __init__(
        self, tracks: Tracks, watched: Coverage, anchor: Anchor, targets: Mapping[str, Target]
    ) -> None:
        self._tracks, self._watched, self._anchor, self._earlier = tracks, watched, anchor, targets
        self.pieces = Identities.uncorrected(tracks)
        self.roles: dict[int, str] = {}
        self.targets: dict[str, Target] = {}
        self.notes: list[str] = []

    def split(self, split: Split) -> None:
        if match := self._find(split, "split"):
            end_s = min(match.end_s, np.inf if split.until_s is None else split.until_s)
            time_s = self._tracks.time_s[self._rows_of(np.array([match.piece]))]
            if ((time_s < split.time_s) | (time_s >= end_s)).any():
                self._renumber(match.track, split.time_s, end_s, self.pieces.person.max() + 1)

    def merge(self, merge: Merge) -> None:
        found = [self._find(person_at, "merge") for person_at in merge.people]
        people = self.pieces.person[[match.piece for match in found if match]]
        rows = self._rows_of(np.isin(self.pieces.person, people))
        twice = np.diff(self._tracks.frame_index[rows], prepend=-1) == 0
        if (together_s := self._tracks.span_s[rows][twice].sum()) > _HANDOVER_S:
            self.notes.append(
                f"The merge of {merge.people[0]} is not applied: they are in the room together "
                f"for {together_s:.0f} s. Split one of them first."
            )
        elif len(people):
            self.pieces.person[np.isin(self.pieces.person, people)] = people.min()

    def drop(self, person_at: PersonAt) -> None:
        if match := self._find(person_at, "drop"):
            merged = self.pieces.person == self.pieces.person[match.piece]
            merged[match.piece] = False
            self.pieces.person[merged] = DROPPED
            self._renumber(match.track, match.start_s, match.end_s, DROPPED)

    def give(self, role: GivenRole) -> None:
        if (match := self._find(role, "role")) is None:
            return
        person = int(self.pieces.person[match.piece])
        if person == DROPPED:
            self.notes.append(f"The role for {role} is not applied: that person is dropped.")
        elif plain(first := self.roles.setdefault(person, role.role)) != plain(role.role):
            self.notes.append(
                f"The role for {role} is not applied: that person is {first!r} already. If they "
                "are two people, split them."
            )

    def _renumber(self, track: int, start_s: float, end_s: float, person: int) -> None:
        self.pieces = self.pieces.cut(track, start_s, end_s)
        self.pieces.person[self.pieces.piece_at(track, start_s)] = person

    def _rows_of(self, pieces: Ints | Bools) -> Ints:
        """The rows of the tracks that belong to some of the pieces."""
        tracks, theirs = self._tracks, np.zeros(len(self._tracks), bool)
        for track, start_s, end_s, _ in zip(*self.pieces[pieces].columns(), strict=True):
            during = slice(*np.searchsorted(tracks.time_s, [start_s, end_s]))
            theirs[during] |= tracks.person[during] == track
        return np.flatnonzero(theirs)

    def _find(self, person_at: PersonAt, kind: str) -> _Match | None:
        """What `person_at` names, or None and a note."""
        key, at = f"{kind} {person_at.time_s} {person_at.at}", person_at.at
        if target := self._earlier.get(key):
            self.targets[key] = target
            [at] = (frame_change(target.anchor, self._anchor) or NO_CHANGE).carry(at)
        try:
            match = self._nearest(person_at.time_s, at)
            rows = self._rows_of(np.array([match.piece]))
            if kind == "split":
                rows = rows[self._tracks.time_s[rows] >= person_at.time_s - _WITHIN_S]
            if target and len(rows):
                return self._as_before(match, rows, at, target, _MOST_GROWTH[kind])
        except UserError as fault:
            self.notes.append(
                f"The {kind} for {person_at} is not applied: {fault}. Take a time and a place "
                "from the report."
            )
            return None
        if len(rows):
            self.targets[key] = Target.of(
                self._tracks, rows, np.array(at), self._anchor, self._watched
            )
        return match

    def _nearest(self, time_s: float, at: Spot) -> _Match:
        tracks = self._tracks
        rows = np.arange(
            np.searchsorted(tracks.time_s, time_s - _WITHIN_S),
            np.searchsorted(tracks.time_s, time_s + _WITHIN_S, "right"),
        )
        rows = rows[np.argsort(np.abs(tracks.time_s[rows] - time_s), kind="stable")]
        rows = rows[np.unique(tracks.person[rows], return_index=True)[1]]
        away_m = np.linalg.norm(tracks.place[rows] - at, axis=1)
        nearest_m, next_m = np.sort(np.append(away_m, [np.inf, np.inf]))[:2]
        if nearest_m > _WITHIN_M:
            raise UserError(f"nobody is within {_WITHIN_M} m")
        if next_m - nearest_m < _CLEARLY_NEARER_M:
            raise UserError("two people are about as near")
        track = int(tracks.person[rows[away_m.argmin()]])
        piece = self.pieces.piece_at(track, time_s)
        return _Match(track, piece, self.pieces.start_s[piece], self.pieces.end_s[piece])

    def _as_before(
        self, match: _Match, rows: Ints, at: Spot, target: Target, most_growth: float
    ) -> _Match:
        """`match`, less the visits that `target` had no part in. `rows` are those of its piece."""
        tracks, pieces = self._tracks, self.pieces
        same = (pieces.track == match.track) | (pieces.person == pieces.person[match.piece])
        share = target.share_on(tracks, self._rows_of(same), np.array(at), self._watched)
        visits = target.visits_in(tracks, rows)
        now_s = target.comparable_s(tracks, visits)
        if share < _LEAST_SHARE or not 0 < now_s <= most_growth * target.duration_s + _WITHIN_S:
            raise UserError(
                f"it was made for somebody who was seen for {target.duration_s:.0f} s, and is held "
                f"back since it now fits somebody quite different, seen for {now_s:.0f} s"
            )
        if len(before := rows[rows < visits[0]]):
            match = match._replace(start_s=tracks.time_s[[before[-1], visits[0]]].mean())
        if len(after := rows[rows > visits[-1]]):
            match = match._replace(end_s=tracks.time_s[[visits[-1], after[0]]].mean())
        return match
