"""A camera's depth, laid on the clips of its colour."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import cast

from scrubtrack.archive.discovery import CameraFiles
from scrubtrack.archive.inputs.probing import clip_digest, clip_name, probe_images, probe_videos
from scrubtrack.store.paths import StoragePath
from scrubtrack_operators.model.errors import UserError
from scrubtrack_operators.sources.settings import ASSUMED_FPS, InputSettings
from scrubtrack_operators.sources.sync.camera_timeline import CameraTimeline, Placement, Span
from scrubtrack_operators.sources.sync.registered import Overlay, Registered
from scrubtrack_operators.sources.sync.schedule import span_notes
from scrubtrack_operators.sources.sync.segments import lay_out
from scrubtrack_operators.sources.video.clip import Clip
from scrubtrack_operators.sources.video.depth import DepthClip, require_millimetres
from scrubtrack_operators.sources.video.file import Video
from scrubtrack_operators.sources.video.images import Images

_SAME_COUNT = 1.5


@dataclass(frozen=True)
class DepthTrack:
    """One camera's depth on the recording's clock.

    Attributes:
        digests: by the names of the clips in `reel`.
    """

    files: CameraFiles
    reel: CameraTimeline
    digests: Mapping[str, str]

    @classmethod
    def beside(
        cls,
        camera: str,
        files: CameraFiles,
        colour: tuple[CameraTimeline, CameraTimeline],
        settings: InputSettings,
        notes: list[str],
    ) -> "DepthTrack":
        """`colour` is the camera's reel on its own clock, and on the recording's."""
        own, placed = colour
        reel = _lay_out(camera, files, own, settings, notes)
        reel = reel.shifted(placed.start_s - own.start_s)
        if reel.start_s >= placed.end_s or reel.end_s <= placed.start_s:
            raise UserError(
                f"{files.location} was not taken at the same time as its colour, by the names or "
                "the stamps of the two. Name both by one clock."
            )
        digests = {name: clip_digest(clip, files, name) for name, clip in reel.clips.items()}
        notes += span_notes(f"{camera} has no depth", list(_gaps_s(reel, placed)))
        return cls(files, as_depth(reel, files, notes), digests)

    def named_digests(self, recording: StoragePath) -> dict[str, str]:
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
                overlays.append(
                    Overlay.of(cast(DepthClip, clip), within, colour, self.files.location)
                )
                evidence += [self.digests[name], within]
        return Registered(colour, tuple(overlays)), evidence


def as_depth(reel: CameraTimeline, files: CameraFiles, notes: list[str]) -> CameraTimeline:
    """`reel` with its clips read as depth, once the first has shown that they are."""
    clips = {name: DepthClip(cast(Video | Images, clip)) for name, clip in reel.clips.items()}
    if (measured_m := next(iter(clips.values())).sample_m()) is None:
        notes.append(f"{files.location.name} is blank or damaged wherever it was looked at.")
    else:
        require_millimetres(measured_m, files.location)
    return replace(reel, clips=clips)


def _lay_out(
    camera: str,
    files: CameraFiles,
    colour: CameraTimeline,
    settings: InputSettings,
    notes: list[str],
) -> CameraTimeline:
    """The depth on the colour's own clock."""
    own, name = settings.of(camera), files.location.name
    if files.kind == "video":
        # A wrong rate in a recorder's stamps is in both of its videos.
        fps = own.depth_fps or (None if colour.clock == "number" else own.fps)
        reel = lay_out(camera, probe_videos(files, notes), fps)
    elif (images := probe_images(files, notes)).dated:
        reel = CameraTimeline({"": images}, {"": Placement(images.first_s)}, "date")
    else:
        stretch = _stretch_of_numbers(camera, images, colour, own.depth_fps)
        start_s = _start_of_numbers(name, images, stretch, colour, notes)
        return CameraTimeline({"": images}, {"": Placement(start_s, stretch)}, colour.clock)
    if reel.clock != colour.clock:
        if reel.is_named or colour.is_named:
            notes.append(f"{name} is taken to start when its colour does.")
        reel = reel.shifted(colour.start_s - reel.start_s)
    longer_s = reel.length_s - colour.length_s
    is_timed = own.depth_fps or (reel.is_named and colour.is_named)
    if is_timed or abs(longer_s) * min(reel.fps, colour.fps) < _SAME_COUNT:
        return reel
    doubt = f"If its {reel.fps:.4g} pictures a second are"
    setting = f"depth_fps in [input.cameras.{camera}]"
    if abs(reel.span_pictures - colour.span_pictures) < _SAME_COUNT:
        notes.append(
            f"{name} has as many pictures as its colour, so they go one for one. {doubt} right, "
            f"set {setting}."
        )
        return reel.stretched(reel.fps / colour.fps)
    if colour.clock == "number" and not settings.numbered_fps(camera):
        raise UserError(
            f"The images of {camera} have no times, and are not as many as the pictures of "
            f"{files.location}, so nothing tells which go together. Set fps in [input]: to "
            f"{reel.fps:.6g} if the two have one rate."
        )
    if longer_s > 0:
        notes.append(
            f"{name} lasts {longer_s:.2f} s longer than its colour. {doubt} wrong, set {setting}."
        )
    return reel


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
    name: str, images: Images, stretch: float, colour: CameraTimeline, notes: list[str]
) -> float:
    """Tools count from 0 or from 1, so equal spans start together whatever their numbers."""
    surplus, first_s = _surplus(images, stretch, colour), images.first_s * stretch
    if abs(surplus) <= 0.5:
        return colour.start_s
    if colour.clock == "number":
        return first_s
    # Beside video, a first number above 1 is a late start if the last then lies within the colour.
    number_s, spare_s = stretch / ASSUMED_FPS, -surplus / colour.fps
    is_late = 1.5 * number_s < first_s < spare_s + 1.5 * number_s
    late_s = min(first_s, spare_s) if is_late else 0
    if first_s > 0:
        notes.append(
            f"{name}/{images.names[0]} is taken to go with picture "
            f"{late_s * colour.fps:.0f} of its colour, counted from 0. If more are missing before "
            "it, put blank images in their place."
        )
    return colour.start_s + late_s


def _surplus(images: Images, stretch: float, colour: CameraTimeline) -> float:
    """By how many of the colour's pictures `images` outlast it."""
    return (float(images.time_s[-1]) * stretch - colour.length_s) * colour.fps + 1


def _gaps_s(depth: CameraTimeline, colour: CameraTimeline) -> Iterator[Span]:
    ends_s = (colour.start_s, depth.start_s), (depth.end_s, colour.end_s)
    for start_s, end_s in (ends_s[0], *depth.gaps_s, ends_s[1]):
        if end_s - start_s > _SAME_COUNT / depth.fps:
            yield start_s, end_s
