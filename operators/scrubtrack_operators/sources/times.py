"""The times that users type, and the wall clock that turns them into a recording's `time_s`."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date, datetime, time, timedelta, tzinfo
from typing import Self
from zoneinfo import ZoneInfo

from dateutil import parser

from scrubtrack_operators.model.errors import UserError
from scrubtrack_operators.model.timeline import Window

_SECONDS = re.compile(r"([+-]?(?:\d{1,10}(?:[.,]\d*)?|\.\d+)(?:e[+-]?0?\d)?) ?(?:s|secs?)?", re.I)
_THOUSANDS = re.compile(r"[+-]?[1-9]\d{0,2}([.,])\d{3}")
_WITH_COLONS = re.compile(r"([+-]?)(\d{1,5})((?::[0-5]\d){1,2})([.,]\d+)?")
_HAS_HOUR = re.compile(r"\d:\d\d|\d ?[ap]\.?m", re.I)
_YEAR_FIRST = re.compile(r"\d{4}")
_NO_DATE = datetime(1, 1, 1)
_MAX_LENGTH = 60
# A log's times of day may all lie just outside the recording, as when one phase covers it.
_NEAR_S = 600
_FORMS = (
    "Give the time since the recording began, as 750.5 or 0:12:30.5, or a time of day, as "
    "08:30:15 or 2024-04-12 08:30:15"
)

Time = str | float | time | datetime | timedelta


@dataclass(frozen=True)
class TypedTime:
    """The readings of one typed time. `8:30:15` has two: time elapsed, and time of day.

    Attributes:
        dates: what its date may be. 04/12/2024 has two readings too.
    """

    text: str
    elapsed_s: float | None = None
    time_of_day: time | None = None
    dates: tuple[date, ...] = ()


def parse_time(value: Time, decimal: str = ".") -> TypedTime:
    """Raises `ValueError`, with the cause in plain words, for what is no time.

    Args:
        decimal: the file's decimal mark. The other is taken too, unless it may group thousands.
    """
    if isinstance(value, timedelta):
        return TypedTime(str(value), value.total_seconds())
    if isinstance(value, int | float) and abs(value) < 1e10:
        return TypedTime(f"{value:g}", float(value))
    text = " ".join(str(value).replace("\N{MINUS SIGN}", "-").split())
    if found := _SECONDS.fullmatch(text):
        if (grouped := _THOUSANDS.fullmatch(found[1])) and grouped[1] != decimal:
            whole = found[1].replace(grouped[1], "")
            raise ValueError(
                f"{text!r} may mean {whole} s or {int(whole) / 1000:g} s. Write it as {whole} or "
                f"as {found[1].replace(grouped[1], decimal)}"
            )
        return TypedTime(text, float(found[1].replace(",", ".")))
    if found := _WITH_COLONS.fullmatch(text):
        return _with_colons(found)
    try:
        return _with_calendar(text)
    except (ValueError, ArithmeticError):
        raise ValueError(f"{text[:_MAX_LENGTH]!r} is not a time. {_FORMS}") from None


def _with_colons(found: re.Match[str]) -> TypedTime:
    """5:10 is minutes and seconds, or ten past five. A sign leaves only the time elapsed."""
    sign, first, rest, fraction = found.groups("")
    fields = [int(first), *map(int, rest[1:].split(":"))]
    part_s = float(f"0.{fraction[1:]}")
    elapsed_s = sum(field * 60**power for power, field in enumerate(reversed(fields))) + part_s
    if sign or fields[0] > 23 or (fraction and len(fields) == 2):
        return TypedTime(found[0], -elapsed_s if sign == "-" else elapsed_s)
    hour, minute, second = (*fields, 0)[:3]
    return TypedTime(found[0], elapsed_s, time(hour, minute, second, int(part_s * 1e6)))


def _with_calendar(text: str) -> TypedTime:
    if len(text) > _MAX_LENGTH or not _HAS_HOUR.search(text):
        raise ValueError(text)
    readings = [
        parser.parse(text, default=_NO_DATE, dayfirst=day_first, tzinfos=lambda _, offset: offset)
        for day_first in ((False,) if _YEAR_FIRST.match(text) else (False, True))
    ]
    dates = {each.date() for each in readings} - {_NO_DATE.date()}
    if any(each.year == _NO_DATE.year for each in dates):
        raise ValueError(text)
    return TypedTime(text, None, readings[0].timetz(), tuple(sorted(dates)))


def wall_time(shown_s: float) -> datetime:
    """What a clock shows, from its seconds since it showed 1970."""
    return datetime(1970, 1, 1) + timedelta(seconds=shown_s)


@dataclass(frozen=True)
class WallClock:
    """How a recording's `time_s` relates to the clock on the room's wall.

    Attributes:
        started_at: the moment of `time_s` 0, if it is known. It has an offset if that is known.
        timezone: the room's, such as Europe/Berlin, if it is set.
        span_s: the times of the recording's start and end.
        clocks_changed: whether summer time began or ended meanwhile, in a zone that is not set.
    """

    started_at: datetime | None = None
    timezone: str | None = None
    span_s: tuple[float, float] = (0, 0)
    clocks_changed: bool = False

    def at(self, time_s: float) -> datetime | None:
        """What the wall clock showed at `time_s`; None if that is not known."""
        if self.started_at is None or self.clocks_changed:
            return None
        if self.started_at.tzinfo is None:
            return self.started_at + timedelta(seconds=time_s)
        return datetime.fromtimestamp(self.started_at.timestamp() + time_s, self._zone)

    def seconds(self, times: Sequence[TypedTime], *, strict: bool = True) -> list[float]:
        """The `time_s` of times that were typed together, as in one file.

        Those like 8:30:15 are all read in one way: the one that falls in the recording.

        Args:
            strict: whether to refuse them if both ways do. Otherwise they are times elapsed.
        """
        by_clock = self._are_times_of_day(times, strict)
        return [
            each.elapsed_s
            if each.elapsed_s is not None and not (by_clock and each.time_of_day is not None)
            else self._clock_s(each)
            for each in times
        ]

    @property
    def _zone(self) -> tzinfo | None:
        if self.timezone:
            return ZoneInfo(self.timezone)
        return self.started_at.tzinfo if self.started_at else None

    def _are_times_of_day(self, times: Sequence[TypedTime], strict: bool) -> bool:
        either = [t for t in times if t.elapsed_s is not None and t.time_of_day is not None]
        if not either or any(t.time_of_day is None and ":" in t.text for t in times):
            return False
        if any(each.elapsed_s is None for each in times):
            return True
        if self.started_at is None:
            return False
        elapsed_s = [each.elapsed_s or 0 for each in either]
        clock_s = [self._readings_s(each)[0] for each in either]
        elapsed_miss_s, clock_miss_s = (min(map(self._miss_s, own)) for own in (elapsed_s, clock_s))
        # A mixed log, as of 08:30:10 and 08:45, has times that can't be elapsed ones.
        worst_s = [max(map(self._miss_s, own)) for own in (elapsed_s, clock_s)]
        if worst_s[0] > self.span_s[1] + worst_s[1] + _NEAR_S:
            return True
        if strict and elapsed_miss_s == 0 and clock_miss_s < _NEAR_S and elapsed_s != clock_s:
            example = max(either, key=lambda each: each.elapsed_s or 0).text
            raise UserError(
                f"{example} may be the time since the recording began or the time of day, as it "
                f"began at {self.started_at:%H:%M:%S}. For the first, give seconds or write "
                f"+{example}. For the second, write {self.started_at:%Y-%m-%d} {example}."
            )
        return clock_miss_s < elapsed_miss_s

    def _clock_s(self, typed: TypedTime) -> float:
        self._require_comparable(typed)
        nearest_s, *others_s = self._readings_s(typed)
        if others_s and self._miss_s(others_s[0]) == 0:
            raise UserError(
                f"The clock showed {typed.text} twice during the recording. Give seconds, or add "
                "the date and the offset from UTC, as in 2024-10-27 02:30:00+02:00."
            )
        return nearest_s

    def _require_comparable(self, typed: TypedTime) -> None:
        if self.started_at is None:
            raise UserError(
                f"{typed.text} is a time of day, and nothing tells when the recording began. Set "
                "started_at in [input], as in started_at = 2024-04-12 08:30:15, and run it again."
            )
        offset = self.started_at.utcoffset()
        if typed.time_of_day is not None and typed.time_of_day.tzinfo:
            is_known = offset is not None
        else:
            # A start in UTC, as computers write it, says nothing of the room's clock.
            is_known = bool(self.timezone) or (offset != timedelta(0) and not self.clocks_changed)
        if not is_known:
            raise UserError(
                f"{typed.text} can't be placed in the recording without the room's time zone. Set "
                'timezone in [input], as in timezone = "Europe/Berlin", and run it again.'
            )

    def _readings_s(self, typed: TypedTime) -> list[float]:
        """Each `time_s` at which the clock showed it, with those in the recording first."""
        start, shown = self.started_at, typed.time_of_day
        assert start is not None
        assert shown is not None
        days = typed.dates or [start.date() + timedelta(days) for days in range(-1, 3)]
        zone = start.tzinfo and (shown.tzinfo or self._zone)
        moments = [
            datetime.combine(day, shown, zone).replace(fold=n) for day in days for n in (0, 1)
        ]
        readings_s = {
            each.timestamp() - start.timestamp() if zone else (each - start).total_seconds()
            for each in moments
        }
        return sorted((round(each, 6) for each in readings_s), key=self._miss_s)

    def _miss_s(self, time_s: float) -> float:
        return max(self.span_s[0] - time_s, time_s - self.span_s[1], 0)


@dataclass(frozen=True)
class TypedWindow:
    """`--start` and `--end`. Times of day make another `Window` of each recording."""

    start: TypedTime | None = None
    end: TypedTime | None = None

    @classmethod
    def parse(cls, start: Time | None, end: Time | None) -> Self:
        typed = []
        for option, value in (("--start", start or None), ("--end", end)):
            try:
                typed.append(None if value in (None, math.inf) else parse_time(value or 0))
            except ValueError as error:
                raise UserError(f"{option}: {error}.") from None
        start_s, end_s = (each.elapsed_s if each else None for each in typed)
        if not 0 <= (start_s or 0) < (math.inf if end_s is None else end_s):
            raise UserError("--start must be 0 or later, and --end must be after it.")
        return cls(None if start_s == 0 else typed[0], typed[1])

    def on(self, clock: WallClock) -> Window:
        """What fits both as time elapsed and as time of day is time elapsed."""
        given = [each for each in (self.start, self.end) if each]
        seconds = dict(zip(given, clock.seconds(given, strict=False), strict=True))
        start_s, end_s = (seconds[each] if each else None for each in (self.start, self.end))
        return Window(start_s if start_s and start_s > 0 else None, end_s)
