"""Put a camera's depth on the clock of its colour, so that the right pictures go together."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace

from scrubtrack_operators.model.errors import UserError
from scrubtrack_operators.sources.file import File
from scrubtrack_operators.sources.settings import ASSUMED_FPS, InputSettings
from scrubtrack_operators.sources.sync.camera_timeline import CameraTimeline, Placement, Span
from scrubtrack_operators.sources.sync.schedule import lay_out_dated_images
from scrubtrack_operators.sources.sync.segments import lay_out
from scrubtrack_operators.sources.video.file import Video
from scrubtrack_operators.sources.video.images import Images

# Counts of pictures that differ by less than this are equal: recorders drop one at either end.
_SAME_COUNT = 1.5


@dataclass(frozen=True)
class DepthAligner:
    """Lays one camera's depth out on the clock of its `colour`. Notes say what was assumed.

    Attributes:
        location: the depth's file or folder, for messages.
    """

    camera: str
    location: File
    colour: CameraTimeline
    settings: InputSettings

    def videos(self, videos: Mapping[str, Video | None]) -> CameraTimeline:
        # A wrong rate in a recorder's stamps is in both of its videos.
        colour_fps = None if self.colour.clock == "number" else self.settings.of(self.camera).fps
        depth = lay_out(self.camera, videos, self._depth_fps or colour_fps, self.settings.timezone)
        return self._at_colour_rate(self._on_colour_clock(replace(depth, notes=())))

    def images(self, images: Images) -> CameraTimeline:
        if images.dated:
            depth = lay_out_dated_images(self.camera, images, self.settings.timezone)
            return self._at_colour_rate(self._on_colour_clock(depth))
        stretch = _stretch_of_numbers(self.camera, images, self.colour, self._depth_fps)
        start_s, notes = _start_of_numbers(self.location.name, images, stretch, self.colour)
        placement = Placement(start_s, stretch)
        return CameraTimeline({"": images}, {"": placement}, self.colour.clock, notes)

    @property
    def _depth_fps(self) -> float | None:
        return self.settings.of(self.camera).depth_fps

    def _on_colour_clock(self, depth: CameraTimeline) -> CameraTimeline:
        """Clocks of different kinds can't be compared, so the two then start together."""
        if depth.clock == self.colour.clock:
            return depth
        if depth.is_named or self.colour.is_named:
            depth = depth.noted(f"{self.location.name} is taken to start when its colour does.")
        return depth.shifted(self.colour.start_s - depth.start_s)

    def _at_colour_rate(self, depth: CameraTimeline) -> CameraTimeline:
        """Depth with as many pictures as its colour, and another length, has a wrong rate."""
        colour, name = self.colour, self.location.name
        longer_s = depth.length_s - colour.length_s
        is_timed = self._depth_fps or (depth.is_named and colour.is_named)
        if is_timed or abs(longer_s) * min(depth.fps, colour.fps) < _SAME_COUNT:
            return depth
        doubt = f"If its {depth.fps:.4g} pictures a second are"
        remedy = f"set depth_fps in [input.cameras.{self.camera}]."
        if abs(depth.span_pictures - colour.span_pictures) < _SAME_COUNT:
            finding = f"{name} has as many pictures as its colour, so they go one for one."
            depth = depth.noted(f"{finding} {doubt} right, {remedy}")
            return depth.stretched(depth.fps / colour.fps)
        if colour.clock == "number" and not self.settings.numbered_fps(self.camera):
            raise UserError(
                f"The images of {self.camera} have no times, and are not as many as the pictures "
                f"of {self.location}, so nothing tells which go together. Set fps in [input]: to "
                f"{depth.fps:.6g} if the two have one rate."
            )
        if longer_s > 0:
            finding = f"{name} lasts {longer_s:.2f} s longer than its colour."
            return depth.noted(f"{finding} {doubt} wrong, {remedy}")
        return depth


def _stretch_of_numbers(
    camera: str, images: Images, colour: CameraTimeline, fps: float | None
) -> float:
    """Numbered depth needs a rate, unless its numbers or its files are as many as the colour's."""
    if fps:
        return ASSUMED_FPS / fps
    # Numbered colour may keep every fifth number, or be numbered by a sensor's clock.
    is_numbered = colour.clock == "number"
    stretch = colour.placements[""].stretch if is_numbered else ASSUMED_FPS / colour.fps
    count, surplus = colour.span_pictures, _surplus(images, stretch, colour)
    if abs(surplus) < _SAME_COUNT:
        return stretch
    if len(images.names) == round(count) and not (images.gaps_s or colour.gaps_s):
        return (count - 1) / colour.fps / float(images.time_s[-1])
    raise UserError(
        f"{images.folder} spans {count + surplus:,.0f} pictures and its "
        f"colour {count:,.0f}, so nothing tells which go together. Set depth_fps in "
        f"[input.cameras.{camera}]: to {ASSUMED_FPS / stretch:.6g} if the two have one rate."
    )


def _start_of_numbers(
    name: str, images: Images, stretch: float, colour: CameraTimeline
) -> tuple[float, tuple[str, ...]]:
    """Tools count from 0 or from 1, so equal spans start together whatever their numbers."""
    surplus, first_s = _surplus(images, stretch, colour), images.first_s * stretch
    if abs(surplus) <= 0.5:
        return colour.start_s, ()
    if colour.clock == "number":
        return first_s, ()
    # Beside video, a first number above 1 is a late start if the last then lies within the colour.
    number_s, spare_s = stretch / ASSUMED_FPS, -surplus / colour.fps
    is_late = 1.5 * number_s < first_s < spare_s + 1.5 * number_s
    late_s = min(first_s, spare_s) if is_late else 0
    note = (
        f"{name}/{images.names[0]} is taken to go with picture {late_s * colour.fps:.0f} of its "
        "colour, counted from 0. If more are missing before it, put blank images in their place."
    )
    return colour.start_s + late_s, (note,) if first_s > 0 else ()


def _surplus(images: Images, stretch: float, colour: CameraTimeline) -> float:
    """By how many of the colour's pictures `images` outlast it."""
    return (float(images.time_s[-1]) * stretch - colour.length_s) * colour.fps + 1


def missing_depth_s(depth: CameraTimeline, colour: CameraTimeline) -> Iterator[Span]:
    """Where there is colour and no depth. Both are on one clock."""
    ends_s = (colour.start_s, depth.start_s), (depth.end_s, colour.end_s)
    for start_s, end_s in (ends_s[0], *depth.gaps_s, ends_s[1]):
        if end_s - start_s > _SAME_COUNT / depth.fps:
            yield start_s, end_s
