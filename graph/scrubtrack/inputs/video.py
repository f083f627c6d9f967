"""A recording of pictures: for each camera a video, a folder of segments or one of images."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from scrubtrack.discovery import CameraFiles
from scrubtrack.fingerprint import digest
from scrubtrack.inputs.cameras import CameraSummary, sequence, sequence_digest
from scrubtrack.storage import Place
from scrubtrack_operators.model.camera import Rig
from scrubtrack_operators.model.errors import UserError
from scrubtrack_operators.model.limits import MAX_SEGMENTS_A_CAMERA
from scrubtrack_operators.sources.clip import Clip
from scrubtrack_operators.sources.decoder import UnreadableVideoError
from scrubtrack_operators.sources.framing import Framing, framings, most_level
from scrubtrack_operators.sources.images import Images
from scrubtrack_operators.sources.reel import Placement, Reel
from scrubtrack_operators.sources.schedule import lay_out_images, schedule
from scrubtrack_operators.sources.segments import lay_out
from scrubtrack_operators.sources.settings import InputSettings
from scrubtrack_operators.sources.video import Video


@dataclass(frozen=True)
class CameraClip:
    """A clip, and how its own times and pixels become the recording's.

    Attributes:
        name: its path below the recording.
    """

    name: str
    camera: str
    clip: Clip
    digest: str
    placement: Placement
    framing: Framing


@dataclass(frozen=True)
class VideoInput:
    """The clips of a recording, by camera and then by time."""

    clips: tuple[CameraClip, ...]
    summaries: tuple[CameraSummary, ...]
    notes: tuple[str, ...]

    @property
    def cameras(self) -> tuple[str, ...]:
        return tuple(summary.camera for summary in self.summaries)

    @property
    def digests(self) -> dict[str, str]:
        return {own.name: own.digest for own in self.clips}


def video_input(
    folder: Place,
    cameras: Mapping[str, CameraFiles],
    rig: Rig,
    settings: InputSettings,
    notes: Sequence[str],
) -> VideoInput:
    notes = list(notes)
    videos = {
        camera: lay_out(camera, _probe_videos(files, notes), settings.of(camera).fps)
        for camera, files in cameras.items()
        if files.kind == "video"
    }
    reels = {
        camera: videos.get(camera)
        or lay_out_images(camera, _probe_images(files, notes), videos, settings)
        for camera, files in cameras.items()
    }
    reels, timing = schedule(reels, settings, folder)
    clips = []
    for camera, reel in reels.items():
        for name, clip in reel.clips.items():
            place = cameras[camera].folder / name
            own = CameraClip(
                name=str(place.path.relative_to(folder.path)),
                camera=camera,
                clip=clip,
                digest=_digest(clip, place, cameras[camera]),
                placement=reel.placements[name],
                framing=_framing(camera, clip, place, reels, rig, settings, notes),
            )
            clips.append(own)
    summaries = [_summary(camera, cameras[camera], reel) for camera, reel in reels.items()]
    return VideoInput(tuple(clips), tuple(summaries), tuple(dict.fromkeys(notes + timing)))


def _probe_videos(files: CameraFiles, notes: list[str]) -> dict[str, Video | None]:
    """A segment that can't be read is a gap, as long as the camera has another."""
    if len(files.sizes) > MAX_SEGMENTS_A_CAMERA:
        raise UserError(
            f"{files.place} holds {len(files.sizes):,} videos, and the limit is "
            f"{MAX_SEGMENTS_A_CAMERA:,}. Split it into several recordings."
        )
    videos: dict[str, Video | None] = {}
    faults = []
    for name in files.sizes:
        try:
            videos[name] = Video.probe(files.folder / name)
        except UnreadableVideoError as fault:
            videos[name] = None
            faults.append(str(fault))
    if not any(videos.values()):
        raise UserError(faults[0])
    notes += [f"A segment counts as missing video: {fault}" for fault in faults]
    return videos


def _probe_images(files: CameraFiles, notes: list[str]) -> Images:
    names, unused = sequence(files)
    notes += unused
    return Images.probe(files.folder, names)


def _digest(clip: Clip, place: Place, files: CameraFiles) -> str:
    return sequence_digest(files, clip.names) if isinstance(clip, Images) else digest(place)


def _framing(
    camera: str,
    clip: Clip,
    place: Place,
    reels: Mapping[str, Reel],
    rig: Rig,
    settings: InputSettings,
    notes: list[str],
) -> Framing:
    choices = framings(clip, rig[camera], place, settings.of(camera).calibrated_upright)
    if len(choices) == 1:
        return choices[0]
    untagged = [n for n, reel in reels.items() if not any(c.turns for c in reel.clips.values())]
    framing = most_level(choices, rig[camera], [rig[name] for name in untagged])
    how, otherwise = ("as they are stored", "true") if framing.turns else ("upright", "false")
    notes.append(
        f"{camera} has a rotation tag, and is taken to have been calibrated on its pictures {how}. "
        f"If it was not, set calibrated_upright = {otherwise} in [input.cameras.{camera}]."
    )
    return framing


def _summary(camera: str, files: CameraFiles, reel: Reel) -> CameraSummary:
    return CameraSummary(
        camera=camera,
        kind=files.kind,
        files=len(files.sizes),
        start_s=reel.start_s,
        end_s=reel.end_s,
        fps=reel.fps,
        size=next(iter(reel.clips.values())).size,
        gaps_s=tuple(reel.gaps_s),
    )
