"""`calibration check` and `refine`: the survey of a recording's cameras, on demand."""

import os
import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from scrubtrack.api.convert import free_file
from scrubtrack.api.run import ExecutorName, run
from scrubtrack.archive.inputs import KeypointInput
from scrubtrack.archive.selection import InvalidRecording, Recording, select
from scrubtrack.archive.settings import Layer
from scrubtrack.archive.tree import CALIBRATION_FILE, Archive
from scrubtrack.stages.progress import Observer
from scrubtrack.store.layout import MANIFEST, WORK
from scrubtrack.store.manifest import Manifest
from scrubtrack.store.paths import Address, StoragePath
from scrubtrack_operators.model.camera import Camera, Rig
from scrubtrack_operators.model.errors import UserError
from scrubtrack_operators.model.timeline import WHOLE
from scrubtrack_operators.sources.calibration.native import calibration_text
from scrubtrack_operators.survey.cameras.corrections import placed
from scrubtrack_operators.survey.cameras.findings import CameraCheck, Finding, SurveyReport
from scrubtrack_operators.survey.check.check import check_cameras
from scrubtrack_operators.survey.room.masks import Masks

_CORRECTING = {"survey": {"correct": True}}


@dataclass(frozen=True)
class CalibrationCheck:
    """What the people in one recording say of its cameras.

    Attributes:
        problem: why it could not be checked at all; None if it could.
        rig: the cameras as they stood at its end, in metres.
    """

    recording: str
    problem: str | None = None
    cameras: tuple[CameraCheck, ...] = ()
    findings: tuple[Finding, ...] = ()
    rig: Rig | None = None

    @property
    def ok(self) -> bool:
        """Whether nothing was found to be wrong."""
        sound = all(each.verdict in ("good", "not checkable") for each in self.cameras)
        return (
            sound
            and not self.problem
            and not any(each.is_doubt or each.kind == "scale" for each in self.findings)
        )


@dataclass(frozen=True)
class VideoOptions:
    """How video is turned into keypoints, which a check doesn't keep. All are as in `run`."""

    detector: str | os.PathLike[str] | None = None
    pose: str | os.PathLike[str] | None = None
    models: str | os.PathLike[str] | None = None
    end_s: float | None = None
    observer: Observer | None = None
    executor: ExecutorName = "ray"


def check_calibration(
    path: Address,
    *,
    only: Sequence[str] = (),
    config: Address | None = None,
    video: VideoOptions | None = None,
) -> list[CalibrationCheck]:
    """Survey the cameras of each recording in `path`. Nothing is written.

    Args:
        path: an archive or a recording; or the OUT of a run, whose findings are then repeated.
        only: patterns of the names of the recordings to check.
        config: a file of settings, which overrides the archive's.
    """
    found = _recordings(path, only, config)
    return [_check(each, config, video or VideoOptions()) for each in found]


def refine_calibration(
    path: Address,
    out: Address,
    *,
    only: Sequence[str] = (),
    config: Address | None = None,
    video: VideoOptions | None = None,
) -> tuple[StoragePath, CalibrationCheck]:
    """Write the cameras as they stood at the end of one recording. No file is overwritten.

    Args:
        out: a `.toml` file, or the folder to put `calibration.toml` in.

    Raises:
        UserError: unless `path` and `only` come to one recording, whose cameras could be checked.
    """
    file = free_file(StoragePath.parse(out))
    recording = only_recording(_recordings(path, only, config), path)
    check = _check(recording, config, video or VideoOptions())
    if check.rig is None:
        raise UserError(check.problem)
    if not any(each.verdict in ("good", "corrected") for each in check.cameras):
        reasons = " ".join(each.message for each in check.findings)
        raise UserError(f"{recording.folder} can't refine its calibration. {reasons}")
    file.write(calibration_text(check.rig).encode())
    return file, check


def only_recording(
    found: Sequence[Recording | InvalidRecording], path: Address
) -> Recording | InvalidRecording:
    if len(found) > 1:
        raise UserError(f"{path} holds several recordings. Choose one: --only {found[0].name}")
    return found[0]


def run_networks(
    found: Recording,
    out: str,
    config: Address | None,
    video: VideoOptions,
    *,
    only_2d: bool = False,
) -> Recording:
    """The result of running `found` into `out`."""
    options: dict[str, Any] = vars(video) | {
        "only_2d": only_2d,
        "calibrated": found.calibration.is_given,
    }
    if (
        reason := run(found.folder, out, config=config, settings=_CORRECTING, **options)
        .recordings[0]
        .reason
    ):
        raise UserError(reason)
    result = _recordings(out, (), None)[0]
    if isinstance(result, InvalidRecording):
        raise UserError(result.reason)
    return result


def _recordings(
    path: Address, only: Sequence[str], config: Address | None
) -> list[Recording | InvalidRecording]:
    overrides = [Layer.read(StoragePath.parse(config), trusted=True)] if config else []
    archive = Archive(StoragePath.parse(path), [*overrides, Layer(_CORRECTING, "The call")])
    return select(archive, only)


def _check(
    found: Recording | InvalidRecording, config: Address | None, video: VideoOptions
) -> CalibrationCheck:
    if isinstance(found, InvalidRecording):
        return CalibrationCheck(found.name, found.reason)
    if not found.calibration.is_given:
        problem = f"It has no {CALIBRATION_FILE}. Make one with `scrubtrack calibration solve`."
        return CalibrationCheck(found.name, problem)
    try:
        report, rig = _survey(found, config, video)
    except UserError as error:
        return CalibrationCheck(found.name, str(error))
    at_end = Rig(tuple(_at_end(rig, report)))
    return CalibrationCheck(found.name, None, report.cameras, report.findings, at_end)


def _survey(
    found: Recording, config: Address | None, video: VideoOptions
) -> tuple[SurveyReport, Rig]:
    """The findings, and the rig as a run would use it."""
    rig, settings = found.calibration.rig, found.settings
    if not isinstance(found.source, KeypointInput):
        with tempfile.TemporaryDirectory() as scratch:
            return _survey(run_networks(found, scratch, config, video), None, video)
    manifest = Manifest.load(found.folder / MANIFEST) if (found.folder / WORK).exists() else None
    if manifest and manifest.survey.corrected:
        return _stored(manifest), rig  # surveyed again, a corrected result would look faultless
    recording = found.source.read(rig.names, WHOLE)
    survey = check_cameras(recording, rig, Masks(settings.room, rig.names), settings.survey)
    return survey.report, survey.rig


def _stored(manifest: Manifest) -> SurveyReport:
    """The first format's agreement is on another scale, which would read as a poor one."""
    if manifest.format_version > 1:
        return manifest.survey
    cameras = (CameraCheck(own.camera, own.verdict, None, None) for own in manifest.survey.cameras)
    return replace(manifest.survey, cameras=tuple(cameras))


def _at_end(rig: Rig, report: SurveyReport) -> Iterator[Camera]:
    for camera in rig:
        for finding in report.findings:
            if finding.rotation and camera.name in finding.cameras and finding.window.end_s is None:
                camera = placed(camera, np.array(finding.rotation))
        yield camera
