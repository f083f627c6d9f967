"""A recording of pictures: for each camera a video, a folder of segments or one of images."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from scrubtrack.archive.discovery import CameraFiles
from scrubtrack.archive.inputs.cameras import CameraSummary
from scrubtrack.archive.inputs.depth import DepthInput, as_depth
from scrubtrack.archive.inputs.probing import clip_digest, clip_name, probe_images, probe_videos
from scrubtrack.store.fingerprint import fingerprint
from scrubtrack.store.paths import StoragePath
from scrubtrack_operators.model.camera import Rig
from scrubtrack_operators.sources.settings import InputSettings
from scrubtrack_operators.sources.sync.camera_timeline import CameraTimeline, Placement
from scrubtrack_operators.sources.sync.schedule import lay_out_images, schedule
from scrubtrack_operators.sources.sync.segments import lay_out
from scrubtrack_operators.sources.video.clip import Clip
from scrubtrack_operators.sources.video.framing import Framing, framings, most_level


@dataclass(frozen=True)
class CameraClip:
    """A clip, and how its own times and pixels become the recording's.

    Attributes:
        name: its path below the recording.
        depth_digest: of the depth that is laid on its pictures, and of how; None without any.
    """

    name: str
    camera: str
    clip: Clip
    digest: str
    placement: Placement
    framing: Framing
    depth_digest: str | None = None

    @property
    def content(self) -> str:
        """A hash of all that the camera stage gets from it."""
        return f"{self.digest}+{self.depth_digest}" if self.depth_digest else self.digest

    def with_depth(self, depth_input: DepthInput) -> "CameraClip":
        clip, evidence = depth_input.onto(self.clip, self.placement)
        return replace(self, clip=clip, depth_digest=fingerprint(evidence))


@dataclass(frozen=True)
class VideoInput:
    """The clips of a recording, by camera and then by time.

    Attributes:
        depth_digests: of the depth that lies beside colour, by its paths below the recording.
    """

    clips: tuple[CameraClip, ...]
    summaries: tuple[CameraSummary, ...]
    notes: tuple[str, ...]
    depth_digests: dict[str, str]

    @property
    def cameras(self) -> tuple[str, ...]:
        return tuple(summary.camera for summary in self.summaries)

    @property
    def digests(self) -> dict[str, str]:
        return {own.name: own.digest for own in self.clips} | self.depth_digests


def video_input(
    folder: StoragePath,
    colour: Mapping[str, CameraFiles],
    depth: Mapping[str, CameraFiles],
    rig: Rig,
    settings: InputSettings,
    notes: Sequence[str],
) -> VideoInput:
    """A camera's times and pixels are those of its `colour`, or of its `depth` if that is all."""
    notes, cameras = list(notes), dict(sorted({**depth, **colour}.items()))
    own_timelines = _timelines(cameras, settings, notes)
    timelines, timing = schedule(own_timelines, settings, folder)
    clips, summaries, depth_digests = [], [], dict[str, str]()
    for camera, timeline in timelines.items():
        files, depth_input = cameras[camera], None
        digests = {name: clip_digest(clip, files, name) for name, clip in timeline.clips.items()}
        if camera not in colour:
            timeline = as_depth(timeline, files, notes)
        elif camera in depth:
            both = own_timelines[camera], timeline
            depth_input = DepthInput.beside(camera, depth[camera], both, settings, notes)
            depth_digests |= depth_input.named_digests(folder)
        for name, clip in timeline.clips.items():
            own = CameraClip(
                name=clip_name(files, name, folder),
                camera=camera,
                clip=clip,
                digest=digests[name],
                placement=timeline.placements[name],
                framing=_framing(
                    camera, clip, files.folder / name, timelines, rig, settings, notes
                ),
            )
            clips.append(own.with_depth(depth_input) if depth_input else own)
        summaries.append(_summary(camera, files, timeline, depth_input, camera in colour))
    all_notes = tuple(dict.fromkeys(notes + timing))
    return VideoInput(tuple(clips), tuple(summaries), all_notes, depth_digests)


def _timelines(
    cameras: Mapping[str, CameraFiles], settings: InputSettings, notes: list[str]
) -> dict[str, CameraTimeline]:
    """Each on its own clock."""
    videos = {
        camera: lay_out(camera, probe_videos(files, notes), settings.of(camera).fps)
        for camera, files in cameras.items()
        if files.kind == "video"
    }
    return {
        camera: videos.get(camera)
        or lay_out_images(camera, probe_images(files, notes), videos, settings)
        for camera, files in cameras.items()
    }


def _framing(
    camera: str,
    clip: Clip,
    location: StoragePath,
    timelines: Mapping[str, CameraTimeline],
    rig: Rig,
    settings: InputSettings,
    notes: list[str],
) -> Framing:
    choices = framings(clip, rig[camera], location, settings.of(camera).calibrated_upright)
    if len(choices) == 1:
        return choices[0]
    untagged = [
        n for n, timeline in timelines.items() if not any(c.turns for c in timeline.clips.values())
    ]
    framing = most_level(choices, rig[camera], [rig[name] for name in untagged])
    how, otherwise = ("as they are stored", "true") if framing.turns else ("upright", "false")
    notes.append(
        f"{camera} has a rotation tag, and is taken to have been calibrated on its pictures {how}. "
        f"If it was not, set calibrated_upright = {otherwise} in [input.cameras.{camera}]."
    )
    return framing


def _summary(
    camera: str,
    files: CameraFiles,
    timeline: CameraTimeline,
    depth_input: DepthInput | None,
    has_colour: bool,
) -> CameraSummary:
    depth = depth_input.timeline if depth_input else None if has_colour else timeline
    return CameraSummary(
        camera=camera,
        kind=files.kind if has_colour else "depth",
        files=len(files.sizes),
        start_s=timeline.start_s,
        end_s=timeline.end_s,
        fps=timeline.fps,
        size=next(iter(timeline.clips.values())).size,
        gaps_s=tuple(timeline.gaps_s),
        has_depth=depth is not None,
        depth_size=next(iter(depth.clips.values())).size if depth else None,
    )
