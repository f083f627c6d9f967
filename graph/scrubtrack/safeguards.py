"""What keeps a run from replacing a result by accident."""

from pathlib import PurePosixPath

from scrubtrack.discovery import is_depth, owner
from scrubtrack.inputs import VideoInput
from scrubtrack.output.layout import FRAMES, MANIFEST, RESULT_FILES
from scrubtrack.output.manifest import Manifest
from scrubtrack.output.result import Claim, ResultFolder
from scrubtrack.selection import Recording, Unfit, is_gone
from scrubtrack_operators.model.errors import UserError


def require_free(result: ResultFolder, claim: Claim | None, found: Recording | Unfit) -> None:
    """Refuse if this recording's place in OUT is something else's."""
    if result.place.contains(found.folder) and found.folder.contains(result.place):
        raise UserError(f"Results would land in the recording {found.folder}. Change --out.")
    if claim is None:
        if result.place.exists() and not result.place.is_folder():
            raise UserError(f"The file {result.place} is in a result's way. Change --out.")
        if set(result.place.listing().files) & set(RESULT_FILES):
            result.require_replaceable()
    elif claim.inputs and claim.source != str(found.folder) and not _has_moved(claim, found):
        raise UserError(
            f"{result.place} holds the results of {claim.source}, and {found.folder} is "
            "another recording of the same name. Choose another --out."
        )


def require_nothing_lost(result: ResultFolder, manifest: Manifest, recording: Recording) -> None:
    """Refuse if files have gone missing, or if another disk's video has taken their path."""
    before, now = manifest.inputs, recording.source.digests
    remedy = f"To replace that result all the same, delete {result.place / MANIFEST}."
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


def _has_moved(claim: Claim, found: Recording | Unfit) -> bool:
    if isinstance(found, Unfit):  # it will fail for its own reason, and change no result
        return is_gone(claim)
    same = [name for name, own in found.source.digests.items() if own in claim.inputs.values()]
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
