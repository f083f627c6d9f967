"""A camera's depth files, probed and laid on the clips of its colour."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Self, cast

from scrubtrack.archive.contents import CameraFiles
from scrubtrack.archive.inputs.probing import clip_digest, clip_name, probe_images, probe_videos
from scrubtrack.store.paths import StoragePath
from scrubtrack_operators.model.errors import UserError
from scrubtrack_operators.sources.settings import InputSettings
from scrubtrack_operators.sources.sync.camera_timeline import CameraTimeline, Placement
from scrubtrack_operators.sources.sync.depth_alignment import DepthAligner, missing_depth_s
from scrubtrack_operators.sources.sync.registered import Registered, overlays_on
from scrubtrack_operators.sources.sync.schedule import span_notes
from scrubtrack_operators.sources.video.clip import Clip
from scrubtrack_operators.sources.video.depth import DepthClip, require_millimetres
from scrubtrack_operators.sources.video.file import Video
from scrubtrack_operators.sources.video.images import Images


@dataclass(frozen=True)
class DepthInput:
    """One camera's depth on the recording's clock.

    Attributes:
        digests: by the names of the clips in `timeline`.
    """

    files: CameraFiles
    timeline: CameraTimeline
    digests: Mapping[str, str]

    @classmethod
    def beside(
        cls,
        camera: str,
        files: CameraFiles,
        colour: tuple[CameraTimeline, CameraTimeline],
        settings: InputSettings,
        notes: list[str],
    ) -> Self:
        """`colour` is the camera's timeline on its own clock, and on the recording's."""
        own, placed = colour
        aligner = DepthAligner(camera, files.location, own, settings)
        if files.kind == "video":
            depth = aligner.videos(probe_videos(files, notes))
        else:
            depth = aligner.images(probe_images(files, notes))
        depth = depth.shifted(placed.start_s - own.start_s)
        if depth.start_s >= placed.end_s or depth.end_s <= placed.start_s:
            raise UserError(
                f"{files.location} was not taken at the same time as its colour, by the names or "
                "the stamps of the two. Name both by one clock."
            )
        digests = {name: clip_digest(clip, files, name) for name, clip in depth.clips.items()}
        notes += depth.notes
        notes += span_notes(f"{camera} has no depth", list(missing_depth_s(depth, placed)))
        return cls(files, as_depth(depth, files, notes), digests)

    def named_digests(self, recording: StoragePath) -> dict[str, str]:
        return {clip_name(self.files, name, recording): own for name, own in self.digests.items()}

    def onto(self, colour: Clip, placement: Placement) -> tuple[Clip, list[object]]:
        """`colour` with its depth, and all that tells which depth each picture gets."""
        overlays = overlays_on(colour, placement, self.timeline, self.files.location)
        evidence: list[object] = [
            part for name, own in overlays.items() for part in (self.digests[name], own.placement)
        ]
        return Registered(colour, tuple(overlays.values())), evidence


def as_depth(timeline: CameraTimeline, files: CameraFiles, notes: list[str]) -> CameraTimeline:
    """`timeline` with its clips read as depth, once the first has shown that they are."""
    clips = {name: DepthClip(cast(Video | Images, clip)) for name, clip in timeline.clips.items()}
    if (measured_m := next(iter(clips.values())).sample_m()) is None:
        notes.append(f"{files.location.name} is blank or damaged wherever it was looked at.")
    else:
        require_millimetres(measured_m, files.location)
    return replace(timeline, clips=clips)
