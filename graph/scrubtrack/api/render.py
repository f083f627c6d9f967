"""`render`: a video of one recording's views and poses."""

import shutil
from dataclasses import dataclass
from tempfile import TemporaryFile
from typing import get_args

from scrubtrack.results.analysis import Analyzer
from scrubtrack.results.analysis_inputs import AnalysisInputReader
from scrubtrack.results.finding import one_folder
from scrubtrack.results.replay import Replay
from scrubtrack.results.result import Result
from scrubtrack.store.layout import VIDEO_SUFFIX
from scrubtrack.store.paths import Address, StoragePath
from scrubtrack_operators.analysis.workflow import Workflow
from scrubtrack_operators.model.errors import UserError
from scrubtrack_operators.model.timeline import Window
from scrubtrack_operators.sources.times import Time, TypedWindow
from scrubtrack_operators.visualization.rendering.camera_tile import camera_tiles
from scrubtrack_operators.visualization.rendering.encoding import thin_for_playback, write_video
from scrubtrack_operators.visualization.rendering.mosaic import Mosaic
from scrubtrack_operators.visualization.rendering.obscuring import Exposure
from scrubtrack_operators.visualization.rendering.room_tile import RoomTile


@dataclass(frozen=True)
class Rendering:
    """`notes` say what was assumed or passed over."""

    file: StoragePath
    frames: int
    notes: tuple[str, ...]


def render(
    out: Address,
    recording: str | None = None,
    *,
    pixels: Exposure = "blurred",
    start_s: Time | None = None,
    end_s: Time | None = None,
) -> Rendering:
    """Write `render-<pixels>.mp4` in a recording's folder, with people as corrected.

    A part has its times in its name too, so it never replaces the whole or another part.

    Args:
        out: the recording's folder, or the `out` of its run.
        recording: its name, where `out` holds several.
        pixels: "blurred" blurs whole pictures, and so also the people whom the detector missed.
            Without the pictures it becomes "none". "faces-blurred" blurs only the heads that were
            found, and "clear" nothing.
        start_s, end_s: the part to show, in seconds or as on the command line.
    """
    if pixels not in get_args(Exposure):
        raise UserError(f"--pixels must be one of {', '.join(get_args(Exposure))}.")
    result = Result.open(one_folder(StoragePath.parse(out), recording), allow_2d=True)
    window = TypedWindow.parse(start_s, end_s).on(result.clock)
    frames = result.coverage[window.holds(result.coverage.time_s)]
    if not len(frames):
        where = " between --start and --end" if len(result.coverage) else ""
        raise UserError(f"{result.name} has no frame{where}.")
    frames, fps = thin_for_playback(frames)
    workflow, notes = _workflow(result)
    pictures = None
    try:
        pictures = None if pixels == "none" else result.pictures()
    except UserError as error:
        if pixels != "blurred":
            raise
        pixels = "none"
        notes.append(f"The poses are drawn on a plain ground. {error}")

    labels = {person.number: person.label for person in workflow.people} if workflow else {}
    tiles = camera_tiles(
        result.rig,
        result.floor,
        result.manifest.survey,
        result.detected_skeleton,
        framings=pictures.framings if pictures else {},
        exposure=pixels,
        labels=labels,
    )
    notes += (
        f"{name} is blurred whole, since its calibration seems wrong."
        for name, tile in zip(result.rig.names, tiles, strict=True)
        if tile.exposure != pixels
    )
    room, identities = None, None
    if workflow:
        extent = workflow.extent(result.floor.to_floor(result.rig.centres))
        room, identities = RoomTile(extent, workflow.study, labels), workflow.corrected.identities
    mosaic, replay = Mosaic(tiles, room), Replay(result, frames, identities, pictures)
    name = _file_name(pixels, window)
    # An MP4 file's start is written last, which S3 does not allow.
    with result.deriving() as derived, derived.stage(name) as staged, TemporaryFile() as video:
        write_video(video, mosaic, replay, fps)
        video.seek(0)
        with staged.create() as file:
            shutil.copyfileobj(video, file)
    return Rendering(result.location / name, len(frames), tuple(notes))


def _workflow(result: Result) -> tuple[Workflow | None, list[str]]:
    """The people as corrected, of whom a 2D result has none, and notes on them."""
    if result.manifest.is_2d:
        return None, []
    inputs, notes = AnalysisInputReader().read(result)
    workflow = Analyzer(result, inputs).workflow
    return workflow, [*notes, *workflow.notes]


def _file_name(pixels: Exposure, window: Window) -> str:
    ends = {"from": window.start_s, "to": window.end_s}
    times = (f"-{end}-{time_s:.12g}s" for end, time_s in ends.items() if time_s is not None)
    return f"render-{pixels}{''.join(times)}{VIDEO_SUFFIX}"
