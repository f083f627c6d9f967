"""What a correction was first applied to, so that after a rerun it cannot hit somebody else."""

from typing import Self

import numpy as np

from scrubtrack_operators.analysis.anchors import Anchor
from scrubtrack_operators.analysis.coverage import Coverage
from scrubtrack_operators.analysis.tracks import Tracks, run_starts
from scrubtrack_operators.model.arrays import Floats, Ints
from scrubtrack_operators.model.settings import Section

_SAMPLES = 24
_WITHIN_S = 1.0
_WITHIN_M = 0.5


class Target(Section):
    """An outline of a piece of a track.

    Attributes:
        anchor: the floor frame in which the correction was typed.
        watched_s: the first and the last time of the result that it was in.
        sample_s, away_m: some of its times, and how far it then was from the correction's place.
            Unlike places, these hold in any floor frame.
    """

    anchor: Anchor
    watched_s: tuple[float, float]
    start_s: float
    end_s: float
    duration_s: float
    sample_s: tuple[float, ...]
    away_m: tuple[float, ...]

    @classmethod
    def of(cls, tracks: Tracks, rows: Ints, at: Floats, anchor: Anchor, watched: Coverage) -> Self:
        sample = rows[np.unique(np.linspace(0, len(rows) - 1, _SAMPLES).round().astype(int))]
        return cls(
            anchor=anchor,
            watched_s=watched.time_s[[0, -1]].tolist(),
            start_s=tracks.time_s[rows[0]],
            end_s=tracks.time_s[rows[-1]],
            duration_s=tracks.span_s[rows].sum(),
            sample_s=tracks.time_s[sample].round(3).tolist(),
            away_m=np.linalg.norm(tracks.place[sample] - at, axis=1).round(2).tolist(),
        )

    def share_on(self, tracks: Tracks, rows: Ints, at: Floats, watched: Coverage) -> float:
        """How much of it `rows` of `tracks` follow, as far as the room was `watched` this time."""
        sample_s, time_s = np.array(self.sample_s), tracks.time_s[rows]
        nearest = rows[np.searchsorted((time_s[1:] + time_s[:-1]) / 2, sample_s)]
        off_m = np.abs(np.linalg.norm(tracks.place[nearest] - at, axis=1) - self.away_m)
        follows = (np.abs(tracks.time_s[nearest] - sample_s) <= _WITHIN_S) & (off_m <= _WITHIN_M)
        counts = (watched.time_s[0] <= sample_s) & (sample_s <= watched.time_s[-1])
        return float(follows[counts].mean()) if counts.any() else 1.0

    def visits_in(self, tracks: Tracks, rows: Ints) -> Ints:
        """Those of `rows` whose unbroken runs it lasted into."""
        run = np.cumsum(run_starts(0 * rows, tracks.frame_index[rows], tracks.stretch[rows]))
        time_s = tracks.time_s[rows]
        during = (self.start_s - _WITHIN_S <= time_s) & (time_s <= self.end_s + _WITHIN_S)
        return rows[np.isin(run, run[during])]

    def comparable_s(self, tracks: Tracks, rows: Ints) -> float:
        """The time of `rows` within that of its own result, which may have been a partial one."""
        time_s = tracks.time_s[rows]
        within = (self.watched_s[0] <= time_s) & (time_s <= self.watched_s[1])
        return float(tracks.span_s[rows][within].sum())
