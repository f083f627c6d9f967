"""One verdict on each recording: whether its numbers can be used without a closer look."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from scrubtrack_operators.model.summary import Summary
from scrubtrack_operators.survey.cameras.findings import SurveyReport

QualityName = Literal["doubtful", "good"]

# More time than this without any view distorts a total by more than the tracking's own error.
_MOST_UNWATCHED = 0.1
# A camera may start late or lose a segment. Beyond this, the rig is in effect a smaller one.
_MOST_MISSING = 0.25
# With sound cameras, the rest are people whom one camera alone sees, and things like coats.
_LEAST_MATCHED, _LEAST_CONFIRMED = 0.5, 0.35
# Breaks for each minute that somebody is followed. A few are usual behind equipment.
_MOST_STRAY_ENDS_A_MINUTE, _USUAL_STRAY_ENDS = 2.0, 6
# The median of a team, from shoulders to hips. Adults have about half a metre.
_TRUNK_M = (0.38, 0.66)


@dataclass(frozen=True)
class Quality:
    """Each of the `reasons` for doubt is a sentence or two that ends with the remedy."""

    reasons: tuple[str, ...] = ()

    @property
    def name(self) -> QualityName:
        return "doubtful" if self.reasons else "good"

    @property
    def text(self) -> str | None:
        """The reasons as one cell of a table."""
        return " ".join(self.reasons) or None


def judge(summary: Summary, survey: SurveyReport, *, floor_agrees: bool = True) -> Quality:
    """`floor_agrees` is whether the recording's people stand on the floor of its room."""
    reasons = [*geometry_doubts(summary, survey), *_coverage_doubts(summary, survey)]
    if not floor_agrees:
        reasons.append(
            "Its people do not stand on the floor that the other recordings with this calibration "
            "show. If the cameras were moved, give it a calibration.toml of its own."
        )
    return Quality((*reasons, *_tracking_doubts(summary)))


def geometry_doubts(summary: Summary, survey: SurveyReport) -> Iterator[str]:
    """Reasons to think that positions are wrong, and not only incomplete."""
    yield from survey.doubts
    if summary.trunk_m and not _TRUNK_M[0] <= summary.trunk_m <= _TRUNK_M[1]:
        yield (
            f"People measure {summary.trunk_m:.2f} m from shoulders to hips, where adults have "
            "about 0.5 m. Check the calibration's scale against a measured distance."
        )
    several = sum(own.coverage > 0 for own in summary.cameras) > 1
    if (
        several
        and summary.confirmed_share is not None
        and summary.confirmed_share < _LEAST_CONFIRMED
    ):
        yield (
            f"Only {summary.confirmed_share:.0%} of the people whom a camera saw clearly were seen "
            "by another too. Check the cameras with `scrubtrack calibration check`."
        )


def _coverage_doubts(summary: Summary, survey: SurveyReport) -> Iterator[str]:
    if not summary.frames:
        yield "It has no frames. Check that its files were copied whole."
        return
    if len(summary.cameras) == 1 and summary.has_depth is False:
        yield (
            "One camera misses whoever is hidden from it, and its distances are estimates. Add a "
            "camera, or check the recording against an observer's counts."
        )
    unwatched = summary.unwatched_share or 0
    if unwatched > _MOST_UNWATCHED:
        yield (
            f"For {unwatched:.0%} of its time too few cameras have a picture. Restore the missing "
            "video, or compare only rates for each watched minute."
        )
    left_out = {each.camera for each in survey.cameras if each.verdict == "left out"}
    # Cameras that were started by hand run at different times, and have lost nothing.
    lags_s = [0, *(each.lag_s for each in survey.findings if each.lag_s)]
    staggered = (max(lags_s) - min(lags_s)) / summary.duration_s if summary.duration_s else 0
    for own in summary.cameras:
        # Coverage is no stand-in: it is low too for a slow camera, or one that sees few people.
        missing = own.missing_share or float(own.coverage == 0)
        if missing - max(unwatched, staggered) > _MOST_MISSING and own.camera not in left_out:
            yield (
                f"{own.camera} has no picture for {missing:.0%} of the time. Restore its video, or "
                "take it out of the calibration."
            )


def _tracking_doubts(summary: Summary) -> Iterator[str]:
    if summary.frames and not summary.people:
        yield "Nobody was found. Unless the room was empty, see with `scrubtrack render` why not."
    elif summary.matched_share is not None and summary.matched_share < _LEAST_MATCHED:
        yield (
            f"Only {summary.matched_share:.0%} of the confident detections went into a pose. See "
            "with `scrubtrack render` who is missed, and mask monitors and windows."
        )
    if summary.stray_ends and summary.tracked_s:
        allowed = _USUAL_STRAY_ENDS + _MOST_STRAY_ENDS_A_MINUTE * summary.tracked_s / 60
        if summary.stray_ends > allowed:
            yield (
                f"Tracks begin or end {summary.stray_ends} times in the midst of the room. See "
                "with `scrubtrack render` whether the networks miss people or a clock is wrong."
            )
