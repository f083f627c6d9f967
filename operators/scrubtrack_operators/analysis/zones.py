"""Visits to an area of the floor."""

from collections.abc import Sequence

import numpy as np
import shapely

from scrubtrack_operators.analysis.hysteresis import latch, runs
from scrubtrack_operators.analysis.settings import AnalysisSettings, Spot
from scrubtrack_operators.model.arrays import Floats


class Zone:
    """A polygon that is entered `margin_m` inside its edge, and left as far outside."""

    def __init__(self, corners: Sequence[Spot], settings: AnalysisSettings) -> None:
        self._area = shapely.Polygon(corners)
        core = self._area.buffer(-settings.margin_m)
        self._core = self._area if core.is_empty else core
        self._surround = self._area.buffer(settings.margin_m)
        self._min_visit_s = settings.min_visit_s
        shapely.prepare([self._area, self._core, self._surround])

    def visits(self, place: Floats, span_s: Floats) -> list[slice]:
        """The stays along an unbroken path (N, 2), whose places each last for `span_s`."""
        x, y = place.T
        state = latch(
            shapely.contains_xy(self._core, x, y), ~shapely.contains_xy(self._surround, x, y)
        )
        # Somebody first seen near the edge stays on their side of it until they clearly move.
        inside = np.where(state == 0, shapely.contains_xy(self._area, *place[0]), state > 0)
        return [stay for stay in runs(inside) if span_s[stay].sum() >= self._min_visit_s - 1e-6]
