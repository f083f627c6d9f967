"""A colour clip, each of whose pictures has the depth that was taken nearest to it in time."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from typing import Self, cast

import numpy as np

from scrubtrack_operators.model.arrays import Floats
from scrubtrack_operators.model.depth import DepthPicture
from scrubtrack_operators.model.errors import UserError
from scrubtrack_operators.model.pictures import Picture
from scrubtrack_operators.model.timeline import Window
from scrubtrack_operators.sources.sync.camera_timeline import CameraTimeline, Placement
from scrubtrack_operators.sources.video.clip import Clip, Size, turned
from scrubtrack_operators.sources.video.depth import DepthClip

# In this time a walker moves by about as much as depth errs.
_NEAR_ENOUGH_S = 0.036
_SHAPE_TOLERANCE = 0.01

_Timed = tuple[float, DepthPicture]


@dataclass(frozen=True)
class Overlay:
    """Some depth, as it lies on a colour clip.

    Attributes:
        placement: on the colour clip's own clock.
        turns: the quarter turns anticlockwise that stand it as the colour stands.
    """

    clip: DepthClip
    placement: Placement
    turns: int

    @classmethod
    def of(cls, depth: DepthClip, placement: Placement, colour: Clip, name: object) -> Self:
        """Depth with no rotation tag is turned with its colour, unless its shape says not to."""
        for turns in (0,) if depth.turns else (colour.turns, 0):
            width, height = turned(depth.size, turns)
            if abs(width * colour.size[1] / (height * colour.size[0]) - 1) <= _SHAPE_TOLERANCE:
                return cls(depth, placement, turns)
        raise UserError(
            f"{name} is {depth.size[0]}×{depth.size[1]} and its colour is {colour.size[0]}×"
            f"{colour.size[1]}, which is another shape, so the two can't be aligned pixel for "
            "pixel. Register the depth to the colour camera, as the sensor's own software does."
        )

    def pictures(self, window: Window, threads: int) -> Iterator[_Timed]:
        if part := self.placement.window(window, self.clip.duration_s):
            for own_s, picture in self.clip.unread(part.start_s or 0, part.end_s, threads):
                time_s = self.placement.start_s + own_s * self.placement.stretch
                yield time_s, DepthPicture(partial(self._turned, picture))

    def _turned(self, picture: DepthPicture) -> Floats | None:
        return None if picture.depth_m is None else np.rot90(picture.depth_m, self.turns)


def overlays_on(
    colour: Clip, placement: Placement, depth: CameraTimeline, name: object
) -> dict[str, Overlay]:
    """Those of the clips of `depth`, by name, that were taken while `colour` was."""
    start_s, end_s = placement.span_s((0, colour.duration_s))
    overlays = {}
    for clip_name, clip in depth.clips.items():
        own = depth.placements[clip_name]
        from_s, until_s = own.span_s((0, clip.duration_s))
        if from_s < end_s and start_s < until_s:
            within = Placement(
                round((own.start_s - start_s) / placement.stretch, 6),
                round(own.stretch / placement.stretch, 9),
            )
            overlays[clip_name] = Overlay.of(cast(DepthClip, clip), within, colour, name)
    return overlays


@dataclass(frozen=True)
class Registered:
    """A `Clip` with the pictures and the times of `colour`. `depth` is in order of time."""

    colour: Clip
    depth: tuple[Overlay, ...]

    @property
    def size(self) -> Size:
        return self.colour.size

    @property
    def turns(self) -> int:
        return self.colour.turns

    @property
    def fps(self) -> float:
        return self.colour.fps

    @property
    def duration_s(self) -> float:
        return self.colour.duration_s

    @property
    def gaps_s(self) -> list[tuple[float, float]]:
        return self.colour.gaps_s

    def pictures(
        self, from_s: float = 0, until_s: float | None = None, threads: int = 1
    ) -> Iterator[tuple[float, Picture]]:
        """A picture with no depth near it in time stays as it is."""
        reach_s = max(_NEAR_ENOUGH_S, 0.25 / self.fps)
        window = Window(from_s - reach_s, None if until_s is None else until_s + reach_s)
        stream = (timed for own in self.depth for timed in own.pictures(window, threads))
        before, after = None, next(stream, None)
        for time_s, picture in self.colour.pictures(from_s, until_s, threads):
            while after and after[0] <= time_s:
                before, after = after, next(stream, None)
            near = [each for each in (before, after) if each and abs(each[0] - time_s) < reach_s]
            apart_s = [abs(depth_s - time_s) for depth_s, _ in near]
            if near:
                yield time_s, DepthPicture(near[np.argmin(apart_s)][1].read, picture)
            else:
                yield time_s, picture
