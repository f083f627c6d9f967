"""Which recordings are cases of the study, and why the others are left out."""

from collections import Counter
from dataclasses import dataclass
from enum import StrEnum

import pyarrow as pa

_SCHEMA = pa.schema(
    {
        "recording": pa.string(),
        "included": pa.bool_(),
        "reason": pa.string(),
        "detail": pa.string(),
        "quality": pa.string(),
        "accepted": pa.bool_(),
        "not_in_sheet": pa.bool_(),
    }
)


class Exclusion(StrEnum):
    """Why a recording is left out, in the order in which that is decided."""

    FAILED = "tracking failed"
    UNFINISHED = "tracking unfinished"
    NOT_ANALYSED = "analysis failed"
    BY_REVIEW = "excluded on review"
    PARTIAL = "only a part was tracked"
    DOUBTFUL = "doubtful quality"
    NOT_WATCHED = "no usable video"


@dataclass(frozen=True)
class CaseDecision:
    """What became of one recording.

    Attributes:
        left_out: None for a case of the study.
        accepted: whether it is a case only because a user said so.
        detail: the error, the reasons for doubt, or what the user gave as their reason.
    """

    recording: str
    left_out: Exclusion | None
    quality: str | None = None
    accepted: bool = False
    detail: str | None = None


def decide(
    recording: str,
    *,
    quality: str | None,
    doubts: str | None,
    is_partial: bool,
    watched_s: float,
    include: bool | None,
    include_reason: str | None,
    include_doubtful: bool,
) -> CaseDecision:
    """For a recording with an analysis. `include` is the user's verdict on it, if they gave one."""
    is_doubtful = quality == "doubtful"
    if include is False:
        return CaseDecision(recording, Exclusion.BY_REVIEW, quality, detail=include_reason or None)
    if is_partial and not include:
        return CaseDecision(recording, Exclusion.PARTIAL, quality)
    if is_doubtful and not (include or include_doubtful):
        return CaseDecision(recording, Exclusion.DOUBTFUL, quality, detail=doubts)
    if not watched_s:
        return CaseDecision(recording, Exclusion.NOT_WATCHED, quality)
    accepted = bool(include) and (is_partial or is_doubtful)
    return CaseDecision(recording, None, quality, accepted, include_reason or doubts)


@dataclass(frozen=True)
class Flow:
    """From all recordings to the groups, as a paper's flow diagram shows it.

    Attributes:
        groups: the number of cases in each.
        unmatched_rows: those of the sheet of cases that name no recording.
        without_row: the recordings that the sheet lacks.
    """

    decisions: tuple[CaseDecision, ...]
    groups: dict[str, int]
    unmatched_rows: tuple[str, ...] = ()
    without_row: tuple[str, ...] = ()

    @property
    def cases(self) -> list[CaseDecision]:
        return [each for each in self.decisions if each.left_out is None]

    @property
    def left_out(self) -> dict[Exclusion, int]:
        counts = Counter(each.left_out for each in self.decisions)
        return {reason: counts[reason] for reason in Exclusion if counts[reason]}

    @property
    def table(self) -> pa.Table:
        """A row for each recording."""
        rows = [
            (
                each.recording,
                each.left_out is None,
                each.left_out,
                each.detail,
                each.quality,
                each.accepted,
                each.recording in self.without_row,
            )
            for each in self.decisions
        ]
        return pa.table(list(map(list, zip(*rows, strict=True))), schema=_SCHEMA)
