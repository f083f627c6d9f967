"""Who is who among all cameras: pairs of detections are joined into people, the likeliest first."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from statistics import fmean

import numpy as np

from scrubtrack_operators.model.arrays import Floats, Ints
from scrubtrack_operators.survey.cameras.consensus import CameraConsensus, Pair
from scrubtrack_operators.survey.cameras.epipolar import PairMatches
from scrubtrack_operators.survey.solver.adjustment import ImagePoints, Prior, Spread, adjust

NOBODY = -1

_MIN_SIMILARITY = 0.5
_ROBUST_STEPS = 3  # in which a joint sheds the pull of a wrong keypoint
_JOINT_WEIGHT = 0.3  # a person's joints err together, so each is worth less than a point alone


@dataclass(frozen=True, eq=False)
class MatchedPeople:
    """(P, C) `rows` into each camera's bundle, or `NOBODY`, of people whom two or more saw."""

    consensus: CameraConsensus
    rows: Ints

    @classmethod
    def by_rays(cls, consensus: CameraConsensus, tolerance_m: float) -> "MatchedPeople":
        matches = {pair: consensus.matches(pair, tolerance_m) for pair in consensus.pairs}
        return cls.join(consensus, matches)

    @classmethod
    def join(
        cls, consensus: CameraConsensus, matches: Mapping[Pair, PairMatches]
    ) -> "MatchedPeople":
        """Two groups are joined by a best match, if their other pairs are alike too."""
        cameras = len(consensus.corrections)
        similarity: dict[tuple[int, int], float] = {}
        edges: list[tuple[int, int]] = []
        for (one, other), own in matches.items():
            ends = np.column_stack([own.rows[0] * cameras + one, own.rows[1] * cameras + other])
            known = np.isfinite(own.similarity)
            similarity.update(
                zip(map(tuple, ends[known].tolist()), own.similarity[known].tolist(), strict=True)
            )
            edges += map(tuple, ends[own.is_mutual & (own.similarity > _MIN_SIMILARITY)].tolist())
        groups = {end: {end % cameras: end} for edge in edges for end in edge}
        for left, right in sorted(edges, key=similarity.__getitem__, reverse=True):
            first, second = groups[left], groups[right]
            if first.keys().isdisjoint(second):
                pairs = (
                    (first[a], second[b]) if a < b else (second[b], first[a])
                    for a in first
                    for b in second
                )
                if (
                    fmean(similarity[pair] for pair in pairs if pair in similarity)
                    > _MIN_SIMILARITY
                ):
                    first |= second
                    groups |= dict.fromkeys(second.values(), first)
        people = {id(group): group for group in groups.values() if len(group) > 1}
        rows = np.full((len(people), cameras), NOBODY)
        for row, group in zip(rows, people.values(), strict=True):
            row[list(group)] = [end // cameras for end in group.values()]
        return cls(consensus, rows)

    @property
    def moment(self) -> Ints:
        """(P,)"""
        return np.asarray(self._gathered("moment", -1).max(axis=1, initial=0))

    @property
    def weight(self) -> Floats:
        """(P,) as that of `SampledPeople`."""
        return np.asarray(
            self._gathered("weight", 0.0).sum(axis=1) / (self.rows != NOBODY).sum(axis=1)
        )

    def points(self) -> ImagePoints:
        """(P·J,) their joints. Those of a camera that is turned for a while are not used."""
        consensus, moment = self.consensus, self.moment
        xy, velocity = self._gathered("xy", np.nan), self._gathered("velocity", 0.0)
        for camera, own in enumerate(consensus.corrections):
            xy[own.turn_at(consensus.time_s)[moment] >= 0, camera] = np.nan
        people, cameras, joints, _ = xy.shape
        return ImagePoints(
            xy=xy.swapaxes(1, 2).reshape(-1, cameras, 2),
            weight=np.repeat(_JOINT_WEIGHT * np.sqrt(self.weight), joints),
            kind=np.tile(np.arange(joints), people),
            velocity=velocity.swapaxes(1, 2).reshape(-1, cameras, 2),
            phase=np.repeat(phase(consensus.time_s)[moment], joints),
        )

    def joints(self) -> Floats:
        """(P, J, 3) where they are; NaN for a joint that two cameras did not see."""
        cameras = self.consensus.cameras
        xyz = adjust(cameras, self.points(), Prior.about(cameras, Spread()), _ROBUST_STEPS).xyz
        return xyz.reshape(len(self.rows), len(self.consensus.sampler.skeleton), 3)

    def at_most(self, count: int) -> "MatchedPeople":
        return replace(self, rows=self.rows[:: 1 + len(self.rows) // (count + 1)])

    def _gathered(self, column: str, missing: float) -> Floats:
        """(P, C, ...) one column of each camera's `SampledPeople`."""
        parts = []
        for camera, rows in enumerate(self.rows.T):
            own = getattr(self.consensus.bundle(camera).people, column)
            parts.append(np.concatenate([own, np.full((1, *own.shape[1:]), missing)])[rows])
        return np.stack(parts, axis=1)


def phase(time_s: Floats) -> Floats:
    """From -1 at the first time to 1 at the last."""
    return np.interp(time_s, time_s[[0, -1]], [-1, 1]) if len(time_s) else time_s
