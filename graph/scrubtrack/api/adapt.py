"""`adapt`: networks that learn a hospital's gowns from its own results, with no labelling."""

import json
import os
import shlex
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from dataclasses import asdict, dataclass, replace
from pathlib import Path

import numpy as np

from scrubtrack.api.adaptation_rounds import Round, Rounds
from scrubtrack.api.run import ExecutorName
from scrubtrack.api.train import LocalPath
from scrubtrack.archive.settings import Device
from scrubtrack.executors.adaptation import AdaptationExecutor
from scrubtrack.executors.local.adaptation import LocalAdaptation
from scrubtrack.executors.ray.adaptation import RayAdaptation
from scrubtrack.executors.ray.connection import in_ray_job
from scrubtrack.planning.adaptation import corrected_pictures, starting_models
from scrubtrack.planning.models import models_folder
from scrubtrack.results.excerpts import Excerpt, choose_excerpts
from scrubtrack.results.finding import finished_folders
from scrubtrack.results.first_labels import in_picture
from scrubtrack.stages.adaptation import ModelPair
from scrubtrack.stages.progress import TrainingObserver
from scrubtrack.store.adapted import PURPOSE, REPORT, SHEET, AdaptationFolder
from scrubtrack.store.fingerprint import fingerprint
from scrubtrack.store.manifest import GivenSettings
from scrubtrack.store.paths import Address, StoragePath
from scrubtrack.store.reserving import reserve
from scrubtrack_operators.model.errors import UserError
from scrubtrack_operators.perception.devices import visible_gpus
from scrubtrack_operators.training.adaptation.fused import FusedViews
from scrubtrack_operators.training.adaptation.verdict import too_short
from scrubtrack_operators.training.coco_reader import read_labels
from scrubtrack_operators.training.hardware import Hardware
from scrubtrack_operators.training.labels import LabelledPeople
from scrubtrack_operators.visualization.before_after import BeforeAndAfter, sheet_png

_SHEET_ROWS = 6
_SHOWN_CONFIDENCE = 0.3


@dataclass(frozen=True)
class Adaptation:
    """The outcome of `adapt`.

    Attributes:
        detector, pose: what to give `run`; None if the new models were not better.
        commands: the `run` of each archive with them.
        rounds: all but the last were kept, and the last too unless it has objections.
        taught_by, judged_on: the recordings.
        labels: where the labels came from, in words.
    """

    detector: str | None
    pose: str | None
    commands: tuple[str, ...]
    rounds: tuple[Round, ...]
    taught_by: tuple[str, ...]
    judged_on: tuple[str, ...]
    labels: str
    sheet: Path

    @property
    def improved(self) -> bool:
        return self.detector is not None


def adapt(
    results: Address,
    out: LocalPath,
    *,
    rounds: int = 3,
    steps: int = 2000,
    detector: str | None = None,
    pose: str | None = None,
    labels: LocalPath | Sequence[LocalPath] = (),
    only: Sequence[str] = (),
    device: Device = "auto",
    executor: ExecutorName | None = None,
    address: str | None = None,
    replicas: int | None = None,
    models: LocalPath | None = None,
    observer: TrainingObserver | None = None,
    on_round: Callable[[Round, ModelPair], None] | None = None,
) -> Adaptation:
    """Fine-tune the networks on a run's own 3D poses, into the folder `out`, or carry on there.

    Args:
        results: a run's `out`, which is only read. The videos must be where they were.
        rounds: the most. It stops at the first whose models are not better.
        steps: the most batches that train each network in a round.
        detector, pose: what to start from, if not the results' own: a published model or
            `CONFIG.py,CHECKPOINT.pth`.
        labels: COCO files, or folders that hold them, which somebody has corrected.
        only: patterns of the names of the recordings to use.
        executor: by default Ray in a Ray job, with an `address` or with several GPUs, else local.
        replicas: how many workers train together on Ray. By default, one for each GPU.
        models: the folder in which published models are kept.
        on_round: hears of each round that is judged, while even its rejected models still exist.
    """
    observer, folder = observer or TrainingObserver(), AdaptationFolder(StoragePath.parse(out))
    for name, count in {"rounds": rounds, "steps": steps, "replicas": replicas}.items():
        if count is not None and count < 1:
            raise UserError(f"--{name} must be 1 or more.")
    sources = [labels] if isinstance(labels, str | os.PathLike) else labels
    own = (
        read_labels([Path(each).expanduser() for each in sources], joints=True) if sources else None
    )
    folders = finished_folders(StoragePath.parse(results), only)
    teaching, held_out = choose_excerpts(folders, own.recordings if own else (), observer.note)
    excerpts = [*teaching, *held_out]
    _require_usable(folder.root, excerpts)
    corrected = corrected_pictures(own, held_out, observer.note)
    original = starting_models(excerpts, detector, pose, models_folder(models), observer.note)
    runner = _executor(executor, address, device, replicas, folder, observer)
    purpose = {
        "results": fingerprint([(each.key, each.result.identity) for each in excerpts]),
        "detector": original.detector.digest(),
        "pose": original.pose.digest(),
        "labels": own.digest() if own else "",
        "steps": steps,
    }
    reserve(folder.root / PURPOSE, purpose)
    observer.note(f"{len(teaching)} recording(s) teach, and {len(held_out)} are held out to judge.")
    if objection := too_short([each.time_s for each in held_out]):
        observer.note(f"No new models will be kept, whatever is measured: {objection}.")

    work = Rounds(teaching, held_out, original, corrected, steps, folder, runner, observer)
    with folder.working(), closing(runner):
        done = []
        for each in work.run(rounds):
            done.append(each)
            if on_round and folder.model(each.number, "pose").exists():
                on_round(each, work.models(each.number))
        return _conclude(work, done)


def _require_usable(out: StoragePath, excerpts: Sequence[Excerpt]) -> None:
    if not out.is_local:
        raise UserError(f"A model is loaded from local files, so --out can't be {out}.")
    if in_ray_job() and "runtime_resources" in out.path.parts:
        raise UserError(
            "--out lies in the job's working directory, which Ray deletes when the job ends. "
            "Give an absolute path on shared storage."
        )
    for archive in (*_archives(excerpts), *(each.result.source for each in excerpts)):
        if archive.contains(out):
            raise UserError(
                f"--out lies in {archive}, which is never written. Name another folder."
            )


def _archives(excerpts: Sequence[Excerpt]) -> list[StoragePath]:
    result = excerpts[0].result
    roots = [result.locate(root) for root in result.store.memory().roots]
    sources = [each.result.source for each in excerpts]
    return list(dict.fromkeys(next((r for r in roots if r.contains(s)), s) for s in sources))


def _executor(
    name: ExecutorName | None,
    address: str | None,
    device: Device,
    replicas: int | None,
    folder: AdaptationFolder,
    observer: TrainingObserver,
) -> AdaptationExecutor:
    if name not in (None, "ray", "local"):
        raise UserError("--executor must be ray or local.")
    if name == "local" and (address or replicas):
        raise UserError("--address and --replicas are for Ray. Leave out --executor local.")
    several_gpus = device != "cpu" and len(visible_gpus()) > 1
    if name == "ray" or (name is None and (address or replicas or in_ray_job() or several_gpus)):
        return RayAdaptation(address, device, folder, replicas)
    return LocalAdaptation(Hardware.choose(device, None, observer.note))


def _conclude(work: Rounds, rounds: Sequence[Round]) -> Adaptation:
    """Write the sheet and the report."""
    kept, root = sum(not each.objections for each in rounds), work.folder.root
    skeleton = work.held_out[0].result.detected_skeleton
    views = _sheet_views(work.held_out, work.judged(0), work.judged(kept or 1))
    (root / SHEET).write(sheet_png(list(views), skeleton, is_kept=kept > 0))
    best = work.models(kept)
    corrected = f", and {len(work.corrected):,} corrected pictures" if work.corrected else ""
    adaptation = Adaptation(
        detector=best.detector.name if kept else None,
        pose=best.pose.name if kept else None,
        commands=tuple(_run_commands([*work.teaching, *work.held_out], best)) if kept else (),
        rounds=tuple(rounds),
        taught_by=tuple(each.result.name for each in work.teaching),
        judged_on=tuple(each.result.name for each in work.held_out),
        labels=f"model-labelled pictures{corrected}",
        sheet=Path(root.path, SHEET),
    )
    (root / REPORT).write(json.dumps(asdict(adaptation), indent=2, default=str).encode() + b"\n")
    return adaptation


def _sheet_views(
    excerpts: Sequence[Excerpt], old: Sequence[FusedViews], new: Sequence[FusedViews]
) -> Iterator[BeforeAndAfter]:
    """Spread evenly over recordings, time and cameras, whatever was found in them."""
    for row in range(_SHEET_ROWS):
        n, share = divmod((row + 0.5) * len(excerpts) / _SHEET_ROWS, 1)
        excerpt, before, after = excerpts[int(n)], old[int(n)], new[int(n)]
        frame_index = int(share * len(excerpt.rows))
        cameras = np.flatnonzero(before.views.has_picture[frame_index])
        camera = int(cameras[row % len(cameras)])
        for _, _, picture, framing in excerpt.pictures([(frame_index, camera)]):
            people = (_found(each, frame_index, camera) for each in (before, after))
            yield BeforeAndAfter(picture.bgr, *(in_picture(each, framing) for each in people))


def _found(fused: FusedViews, frame_index: int, camera: int) -> LabelledPeople:
    found = fused.views.detections[slice(*fused.views.bounds[frame_index, camera : camera + 2])]
    xy = np.where(found.confidence[..., None] >= _SHOWN_CONFIDENCE, found.xy, np.nan)
    return LabelledPeople.detected(replace(found, xy=xy))


def _run_commands(excerpts: Sequence[Excerpt], models: ModelPair) -> Iterator[str]:
    """Into a new OUT, so that the old results and their corrections stay."""
    result = excerpts[0].result
    options = ["--out", f"{result.store.root}-adapted"]
    given = result.manifest.given or GivenSettings()
    remembered = {
        "--config": given.config_file,
        "--method": given.options.get("method"),
        "--fps": given.options.get("perception", {}).get("fps"),
    }
    options += [str(word) for option in remembered.items() if option[1] for word in option]
    options += ["--detector", models.detector.name, "--pose", models.pose.name]
    for archive in _archives(excerpts):
        yield shlex.join(["scrubtrack", "run", str(archive), *options])
