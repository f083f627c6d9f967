"""The timeline's head counts against an observer's."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from scrubtrack_operators.evaluation.observers.agreement import LimitsOfAgreement, Proportion
from scrubtrack_operators.evaluation.observers.observed import ObservedRecording
from scrubtrack_operators.model.errors import UserError

_NOT_COUNTED = -1


@dataclass(frozen=True)
class CountedMoment:
    recording: str
    time_s: float
    noted: int
    found: int


@dataclass(frozen=True)
class HeadCountScores:
    """Of the `moments` at which the observer counted and the room was watched.

    Attributes:
        counted: "people", which includes the patient, or "staff".
        unwatched: the other moments, which are not scored.
        misses: the moments at which the two differ.
    """

    counted: str
    moments: int
    unwatched: int
    exact: Proportion
    within_one: Proportion
    mean_absolute_error: float
    agreement: LimitsOfAgreement | None
    misses: tuple[CountedMoment, ...]


def score_head_counts(recordings: Sequence[ObservedRecording], counted: str) -> HeadCountScores:
    moments, unwatched = [], 0
    for own in recordings:
        time_s, noted = own.noted.time_s, own.noted.counts(counted, _NOT_COUNTED)
        found = own.at(counted, time_s)
        is_noted, is_watched = noted != _NOT_COUNTED, np.isfinite(found)
        unwatched += int(np.count_nonzero(is_noted & ~is_watched))
        moments += [
            CountedMoment(own.recording, float(time_s[row]), int(noted[row]), int(found[row]))
            for row in np.flatnonzero(is_noted & is_watched)
        ]
    errors = [moment.found - moment.noted for moment in moments]
    exact, within_one = (
        Proportion.of(sum(abs(e) <= by for e in errors), len(errors)) for by in (0, 1)
    )
    if exact is None or within_one is None:
        raise UserError(recordings[0].nothing_in_time)
    return HeadCountScores(
        counted=counted,
        moments=len(moments),
        unwatched=unwatched,
        exact=exact,
        within_one=within_one,
        mean_absolute_error=float(np.abs(errors).mean()),
        agreement=LimitsOfAgreement.of(errors),
        misses=tuple(moment for moment in moments if moment.found != moment.noted),
    )
