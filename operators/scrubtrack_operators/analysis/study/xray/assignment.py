"""Which recording each irradiation event belongs to, and when in it."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import date, timedelta
from pathlib import PurePosixPath

import numpy as np

from scrubtrack_operators.analysis.study.occupancy import CameraPlaces, is_same_layout
from scrubtrack_operators.analysis.study.xray.beam import TimedIrradiations
from scrubtrack_operators.analysis.study.xray.log import Irradiation
from scrubtrack_operators.model.errors import UserError
from scrubtrack_operators.sources.sheets import match_recording
from scrubtrack_operators.sources.times import WallClock

_SAY_WHERE = (
    "Give it a `recording` or a `room` column, or put it in a folder that is named after its "
    "recording or its room."
)

_Timed = tuple[float, float, float]


@dataclass(frozen=True, eq=False)
class FilmedCase:
    """When and where a recording was made."""

    recording: str
    room: str
    clock: WallClock
    cameras: CameraPlaces

    @property
    def days(self) -> list[date]:
        """With one to spare at each end, for a log in another time zone."""
        if (start := self.clock.started_at) is None:
            return []
        last = int(self.clock.span_s[1] // 86_400) + 2
        return [start.date() + timedelta(days) for days in range(-1, last + 1)]


def assign_events(
    logs: Mapping[str, Sequence[Irradiation]], cases: Sequence[FilmedCase], offset_s: float
) -> tuple[dict[str, TimedIrradiations], list[str]]:
    """The events of each recording that has any, and notes on the others.

    Args:
        logs: by their paths, whose folders may tell the room or the recording.
        offset_s: added to the logs' times.
    """
    found: dict[str, Counter[_Timed]] = defaultdict(Counter)
    notes: list[str] = []
    unplaced = 0
    for path, events in logs.items():
        in_log: dict[str, Counter[_Timed]] = defaultdict(Counter)
        by_place = defaultdict(list)
        for event in events:
            by_place[event.recording, event.room].append(event)
        for place, own in by_place.items():
            owners: dict[int, str] = {}
            candidates = _candidates(path, *place, cases)
            for recording, index, start_s in _placed(path, own, candidates, offset_s, notes):
                if owners.setdefault(index, recording) != recording:
                    raise UserError(
                        f"{path}: {own[index].start.text} may fall in {owners[index]} or in "
                        f"{recording}. {_SAY_WHERE}"
                    )
                event = own[index]
                in_log[recording][start_s, event.duration_s, float(f"{event.dap_gy_cm2:.6g}")] += 1
            unplaced += len(own) - len(owners)
        for recording, timed in in_log.items():
            found[recording] |= timed  # a system's later reports repeat its earlier events
    if unplaced:
        notes.append(f"Irradiation events that fall in no recording: {unplaced:,}.")
    return {
        name: TimedIrradiations(*np.array([*own.elements()]).T) for name, own in found.items()
    }, notes


def _candidates(
    path: str, recording: str, room: str, cases: Sequence[FilmedCase]
) -> list[FilmedCase]:
    if recording:
        name = match_recording(recording, [case.recording for case in cases])
        return [case for case in cases if case.recording == name]
    if room:
        return [case for case in cases if room.casefold() in _names(case)]
    file = PurePosixPath(path.casefold())
    candidates = list(cases)
    for part in (file.stem, *reversed(file.parent.parts)):
        candidates = [case for case in candidates if part in _names(case)] or candidates
    rooms = {case.room for case in candidates}
    if len(rooms) > 1 and not all(
        is_same_layout(c.cameras, candidates[0].cameras) for c in candidates
    ):
        raise UserError(f"{path} does not say which room it is of. {_SAY_WHERE}")
    return candidates


def _names(case: FilmedCase) -> list[str]:
    return [case.room.casefold(), *case.recording.casefold().split("/")]


def _placed(
    path: str,
    events: Sequence[Irradiation],
    cases: Sequence[FilmedCase],
    offset_s: float,
    notes: list[str],
) -> Iterator[tuple[str, int, float]]:
    """The recording, the event's index and its `time_s`, for each event during one of `cases`."""
    by_day = defaultdict(list)
    for index, event in enumerate(events):
        if len(cases) > 1 and not event.start.dates:
            raise UserError(
                f"{path}: {event.start.text} has no date. Add a `date` or a `recording` column."
            )
        for day in event.start.dates:
            by_day[day].append(index)
    for case in cases:
        near = sorted({index for day in case.days for index in by_day.get(day, ())})
        indices = range(len(events)) if len(cases) == 1 else near
        try:
            times_s = case.clock.seconds([events[index].start for index in indices])
        except UserError as error:
            notes.append(f"{path} is not applied to {case.recording}. {error}")
            continue
        first_s, last_s = case.clock.span_s
        for index, time_s in zip(indices, times_s, strict=True):
            if first_s - events[index].duration_s <= time_s + offset_s <= last_s:
                yield case.recording, index, time_s + offset_s
