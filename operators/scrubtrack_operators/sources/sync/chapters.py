"""Cameras that cut each take into chapters of one size, and number both in the file's name."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from scrubtrack_operators.model.errors import UserError
from scrubtrack_operators.sources.video.file import Video

# How each is named, and the number of a take's first chapter. A name without one is that chapter.
_CONVENTIONS = (
    (re.compile(r"G[HX](?P<chapter>\d\d)(?P<take>\d{4})\.\w+$", re.I), 1),  # GoPro, from HERO6
    (re.compile(r"(GOPR|GP(?P<chapter>\d\d))(?P<take>\d{4})\.\w+$", re.I), 0),  # older GoPros
    (re.compile(r"DJI_(?P<take>\d{4})_(?P<chapter>\d{3})\.\w+$", re.I), 1),
)
# Metadata gives whole seconds.
_ROUNDING_S = 2.0


@dataclass(frozen=True, order=True)
class Chapter:
    """A file's place: the number of its take, and how many chapters of that come before it."""

    take: int
    index: int
    name: str


def chapters_of(names: Sequence[str]) -> list[Chapter] | None:
    """The files in order, if they all follow one convention and no two have one place."""
    for pattern, first in _CONVENTIONS:
        chapters = sorted(
            Chapter(int(found["take"]), int(found["chapter"] or first) - first, name)
            for name in names
            if (found := pattern.search(name))
        )
        if len({(each.take, each.index) for each in chapters}) == len(names):
            return chapters
    return None


def chapter_starts_s(
    camera: str, chapters: Sequence[Chapter], videos: Mapping[str, Video], notes: list[str]
) -> list[float]:
    """When each began, counted from the start of the first take. `videos` are the readable."""
    readable = [(each, video) for each in chapters if (video := videos.get(each.name))]
    last_index = {each.take: each.index for each in chapters}
    full_s = [video.duration_s for each, video in readable if each.index < last_index[each.take]]
    starts_s, take_starts = dict[str, float](), dict[int, tuple[float, Video]]()
    end_s, take, expected = 0.0, chapters[0].take, 0
    for chapter, video in readable:
        if chapter.take != take:
            take, expected = chapter.take, 0
        if lost := chapter.index - expected:
            if not full_s:
                raise UserError(
                    f"A chapter of {camera} before {chapter.name} is missing or can't be read, and "
                    "nothing tells how long it was. Copy it from the camera's card again."
                )
            end_s += lost * max(full_s)
            notes.append(f"Each missing chapter of {camera} is taken to last {max(full_s):.4g} s.")
        if take not in take_starts:
            if take_starts:
                end_s = _next_take_s(camera, end_s, take_starts[max(take_starts)], video, notes)
            take_starts[take] = end_s, video
        starts_s[chapter.name] = end_s
        end_s, expected = end_s + video.duration_s, chapter.index + 1
    return [starts_s.get(each.name, 0.0) for each in chapters]


def _next_take_s(
    camera: str, end_s: float, before: tuple[float, Video], video: Video, notes: list[str]
) -> float:
    """The camera was stopped between two takes. Its own clock, even if wrong, tells how long."""
    before_s, earlier, later = before[0], before[1].stated_start, video.stated_start
    if earlier and later:
        start_s = before_s + later.timestamp() - earlier.timestamp()
        if start_s > end_s - _ROUNDING_S:
            return max(start_s, end_s)
    notes.append(
        f"{camera} has several takes, and nothing tells how long it paused between them, so each "
        "is taken to follow on. If it did pause, give each take a recording of its own."
    )
    return end_s
