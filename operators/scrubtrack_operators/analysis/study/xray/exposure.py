"""The beam of each case of a study."""

from collections.abc import Mapping, Sequence

from scrubtrack_operators.analysis.study.case import CaseTables
from scrubtrack_operators.analysis.study.xray.assignment import FilmedCase, assign_events
from scrubtrack_operators.analysis.study.xray.beam import Beam
from scrubtrack_operators.analysis.study.xray.log import Irradiation
from scrubtrack_operators.model.errors import UserError


class CohortBeams:
    """Gives each case its events, and keeps count of the cases that can't have any.

    Args:
        logs: by their paths.
        point: the name of the source of scatter; None where each room has only one point.
        offset_s: added to the logs' times.
    """

    def __init__(
        self,
        logs: Mapping[str, Sequence[Irradiation]],
        cases: Sequence[FilmedCase],
        point: str | None,
        offset_s: float,
    ) -> None:
        self._point = point
        self._events, self._notes = assign_events(logs, cases, offset_s)
        self._undated = {case.recording for case in cases if case.clock.started_at is None}
        self._lacking: dict[str, list[str]] = {}
        if logs and not self._events:
            raise UserError(f"No irradiation event falls in a recording. {self._why(logs, cases)}")

    @property
    def notes(self) -> list[str]:
        return self._notes + [
            f"No exposure is given where {cause}: {', '.join(sorted(names))}."
            for cause, names in self._lacking.items()
        ]

    def of(self, recording: str, case: CaseTables) -> Beam | None:
        """None where exposure is unknown. A log may simply lack the case, so that is never 0."""
        wanted = self._point and self._point.casefold()
        points = [name for name in case.settings.points if wanted in (None, name.casefold())]
        if len(points) > 1:
            raise UserError(
                f"{recording} has the points {', '.join(points)}. Name the one from which scatter "
                "comes with --xray-point."
            )
        if not points:
            cause = f"[points] has no {self._point or 'source of scatter'}"
        elif recording in self._events:
            return Beam.of(self._events[recording], case.time_s, points[0])
        elif recording in self._undated:
            cause = "nothing tells when the recording began (set started_at in [input])"
        else:
            cause = "the logs have no event"
        self._lacking.setdefault(cause, []).append(recording)
        return None

    def _why(self, logs: Mapping[str, Sequence[Irradiation]], cases: Sequence[FilmedCase]) -> str:
        if len(self._notes) > 1:
            return self._notes[0]
        dated = next((case for case in cases if case.clock.started_at), None)
        if dated is None:
            return (
                "Nothing tells when the recordings began: set started_at in [input], and run again."
            )
        event = next(event for events in logs.values() for event in events)
        return (
            f"The first is at {event.start.text} {event.recording or event.room}".rstrip()
            + f", and {dated.recording} began at {dated.clock.started_at:%Y-%m-%d %H:%M:%S}."
        )
