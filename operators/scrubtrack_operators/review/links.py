"""The links between visits that are worth a look, least certain first."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa

from scrubtrack_operators.analysis.corrections import Corrections, PersonAt
from scrubtrack_operators.review.edits import MergePeople, SplitOrDrop
from scrubtrack_operators.review.finding import PersonFinder, person_at

# Two people who were kept apart are shown from this probability of being one.
_LEAST_PROBABILITY = 0.05
# Somebody is better seen a few steps from the door than in it.
_INSIDE_S = 2.0


@dataclass(frozen=True)
class LinkEnd:
    """A moment of a visit, and the person that it is now."""

    person: int
    at: PersonAt


@dataclass(frozen=True)
class Link:
    """Whether the person of `visit` is that of `other`.

    Attributes:
        probability: that they are the same.
        start: where `visit` begins.
    """

    other: LinkEnd
    visit: LinkEnd
    start: PersonAt
    probability: float

    @property
    def is_joined(self) -> bool:
        return self.other.person == self.visit.person

    @property
    def same(self) -> MergePeople:
        return MergePeople(people=(self.other.at, self.visit.at))

    @property
    def different(self) -> SplitOrDrop:
        return SplitOrDrop(action="split", person=self.start)


def open_links(visits: pa.Table, finder: PersonFinder, corrections: Corrections) -> list[Link]:
    """The links in `visits.parquet` that no correction answers yet.

    Either answer is a correction, also where it changes nothing, so that it outlasts a rerun.
    """
    rows, links = visits.sort_by("start_s").to_pylist(), []
    answers = {(own.time_s, own.at) for own in corrections.split}
    answers |= {(own.people[-1].time_s, own.people[-1].at) for own in corrections.merge}
    for index, visit in enumerate(rows):
        earlier = [each for each in rows[:index] if each["person"] == visit["person"]]
        others, probability = earlier, visit["probability"]
        if not earlier and (visit["alternative_probability"] or 0) >= _LEAST_PROBABILITY:
            others = [
                each for each in rows[:index] if each["person"] == visit["alternative_person"]
            ]
            probability = visit["alternative_probability"]
        if others and probability is not None:
            link = _link(others[-1], visit, probability, finder)
            if link and not answers & {(own.time_s, own.at) for own in (link.start, link.visit.at)}:
                links.append(link)
    return sorted(links, key=lambda link: abs(link.probability - 0.5))


def _link(
    other: dict[str, Any], visit: dict[str, Any], probability: float, finder: PersonFinder
) -> Link | None:
    """None where either visit was dropped, or is in no frame that is analysed."""
    before = _near(other, other["end_s"] - _INSIDE_S, finder)
    start, after = (_near(visit, visit["start_s"] + wait_s, finder) for wait_s in (0, _INSIDE_S))
    if before and start and after:
        return Link(before, after, start.at, probability)
    return None


def _near(visit: dict[str, Any], time_s: float, finder: PersonFinder) -> LinkEnd | None:
    tracks = finder.tracks
    first = np.searchsorted(tracks.time_s, visit["start_s"])
    stop = np.searchsorted(tracks.time_s, visit["end_s"], "right")
    rows = first + np.flatnonzero(tracks.person[first:stop] == visit["person"])
    if not len(rows):
        return None
    at = person_at(tracks, rows[np.abs(tracks.time_s[rows] - time_s).argmin()])
    person = finder.who(at)
    return None if person is None else LinkEnd(person, at)
