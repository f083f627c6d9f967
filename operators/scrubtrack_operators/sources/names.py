"""What the names of a camera's files say: their order, their numbers and their times."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime

import numpy as np

from scrubtrack_operators.model.arrays import Floats, Ints

_NUMBER = re.compile(r"([0-9]+)")
_DATE_AND_TIME = re.compile(
    r"(?<!\d)(20\d\d)[-_./]?(\d\d)[-_./]?(\d\d)(?:[ ]at[ ]|[-_T/ ]{0,3})"
    r"(\d\d|(?<!\d)\d(?!\d))[-_.:h/]?(\d\d)[-_.:m]?(\d\d)"
    r"(?:(?:[.,]|[-_]?(?=(?:\d{3}){1,3}(?!\d)))(\d{1,9}))?(?!\d)"
    r"(Z|\+\d\d:?\d\d)?(?:[-_ \u202f]?([AaPp])[Mm](?![A-Za-z]))?",
    re.ASCII,
)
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
    """The first time in each name, in seconds since 1970; NaN where there is none of its own."""
    parts = [_time(name) for name in names]
    whole_s: Floats = np.array([whole_s for whole_s, _ in parts])
    digits = [digits for _, digits in parts]
    # What all names share is the session's start, or a serial number.
    if len(names) > 1 and (whole_s == whole_s[0]).all():
        return np.full(len(names), np.nan)
    # In 083015_001 and 084015_002, what looks like milliseconds is a count.
    if len(names) > 1 and all(digits) and np.median(np.diff(list(map(int, digits)))) == 1:
        return whole_s
    return whole_s + np.array([float(f"0.{each}") for each in digits], np.float64)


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


def _time(name: str) -> tuple[float, str]:
    """Whole seconds, and the digits of the fraction."""
    if found := _DATE_AND_TIME.search(name):
        *date, hour, minute, second, fraction, zone, half = found.groups()
        hours = int(hour) % 12 + 12 * (half in "Pp") if half else int(hour)
        written = f"{'-'.join(date)}T{hours:02}:{minute}:{second}{zone or 'Z'}"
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
