"""The very pictures that a recording's keypoints were found in."""

from collections.abc import Iterator
from dataclasses import dataclass

from scrubtrack.archive.inputs.video import CameraClip
from scrubtrack.results.camera_results import CameraResults
from scrubtrack_operators.model.pictures import Picture
from scrubtrack_operators.model.timeline import NO_PICTURE
from scrubtrack_operators.sources.video.framing import Framing

# Up to this far ahead, decoding on is quicker than seeking.
_SEEK_S = 2.0


@dataclass
class _Playback:
    """A clip that is open, and its latest picture."""

    source: CameraClip
    upcoming: Iterator[tuple[float, Picture]]
    time_s: float
    picture: Picture | None = None


class PictureReader:
    """Gives pictures in any order, and most quickly in order of time."""

    def __init__(self, results: CameraResults, threads: int = 1) -> None:
        self._results, self._threads = results, threads
        self._open: dict[int, _Playback] = {}

    @property
    def framings(self) -> dict[str, Framing]:
        """By camera, for those that have a clip."""
        sources = (each.source for own in self._results.clip_results for each in own)
        return {source.camera: source.framing for source in sources}

    def read(self, camera: int, camera_frame: int) -> tuple[Picture, Framing] | None:
        """The upright picture that `frames.parquet` calls `camera_frame`, if there is one."""
        if camera_frame == NO_PICTURE:
            return None
        source, wanted_s = self._results.find(camera, camera_frame)
        own = self._open.get(camera)
        if not (own and own.source is source and 0 <= wanted_s - own.time_s <= _SEEK_S):
            upcoming = source.clip.pictures(wanted_s, threads=self._threads)
            own = self._open[camera] = _Playback(source, upcoming, wanted_s)
        if own.picture is None or own.time_s < wanted_s:
            later = (each for each in own.upcoming if each[0] >= wanted_s)
            own.time_s, own.picture = next(later, (wanted_s, None))
        return None if own.picture is None else (own.picture, source.framing)
