"""A camera's clips, laid out in time."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from datetime import tzinfo
from typing import Literal, Self

from scrubtrack_operators.model.arrays import Floats
from scrubtrack_operators.model.timeline import Window
from scrubtrack_operators.sources.video.clip import Clip

Span = tuple[float, float]
ClockKind = Literal["date", "clock time", "stamp", "number"]


@dataclass(frozen=True)
class Placement:
    """Where a clip lies on a longer clock.

    Attributes:
        stretch: the real seconds in one of the clip's own.
    """

    start_s: float
    stretch: float = 1.0

    def times_s(self, own_s: Floats) -> Floats:
        return self.start_s + own_s * self.stretch

    def span_s(self, own_s: Span) -> Span:
        return self.start_s + own_s[0] * self.stretch, self.start_s + own_s[1] * self.stretch

    def window(self, window: Window, duration_s: float) -> Window | None:
        """The part of a clip that `window` holds, in the clip's own times; None if nothing."""
        from_s, until_s = (
            None if edge_s is None else round((edge_s - self.start_s) / self.stretch, 6)
            for edge_s in (window.start_s, window.end_s)
        )
        if (from_s is not None and from_s >= duration_s) or (until_s is not None and until_s <= 0):
            return None
        return Window(
            from_s if from_s is not None and from_s > 0 else None,
            until_s if until_s is not None and until_s < duration_s else None,
        )


@dataclass(frozen=True)
class CameraTimeline:
    """One camera's clips by name, in order, and where each lies.

    Attributes:
        clock: what the times count from. Only timelines of one kind can be compared.
        notes: what was assumed.
        alternative: another reading of the same files, for the other cameras to decide on.
        zone: that of its dates, which then count in UTC. With None they count on the wall clock.
        clocks_changed: whether dates on the wall clock were carried on through a jump of it.
    """

    clips: Mapping[str, Clip]
    placements: Mapping[str, Placement]
    clock: ClockKind
    notes: tuple[str, ...] = ()
    alternative: "CameraTimeline | None" = None
    zone: tzinfo | None = None
    clocks_changed: bool = False

    @property
    def is_named(self) -> bool:
        """Whether its times come from the names of its files."""
        return self.clock in ("date", "clock time")

    @property
    def first_clip(self) -> Clip:
        return next(iter(self.clips.values()))

    @property
    def start_s(self) -> float:
        return self._spans_s[0][0]

    @property
    def end_s(self) -> float:
        return max(end_s for _, end_s in self._spans_s)

    @property
    def length_s(self) -> float:
        return self.end_s - self.start_s

    @property
    def span_pictures(self) -> float:
        """How many pictures it would hold if it had no gaps."""
        return self.length_s * self.fps

    @property
    def fps(self) -> float:
        name = next(iter(self.clips))
        return self.clips[name].fps / self.placements[name].stretch

    @property
    def gaps_s(self) -> list[Span]:
        """Where it is known, undecoded, to have no pictures."""
        within = [
            self.placements[name].span_s(gap_s)
            for name, clip in self.clips.items()
            for gap_s in clip.gaps_s
        ]
        return sorted(within + [(a, b) for a, b in self._boundaries_s if b - a > 0.5 / self.fps])

    @property
    def overlaps_s(self) -> list[Span]:
        return [(b, a) for a, b in self._boundaries_s if a - b > 0.5 / self.fps]

    def noted(self, note: str) -> Self:
        return replace(self, notes=(*self.notes, note))

    def in_zone(self, zone: tzinfo | None, *, clocks_changed: bool = False) -> Self:
        other = self.alternative and self.alternative.in_zone(zone, clocks_changed=clocks_changed)
        return replace(self, zone=zone, clocks_changed=clocks_changed, alternative=other)

    def shifted(self, by_s: float) -> Self:
        placements = {
            name: replace(own, start_s=round(own.start_s + by_s, 6))
            for name, own in self.placements.items()
        }
        return replace(
            self,
            placements=placements,
            alternative=self.alternative and self.alternative.shifted(by_s),
        )

    def stretched(self, factor: float) -> Self:
        """`factor` times as long, from the same start."""
        start_s = self.start_s
        placements = {
            name: Placement(start_s + (own.start_s - start_s) * factor, own.stretch * factor)
            for name, own in self.placements.items()
        }
        return replace(self, placements=placements, alternative=None)

    @property
    def _spans_s(self) -> list[Span]:
        return [self.placements[n].span_s((0, clip.duration_s)) for n, clip in self.clips.items()]

    @property
    def _boundaries_s(self) -> list[Span]:
        """How far the earlier clips reach, and where the next one starts."""
        (_, reach_s), *later = self._spans_s
        boundaries_s = []
        for start_s, end_s in later:
            boundaries_s.append((reach_s, start_s))
            reach_s = max(reach_s, end_s)
        return boundaries_s
