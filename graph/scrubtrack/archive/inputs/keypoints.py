"""A recording whose people were already found: a table, or folders of OpenPose's files."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import partial

from scrubtrack.archive.discovery import CameraFiles, Contents
from scrubtrack.archive.inputs.cameras import (
    CameraSummary,
    require_calibrated,
    require_two,
    sequence,
    sequence_digest,
)
from scrubtrack.archive.tree import Calibration
from scrubtrack.store.fingerprint import digest
from scrubtrack.store.layout import FRAMES, KEYPOINTS
from scrubtrack.store.paths import StoragePath
from scrubtrack_operators.model.timeline import Window
from scrubtrack_operators.sources.keypoints.aligned import AlignedRecording
from scrubtrack_operators.sources.keypoints.openpose import OpenPoseFolder, align_openpose
from scrubtrack_operators.sources.keypoints.table import KeypointTable, ViewTable, align_keypoints
from scrubtrack_operators.sources.settings import ASSUMED_FPS, InputSettings
from scrubtrack_operators.sources.sync.schedule import assumed_rate_note, gap_notes, offset_notes

# Unlike a video, a table can change in one place alone, so it is hashed whole up to this size.
_WHOLE_TABLE_BYTES = 2**26


@dataclass(frozen=True)
class KeypointInput:
    """A recording's 2D results.

    Attributes:
        read: gives them in batches, for the cameras of a rig and a window of time.
        modified: when the files were written, for those too large or too many to hash whole.
    """

    read: Callable[[tuple[str, ...], Window], AlignedRecording]
    cameras: tuple[str, ...]
    summaries: tuple[CameraSummary, ...]
    frame_count: int
    digests: dict[str, str]
    modified: tuple[int, ...]
    notes: tuple[str, ...]


def table_input(
    contents: Contents, calibration: Calibration, settings: InputSettings, notes: Sequence[str]
) -> KeypointInput:
    files = [contents.folder / n for n in (KEYPOINTS, FRAMES) if n in contents.listing.files]
    spans_s: dict[str, tuple[float, float]] = {}
    frame_count = 0
    with _tables(files, settings.depth) as tables:
        with_depth = tables[0].depth_cameras()
        for table in filter(None, tables):
            own_spans_s, count = table.contents()
            require_calibrated(own_spans_s, table.name, calibration)
            spans_s, frame_count = spans_s | own_spans_s, max(frame_count, count)
    # A table with no rows is an empty room, whichever cameras saw it.
    if spans_s and not tables[0].has_depth:
        require_two(spans_s, files[0], calibration)
    offsets_s = {camera: settings.of(camera).offset_s for camera in sorted(spans_s)}
    large = [info for file in files if (info := file.info()).size > _WHOLE_TABLE_BYTES]
    return KeypointInput(
        read=partial(_read_tables, files, settings.depth, offsets_s),
        cameras=tuple(offsets_s) or calibration.rig.names,
        summaries=tuple(
            CameraSummary(
                name,
                "keypoints",
                1,
                first_s + offsets_s[name],
                last_s + offsets_s[name],
                has_depth=name in with_depth,
            )
            for name, (first_s, last_s) in sorted(spans_s.items())
        ),
        frame_count=frame_count,
        digests={file.name: digest(file, _WHOLE_TABLE_BYTES) for file in files},
        modified=tuple(info.mtime_ns for info in large),
        notes=(*notes, *offset_notes(settings)),
    )


def openpose_input(
    cameras: Mapping[str, CameraFiles], settings: InputSettings, notes: Sequence[str]
) -> KeypointInput:
    folders, digests, summaries, notes = {}, {}, [], [*notes, *offset_notes(settings)]
    for camera, files in cameras.items():
        names, unused = sequence(files)
        if (fps := settings.numbered_fps(camera)) is None:
            fps = ASSUMED_FPS
            notes.append(assumed_rate_note(fps))
        own = OpenPoseFolder.probe(files.folder, names, fps, settings.of(camera).offset_s)
        folders[camera], digests[files.location.name] = own, sequence_digest(files, names)
        summaries.append(
            CameraSummary(camera, "openpose", len(names), *own.span_s, fps, gaps_s=(*own.gaps_s,))
        )
        notes += [*unused, *gap_notes(camera, own.gaps_s)]
    return KeypointInput(
        read=partial(align_openpose, folders),
        cameras=tuple(folders),
        summaries=tuple(summaries),
        frame_count=max(summary.files for summary in summaries),
        digests=digests,
        modified=tuple(files.modified_ns for files in cameras.values()),
        notes=tuple(dict.fromkeys(notes)),
    )


def _read_tables(
    files: Sequence[StoragePath],
    depth: bool,
    offsets_s: Mapping[str, float],
    cameras: tuple[str, ...],
    window: Window,
) -> AlignedRecording:
    with _tables(files, depth) as (keypoints, frames):
        return align_keypoints(keypoints, frames, cameras, window, offsets_s)


@contextmanager
def _tables(
    files: Sequence[StoragePath], depth: bool
) -> Iterator[tuple[KeypointTable, ViewTable | None]]:
    with ExitStack() as stack:
        keypoints, *frames = [(stack.enter_context(file.open()), str(file)) for file in files]
        yield KeypointTable(*keypoints, depth), ViewTable(*frames[0]) if frames else None
