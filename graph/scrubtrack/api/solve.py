"""`calibration solve`: a rig from the people in one recording."""

import math
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from scrubtrack.api.calibration import VideoOptions, only_recording, run_networks
from scrubtrack.api.rig_files import RigFiles, with_lenses
from scrubtrack.archive.inputs import KeypointInput
from scrubtrack.archive.selection import InvalidRecording, Recording, select
from scrubtrack.archive.settings import Layer
from scrubtrack.archive.tree import Archive
from scrubtrack.store.layout import MANIFEST
from scrubtrack.store.manifest import Manifest
from scrubtrack.store.paths import Address, StoragePath
from scrubtrack_operators.model.camera import Camera, Rig
from scrubtrack_operators.model.errors import UserError
from scrubtrack_operators.model.scene import Floor
from scrubtrack_operators.model.timeline import WHOLE
from scrubtrack_operators.sources.keypoints.aligned import AlignedRecording
from scrubtrack_operators.survey.cameras.findings import Finding
from scrubtrack_operators.survey.cameras.samples import Sampler
from scrubtrack_operators.survey.check import wording
from scrubtrack_operators.survey.room.masks import Masks
from scrubtrack_operators.survey.solver.accuracy import CameraAccuracy
from scrubtrack_operators.survey.solver.solve import Distance, refusal, solve_rig

_ADULT_SIZES = (0.8, 1.2)
_TRUSTED_SIZES = (0.5, 1.4)


@dataclass(frozen=True)
class SolvedCalibration:
    """A calibration that was found from people: in metres, with z up and the floor at 0.

    Attributes:
        file, picture: the calibration, and a plan of the rig with the floor that it covers.
        cameras: each one's error and uncertainty.
        scale_sigma: the standard error of all lengths, as a share; 0 with a measured distance.
        findings: the clocks and mirror images. The file holds neither, so each run finds them anew.
    """

    recording: str
    file: StoragePath
    picture: StoragePath
    rig: Rig
    cameras: tuple[CameraAccuracy, ...]
    scale_sigma: float
    findings: tuple[Finding, ...]
    notes: tuple[str, ...]


def solve_calibration(
    path: Address,
    out: Address,
    *,
    size: tuple[int, int] | None = None,
    lenses: Address | None = None,
    distance: tuple[str, str, float] | None = None,
    only: Sequence[str] = (),
    config: Address | None = None,
    video: VideoOptions | None = None,
) -> SolvedCalibration:
    """Find the cameras' lenses, poses and clocks from the people in one recording, and write them.

    Args:
        path: a recording of video or keypoints, or a result.
        out: a `.toml` file, or the folder to put `calibration.toml` in. Nothing is overwritten.
        size: width and height of the pictures that keypoints are of.
        lenses: a calibration file, of which only the lenses are used.
        distance: two cameras and the metres between them. Without it, people's size sets the scale.

    Raises:
        UserError: where the people don't show every camera well enough.
    """
    files = RigFiles.free(out)
    found = _recording(path, size, only, config)
    rig, has_sizes = _sizes(found, size)
    measured = _distance(distance, rig) if distance else None
    rig = with_lenses(rig, lenses, resize=has_sizes) if lenses else rig
    recording = _keypoints(found, rig, config, video or VideoOptions())
    solution = solve_rig(
        Sampler(recording, Masks(found.settings.room, found.calibration.rig.names)),
        rig,
        max_lag_s=found.settings.survey.max_lag_s,
        has_lenses=bool(lenses),
        distance=measured,
    )
    if not solution.suits_lenses:
        raise UserError(_other_lenses(rig) if lenses else wording.off_centre(rig))
    if solution.lost:
        raise refusal(solution.lost)
    notes = [] if has_sizes or lenses else [_guessed(rig)]
    notes += _size_notes(solution.size) + [each.message for each in wording.roughness(solution)]
    files.write(solution.rig, Floor(np.array([0.0, 0, 1]), 0, measured=True))
    findings = tuple(wording.pictures_of(solution, applied=True))
    return SolvedCalibration(
        found.name,
        files.calibration,
        files.picture,
        solution.rig,
        solution.accuracy,
        solution.scale_sigma,
        findings,
        tuple(notes),
    )


def _recording(
    path: Address, size: tuple[int, int] | None, only: Sequence[str], config: Address | None
) -> Recording:
    """Under the calibration that it has, whose pixels its keypoints are in; or else under none."""
    layers = [Layer.read(StoragePath.parse(config), trusted=True)] if config else []
    layers += [Layer({"input": {"size": list(size)}}, "--size")] if size else []
    for calibrated in (False,) if size else (True, False):
        archive = Archive(StoragePath.parse(path), layers, calibrated=calibrated)
        found = only_recording(select(archive, only), path)
        if not isinstance(found, InvalidRecording) and set(found.source.cameras) == set(
            found.calibration.rig.names
        ):
            return found
    raise UserError(
        found.reason if isinstance(found, InvalidRecording) else f"{path} lacks a camera."
    )


def _sizes(found: Recording, size: tuple[int, int] | None) -> tuple[Rig, bool]:
    """The cameras with their pictures' sizes, and whether those are known and not guessed."""
    manifest = None if size else Manifest.load(found.folder / MANIFEST)
    if manifest and manifest.picture_sizes:
        sizes = manifest.picture_sizes
        return Rig(
            tuple(Camera.uncalibrated(name, sizes[name]) for name in found.calibration.rig.names)
        ), True
    is_guess = isinstance(found.source, KeypointInput) and not (
        found.calibration.is_given or found.settings.input.size
    )
    return found.calibration.rig, not is_guess


def _distance(distance: tuple[str, str, float], rig: Rig) -> Distance:
    one, other, metres = distance
    for name in (one, other):
        if name not in rig.names:
            raise UserError(f"--distance names {name}, but the cameras are {', '.join(rig.names)}.")
    if one == other or not 0 < metres < math.inf:
        raise UserError(
            "--distance takes two cameras and the metres between them, as in cam1 cam2 4.35."
        )
    return Distance(one, other, metres)


def _keypoints(
    found: Recording, rig: Rig, config: Address | None, video: VideoOptions
) -> AlignedRecording:
    if isinstance(found.source, KeypointInput):
        return found.source.read(rig.names, WHOLE)
    with tempfile.TemporaryDirectory() as scratch:
        result = run_networks(found, scratch, config, video, only_2d=True)
        return _keypoints(result, rig, None, video)


def _guessed(rig: Rig) -> str:
    sizes = wording.sizes(rig)
    return f"The pictures' size is guessed to be {sizes}. If it is not, solve again with --size."


def _other_lenses(rig: Rig) -> str:
    return (
        f"The people show other lenses than those of --lenses at {wording.sizes(rig)}. If the "
        "pictures have another size, give --size. If the lenses were zoomed since, or are other "
        "cameras', solve without --lenses."
    )


def _size_notes(size: float) -> list[str]:
    """A distance in the wrong unit, or between the wrong cameras, shows in the people."""
    if _ADULT_SIZES[0] < size < _ADULT_SIZES[1]:
        return []
    finding = f"By --distance, people are {size:.3g} times an adult's size."
    if _TRUSTED_SIZES[0] < size < _TRUSTED_SIZES[1]:
        return [f"{finding} Unless they are, check the distance and the cameras' names."]
    raise UserError(f"{finding} Give it in metres, between the lenses of the two cameras named.")
