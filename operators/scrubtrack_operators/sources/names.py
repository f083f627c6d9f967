"""What the names of a camera's files say: their order, their numbers and their times."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from datetime import datetime

import numpy as np

from scrubtrack_operators.model.arrays import Floats, Ints

_NUMBER = re.compile(r"([0-9]+)")
_DATE_AND_TIME = re.compile(
    r"(?<!\d)(20\d\d)[-_./]?(\d\d)[-_./]?(\d\d)(?:[-_T/ ]|[ ]at[ ])?"
    r"(\d\d)[-_.:h/]?(\d\d)[-_.:m]?(\d\d)(?:[-_.,]?(\d{3}|\d{6}))?(?!\d)(Z|\+\d\d:?\d\d)?",
    re.ASCII,
)
# From 2001 to 2033, in seconds, milliseconds, microseconds or nanoseconds.
_UNIX_TIME = re.compile(r"(?<!\d)(1\d{9})(?:\.?((?:\d{3}){1,3}))?(?!\d)", re.ASCII)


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


def _time(name: str) -> tuple[float, str]:
    """Whole seconds, and the digits of the fraction."""
    if found := _DATE_AND_TIME.search(name):
        *fields, fraction, zone = found.groups()
        try:
            moment = datetime.fromisoformat("{}-{}-{}T{}:{}:{}{}".format(*fields, zone or "Z"))
        except ValueError:
            return np.nan, ""
        return moment.timestamp(), fraction or ""
    if found := _UNIX_TIME.search(name):
        return float(found[1]), found[2] or ""
    return np.nan, ""


def _words(name: str) -> tuple[str, ...]:
    return tuple(_NUMBER.split(_stem(name))[::2])


def _numbers(name: str) -> list[int]:
    return [int(digits) for digits in _NUMBER.findall(_stem(name))]


def _stem(name: str) -> str:
    return (name.rpartition(".")[0] or name).casefold()
