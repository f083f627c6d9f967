"""What keeps a run from replacing a result by accident."""

import math
from pathlib import PurePosixPath

from scrubtrack.archive.inputs import VideoInput
from scrubtrack.archive.selection import InvalidRecording, Recording
from scrubtrack.planning.naming import is_gone
from scrubtrack.store.folder import ResultFolder, RunState
from scrubtrack.store.layout import FRAMES, RESULT_FILES
from scrubtrack.store.manifest import Manifest
from scrubtrack_operators.model.errors import UserError
from scrubtrack_operators.model.timeline import WHOLE
from scrubtrack_operators.sources.camera_names import is_depth, owner


def require_free(
    result: ResultFolder, run_state: RunState | None, found: Recording | InvalidRecording
) -> None:
    """Refuse if this recording's place in OUT is something else's."""
    if result.location.contains(found.folder) and found.folder.contains(result.location):
        raise UserError(f"Results would land in the recording {found.folder}. Change --out.")
    if run_state is None:
        if result.location.exists() and not result.location.is_folder():
            raise UserError(f"The file {result.location} is in a result's way. Change --out.")
        if set(result.location.listing().files) & set(RESULT_FILES):
            result.require_replaceable()
    elif (
        run_state.inputs
        and run_state.source != str(found.folder)
        and not _has_moved(run_state, found)
    ):
        raise UserError(
            f"{result.location} holds the results of {run_state.source}, and {found.folder} is "
            "another recording of the same name. Choose another --out."
        )


def require_nothing_lost(manifest: Manifest, recording: Recording) -> None:
    """Refuse if files have gone missing, or if another disk's video has taken their path."""
    before, now = manifest.inputs, recording.source.digests
    remedy = "To replace that result all the same, pass --replace."
    if isinstance(recording.source, VideoInput) and set(now.values()).isdisjoint(before.values()):
        raise UserError(
            f"{recording.folder} has none of the files that its result was made from, so it may be "
            f"another recording. Choose another --out. {remedy}"
        )
    calibrated = recording.calibration.rig.names
    used = {own.camera for own in manifest.summary.cameras if own.coverage > 0}
    gone = sorted(used & set(calibrated) - set(recording.source.cameras))
    # A camera that was taken out of the calibration was meant to go, and a file may be renamed.
    dropped = tuple(used - set(calibrated))
    missing = [name for name in before if name not in now and not _is_of(name, dropped)]
    if not recording.settings.input.depth:
        missing = [name for name in missing if not _holds_depth(name, calibrated)]
    if not gone and len(missing) > len(now.keys() - before.keys()):
        gone = missing
    if gone:
        raise UserError(
            f"{recording.folder} has lost {', '.join(gone[:5])} since its result was made. "
            f"Restore that. {remedy}"
        )


def fewer_pictures(manifest: Manifest, recording: Recording) -> str | None:
    """Why the settings would make a poorer result of the same video, if they would."""
    before = manifest.settings.get("perception", {}).get("fps") or math.inf
    now = recording.settings.perception.fps or math.inf
    if not isinstance(recording.source, VideoInput) or manifest.window != WHOLE:
        return None
    rate = max(own.fps or 0 for own in recording.source.summaries)
    if round(rate / now) <= max(1, round(rate / before)):
        return None
    return (
        f"Its result was made from {min(before, rate):.3g} pictures a second, and is kept. "
        f"To make a poorer one from {now:.3g}, pass --replace, or choose another --out."
    )


def _has_moved(run_state: RunState, found: Recording | InvalidRecording) -> bool:
    if isinstance(found, InvalidRecording):  # it will fail for its own reason, and change no result
        return is_gone(run_state.source)
    same = [name for name, own in found.source.digests.items() if own in run_state.inputs.values()]
    # Recordings of one length can have equal tables of frames, but not equal pictures or people.
    return bool(set(same) - {FRAMES})


def _is_of(file: str, cameras: tuple[str, ...]) -> bool:
    return any(owner(label, cameras) for label in _labels(file))


def _holds_depth(file: str, cameras: tuple[str, ...]) -> bool:
    return any(is_depth(label, cameras) for label in _labels(file))


def _labels(file: str) -> tuple[str, str]:
    """What a path below a recording calls its camera, be it in a folder or a lone file."""
    first = PurePosixPath(file).parts[0]
    return first, PurePosixPath(first).stem
