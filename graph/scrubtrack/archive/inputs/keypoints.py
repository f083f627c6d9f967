"""A recording whose people were already found: a table, or folders of OpenPose's files."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import partial

from scrubtrack.archive.contents import CameraFiles
from scrubtrack.archive.discovery import Contents
from scrubtrack.archive.inputs.cameras import (
    CameraSummary,
    ExpectedCameras,
    sequence,
    sequence_digest,
    span_s,
    stand_in_rig,
)
from scrubtrack.store.fingerprint import digest
from scrubtrack.store.layout import FRAMES, KEYPOINTS
from scrubtrack.store.paths import StoragePath
from scrubtrack_operators.model.camera import Rig
from scrubtrack_operators.model.detections import Detections
from scrubtrack_operators.model.timeline import Window
from scrubtrack_operators.sources.keypoints.aligned import AlignedRecording
from scrubtrack_operators.sources.keypoints.openpose import OpenPoseFolder, align_openpose
from scrubtrack_operators.sources.keypoints.size import bounding_sizes
from scrubtrack_operators.sources.keypoints.table import KeypointTable, ViewTable, align_keypoints
from scrubtrack_operators.sources.settings import ASSUMED_FPS, InputSettings
from scrubtrack_operators.sources.sync.schedule import assumed_rate_note, gap_notes, offset_notes
from scrubtrack_operators.sources.sync.start import folder_start, wall_clock
from scrubtrack_operators.sources.times import WallClock

# Unlike a video, a table can change in one place alone, so it is hashed whole up to this size.
_WHOLE_TABLE_BYTES = 2**26


@dataclass(frozen=True)
class KeypointInput:
    """A recording's 2D results.

    Attributes:
        read: gives them in batches, for the cameras of a rig and a window of time.
        rig: the calibration's, or one that stands in for it.
        modified: when the files were written, for those too large or too many to hash whole.
    """

    read: Callable[[tuple[str, ...], Window], AlignedRecording]
    rig: Rig
    clock: WallClock
    cameras: tuple[str, ...]
    summaries: tuple[CameraSummary, ...]
    frame_count: int
    digests: dict[str, str]
    modified: tuple[int, ...]
    notes: tuple[str, ...]


def table_input(
    contents: Contents, expected: ExpectedCameras, settings: InputSettings, notes: list[str]
) -> KeypointInput:
    files = [contents.folder / n for n in (KEYPOINTS, FRAMES) if n in contents.listing.files]
    spans_s: dict[str, tuple[float, float]] = {}
    frame_count = 0
    with _tables(files, settings.depth) as tables:
        with_depth = tables[0].depth_cameras()
        for table in filter(None, tables):
            own_spans_s, count = table.contents()
            expected.require(own_spans_s, table.name)
            spans_s, frame_count = spans_s | own_spans_s, max(frame_count, count)
        names = sorted(spans_s)
        rig = expected.rig or _stand_in(
            names, tables[0].detections(names), settings, files[0], notes
        )
    offsets_s = {camera: settings.of(camera).offset_s for camera in sorted(spans_s)}
    large = [info for file in files if (info := file.info()).size > _WHOLE_TABLE_BYTES]
    summaries = tuple(
        CameraSummary(
            name,
            "keypoints",
            1,
            first_s + offsets_s[name],
            last_s + offsets_s[name],
            size=None if expected.rig else rig[name].size,
            has_depth=name in with_depth,
        )
        for name, (first_s, last_s) in sorted(spans_s.items())
    )
    return KeypointInput(
        read=partial(_read_tables, files, settings.depth, offsets_s),
        rig=rig,
        clock=wall_clock(folder_start(contents.folder.name), settings, span_s(summaries), notes),
        # A table with no rows is an empty room, whichever cameras saw it.
        cameras=tuple(offsets_s) or rig.names,
        summaries=summaries,
        frame_count=frame_count,
        digests={file.name: digest(file, _WHOLE_TABLE_BYTES) for file in files},
        modified=tuple(info.mtime_ns for info in large),
        notes=(*notes, *offset_notes(settings)),
    )


def openpose_input(
    folder: StoragePath,
    cameras: Mapping[str, CameraFiles],
    expected: ExpectedCameras,
    settings: InputSettings,
    notes: Sequence[str],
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
    sample = (
        batch
        for index, own in enumerate(folders.values())
        for batch in own.detections(index, own.frame[:: 1 + len(own.frame) // 200])
    )
    return KeypointInput(
        read=partial(align_openpose, folders),
        rig=expected.rig or _stand_in(list(folders), sample, settings, folder, notes),
        clock=wall_clock(folder_start(folder.name), settings, span_s(summaries), notes),
        cameras=tuple(folders),
        summaries=tuple(summaries),
        frame_count=max(summary.files for summary in summaries),
        digests=digests,
        modified=tuple(files.modified_ns for files in cameras.values()),
        notes=tuple(dict.fromkeys(notes)),
    )


def _stand_in(
    cameras: Sequence[str],
    sample: Iterable[Detections],
    settings: InputSettings,
    where: StoragePath,
    notes: list[str],
) -> Rig:
    """The rig of keypoints that have no calibration, and so may have no stated size."""
    sizes = {name: size for name in cameras if (size := settings.of(name).size or settings.size)}
    if unsized := [name for name in cameras if name not in sizes]:
        sizes = bounding_sizes(sample, cameras) | sizes
        assumed = dict.fromkeys("{}×{}".format(*sizes[name]) for name in unsized)
        notes.append(
            f"By the keypoints' reach, the pictures are taken to be {' and '.join(assumed)}. "
            "A wrong size makes the calibration worse: set size = [width, height] in [input]."
        )
    return stand_in_rig(sizes, where)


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
