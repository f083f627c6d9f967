"""A camera's depth, laid on the clips of its colour."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import cast

from scrubtrack.discovery import CameraFiles
from scrubtrack.inputs.probing import clip_digest, clip_name, probe_images, probe_videos
from scrubtrack.storage import Place
from scrubtrack_operators.model.errors import UserError
from scrubtrack_operators.sources.clip import Clip
from scrubtrack_operators.sources.depth import DepthClip
from scrubtrack_operators.sources.images import Images
from scrubtrack_operators.sources.reel import Placement, Reel, Span
from scrubtrack_operators.sources.registered import Overlay, Registered
from scrubtrack_operators.sources.schedule import span_notes
from scrubtrack_operators.sources.segments import lay_out
from scrubtrack_operators.sources.settings import ASSUMED_FPS, CameraInput
from scrubtrack_operators.sources.video import Video

_SAME_COUNT = 1.5


@dataclass(frozen=True)
class DepthTrack:
    """One camera's depth on the recording's clock.

    Attributes:
        digests: by the names of the clips in `reel`.
    """

    files: CameraFiles
    reel: Reel
    digests: Mapping[str, str]

    @classmethod
    def beside(
        cls,
        camera: str,
        files: CameraFiles,
        colour: tuple[Reel, Reel],
        settings: CameraInput,
        notes: list[str],
    ) -> "DepthTrack":
        """`colour` is the camera's reel on its own clock, and on the recording's."""
        own, placed = colour
        if files.kind == "video":
            reel = lay_out(camera, probe_videos(files, notes), settings.depth_fps or settings.fps)
        else:
            reel = _lay_out_images(camera, probe_images(files, notes), own, settings.depth_fps)
        if reel.clock != own.clock:
            if reel.is_named or own.is_named:
                notes.append(f"{files.place.name} is taken to start when its colour does.")
            reel = reel.shifted(own.start_s - reel.start_s)
        reel = reel.shifted(placed.start_s - own.start_s)
        if reel.start_s >= placed.end_s or reel.end_s <= placed.start_s:
            raise UserError(
                f"{files.place} was not taken at the same time as its colour, by the names or the "
                "stamps of the two. Name both by one clock."
            )
        digests = {name: clip_digest(clip, files, name) for name, clip in reel.clips.items()}
        notes += span_notes(f"{camera} has no depth", list(_gaps_s(reel, placed)))
        return cls(files, as_depth(reel, files), digests)

    def named_digests(self, recording: Place) -> dict[str, str]:
        return {clip_name(self.files, name, recording): own for name, own in self.digests.items()}

    def onto(self, colour: Clip, placement: Placement) -> tuple[Clip, list[object]]:
        """`colour` with its depth, and all that tells which depth each picture gets."""
        start_s, end_s = placement.span_s((0, colour.duration_s))
        overlays, evidence = [], list[object]()
        for name, clip in self.reel.clips.items():
            own = self.reel.placements[name]
            from_s, until_s = own.span_s((0, clip.duration_s))
            if from_s < end_s and start_s < until_s:
                within = Placement(
                    round((own.start_s - start_s) / placement.stretch, 6),
                    round(own.stretch / placement.stretch, 9),
                )
                overlays.append(Overlay.of(cast(DepthClip, clip), within, colour, self.files.place))
                evidence += [self.digests[name], within]
        return Registered(colour, tuple(overlays)), evidence


def as_depth(reel: Reel, files: CameraFiles) -> Reel:
    """`reel` with its clips read as depth, once the first has shown that they are."""
    clips = {name: DepthClip(cast(Video | Images, clip)) for name, clip in reel.clips.items()}
    next(iter(clips.values())).require_millimetres(files.place)
    return replace(reel, clips=clips)


def _lay_out_images(camera: str, images: Images, colour: Reel, fps: float | None) -> Reel:
    """Numbered depth goes picture for picture with as many of colour. Otherwise it needs a rate."""
    if images.dated:
        return Reel({"": images}, {"": Placement(images.first_s)}, "date")
    count = ASSUMED_FPS * float(images.time_s[-1]) + 1
    surplus = count - (colour.end_s - colour.start_s) * colour.fps
    if fps is None and abs(surplus) >= _SAME_COUNT:
        raise UserError(
            f"{images.folder} spans {count:,.0f} pictures and its colour {count - surplus:,.0f}, "
            "so nothing tells which go together. Set depth_fps in "
            f"[input.cameras.{camera}]: to {colour.fps:.6g} if the two have one rate."
        )
    stretch = ASSUMED_FPS / (fps or colour.fps)
    # Tools count from 0 or from 1, so equal counts start together whatever their numbers.
    by_number = colour.clock == "number" and abs(surplus) > 0.5
    start_s = images.first_s * stretch if by_number else colour.start_s
    return Reel({"": images}, {"": Placement(start_s, stretch)}, colour.clock)


def _gaps_s(depth: Reel, colour: Reel) -> Iterator[Span]:
    ends_s = (colour.start_s, depth.start_s), (depth.end_s, colour.end_s)
    for start_s, end_s in (ends_s[0], *depth.gaps_s, ends_s[1]):
        if end_s - start_s > _SAME_COUNT / depth.fps:
            yield start_s, end_s
