"""The poses that a report plays, packed so that a browser unpacks only the minute on show."""

import base64
import zlib
from dataclasses import dataclass

import numpy as np

from scrubtrack_operators.analysis.coverage import Coverage, tick
from scrubtrack_operators.analysis.tracks import Tracks

CHUNK_S = 60

# A long recording keeps every other frame, and the page interpolates.
_MOST_FRAMES = 18_000
_NOT_LOCATED, _FILLED, _MEASURED = range(3)
# With this added, a small difference of either sign has a high byte of zero.
_BIAS = 128


@dataclass(frozen=True)
class Chunk:
    """The poses of one minute, by track and then by time.

    Attributes:
        packed: base64 of zlib of int16 columns, as differences between rows plus `_BIAS`, with all
            low bytes before the high ones. The columns are the track; the time since the chunk
            began and the time on show, in hundredths of a second; and for each joint x, y and z
            in centimetres and whether it was measured.
    """

    minute: int
    rows: int
    packed: str


def pack(tracks: Tracks, watched: Coverage) -> list[Chunk]:
    """A chunk for each minute with somebody in it. It is by track, and so outlasts any edit."""
    stride = 2 if len(watched) > _MOST_FRAMES and np.median(watched.span_s) < 0.15 else 1
    thinned = (_thin(own, stride) for _, own in tracks.by_person())
    tracks = Tracks.concatenate([Tracks.empty(), *thinned])
    minutes = tick(tracks.time_s, 1 / CHUNK_S)
    return [_chunk(minute, tracks[minutes == minute]) for minute in np.unique(minutes).tolist()]


def _thin(tracks: Tracks, stride: int) -> Tracks:
    first = np.concatenate(
        [np.arange(own.start, own.stop, stride) for own in tracks.unbroken_runs()]
    )
    kept = tracks[first]
    kept.span_s[:] = np.add.reduceat(tracks.span_s, first)
    return kept


def _chunk(minute: int, tracks: Tracks) -> Chunk:
    located = np.isfinite(tracks.xyz[..., 0])
    state = np.select([tracks.measured, located], [_MEASURED, _FILLED], _NOT_LOCATED)
    joints = np.dstack([np.nan_to_num(tracks.xyz * 100).clip(-30_000, 30_000), state])
    columns = np.column_stack(
        [
            tracks.person,
            (tracks.time_s - minute * CHUNK_S) * 100,
            tracks.span_s * 100,
            joints.reshape(len(tracks), -1),
        ]
    )
    changes = np.diff(columns.round().astype(np.int64), axis=0, prepend=0).T.astype("<i2")
    packer = zlib.compressobj(strategy=zlib.Z_RLE)
    planes = np.ascontiguousarray(changes + _BIAS).view(np.uint8).reshape(-1, 2).T
    packed = packer.compress(planes.tobytes()) + packer.flush()
    return Chunk(minute, len(tracks), base64.b64encode(packed).decode())
