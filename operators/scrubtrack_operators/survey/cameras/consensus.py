"""What the cameras saw at the same moments, and how far each agrees with the others."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from scrubtrack_operators.model.arrays import Bools, Floats
from scrubtrack_operators.model.camera import Camera
from scrubtrack_operators.survey.cameras.corrections import Correction
from scrubtrack_operators.survey.cameras.epipolar import TOLERANCE_M, Bundle, PairMatches, match
from scrubtrack_operators.survey.cameras.samples import MOMENTS, SampledPeople, Sampler
from scrubtrack_operators.survey.cameras.similarity import Similarity

Pair = tuple[int, int]

_NEIGHBOURS = 5  # so that the cost grows with the cameras, and not with their square
_SAME_PLACE = 0.05  # of the rig's size; from one place, any two rays meet
_MAX_CARRY_S = 0.05  # a clock that moves by more gets other pictures
_PASSING = 0.2  # whoever is in one place for less of the time than this has moved


@dataclass(frozen=True, eq=False)
class Support:
    """(T,) at each moment, the support that matches `gave`, and the most that was `possible`."""

    gave: Floats
    possible: Floats

    def __getitem__(self, moments: Bools) -> "Support":
        return Support(self.gave[moments], self.possible[moments])

    @property
    def total(self) -> float:
        return float(self.gave.sum())

    @property
    def share(self) -> float:
        """From 0 for cameras that share nobody to 1 for perfect keypoints of the same people."""
        return self.total / max(float(self.possible.sum()), 1e-9)


@dataclass(frozen=True, eq=False)
class CameraConsensus:
    """What every camera saw at the moments `time_s`, under the corrections made so far.

    Attributes:
        read_by: the corrections under which the pictures of `people` were chosen.
    """

    sampler: Sampler
    time_s: Floats
    corrections: tuple[Correction, ...]
    people: tuple[SampledPeople, ...]
    read_by: tuple[Correction, ...]
    _bundles: dict[int, Bundle] = field(default_factory=dict)

    @classmethod
    def spread(
        cls, sampler: Sampler, corrections: Sequence[Correction], count: int = MOMENTS
    ) -> "CameraConsensus":
        """At up to `count` moments from all of the recording."""
        time_s, own = sampler.moments(corrections, count), tuple(corrections)
        return cls(sampler, time_s, own, sampler.read(own, time_s), own)

    def respread(self, count: int = MOMENTS) -> "CameraConsensus":
        return self.spread(self.sampler, self.corrections, count)

    def at(self, time_s: Floats, *, moving: bool = True) -> "CameraConsensus":
        """The same cameras at other moments. Without velocities, they are quicker to read."""
        people = self.sampler.read(self.corrections, time_s, moving=moving)
        return CameraConsensus(self.sampler, time_s, self.corrections, people, self.corrections)

    def only(self, moments: Bools, most: int = 10**9) -> "CameraConsensus":
        """As if nobody had been seen but at `moments`, or at the `most` of them."""
        seen = np.unique(np.concatenate([own.moment[moments[own.moment]] for own in self.people]))
        chosen = seen[:: 1 + len(seen) // (most + 1)]
        kept = tuple(own[np.isin(own.moment, chosen)] for own in self.people)
        return replace(self, people=kept, _bundles={})

    def amend(self, changes: Mapping[int, Correction]) -> "CameraConsensus":
        """With other corrections for some cameras."""
        corrections = tuple(changes.get(i, own) for i, own in enumerate(self.corrections))
        kept = {index: own for index, own in self._bundles.items() if index not in changes}
        amended = replace(self, corrections=corrections, _bundles=kept)
        is_stale = any(
            own.is_mirrored != was.is_mirrored
            or np.any(np.abs(own.lag.at(self.time_s) - was.lag.at(self.time_s)) > _MAX_CARRY_S)
            for own, was in zip(corrections, self.read_by, strict=True)
        )
        return amended.at(self.time_s) if is_stale else amended

    def keeping(self, cameras: Collection[int]) -> "CameraConsensus":
        """With all other cameras left out."""
        return self.amend(
            {i: self.corrections[i].unused() for i in self.active if i not in cameras}
        )

    def as_calibrated(self, cameras: Iterable[int] | None = None) -> "CameraConsensus":
        """Without what was fitted to `cameras`, or to all."""
        cameras = range(len(self.corrections)) if cameras is None else cameras
        return self.amend({i: replace(self.corrections[i], fitted=None) for i in cameras})

    def transformed(self, similarity: Similarity) -> "CameraConsensus":
        return self.amend(dict(enumerate(map(similarity.correction, self.corrections))))

    @property
    def cameras(self) -> list[Camera]:
        return [own.camera for own in self.corrections]

    def bundle(self, camera: int) -> Bundle:
        """A camera's people as rays, at the moments at which it is used."""
        if camera not in self._bundles:
            own, seen = self.corrections[camera], self.people[camera]
            seen = seen[own.is_used(self.time_s)[seen.moment]].at(own.lag.stamp_s(self.time_s))
            rays = replace(own.camera, rotation=np.eye(3)).rays(seen.xy)
            rays = (rays @ own.rotation_at(self.time_s)[seen.moment]).astype(np.float32)
            self._bundles[camera] = Bundle(own.camera.centre, seen, rays)
        return self._bundles[camera]

    @cached_property
    def active(self) -> list[int]:
        """The cameras that saw anybody while they are used."""
        used = (own.is_used(self.time_s) for own in self.corrections)
        return [i for i, own in enumerate(used) if own[self.people[i].moment].any()]

    def places(self, camera: int) -> float:
        """In how many places it saw people pass. One still figure can be matched with anything."""
        weight = self.people[camera].weight
        return float(weight[weight * min(len(self.time_s), MOMENTS) * _PASSING > 1].sum())

    @cached_property
    def pairs(self) -> list[Pair]:
        """Each active camera with its nearest neighbours."""
        centres = np.array([self.cameras[camera].centre for camera in self.active])
        pairs = set()
        for camera, centre in zip(self.active, centres, strict=True):
            distance = np.linalg.norm(centres - centre, axis=1)
            nearest_first = np.argsort(distance, kind="stable")
            apart = nearest_first[distance[nearest_first] > _SAME_PLACE * distance.max()]
            others = [self.active[each] for each in apart[:_NEIGHBOURS]]
            pairs |= {(min(camera, each), max(camera, each)) for each in others}
        return sorted(pairs)

    def partners(self, camera: int) -> list[int]:
        return [one + other - camera for one, other in self.pairs if camera in (one, other)]

    def matches(self, pair: Pair, tolerance_m: float = TOLERANCE_M) -> PairMatches:
        if (pair, tolerance_m) not in self._matches:
            one, other = map(self.bundle, pair)
            self._matches[pair, tolerance_m] = match(one, other, tolerance_m)
        return self._matches[pair, tolerance_m]

    def support(self, camera: int | None = None, tolerance_m: float = TOLERANCE_M) -> Support:
        """Between `camera` and the others, or among all."""
        own = (pair for pair in self.pairs if camera is None or camera in pair)
        return self.support_of(own, tolerance_m)

    def support_without(self, camera: int) -> Support:
        """Among the other cameras."""
        return self.support_of(pair for pair in self.pairs if camera not in pair)

    def support_of(self, pairs: Iterable[Pair], tolerance_m: float = TOLERANCE_M) -> Support:
        gave, possible = np.zeros((2, len(self.time_s)))
        for pair in pairs:
            matches = self.matches(pair, tolerance_m)
            gave += np.bincount(matches.moment, matches.support, len(gave))
            seen = (self.bundle(camera).people for camera in pair)
            possible += np.minimum(
                *(np.bincount(own.moment, own.weight, len(gave)) for own in seen)
            )
        return Support(gave, possible)

    @cached_property
    def _matches(self) -> dict[tuple[Pair, float], PairMatches]:
        return {}
