"""A recording of pictures: for each camera a video, a folder of segments or one of images."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from scrubtrack.archive.contents import CameraFiles
from scrubtrack.archive.inputs.cameras import CameraSummary, span_s
from scrubtrack.archive.inputs.depth import DepthInput, as_depth
from scrubtrack.archive.inputs.framing import ClipFitter
from scrubtrack.archive.inputs.probing import clip_digest, clip_name, probe_images, probe_videos
from scrubtrack.store.fingerprint import fingerprint
from scrubtrack.store.paths import StoragePath
from scrubtrack_operators.model.camera import Rig
from scrubtrack_operators.sources.settings import InputSettings
from scrubtrack_operators.sources.sync.camera_timeline import CameraTimeline, Placement
from scrubtrack_operators.sources.sync.schedule import lay_out_images, schedule
from scrubtrack_operators.sources.sync.segments import lay_out
from scrubtrack_operators.sources.sync.start import video_start, wall_clock
from scrubtrack_operators.sources.times import WallClock
from scrubtrack_operators.sources.video.adjusted import AdjustedClip, Adjustment
from scrubtrack_operators.sources.video.clip import Clip
from scrubtrack_operators.sources.video.framing import Framing


@dataclass(frozen=True)
class CameraClip:
    """A clip, and how its own times and pixels become the recording's.

    Attributes:
        file: its path below the recording.
        clip: as the networks get it, with its depth and its `adjustment`.
        depth_digest: of the depth that is laid on its pictures, and of how; None without any.
    """

    file: str
    camera: str
    clip: Clip
    digest: str
    placement: Placement
    framing: Framing
    depth_digest: str | None = None

    @property
    def adjustment(self) -> Adjustment | None:
        return self.clip.adjustment if isinstance(self.clip, AdjustedClip) else None

    @property
    def name(self) -> str:
        """Unique in the recording, though a mosaic's cameras share their file."""
        is_tile = self.adjustment and self.adjustment.crop[2:] != self.adjustment.whole
        return f"{self.file}#{self.camera}" if is_tile else self.file

    @property
    def content(self) -> str:
        """A hash of all that the camera stage gets from it."""
        adjusted = fingerprint(self.adjustment) if self.adjustment else None
        return "+".join(filter(None, (self.digest, self.depth_digest, adjusted)))


@dataclass(frozen=True)
class VideoInput:
    """The clips of a recording, by camera and then by time.

    Attributes:
        rig: the calibration's, or one that stands in for it.
        depth_digests: of the depth that lies beside colour, by its paths below the recording.
    """

    clips: tuple[CameraClip, ...]
    rig: Rig
    clock: WallClock
    summaries: tuple[CameraSummary, ...]
    notes: tuple[str, ...]
    depth_digests: dict[str, str]

    @property
    def cameras(self) -> tuple[str, ...]:
        return tuple(summary.camera for summary in self.summaries)

    @property
    def digests(self) -> dict[str, str]:
        return {own.file: own.digest for own in self.clips} | self.depth_digests


def video_input(
    folder: StoragePath,
    colour: Mapping[str, CameraFiles],
    depth: Mapping[str, CameraFiles],
    rig: Rig | None,
    settings: InputSettings,
    notes: Sequence[str],
) -> VideoInput:
    """A camera's times and pixels are those of its `colour`, or of its `depth` if that is all."""
    notes, cameras = list(notes), dict(sorted({**depth, **colour}.items()))
    own_timelines = _timelines(cameras, settings, notes)
    timelines, timing = schedule(own_timelines, settings, folder)
    fitter = ClipFitter(folder, timelines, rig, settings, notes)
    clips, summaries, depth_digests = [], [], dict[str, str]()
    for camera, timeline in timelines.items():
        files, beside = cameras[camera], None
        if camera not in colour:
            timeline = as_depth(timeline, files, notes)
        elif camera in depth:
            both = own_timelines[camera], timeline
            beside = DepthInput.beside(camera, depth[camera], both, settings, notes)
            depth_digests |= beside.named_digests(folder)
        own = list(_clips(camera, files, timeline, beside, fitter, folder))
        summaries.append(_summary(own[0], files, timeline, beside, camera in colour))
        clips += own
    clock = wall_clock(
        video_start(own_timelines, timelines, settings, folder.name),
        settings,
        span_s(summaries),
        timing,
        clocks_changed=any(each.clocks_changed for each in timelines.values()),
    )
    return VideoInput(
        clips=tuple(clips),
        rig=fitter.rig,
        clock=clock,
        summaries=tuple(summaries),
        notes=tuple(dict.fromkeys(notes + timing)),
        depth_digests=depth_digests,
    )


def _timelines(
    cameras: Mapping[str, CameraFiles], settings: InputSettings, notes: list[str]
) -> dict[str, CameraTimeline]:
    """Each on its own clock."""
    videos = {}
    for camera, files in cameras.items():
        if files.kind == "video":
            own, probed = settings.of(camera), probe_videos(files, notes)
            videos[camera] = lay_out(camera, probed, own.fps, settings.timezone, own.files)
            if not own.fps and any(video and not video.has_stamps for video in probed.values()):
                notes.append(
                    f"{camera} is a bare stream with no times, so its pictures are taken to come "
                    f"evenly, {videos[camera].fps:.4g} a second. If they did not, set fps in "
                    f"[input.cameras.{camera}]."
                )
    return {
        camera: videos.get(camera)
        or lay_out_images(camera, probe_images(files, notes), videos, settings)
        for camera, files in cameras.items()
    }


def _clips(
    camera: str,
    files: CameraFiles,
    timeline: CameraTimeline,
    beside: DepthInput | None,
    fitter: ClipFitter,
    recording: StoragePath,
) -> Iterator[CameraClip]:
    for name, stored in timeline.clips.items():
        location, placement = files.folder / name, timeline.placements[name]
        clip, evidence = beside.onto(stored, placement) if beside else (stored, None)
        if (adjustment := fitter.adjustment(camera, stored, location)).is_needed:
            clip = AdjustedClip(clip, adjustment)
        yield CameraClip(
            file=clip_name(files, name, recording),
            camera=camera,
            clip=clip,
            digest=clip_digest(stored, files, name),
            placement=placement,
            framing=fitter.framing(camera, clip, location),
            depth_digest=fingerprint(evidence) if beside else None,
        )


def _summary(
    first: CameraClip,
    files: CameraFiles,
    timeline: CameraTimeline,
    beside: DepthInput | None,
    has_colour: bool,
) -> CameraSummary:
    depth = beside.timeline if beside else None if has_colour else timeline
    return CameraSummary(
        camera=first.camera,
        kind=files.kind if has_colour else "depth",
        files=len(files.sizes),
        start_s=timeline.start_s,
        end_s=timeline.end_s,
        fps=timeline.fps,
        size=first.clip.size,
        gaps_s=tuple(timeline.gaps_s),
        has_depth=depth is not None,
        depth_size=depth.first_clip.size if depth else None,
    )
