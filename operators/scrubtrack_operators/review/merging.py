"""Make a change to a text that somebody else has changed too."""

import re
from difflib import SequenceMatcher
from itertools import pairwise
from typing import NamedTuple

_HEADER = re.compile(rb"\s*\[")


class _Hunk(NamedTuple):
    """`lines` take the place of those from `start` to `stop`.

    Attributes:
        opens_table: sorts a new TOML table after the keys that are added to the one above.
    """

    start: int
    stop: int
    opens_table: bool
    lines: list[bytes]


def merge(base: bytes, ours: bytes, theirs: bytes) -> bytes | None:
    """`base` with the changes that led to both others; None if they change the same line."""
    if ours == theirs:
        return ours
    lines = base.splitlines(keepends=True)
    hunks = sorted(_hunks(lines, ours) + _hunks(lines, theirs))
    for first, second in pairwise(hunks):
        if first.stop > second.start:
            return None
        if first.stop == second.start and second.lines and not (first.lines or second.opens_table):
            # One took a table away, and the other added a key to it, which needs the header.
            first.lines.extend([*filter(_HEADER.match, lines[first.start : first.stop])][-1:])
    for hunk in reversed(hunks):
        lines[hunk.start : hunk.stop] = hunk.lines
    return b"".join(lines)


def _hunks(base: list[bytes], changed: bytes) -> list[_Hunk]:
    lines = changed.splitlines(keepends=True)
    steps = SequenceMatcher(None, base, lines, autojunk=False).get_opcodes()
    return [
        _Hunk(start, stop, _opens_table(lines[first:last]), lines[first:last])
        for kind, start, stop, first, last in steps
        if kind != "equal"
    ]


def _opens_table(lines: list[bytes]) -> bool:
    statements = (line for line in lines if line.strip()[:1] not in (b"", b"#"))
    return _HEADER.match(next(statements, b"[")) is not None
