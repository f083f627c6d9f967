"""The door crossings and passages of an analysis against those that an observer noted."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pyarrow.compute as pc

from scrubtrack_operators.evaluation.observers.agreement import LimitsOfAgreement, Proportion
from scrubtrack_operators.evaluation.observers.observed import ObservedRecording
from scrubtrack_operators.evaluation.pairing import assign
from scrubtrack_operators.model.errors import UserError

_Span = tuple[float, float]


@dataclass(frozen=True)
class DoorEvent:
    """A crossing, or a passage, which has no direction. `door` is None if it was not noted."""

    recording: str
    time_s: float
    direction: str | None
    door: str | None


@dataclass(frozen=True)
class DoorEventScores:
    """The observer's events and scrubtrack's, paired one to one.

    Attributes:
        recall: the share of the `noted` that are `matched`.
        precision: the share of the `found` that are.
        timing_s: of the matched events' times.
        per_recording: of the number of events in each recording.
        missed, extra: those that only the observer has, and those that only scrubtrack has.
    """

    noted: int
    found: int
    matched: int
    recall: Proportion | None
    precision: Proportion | None
    timing_s: LimitsOfAgreement | None
    per_recording: LimitsOfAgreement | None
    missed: tuple[DoorEvent, ...]
    extra: tuple[DoorEvent, ...]


@dataclass(frozen=True)
class DoorScores:
    """`crossings` count people, and `passages` the openings that several may share.

    Attributes:
        unwatched: the noted crossings at times without video, which are not scored.
        unobserved: scrubtrack's crossings at times that the observer did not cover, likewise.
    """

    within_s: float
    crossings: DoorEventScores
    passages: DoorEventScores
    unwatched: int
    unobserved: int


@dataclass(frozen=True)
class _Paired:
    differences_s: list[float]
    missed: list[DoorEvent]
    extra: list[DoorEvent]


def score_doors(
    recordings: Sequence[ObservedRecording], within_s: float, complete: bool
) -> DoorScores:
    """Unless the sheet marks its `start` and `end`, it covers its span, or all if `complete`."""
    crossings, passages, unwatched, unobserved = [], [], 0, 0
    for own in recordings:
        if not own.settings.doors:
            raise UserError(f"{own.recording} has no door to score. Draw one under [doors].")
        all_noted, found = _noted(own), _found(own)
        is_watched = np.isfinite(own.at("people", np.array([each.time_s for each in all_noted])))
        noted = [each for each, flag in zip(all_noted, is_watched, strict=True) if flag]
        spans = _spans(own, within_s, complete)
        crossings.append(paired := _pair(noted, found, spans, within_s))
        gap_s = own.settings.analysis.passage_gap_s
        passages.append(_pair(_passages(noted, gap_s), _passages(found, gap_s), spans, within_s))
        unwatched += len(all_noted) - len(noted)
        unobserved += len(found) - len(paired.differences_s) - len(paired.extra)
    scores = DoorScores(within_s, _scores(crossings), _scores(passages), unwatched, unobserved)
    if unwatched and not scores.crossings.noted:
        raise UserError(recordings[0].nothing_in_time)
    return scores


def _noted(own: ObservedRecording) -> list[DoorEvent]:
    doors = {name.casefold(): name for name in own.settings.doors}
    noted, events = own.noted, []
    for row, mark, time_s, people in zip(
        noted.rows, noted.marks, noted.time_s.tolist(), noted.counts("people", 1), strict=True
    ):
        door = doors.get(row["door"].casefold())
        if row["door"] and door is None:
            raise UserError(
                f"{row.where}: the door {row['door']!r} is none of {', '.join(doors.values())}."
            )
        if mark in ("in", "out"):
            events += [DoorEvent(own.recording, time_s, mark, door)] * people
    return sorted(events, key=lambda each: each.time_s)


def _found(own: ObservedRecording) -> list[DoorEvent]:
    """With no door named unless the observer names them, so that both group passages alike."""
    names_doors = any(row["door"] for row in own.noted.rows)
    rows = own.events.filter(pc.field("kind") == "door_crossing").sort_by("start_s").to_pylist()
    return [
        DoorEvent(
            own.recording, row["start_s"], row["direction"], row["name"] if names_doors else None
        )
        for row in rows
    ]


def _spans(own: ObservedRecording, within_s: float, complete: bool) -> list[_Span]:
    time_s, marks = own.noted.time_s, np.array(own.noted.marks)
    starts, ends = (np.sort(time_s[marks == mark]).tolist() for mark in ("start", "end"))
    if len(starts) != len(ends) or not np.less(starts, ends).all():
        raise UserError(
            f"{own.noted.rows[0].where} and below: each `start` needs an `end` after it."
        )
    if starts:
        return list(zip(starts, ends, strict=True))
    return [(-np.inf, np.inf) if complete else (time_s.min() - within_s, time_s.max() + within_s)]


def _passages(crossings: Sequence[DoorEvent], gap_s: float) -> list[DoorEvent]:
    """The first of each door's crossings that follow each other within `gap_s`."""
    latest_s: dict[str | None, float] = {}
    passages = []
    for each in crossings:
        if each.time_s - latest_s.get(each.door, -np.inf) > gap_s:
            passages.append(replace(each, direction=None))
        latest_s[each.door] = each.time_s
    return passages


def _pair(
    noted: Sequence[DoorEvent], found: Sequence[DoorEvent], spans: Sequence[_Span], within_s: float
) -> _Paired:
    def late_s(seen: DoorEvent, own: DoorEvent) -> float:
        is_alike = seen.direction == own.direction and seen.door in (None, own.door)
        return own.time_s - seen.time_s if is_alike else np.inf

    difference_s = np.reshape(
        [late_s(a, b) for a in noted for b in found], (len(noted), len(found))
    )
    # Squared, so that two people who pass together are paired in their order.
    rows, columns = assign(difference_s**2, within_s**2 + 1e-6)
    unpaired = (found[column] for column in np.setdiff1d(np.arange(len(found)), columns))
    return _Paired(
        difference_s[rows, columns].tolist(),
        [noted[row] for row in np.setdiff1d(np.arange(len(noted)), rows)],
        [each for each in unpaired if any(start <= each.time_s <= end for start, end in spans)],
    )


def _scores(recordings: Sequence[_Paired]) -> DoorEventScores:
    differences_s = [each for own in recordings for each in own.differences_s]
    missed = tuple(each for own in recordings for each in own.missed)
    extra = tuple(each for own in recordings for each in own.extra)
    matched = len(differences_s)
    return DoorEventScores(
        noted=matched + len(missed),
        found=matched + len(extra),
        matched=matched,
        recall=Proportion.of(matched, matched + len(missed)),
        precision=Proportion.of(matched, matched + len(extra)),
        timing_s=LimitsOfAgreement.of(differences_s),
        per_recording=LimitsOfAgreement.of(
            [len(own.extra) - len(own.missed) for own in recordings]
        ),
        missed=missed,
        extra=extra,
    )
