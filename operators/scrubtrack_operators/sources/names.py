"""What the names of a camera's files say: their order, their numbers and their times."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from datetime import UTC, date, datetime, tzinfo

import numpy as np

from scrubtrack_operators.model.arrays import Floats, Ints

_NUMBER = re.compile(r"([0-9]+)")
_YEAR_FIRST = r"(?<!\d)(20\d\d)[-_./]?(\d\d)[-_./]?(\d\d)"
_YEAR_LAST = r"(?<!\d)(\d\d)([-_.])(\d\d)\2(20\d\d)"
_TIME = (
    r"(?:[ ]at[ ]|[-_T/ ]{0,3})(\d\d|(?<!\d)\d(?!\d))[-_.:h/]?(\d\d)[-_.:m]?(\d\d)"
    r"(?:(?:[.,]|[-_]?(?=(?:\d{3}){1,3}(?!\d)))(\d{1,9}))?(?!\d)"
    r"(Z|\+\d\d:?\d\d)?(?:[-_ \u202f]?([AaPp])[Mm](?![A-Za-z]))?"
)
_DATE_AND_TIME = re.compile(_YEAR_FIRST + _TIME, re.ASCII)
_YEAR_LAST_AND_TIME = re.compile(_YEAR_LAST + _TIME, re.ASCII)
_DATE = re.compile(_YEAR_FIRST + r"(?!\d)", re.ASCII)
# From 2001 to 2033: in seconds with any decimals, or in milliseconds, microseconds or nanoseconds.
_UNIX_TIME = re.compile(r"(?<!\d)(1\d{9})(?:\.(\d{1,9})|((?:\d{3}){1,3}))?(?!\d)", re.ASCII)
# Three numbers, or the last six digits of one. Matches overlap, as a date may look the same.
_TIME_OF_DAY = re.compile(
    r"(?=(?<!\d)(\d\d?)[-_.:h/](\d\d)[-_.:m](\d\d)(?!\d)|(\d\d)(\d\d)(\d\d)(?!\d))", re.ASCII
)
_DEPTH = re.compile(r"(.+)[-_. ]depth", re.IGNORECASE)
DAY_S = 24 * 3600


def depth_label(label: str) -> str | None:
    """`cam1` of `cam1.depth`; None for a name that is not one of depth."""
    return found[1] if (found := _DEPTH.fullmatch(label)) else None


def in_natural_order(names: Iterable[str]) -> list[str]:
    """Sorted as people count, with part2 before part10."""
    return sorted(names, key=lambda name: (_words(name), _numbers(name), name))


def named_alike(names: Sequence[str]) -> list[str]:
    """The largest group of `names` that differ in their numbers alone, in natural order."""
    words = [_words(name) for name in names]
    [(usual, _)] = Counter(words).most_common(1)
    return in_natural_order(name for name, own in zip(names, words, strict=True) if own == usual)


def counter(names: Sequence[str]) -> Ints | None:
    """Each file's number, where the names differ in one number and no two share it."""
    if len({_words(name) for name in names}) > 1:
        return None
    columns = list(zip(*map(_numbers, names), strict=True))
    changing = [column for column in columns if len(set(column)) > 1] or columns[-1:]
    if len(changing) != 1 or len(set(changing[0])) < len(names) or max(changing[0]) >= 2**53:
        return None
    return np.array(changing[0], np.int64)


def start_times(names: Sequence[str]) -> Floats:
    """The first time in each name, in seconds since 1970; NaN where there is none of its own.

    A time without a zone is counted as if it were UTC.
    """
    parts = [_time(name) for name in _with_years_first(names)]
    whole_s: Floats = np.array([whole_s for whole_s, _ in parts])
    digits = [digits for _, digits in parts]
    # What all names share is the session's start, or a serial number.
    if len(names) > 1 and (whole_s == whole_s[0]).all():
        return np.full(len(names), np.nan)
    # In 083015_001 and 084015_002, what looks like milliseconds is a count.
    if len(names) > 1 and all(digits) and np.median(np.diff(list(map(int, digits)))) == 1:
        return whole_s
    return whole_s + np.array([float(f"0.{each}") for each in digits], np.float64)


def zone_in(name: str) -> tzinfo | None:
    """The zone of the time in a name; None for a time as the wall clock showed it."""
    if found := _DATE_AND_TIME.search(name):
        with suppress(ValueError):
            return datetime.strptime(found[8] or "", "%z").tzinfo
        return None
    return UTC if _UNIX_TIME.search(name) else None


def written_time(name: str) -> datetime | None:
    """The date and time that a name spells out. A bare number may be a patient's, and is none."""
    [name] = _with_years_first([name])
    if not _DATE_AND_TIME.search(name) or np.isnan(whole_s := _time(name)[0]):
        return None
    zone = zone_in(name)
    return datetime.fromtimestamp(whole_s, zone or UTC).replace(tzinfo=zone)


def written_date(name: str) -> date | None:
    with suppress(ValueError):
        return date(*map(int, found.groups())) if (found := _DATE.search(name)) else None
    return None


def without_times(label: str) -> str:
    """`cam1` of `cam1_2024-04-12_08-30-15`."""
    for pattern in (_DATE_AND_TIME, _YEAR_LAST_AND_TIME, _UNIX_TIME):
        if len(pieces := pattern.sub("/", label).split("/")) > 1:
            return "_".join(filter(None, (piece.strip("-_. ()[]") for piece in pieces)))
    return label


def times_of_day(names: Sequence[str]) -> Iterator[Floats]:
    """Each way to read a time of day from all `names`, in seconds, running on past midnight.

    A date or a count can be read so too. It takes other evidence to choose a reading.
    """
    for matches in zip(*map(_TIME_OF_DAY.findall, names), strict=False):
        fields = np.array([[int(field) for field in match if field] for match in matches])
        if (fields < (24, 60, 60)).all():
            time_s = fields @ (3600.0, 60.0, 1.0)
            ordered_s = np.sort(time_s)
            pauses_s = np.diff(ordered_s, prepend=ordered_s[-1] - DAY_S)
            yield time_s + DAY_S * (time_s < ordered_s[pauses_s.argmax()])


def _with_years_first(names: Sequence[str]) -> Sequence[str]:
    """27-10-2024 as 2024-10-27, if only one order of day and month suits all the `names`."""
    if not any(map(_YEAR_LAST_AND_TIME.search, names)) or any(map(_DATE_AND_TIME.search, names)):
        return names
    readings = {
        tuple(re.sub(_YEAR_LAST, order, name, count=1) for name in names)
        for order in (r"\4-\3-\1", r"\4-\1-\3")
    }
    valid = [each for each in readings if not any(np.isnan(_time(name)[0]) for name in each)]
    return valid[0] if len(valid) == 1 else names


def _time(name: str) -> tuple[float, str]:
    """Whole seconds, and the digits of the fraction."""
    if found := _DATE_AND_TIME.search(name):
        *day, hour, minute, second, fraction, zone, half = found.groups()
        hours = int(hour) % 12 + 12 * (half in "Pp") if half else int(hour)
        written = f"{'-'.join(day)}T{hours:02}:{minute}:{second}{zone or 'Z'}"
        try:
            return datetime.fromisoformat(written).timestamp(), fraction or ""
        except ValueError:
            return np.nan, ""
    if found := _UNIX_TIME.search(name):
        return float(found[1]), found[2] or found[3] or ""
    return np.nan, ""


def _words(name: str) -> tuple[str, ...]:
    return tuple(_NUMBER.split(_stem(name))[::2])


def _numbers(name: str) -> list[int]:
    return [int(digits) for digits in _NUMBER.findall(_stem(name))]


def _stem(name: str) -> str:
    return (name.rpartition(".")[0] or name).casefold()
