"""How `evaluate` prints its scores against observers' sheets."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from rich.table import Table

from scrubtrack.cli.display import NOTHING, duration, number, table

if TYPE_CHECKING:
    from scrubtrack.api.observers import ObserverScores
    from scrubtrack_operators.evaluation.observers.agreement import LimitsOfAgreement, Proportion
    from scrubtrack_operators.evaluation.observers.doors import DoorEventScores
    from scrubtrack_operators.evaluation.observers.head_counts import HeadCountScores

_MOST_LISTED = 30


def observer_tables(scores: "ObserverScores") -> Iterator[Table]:
    """Where to look in the video again, and then the figures."""
    if disagreements := sorted(_disagreements(scores)):
        title = "Disagreements"
        if len(disagreements) > _MOST_LISTED:
            title += f": {_MOST_LISTED} of {len(disagreements)}; --json has all"
        rows = ((name, duration(at_s), what) for name, at_s, what in disagreements[:_MOST_LISTED])
        yield table(title, ("Recording", "Time", ""), rows, left=(0, 2))
    if doors := scores.doors:
        columns = {"Crossings (people)": doors.crossings, "Passages (openings)": doors.passages}
        title = f"Doors against the observer, within {doors.within_s:g} s"
        yield _side_by_side(title, list(columns), list(map(_door_rows, columns.values())))
    if counts := scores.head_counts:
        heads = [own.counted.title() for own in counts]
        yield _side_by_side(
            "Head counts against the observer", heads, list(map(_count_rows, counts))
        )


def _disagreements(scores: "ObserverScores") -> Iterator[tuple[str, float, str]]:
    if scores.doors:
        for own in scores.doors.crossings.missed:
            yield own.recording, own.time_s, f"missed a crossing {own.direction}"
        for own in scores.doors.crossings.extra:
            yield own.recording, own.time_s, f"found a crossing {own.direction} that was not noted"
    for counts in scores.head_counts:
        for at in counts.misses:
            yield at.recording, at.time_s, f"{counts.counted}: {at.found} found, {at.noted} noted"


def _door_rows(scores: "DoorEventScores") -> dict[str, str]:
    return {
        "Noted": number(scores.noted),
        "Matched": number(scores.matched),
        "Missed": number(len(scores.missed)),
        "Extra": number(len(scores.extra)),
        "Recall (95% CI)": _proportion(scores.recall),
        "Precision (95% CI)": _proportion(scores.precision),
        "Time, s: bias (limits of agreement)": _limits(scores.timing_s),
        "Number per recording: bias (limits)": _limits(scores.per_recording),
    }


def _count_rows(scores: "HeadCountScores") -> dict[str, str]:
    return {
        "Moments": number(scores.moments),
        "Exact (95% CI)": _proportion(scores.exact),
        "Within one (95% CI)": _proportion(scores.within_one),
        "Mean absolute error": f"{scores.mean_absolute_error:.2f}",
        "Bias (limits of agreement)": _limits(scores.agreement),
    }


def _side_by_side(title: str, heads: Sequence[str], columns: Sequence[dict[str, str]]) -> Table:
    return table(title, ("", *heads), ((row, *(own[row] for own in columns)) for row in columns[0]))


def _proportion(own: "Proportion | None") -> str:
    return f"{own.share:.2f} ({own.lower:.2f} to {own.upper:.2f})" if own else NOTHING


def _limits(own: "LimitsOfAgreement | None") -> str:
    return f"{own.bias:+.2f} ({own.lower:+.2f} to {own.upper:+.2f})" if own else NOTHING
