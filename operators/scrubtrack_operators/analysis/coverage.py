"""When the room was watched. At other times nothing is known, least of all that it was empty."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import BinaryIO

import numpy as np
import pyarrow.parquet as pq

from scrubtrack_operators.model.arrays import OMITTED, Bools, Floats, Ints, Rows
from scrubtrack_operators.model.timeline import is_all_there_is, is_watched, within

_LONGEST_STEP_S = 2.5
_HICCUP_S = 0.5
_ROUNDING_S = 1e-6


@dataclass(frozen=True, eq=False)
class Coverage(Rows):
    """Frames of a recording, in order.

    Attributes:
        frame: (F,) int64.
        time_s: (F,) float64.
        span_s: (F,) the time that the frame stands for: until the next, unless video is missing.
        stretch: (F,) which unbroken stretch of frames it belongs to.
        has_picture: (F, C) which cameras are known to have had one.
        suffices: (F, C) which of those were enough by themselves, as in `is_watched`.
    """

    frame: Ints
    time_s: Floats
    span_s: Floats
    stretch: Ints
    has_picture: Bools
    suffices: Bools

    @classmethod
    def of(
        cls, frame: Ints, time_s: Floats, has_picture: Bools, suffices: Bools = OMITTED
    ) -> "Coverage":
        step_s = np.diff(time_s, append=np.inf)
        usual_s = float(np.median(step_s[:-1])) if len(time_s) > 1 else 1.0
        joined = step_s <= np.clip(3 * usual_s, _HICCUP_S, _LONGEST_STEP_S)
        span_s = np.where(joined, step_s, usual_s if usual_s <= _LONGEST_STEP_S else 1.0)
        stretch = np.cumsum(~joined) - ~joined
        return cls(frame, time_s, span_s, stretch, has_picture, within(has_picture, suffices))

    @classmethod
    def read(
        cls, file: BinaryIO, cameras: int, depth: bool = True, lifts: bool = False
    ) -> "Coverage":
        """The frames in a result's `frames.parquet`, which lists every camera at each.

        Args:
            depth: whether the result's method uses depth.
            lifts: whether it finds people with one camera that has none.
        """
        parquet = pq.ParquetFile(file)
        flags = ["has_picture"]
        if depth and "has_depth" in parquet.schema_arrow.names:
            flags.append("has_depth")
        table = parquet.read(["frame", "time_s", *flags])
        frame, time_s = (np.asarray(table[name])[::cameras] for name in ("frame", "time_s"))
        known, has_picture, *has_depth = (
            np.asarray(column, bool).reshape(-1, cameras)
            for column in (
                table["has_picture"].is_valid(),
                *(table[x].fill_null(False) for x in flags),
            )
        )
        suffices = np.any([lifts & is_all_there_is(has_picture, known), *has_depth], axis=0)
        return cls.of(frame, time_s, has_picture, suffices)

    @cached_property
    def shows_movement(self) -> Bools:
        """(F,) false for a frame that stands alone, as in a time lapse."""
        return np.bincount(self.stretch)[self.stretch] > 1

    def watched(self, rate_hz: float) -> "Coverage":
        """The frames with enough cameras, thinned to `rate_hz` with no loss of `span_s`."""
        seen = self[is_watched(self.has_picture, self.suffices)]
        if not len(seen):
            return seen
        blind_s = seen.time_s[1:] - (seen.time_s + seen.span_s)[:-1]
        broken = np.append(True, (blind_s > _HICCUP_S) | (np.diff(seen.stretch) > 0))
        first = np.flatnonzero(broken | np.append(True, np.diff(tick(seen.time_s, rate_hz)) > 0))
        kept, span_s = seen[first], np.add.reduceat(seen.span_s, first)
        return replace(kept, span_s=span_s, stretch=np.cumsum(broken)[first])


def tick(time_s: Floats, rate_hz: float = 1) -> Ints:
    """The number of whole periods before each time, which may be a rounding error short of one."""
    return np.floor((time_s + _ROUNDING_S) * rate_hz).astype(np.int64)
