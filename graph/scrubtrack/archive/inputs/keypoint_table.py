"""A recording whose keypoints come in one table."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field, replace

from scrubtrack.archive.discovery import Contents
from scrubtrack.archive.inputs.cameras import CameraSummary, ExpectedCameras, span_s
from scrubtrack.archive.inputs.keypoints import (
    KeypointInput,
    false_tracks_note,
    rig_of_keypoints,
)
from scrubtrack.store.fingerprint import digest
from scrubtrack.store.layout import FRAMES, KEYPOINTS
from scrubtrack.store.paths import StoragePath
from scrubtrack_operators.model.timeline import Window
from scrubtrack_operators.sources.camera_names import CameraNames
from scrubtrack_operators.sources.keypoints.aligned import AlignedRecording
from scrubtrack_operators.sources.keypoints.plausibility import has_false_tracks
from scrubtrack_operators.sources.keypoints.table import (
    CameraSpan,
    Conventions,
    KeypointTable,
    ViewTable,
    align_keypoints,
)
from scrubtrack_operators.sources.keypoints.time_unit import UNITS_S, require_seconds
from scrubtrack_operators.sources.settings import InputSettings
from scrubtrack_operators.sources.sync.schedule import offset_notes
from scrubtrack_operators.sources.sync.start import folder_start, wall_clock

# Unlike a video, a table can change in one place alone, so it is hashed whole up to this size.
_WHOLE_TABLE_BYTES = 2**26


@dataclass(frozen=True)
class _Tables:
    """The table of keypoints, that of frames if there is one, and how they are read."""

    files: Sequence[StoragePath]
    depth: bool
    conventions: Conventions
    offsets_s: Mapping[str, float] = field(default_factory=dict)
    untracked: Sequence[str] = ()

    @contextmanager
    def open(self) -> Iterator[tuple[KeypointTable, ViewTable | None]]:
        with ExitStack() as stack:
            keypoints, *frames = [(stack.enter_context(f.open()), str(f)) for f in self.files]
            yield (
                KeypointTable(*keypoints, self.depth, self.conventions),
                ViewTable(*frames[0], self.conventions) if frames else None,
            )

    def read(self, cameras: tuple[str, ...], window: Window) -> AlignedRecording:
        with self.open() as tables:
            return align_keypoints(*tables, cameras, window, self.offsets_s, self.untracked)


def table_input(
    contents: Contents, expected: ExpectedCameras, settings: InputSettings, notes: list[str]
) -> KeypointInput:
    files = [contents.folder / n for n in (KEYPOINTS, FRAMES) if n in contents.listing.files]
    names = expected.names if expected.rig else CameraNames.of([*settings.cameras], settings)
    unit_s = UNITS_S[settings.time_unit or "s"]
    conventions = Conventions(unit_s, names.camera_of, respells_joints=True)
    tables = _Tables(files, settings.depth, conventions)
    spans, frame_count = dict[str, CameraSpan](), 0
    with tables.open() as (keypoints, frames):
        described = [(table, *table.contents()) for table in (keypoints, frames) if table]
        for table, own_spans, count in described:
            expected.require(own_spans, table.name)
            spans, frame_count = dict(sorted((spans | own_spans).items())), max(frame_count, count)
        # Every rerun probes every table, so joints are read only where they have to tell.
        is_slow = any(own.frame_s >= 1 for own in spans.values())
        needs_joints = is_slow or "track" in keypoints.columns or not expected.rig
        samples = dict(zip(spans, keypoints.sample([*spans]), strict=True)) if needs_joints else {}
        with_depth = keypoints.depth_cameras()
    for table, own_spans, _ in described:
        if own_spans:
            is_stated = bool(settings.time_unit)
            require_seconds(
                [*own_spans.values()], [*samples.values()], table.name, is_stated=is_stated
            )
    untracked = [
        name for name, own in samples.items() if has_false_tracks(own, spans[name].frame_s)
    ]
    offsets_s = {camera: settings.of(camera).offset_s for camera in spans}
    rig = expected.rig or rig_of_keypoints(samples, {}, settings, files[0], notes)
    summaries = tuple(
        CameraSummary(
            camera=name,
            kind="keypoints",
            files=1,
            start_s=own.first_s + offsets_s[name],
            end_s=own.last_s + offsets_s[name],
            fps=1 / own.frame_s if own.frame_s > 0 else None,
            size=None if expected.rig else rig[name].size,
            has_depth=name in with_depth,
        )
        for name, own in spans.items()
    )
    large = [info for file in files if (info := file.info()).size > _WHOLE_TABLE_BYTES]
    return KeypointInput(
        read=replace(tables, offsets_s=offsets_s, untracked=untracked).read,
        rig=rig,
        clock=wall_clock(folder_start(contents.folder.name), settings, span_s(summaries), notes),
        # A table with no rows is an empty room, whichever cameras saw it.
        cameras=tuple(spans) or rig.names,
        summaries=summaries,
        frame_count=frame_count,
        digests={file.name: digest(file, _WHOLE_TABLE_BYTES) for file in files},
        modified=tuple(info.mtime_ns for info in large),
        notes=(*notes, *offset_notes(settings), *false_tracks_note(untracked)),
    )
