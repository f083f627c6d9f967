"""The part of the floor where people are seen. Whoever walks off it has gone out, or may have."""

import numpy as np
from scipy.spatial import ConvexHull

from scrubtrack_operators.fusion.default.offline.track_stats import spread
from scrubtrack_operators.fusion.default.offline.tracklets import Complexes, Tracklets
from scrubtrack_operators.model.arrays import Bools, Floats


class ActivityHull:
    """The convex hull of where tracks began, stayed and ended, if several cameras saw them."""

    def __init__(self, tracklets: Tracklets, *also: Floats) -> None:
        """`also` are further (N, 3) points that count as inside."""
        sure = tracklets[tracklets.stats.backing > 1]
        middle, _, _ = spread(sure.stats.centre)
        places = np.concatenate([sure.first.centre, middle, sure.last.centre, *also])[:, :2]
        self._edges = np.zeros((1, 3))
        if len(places):
            # People in a row span no area, so each place counts as a small triangle.
            corners = places[:, None] + 1e-3 * np.eye(3, 2)
            self._edges = ConvexHull(corners.reshape(-1, 2)).equations

    def excludes(self, places: Complexes, margin_m: float) -> Bools:
        """(N,) which of `places` lie outside by more than `margin_m`."""
        outside = np.zeros(len(places), bool)
        for x, y, offset in self._edges:
            outside |= x * places.real + y * places.imag + offset > margin_m
        return outside
