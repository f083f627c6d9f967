"""One recording's analysis beside what an observer noted of it."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from scrubtrack_operators.analysis.settings import StudySettings
from scrubtrack_operators.analysis.study.case import floats
from scrubtrack_operators.evaluation.observers.sheet import ObserverRows
from scrubtrack_operators.model.arrays import Floats


@dataclass(frozen=True)
class ObservedRecording:
    """`events` and `timeline` are the tables of these names, which were made with `settings`."""

    recording: str
    noted: ObserverRows
    events: pa.Table
    timeline: pa.Table
    settings: StudySettings

    def at(self, column: str, time_s: Floats) -> Floats:
        """(N,) a column of the timeline at some times; NaN where the room was not watched."""
        seconds, wanted = floats(self.timeline["time_s"]), np.floor(time_s)
        row = np.where(np.isin(wanted, seconds), np.searchsorted(seconds, wanted), -1)
        return np.asarray(np.append(floats(self.timeline[column]), np.nan)[row])

    @property
    def nothing_in_time(self) -> str:
        """The message for a sheet none of whose times can be scored."""
        first, (start_s, end_s) = self.noted.rows[0], self.noted.clock.span_s
        return (
            f"{first.where}: neither {first['time']} nor any other time of the sheet falls in "
            f"watched video. {self.recording} runs from {start_s:g} s to {end_s:g} s."
        )
