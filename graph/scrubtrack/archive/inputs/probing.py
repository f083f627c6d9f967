"""From a camera's files to its clips, by their headers."""

from scrubtrack.archive.contents import CameraFiles
from scrubtrack.archive.inputs.cameras import sequence, sequence_digest
from scrubtrack.store.fingerprint import digest
from scrubtrack.store.paths import StoragePath
from scrubtrack_operators.model.errors import UserError
from scrubtrack_operators.model.limits import MAX_SEGMENTS_A_CAMERA
from scrubtrack_operators.sources.video.clip import Clip
from scrubtrack_operators.sources.video.decoder import UnreadableVideoError
from scrubtrack_operators.sources.video.depth import DepthClip
from scrubtrack_operators.sources.video.file import Video
from scrubtrack_operators.sources.video.images import Images


def probe_videos(files: CameraFiles, notes: list[str]) -> dict[str, Video | None]:
    """A segment that can't be read is a gap, as long as the camera has another."""
    if len(files.sizes) > MAX_SEGMENTS_A_CAMERA:
        raise UserError(
            f"{files.location} holds {len(files.sizes):,} videos, and the limit is "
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


def probe_images(files: CameraFiles, notes: list[str]) -> Images:
    names, unused = sequence(files)
    notes += unused
    return Images.probe(files.folder, names)


def clip_digest(clip: Clip, files: CameraFiles, name: str) -> str:
    clip = clip.stored if isinstance(clip, DepthClip) else clip
    if isinstance(clip, Images):
        return sequence_digest(files, clip.names)
    return digest(files.folder / name)


def clip_name(files: CameraFiles, name: str, recording: StoragePath) -> str:
    """Its path below the recording."""
    return str((files.folder / name).path.relative_to(recording.path))
