"""A paragraph for a paper's methods, from what was really done to its cases."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from scrubtrack_operators.analysis.settings import StudySettings
from scrubtrack_operators.analysis.study.flow import Flow
from scrubtrack_operators.analysis.study.summary import FEWEST_FOR_AN_INTERVAL, RESAMPLES
from scrubtrack_operators.analysis.tables import NEAREST_M


@dataclass(frozen=True)
class Provenance:
    """How one case was measured.

    Attributes:
        models: the networks, in words; None where the input was keypoints.
        self_calibrated: whether the run found its cameras from the people.
        changed: the settings that were not at their defaults, each as `table.key = value`.
        corrections: how many a user made.
        phases: "typed" or "inferred"; None if it has none.
    """

    version: str
    models: str | None
    method: str
    cameras: int
    fps: float
    self_calibrated: bool
    changed: tuple[str, ...]
    settings: StudySettings
    corrections: int
    phases: str | None
    watched_s: float
    has_xray: bool


def methods_paragraph(
    cases: Sequence[Provenance], flow: Flow, *, version: str, by: str | None, near_m: float
) -> str:
    parts = (
        _tracking(cases, version),
        _selection(cases, flow),
        _measures(cases, near_m),
        _statistics(by),
    )
    return " ".join(sentence for part in parts for sentence in part)


def _tracking(cases: Sequence[Provenance], version: str) -> Iterator[str]:
    yield (
        f"People were tracked in 3D with scrubtrack {_each((c.version for c in cases), cases)} "
        f"from {_span(c.cameras for c in cases)} cameras at {_span(c.fps for c in cases)} "
        f"Hz, and the tracks were analysed with version {version}."
    )
    if solved := sum(case.self_calibrated for case in cases):
        yield f"The cameras were calibrated from the people in view{_where(solved, cases)}."
    models = (c.models or "other software" for c in cases)
    yield (
        f"2D poses came from {_each(models, cases)}, and were fused by the "
        f"{_each((f'“{c.method}”' for c in cases), cases)} method."
    )
    if changed := [setting for case in cases for setting in case.changed]:
        yield f"The methods' settings were at their defaults, except {_each(changed, cases)}."
    else:
        yield "The methods' settings were at their defaults."


def _selection(cases: Sequence[Provenance], flow: Flow) -> Iterator[str]:
    watched_s = sum(case.watched_s for case in cases)
    watched = f"{watched_s / 3600:,.1f} h" if watched_s >= 3600 else f"{watched_s / 60:.1f} min"
    reasons = "; ".join(f"{reason}: {count}" for reason, count in flow.left_out.items())
    yield (
        f"Of {_count(len(flow.decisions), 'recording')}, {len(cases)} "
        f"{'was' if len(cases) == 1 else 'were'} included, with {watched} in which enough cameras "
        "had a picture to track people (watched time)"
        + (f"; the others were left out ({reasons})." if reasons else ".")
    )
    if doubtful := [case for case in flow.cases if case.quality == "doubtful"]:
        yield (
            f"The software rated {len(doubtful)} of the included cases doubtful, of which "
            f"{sum(case.accepted for case in doubtful)} had been accepted on review."
        )
    if corrected := sum(case.corrections > 0 for case in cases):
        yield f"Identities or roles were corrected manually in {_count(corrected, 'case')}."


def _measures(cases: Sequence[Provenance], near_m: float) -> Iterator[str]:
    settings = [case.settings for case in cases]
    if ruled := sum(bool(each.roles) for each in settings):
        yield f"Each role went to whoever worked most in its zones{_where(ruled, cases)}."
    phases = Counter(case.phases for case in cases)
    if phases["typed"]:
        yield f"Phases were taken from a log{_where(phases['typed'], cases)}."
    if phases["inferred"]:
        yield f"Phases were inferred from the tracks{_where(phases['inferred'], cases)}."
    yield (
        "A person's position was the middle of their hips after a one-second running median, and "
        "distance walked counted movements of at least "
        f"{_span(s.analysis.min_walk_m for s in settings)} m."
    )
    if any(each.doors for each in settings):
        yield (
            "A crossing was one person passing a door, or appearing or vanishing within "
            f"{_span(s.analysis.door_reach_m for s in settings)} m of it, and crossings within "
            f"{_span(s.analysis.passage_gap_s for s in settings)} s of each other were one passage."
        )
    if any(each.points for each in settings):
        yield f"A person was near a point while their torso was within {near_m:g} m of it."
    if logged := sum(case.has_xray for case in cases):
        yield (
            f"Irradiation events were aligned with the video by time{_where(logged, cases)}. "
            "The exposure index sums their dose-area product over the squared distance from the "
            f"source of scatter to the torso (at least {NEAREST_M:g} m); it is a relative index "
            "that ignores beam angle and shielding."
        )


def _statistics(by: str | None) -> Iterator[str]:
    yield (
        "Rates are per watched time. With the case as the unit, measures are summarised"
        f"{f' by {by}' if by else ''} as medians and quartiles, with 95% percentile bootstrap "
        f"intervals of the median ({RESAMPLES:,} resamples of cases) where there are at least "
        f"{FEWEST_FOR_AN_INTERVAL} cases. No hypothesis was tested."
    )


def _each(values: Iterable[str], cases: Sequence[Provenance]) -> str:
    """The values, each with its number of cases unless all have it."""
    *others, last = (
        value if count == len(cases) else f"{value} ({_count(count, 'case')})"
        for value, count in Counter(values).most_common()
    )
    return f"{', '.join(others)} and {last}" if others else last


def _span(values: Iterable[float]) -> str:
    low, *_, high = 2 * [f"{value:.4g}" for value in sorted(values)]
    return low if low == high else f"{low} to {high}"


def _where(count: int, cases: Sequence[Provenance]) -> str:
    return "" if count == len(cases) else f" in {_count(count, 'case')}"


def _count(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"
