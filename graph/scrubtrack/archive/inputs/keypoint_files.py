"""A recording whose keypoints come camera by camera, as other tools write them."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from functools import partial

from scrubtrack.archive.contents import CameraFiles
from scrubtrack.archive.inputs.cameras import CameraSummary, sequence, sequence_digest, span_s
from scrubtrack.archive.inputs.keypoints import (
    KeypointInput,
    false_tracks_note,
    rig_of_keypoints,
)
from scrubtrack.archive.inputs.probing import clip_name
from scrubtrack.store.fingerprint import digest
from scrubtrack.store.paths import StoragePath
from scrubtrack_operators.model.camera import Rig
from scrubtrack_operators.model.errors import UserError
from scrubtrack_operators.model.limits import MAX_KEYPOINT_FILE_BYTES
from scrubtrack_operators.sources.keypoints.camera import (
    CameraKeypoints,
    align_cameras,
    named_skeleton,
    shared_skeleton,
)
from scrubtrack_operators.sources.keypoints.camera_files import (
    FileSequence,
    KeypointFiles,
    WholeFile,
)
from scrubtrack_operators.sources.keypoints.formats.people import People
from scrubtrack_operators.sources.keypoints.layouts import choose_layout, layout_named, with_points
from scrubtrack_operators.sources.keypoints.plausibility import has_false_tracks
from scrubtrack_operators.sources.names import written_time
from scrubtrack_operators.sources.settings import ASSUMED_FPS, InputSettings
from scrubtrack_operators.sources.sync.schedule import assumed_rate_note, gap_notes, offset_notes
from scrubtrack_operators.sources.sync.start import folder_start, named_starts, wall_clock
from scrubtrack_operators.sources.text import require_within
from scrubtrack_operators.sources.video.file import Video

_SAMPLED_PEOPLE = 2000


def keypoint_files_input(
    folder: StoragePath,
    cameras: Mapping[str, CameraFiles],
    pictures: Mapping[str, CameraFiles],
    rig: Rig | None,
    settings: InputSettings,
    notes: list[str],
) -> KeypointInput:
    """Of the `pictures` beside the keypoints, only a video's rate and size are used."""
    videos = {name: video for name, files in pictures.items() if (video := _lone_video(files))}
    start, late_s = named_starts({n: written_time(own.label) for n, own in cameras.items()})
    keypoints, found, digests = {}, {}, dict[str, str]()
    for camera, files in cameras.items():
        probed, found[camera], own_digests = _probe(files, folder, notes)
        keypoints[camera] = CameraKeypoints(
            files=probed,
            location=files.location,
            fps=_rate(camera, videos.get(camera), settings, notes),
            offset_s=settings.of(camera).offset_s + late_s[camera],
            named=named_skeleton(found[camera], files.location),
            layout=_layout(found[camera], files, settings, notes),
        )
        digests |= own_digests
        notes += gap_notes(camera, keypoints[camera].gaps_s)
    skeleton = shared_skeleton([*keypoints.values()])
    samples = {name: own.converted(found[name], 0, skeleton) for name, own in keypoints.items()}
    untracked = [n for n, own in samples.items() if has_false_tracks(own, 1 / keypoints[n].fps)]
    keypoints = {n: replace(own, keeps_tracks=n not in untracked) for n, own in keypoints.items()}
    sizes = {name: video.size for name, video in videos.items()}
    known = rig or rig_of_keypoints(samples, sizes, settings, folder, notes)
    summaries = tuple(
        CameraSummary(
            name,
            own.files.format.tool.lower(),
            len(own.files.frame) if isinstance(own.files, FileSequence) else 1,
            *own.span_s,
            fps=own.fps,
            size=None if rig else known[name].size,
            gaps_s=tuple(own.gaps_s),
        )
        for name, own in keypoints.items()
    )
    return KeypointInput(
        read=partial(align_cameras, keypoints),
        rig=known,
        clock=wall_clock(start or folder_start(folder.name), settings, span_s(summaries), notes),
        cameras=tuple(keypoints),
        summaries=summaries,
        frame_count=max(len(own.files.frame) for own in keypoints.values()),
        digests=digests,
        modified=tuple(files.modified_ns for files in cameras.values()),
        notes=tuple(
            dict.fromkeys([*notes, *offset_notes(settings), *false_tracks_note(untracked)])
        ),
    )


def _probe(
    files: CameraFiles, recording: StoragePath, notes: list[str]
) -> tuple[KeypointFiles, People, dict[str, str]]:
    """A camera's files, some or all of their people, and their digests by path."""
    if files.kind == "keypoint sequence":
        names, unused = sequence(files)
        notes += unused
        digests = {files.location.name: sequence_digest(files, names)}
        return (*FileSequence.probe(files.folder, names), digests)
    name, *others = files.sizes
    if others:
        raise UserError(f"{files.location} holds both {name} and {others[0]}. Keep one.")
    file = files.folder / name
    require_within(files.sizes[name], MAX_KEYPOINT_FILE_BYTES, str(file))
    digests = {clip_name(files, name, recording): digest(file, MAX_KEYPOINT_FILE_BYTES)}
    return (*WholeFile.probe(file), digests)


def _lone_video(files: CameraFiles) -> Video | None:
    if files.kind == "video" and len(files.sizes) == 1:
        with suppress(UserError):
            return Video.probe(files.folder / next(iter(files.sizes)))
    return None


def _rate(camera: str, video: Video | None, settings: InputSettings, notes: list[str]) -> float:
    if fps := settings.numbered_fps(camera):
        return fps
    if video:
        notes.append(
            f"The keypoints are taken to be of every frame of the video beside them, at "
            f"{video.fps:.4g} a second. If they are not, set fps in [input]."
        )
        return video.fps
    notes.append(assumed_rate_note(ASSUMED_FPS))
    return ASSUMED_FPS


def _layout(
    people: People, files: CameraFiles, settings: InputSettings, notes: list[str]
) -> str | None:
    wanted = layout_named(settings.layout) if settings.layout else None
    if people.names or not len(people):
        return wanted
    sample = people.points[:: 1 + len(people) // _SAMPLED_PEOPLE]
    layout = choose_layout(sample, wanted, files.location)
    if not wanted and layout != with_points(sample.shape[1], files.location)[0]:
        notes.append(f"By the shapes of the people, their points are in the order of {layout}.")
    return layout
