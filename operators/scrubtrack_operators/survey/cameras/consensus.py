"""What the cameras saw at the same moments, and how far each agrees with the others."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from scrubtrack_operators.model.arrays import Bools, Floats, Ints
from scrubtrack_operators.survey.cameras.corrections import Correction
from scrubtrack_operators.survey.cameras.epipolar import TOLERANCE_M, Bundle, PairMatches, match
from scrubtrack_operators.survey.cameras.samples import SampledRays, Sampler

Pair = tuple[int, int]

_NEIGHBOURS = 5  # so that the cost grows with the cameras, and not with their square
_SAME_PLACE = 0.05  # of the rig's size; from one place, any two rays meet


@dataclass(frozen=True, eq=False)
class Agreement:
    """(T,) at each moment, the `support` that matches gave, and the most that was `possible`."""

    support: Floats
    possible: Floats

    def __getitem__(self, moments: Bools) -> "Agreement":
        return Agreement(self.support[moments], self.possible[moments])

    @property
    def share(self) -> float:
        """From 0 for cameras that share nobody to 1 for perfect keypoints of the same people."""
        return float(self.support.sum() / max(self.possible.sum(), 1e-9))


@dataclass(frozen=True, eq=False)
class CameraConsensus:
    """What every camera saw at the moments `time_s`, under the corrections made so far."""

    sampler: Sampler
    time_s: Floats
    corrections: tuple[Correction, ...]
    people: tuple[SampledRays, ...]

    @classmethod
    def read(
        cls, sampler: Sampler, time_s: Floats, corrections: Sequence[Correction]
    ) -> "CameraConsensus":
        """The consensus at `time_s`, or as near as the slow cameras have pictures."""
        return cls.read_exactly(sampler, sampler.nudged(corrections, time_s), corrections)

    @classmethod
    def read_exactly(
        cls, sampler: Sampler, time_s: Floats, corrections: Sequence[Correction]
    ) -> "CameraConsensus":
        return cls(sampler, time_s, tuple(corrections), sampler.read(corrections, time_s))

    def at(self, time_s: Floats) -> "CameraConsensus":
        """The same cameras at other moments."""
        return self.read(self.sampler, time_s, self.corrections)

    def only(self, moments: Ints) -> "CameraConsensus":
        """As if nobody had been seen but at `moments`."""
        kept = tuple(seen[np.isin(seen.moment, moments)] for seen in self.people)
        return replace(self, people=kept)

    def amend(self, camera: int, correction: Correction) -> "CameraConsensus":
        """With another `correction` for one camera."""
        corrections = (*self.corrections[:camera], correction, *self.corrections[camera + 1 :])
        amended = replace(self, corrections=corrections)
        same_pictures = correction.lag == self.corrections[camera].lag
        return amended if same_pictures else amended.at(self.time_s)

    @cached_property
    def bundles(self) -> tuple[Bundle, ...]:
        """Each camera's rays, at the moments at which it is used."""
        bundles = []
        for own, seen in zip(self.corrections, self.people, strict=True):
            seen = seen[own.is_used(self.time_s)[seen.moment]]
            rotation = own.rotation_at(self.time_s)[seen.moment]
            bundles.append(Bundle.aim(seen, rotation, own.camera.centre))
        return tuple(bundles)

    @cached_property
    def active(self) -> list[int]:
        """The cameras that saw anybody."""
        return [camera for camera, own in enumerate(self.bundles) if len(own.people)]

    @cached_property
    def pairs(self) -> list[Pair]:
        """Each active camera with its nearest neighbours."""
        centres = np.array([self.bundles[camera].centre for camera in self.active])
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

    def matches(self, pair: Pair) -> PairMatches:
        if pair not in self._matches:
            self._matches[pair] = match(self.bundles[pair[0]], self.bundles[pair[1]])
        return self._matches[pair]

    def match_partners(
        self, camera: int, bundle: Bundle, tolerance_m: float = TOLERANCE_M
    ) -> list[PairMatches]:
        """How the others would match `camera` if these were its rays."""
        return [match(bundle, self.bundles[each], tolerance_m) for each in self.partners(camera)]

    def support(self, matches: Sequence[PairMatches]) -> Floats:
        """(T,) the evidence that `matches` give at each moment."""
        support = np.zeros(len(self.time_s))
        for each in matches:
            support += np.bincount(each.moment, each.support, len(support))
        return support

    def agreement(self, camera: int | None = None) -> Agreement:
        """Of `camera` with the others, or of all with each other."""
        return self._agreement([pair for pair in self.pairs if camera is None or camera in pair])

    def agreement_without(self, camera: int) -> Agreement:
        """Of the other cameras with each other."""
        return self._agreement([pair for pair in self.pairs if camera not in pair])

    def _agreement(self, pairs: Sequence[Pair]) -> Agreement:
        possible = np.zeros(len(self.time_s))
        for one, other in pairs:
            possible += np.minimum(self._counts[one], self._counts[other])
        return Agreement(self.support([self.matches(pair) for pair in pairs]), possible)

    @cached_property
    def _counts(self) -> list[Floats]:
        seen = (own.people for own in self.bundles)
        return [np.bincount(own.moment, own.weight, len(self.time_s)).astype(float) for own in seen]

    @cached_property
    def _matches(self) -> dict[Pair, PairMatches]:
        return {}
