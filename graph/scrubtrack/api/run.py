"""`run`: an archive to its results."""

import os
from collections.abc import Callable, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass
from functools import cache, partial
from typing import Any, Literal

from scrubtrack.archive.selection import InvalidRecording, Recording
from scrubtrack.archive.settings import Device, Layer
from scrubtrack.archive.tree import Archive
from scrubtrack.executors.executor import Executor
from scrubtrack.executors.local.executor import LocalExecutor
from scrubtrack.executors.ray.connection import in_ray_job
from scrubtrack.executors.ray.executor import RayExecutor
from scrubtrack.planning.models import ModelChooser, models_folder
from scrubtrack.planning.naming import select_for_out
from scrubtrack.planning.planner import Existing, Job, Planner
from scrubtrack.planning.remembering import Call, SettingsMemory
from scrubtrack.planning.run_log import RunLog
from scrubtrack.results.index import RecordingStatus
from scrubtrack.stages.progress import Observer
from scrubtrack.store.manifest import Manifest
from scrubtrack.store.out import Store
from scrubtrack.store.paths import Address, StoragePath
from scrubtrack_operators.fusion.methods import MethodName
from scrubtrack_operators.model.errors import UserError
from scrubtrack_operators.perception.catalogue import DEMO_MODELS
from scrubtrack_operators.perception.presets import PRESETS, PresetName
from scrubtrack_operators.sources.times import Time, TypedWindow

ExecutorName = Literal["ray", "local"]
_EXECUTORS: dict[ExecutorName, Callable[[str | None], Executor]] = {
    "ray": RayExecutor,
    "local": LocalExecutor,
}


@dataclass(frozen=True)
class RunResult:
    """How the recordings of one run ended.

    Attributes:
        skipped: the names of those that needed no work.
    """

    out: StoragePath
    recordings: tuple[RecordingStatus, ...]
    skipped: tuple[str, ...]

    @property
    def ok(self) -> bool:
        return not any(each.reason for each in self.recordings)

    def manifest(self, recording: str) -> Manifest | None:
        return Store(self.out).folder(recording).manifest()


def run(
    archive: Address,
    out: Address,
    *,
    detector: str | os.PathLike[str] | None = None,
    pose: str | os.PathLike[str] | None = None,
    preset: PresetName | None = None,
    method: MethodName | None = None,
    device: Device | None = None,
    fps: float | None = None,
    config: Address | None = None,
    settings: Mapping[str, Any] | None = None,
    only: Sequence[str] = (),
    start_s: Time | None = None,
    end_s: Time | None = None,
    models: str | os.PathLike[str] | None = None,
    only_2d: bool = False,
    calibrated: bool = True,
    replace: bool = False,
    keep: bool = False,
    forget: bool = False,
    executor: ExecutorName = "ray",
    address: str | None = None,
    observer: Observer | None = None,
) -> RunResult:
    """Turn the recordings in `archive` into 3D tracks under `out`, redoing only what changed.

    A recording that fails does so alone, and its reason is in the result.

    Args:
        detector, pose: a published model, an `.onnx` file or `CONFIG.py,CHECKPOINT.pth`. `pose`
            may also be a parts model's `.npz`, which needs no detector.
        preset: a pair of published models, for whichever of the two is not named.
        fps: about how many pictures a second to look at, in place of all.
        config: a file of settings, which overrides the archive's.
        settings: the same as a mapping, which overrides both.
        only: patterns of the names of the recordings to run.
        start_s, end_s: the part of each recording to run, in seconds or as on the command line.
        models: the folder in which published models are kept.
        only_2d: stop after the networks, which takes no calibration and any number of cameras.
        calibrated: if false, any calibration.toml is ignored.
        replace: whether a result may give way to one with less in it.
        keep: leave the results that are there as they are, whatever has changed.
        forget: drop the `config`, `settings`, `method` and `fps` of earlier calls, which
            otherwise go on applying.
        executor: "local" does all the work on this machine, without Ray.
        address: a Ray cluster's head. Without it, a Ray job uses its own cluster, and anything
            else starts a private Ray on this machine.

    Raises:
        UserError: where the call as a whole is wrong.
    """
    observer = observer or Observer()
    window = TypedWindow.parse(start_s, end_s)
    if preset is not None:
        if preset not in PRESETS:
            raise UserError(f"--preset must be one of {', '.join(PRESETS)}.")
        detector, pose = detector or PRESETS[preset].detector, pose or PRESETS[preset].pose
    named = {"detector": detector and os.fspath(detector), "pose": pose and os.fspath(pose)}
    flags = named | {
        "method": method,
        "cluster": device and {"device": device},
        "perception": None if fps is None else {"fps": fps},
    }
    call = Call(
        Layer.read(StoragePath.parse(config), trusted=True) if config else None,
        (
            Layer(settings or {}, "settings"),
            Layer({key: value for key, value in flags.items() if value is not None}, "The call"),
        ),
        forget=forget,
        takes_all=not only,
        is_pilot=window != TypedWindow(),
    )
    if replace and keep:
        raise UserError("--replace and --keep contradict each other. Give one.")
    if executor not in _EXECUTORS:
        raise UserError(f"--executor must be one of {', '.join(_EXECUTORS)}.")
    source = Archive(StoragePath.parse(archive), call.layers, calibrated=calibrated)
    runner = _EXECUTORS[executor](address)
    general, log = source.settings(source.root), RunLog(StoragePath.parse(out))
    memory = SettingsMemory(call, source, log.store, log.run_states)
    selected = select_for_out(
        source, only, log.memory.roots, log.run_states, memory, only_2d=only_2d
    )
    found = [each.found for each in selected]
    _require_apart(source.root, log.store.root, found)
    root = source.root if any(each.folder != source.root for each in found) else None

    def carry_out(jobs: Sequence[Job]) -> None:
        pending = [job for job in jobs if job.fusion]
        log.open(jobs, root)
        on_gpu = _can_use_gpu(pending, general.cluster.device) and gpu()
        _fetch_models(pending, chooser, observer)
        log.begin(jobs)
        if pending:
            on_end = partial(log.end, general=general)
            runner.execute(pending, general.cluster, gpu=on_gpu, observer=observer, on_end=on_end)

    with closing(runner):
        gpu = cache(lambda: runner.uses_gpus(general.cluster.device))
        chooser = ModelChooser(models_folder(models), gpu)
        chooser.require(general)
        log.make_room(selected)
        existing: Existing = "replace" if replace else "keep" if keep else "update"
        planner = Planner(
            log.store, log.run_states, log.memory.models, chooser, window, existing, only_2d
        )
        jobs = [planner.plan(each) for each in selected]
        if source.unused and not only:
            observer.note(
                f"{len(source.unused)} folder(s) or large file(s), such as "
                f"{source.unused[0].location}, are in no recording. `scrubtrack check` says why."
            )
        for job in jobs:
            for note in job.notes:
                observer.note(f"{job.name}: {note}")
        try:
            carry_out(jobs)
            outdated = log.settle_floors()
            again = [planner.plan(each) for each in selected if each.found.name in outdated]
            for job in (job for job in again if job.fusion):
                observer.note(f"{job.name}: its room has a better floor now, so it is fused again.")
            carry_out(again)
        finally:
            statuses = log.close()

    names, worked = {job.name for job in jobs}, {job.name for job in jobs + again if job.fusion}
    return RunResult(
        log.store.root,
        tuple(status for status in statuses if status.recording in names),
        tuple(job.name for job in jobs if job.name not in worked and not job.reason),
    )


def _require_apart(
    archive: StoragePath, out: StoragePath, found: Sequence[Recording | InvalidRecording]
) -> None:
    if archive.contains(out) and any(out.contains(each.folder) for each in found):
        raise UserError(f"--out {out} holds recordings of the archive. Name a folder of its own.")
    if in_ray_job() and out.is_local and "runtime_resources" in out.path.parts:
        raise UserError(
            "--out lies in the job's working directory, which Ray deletes when the job ends. "
            "Give an absolute path on shared storage, or an s3:// address."
        )


def _can_use_gpu(jobs: Sequence[Job], device: Device) -> bool:
    able = [task.detector.uses_gpu or task.pose.uses_gpu for job in jobs for task in job.cameras]
    if device == "gpu" and not all(able):
        raise UserError(
            "--device gpu can never be met: ONNX models run on the CPU unless onnxruntime-gpu is "
            "installed, and parts models always do. Name other models, or leave --device out."
        )
    return any(able)


def _fetch_models(jobs: Sequence[Job], chooser: ModelChooser, observer: Observer) -> None:
    """Say which models will run, and download those that are missing."""
    pairs = dict.fromkeys((task.detector, task.pose) for job in jobs for task in job.cameras)
    for detector, pose in pairs:
        observer.note(
            f"Detector: {'none' if detector == pose else detector.name}. Pose model: {pose.name}."
        )
        if {detector.name, pose.name} & {*DEMO_MODELS.values()}:
            observer.note("The demo's models know simulated rooms alone, and no real people.")
    for each in dict.fromkeys(each for pair in pairs for each in pair):
        if not each.weights.exists():
            observer.note(f"Downloading {each.name} to {chooser.folder}.")
        each.ensure()
    if any(job.fusion and job.fusion.settings.needs_appearance for job in jobs):
        from scrubtrack_operators.perception.appearance import fetch_weights

        fetch_weights(chooser.folder)
