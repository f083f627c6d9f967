"""Visits to zones and crossings of doors, as things that happened to somebody at a time."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from scrubtrack_operators.analysis.doors import Crossing
from scrubtrack_operators.analysis.positions import NO_VISIT, Positions
from scrubtrack_operators.analysis.seconds import Seconds
from scrubtrack_operators.analysis.tracks import Tracks, run_starts, slices_between


@dataclass(frozen=True)
class Event:
    """A visit to a zone, or a crossing of a door, which takes no time.

    Attributes:
        observed: whether the person was seen before and after it. If not, a visit may have been
            longer, and a crossing is inferred from their appearing or vanishing.
        passage: a number, from 0 in order of time, that the crossings of one opening share.
    """

    person: int
    kind: Literal["zone_visit", "door_crossing"]
    name: str
    direction: Literal["in", "out"] | None
    start_s: float
    end_s: float
    duration_s: float
    measured_share: float
    observed: bool
    passage: int | None = None


def zone_visits(
    positions: Positions, tracks: Tracks, seconds: Seconds, zones: Sequence[str]
) -> Iterator[Event]:
    """The visits in `positions`, which were taken from `tracks`."""
    run = np.cumsum(run_starts(tracks.person, tracks.frame_index, tracks.stretch))[positions.row]
    is_last = np.diff(run, append=0) != 0
    for zone, visit in zip(zones, positions.visit.T, strict=True):
        for rows in slices_between(np.diff(visit, prepend=NO_VISIT) != 0):
            if visit[rows.start] == NO_VISIT:
                continue
            own = positions[rows]
            first_s, last_s = seconds.watched_from_s[own.second[[0, -1]]]
            yield Event(
                person=int(own.person[0]),
                kind="zone_visit",
                name=zone,
                direction=None,
                start_s=first_s,
                end_s=last_s + own.present_s[-1],
                duration_s=own.present_s.sum(),
                measured_share=float(np.average(tracks.seen[own.row], weights=own.present_s)),
                observed=not (is_last[rows.start - 1] or is_last[rows.stop - 1]),
            )


def door_crossings(
    crossings: Iterable[tuple[str, Crossing]], tracks: Tracks, passage_gap_s: float
) -> Iterator[Event]:
    """In order of time. Those of one door that follow each other closely are one passage."""
    latest: dict[str, tuple[float, int]] = {}
    passages = 0
    for door, (row, way, observed) in sorted(crossings, key=lambda own: tracks.time_s[own[1].row]):
        at_s, seen = float(tracks.time_s[row]), float(tracks.seen[row])
        earlier_s, passage = latest.get(door, (-np.inf, 0))
        if at_s - earlier_s > passage_gap_s:
            passage, passages = passages, passages + 1
        latest[door] = at_s, passage
        person = int(tracks.person[row])
        yield Event(person, "door_crossing", door, way, at_s, at_s, 0, seen, observed, passage)
