"""What `scrubtrack adapt` gains on gowned staff, and what it costs on real pictures.

    python benchmarks/adapt.py [PART ...] [--steps N] [--rounds N] [--keep FOLDER]

It starts from the YOLOX-nano and PP-TinyPose in ../shared/models, which were trained on COCO.

    gain      adapts them on six rendered rooms, scores three others against their truth,
              and runs the result on real pictures
    ceiling   trains them as long on the true labels of the rooms that taught
    measures  whether the measures that need no truth follow the true error
    real      adapts them on balance_pair, and runs them on panoptic_stills and or_clips

With --keep, finished work is not repeated. Prints one JSON object.
"""

import argparse
import json
import os
import shutil
import sys
from dataclasses import asdict
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pyarrow.parquet as pq
from scipy.optimize import linear_sum_assignment
from scipy.stats import spearmanr

import scrubtrack
from scrubtrack.results.excerpts import Excerpt, choose_excerpts
from scrubtrack.results.finding import finished_folders
from scrubtrack.results.result import Result
from scrubtrack.stages.fine_tuning import FineTuningTask
from scrubtrack.store.adapted import ModelFolder
from scrubtrack.store.layout import TRUTH_2D, TRUTH_3D
from scrubtrack.store.paths import StoragePath
from scrubtrack_operators.fusion.default.settings import FusionSettings
from scrubtrack_operators.model.scene import Floor, Scene
from scrubtrack_operators.model.skeleton import COCO_17
from scrubtrack_operators.perception.catalogue import locate
from scrubtrack_operators.simulation.recording import simulate
from scrubtrack_operators.simulation.room import Faults, RoomSettings
from scrubtrack_operators.training.adaptation.consistency import compare
from scrubtrack_operators.training.adaptation.fine_tuning import Replica
from scrubtrack_operators.training.adaptation.fused import FusedViews
from scrubtrack_operators.training.coco_reader import read_labels
from scrubtrack_operators.training.hardware import Hardware
from scrubtrack_operators.training.labels import LabelSet

SHARED = Path(__file__).resolve().parents[2] / "shared"
START = {
    role: f"{SHARED / 'models' / stem}.py,{SHARED / 'models' / stem}.pth"
    for role, stem in (("detector", "yolox_nano_mmdet"), ("pose", "tinypose_mmpose"))
}
LOOK = {"staff": 4, "duration_s": 20, "gowns": True, "light": 0.5}
ROOMS = {"own": {"seed": 101, "rooms": 6}, "other": {"seed": 201, "rooms": 3}}
# Somebody counts in a view that shows this many of their joints, and is found if a detection's
# joints lie, at the median, within this share of the body's extent.
FEWEST_VISIBLE, FOUND_SHARE = 5, 0.15


class Telling(scrubtrack.TrainingObserver):
    def note(self, text: str) -> None:
        print(text, file=sys.stderr, flush=True)


def results(archive: Path, out: Path, models: dict[str, str], **options) -> list[Result]:
    if not (out / "recordings.parquet").exists():
        assert scrubtrack.run(archive, out, executor="local", **models, **options).ok
    return [Result(folder) for folder in finished_folders(StoragePath.parse(out)).values()]


def rooms(root: Path, which: str, name: str, models: dict[str, str]) -> list[Result]:
    scrubtrack.simulate(root / which, fps=2, **LOOK, **ROOMS[which])
    return results(root / which, root / f"{which}-{name}", models)


def whole(result: Result) -> Excerpt:
    return Excerpt(result.folder, np.arange(len(result.coverage)))


def as_fused(result: Result) -> FusedViews:
    return whole(result).fuse(whole(result).stored_detections())


def missed_in_2d(result: Result) -> list[tuple[bool, bool]]:
    """For each person in each view, whether they were missed, and whether they are the patient."""
    truth, views = pq.read_table(result.source.path / TRUTH_2D).to_pandas(), as_fused(result).views
    truth = truth[truth.filter(like="_visible").sum(axis=1) >= FEWEST_VISIBLE]
    found, outcomes = views.detections, []
    for (camera, frame), own in truth.groupby(["camera", "frame"]):
        xy = np.stack([own[[f"{j}_x", f"{j}_y"]].to_numpy() for j in COCO_17.joints], axis=1)
        here = (found.frame == frame) & (found.camera == result.rig.names.index(camera))
        extent = (np.nanmax(xy, axis=1) - np.nanmin(xy, axis=1)).max(axis=1, keepdims=True)
        # Left and right may be swapped: that is an error of pose, and not a missed person.
        errors = [
            np.nanmedian(np.linalg.norm(xy[:, None] - found.xy[here][:, order], axis=-1), axis=-1)
            for order in (slice(None), COCO_17.mirror)
        ]
        cost = np.fmin(np.fmin(*errors) / extent, FOUND_SHARE)
        rows, columns = linear_sum_assignment(cost)
        is_found = np.isin(np.arange(len(own)), rows[cost[rows, columns] < FOUND_SHARE])
        outcomes += zip(~is_found, own["person"] == 0, strict=True)
    return outcomes


def scored(tested: list[Result]) -> dict[str, float]:
    missed, is_patient = np.array([each for own in tested for each in missed_in_2d(own)]).T
    poses = [
        scrubtrack.evaluate(each.location, each.source / TRUTH_3D, complete=True).poses
        for each in tested
    ]
    return {
        "missed_2d": missed.mean(),
        "missed_2d_staff": missed[~is_patient].mean(),
        "missed_2d_patient": missed[is_patient].mean(),
        "mpjpe_mm": np.mean([each.mpjpe_mm for each in poses]),
        "mota": np.mean([each.tracking.mota for each in poses]),
    }


def against_start(root: Path, name: str, models: dict[str, str]) -> dict[str, object]:
    old, new = rooms(root, "other", "before", START), rooms(root, "other", name, models)
    before, after = scored(old), scored(new)
    return {
        "missed_2d_reduction": 1 - after["missed_2d"] / before["missed_2d"],
        "mpjpe_reduction": 1 - after["mpjpe_mm"] / before["mpjpe_mm"],
        "mota_change": after["mota"] - before["mota"],
        "before": before,
        "after": after,
        "without_truth": asdict(compare(list(map(as_fused, old)), list(map(as_fused, new)))),
    }


def gain(root: Path, steps: int, rounds: int) -> dict[str, object]:
    rooms(root, "own", "before", START)
    began_s = cpu_s()
    adaptation = scrubtrack.adapt(
        root / "own-before",
        root / "models",
        rounds=rounds,
        steps=steps,
        observer=Telling(),
        **START,
    )
    spent = {"adapt_cpu_s": cpu_s() - began_s, "rounds": list(map(asdict, adaptation.rounds))}
    models = {role: getattr(adaptation, role) or START[role] for role in START}
    forgetting = {"gowns_on_real_pictures": on_real_pictures(root, "gowns", models)}
    return against_start(root, "after", models) | spent | forgetting


def ceiling(root: Path, steps: int, rounds: int) -> dict[str, object]:
    folders = {each.name: each.folder for each in rooms(root, "own", "before", START)}
    taught = {each.result.name for each in choose_excerpts(folders, (), print)[0]}
    scrubtrack.simulate(root / "true", form="coco", fps=1, **LOOK, **ROOMS["own"])
    pictures = read_labels([root / "true"], joints=True).pictures
    labels = LabelSet(COCO_17, tuple(each for each in pictures if each.recording in taught))
    models = {}
    for role, name in START.items():
        start, folder = (
            locate(name, role, root),
            ModelFolder(StoragePath.parse(root / "ideal" / role)),
        )
        if not folder.exists():
            task = FineTuningTask(role, start, start, labels, steps * rounds, folder)
            task.run(Hardware.choose("auto", None, print), Replica(), lambda *_: None)
        models[role] = folder.files(role).name
    return {"ceiling": against_start(root, "ideal", models)}


def measures(root: Path, steps: int, rounds: int) -> dict[str, object]:
    """Rank correlations with the truth, over simulated detectors with faults drawn at random."""
    rng, rows = np.random.default_rng(0), []
    for _ in range(24):
        noise_m, view_bias, missed, swaps = rng.uniform((0.01, 0, 0, 0), (0.06, 0.6, 0.6, 0.2))
        faults = Faults(
            noise_m=noise_m, view_bias_m=view_bias * noise_m, missed_people=missed, side_swaps=swaps
        )
        room = simulate(RoomSettings(seed=7, duration_s=20, fps=5, equipment=True, faults=faults))
        scene = Scene(room.rig, Floor(np.array([0.0, 0, 1]), 0, True), room.skeleton)
        fused, errors_m = FusedViews.fuse(scene, room.views, FusionSettings()), []
        for frame, xyz in zip(room.truth.frame, room.truth.xyz, strict=True):
            apart_m = np.linalg.norm(fused.poses.xyz[fused.poses.frame == frame] - xyz, axis=-1)
            errors_m.append(np.fmin.reduce(np.nanmean(apart_m, axis=1), initial=np.inf))
        error_m = np.mean([each for each in errors_m if each < 0.5])
        rows.append(asdict(compare([fused], [fused]).new) | {"error": error_m, "missed": missed})
    column = {key: [row[key] for row in rows] for key in rows[0]}
    truths = {truth: column.pop(truth) for truth in ("error", "missed")}
    return {
        f"correlation_with_{truth}": {key: spearmanr(own, true)[0] for key, own in column.items()}
        for truth, true in truths.items()
    }


def real(root: Path, steps: int, rounds: int) -> dict[str, object]:
    """`adapt` keeps no models from so short a recording, so it is their copies that are tried."""
    data, copies = SHARED / "data", root / "candidates"
    results(data / "balance_pair", root / "balance", START, fps=20)

    def copy(_, pair) -> None:
        for role in START:
            shutil.copytree(getattr(pair, role).weights.parent, copies / role, dirs_exist_ok=True)

    adaptation = scrubtrack.adapt(
        root / "balance", root / "balanced", steps=steps, observer=Telling(), on_round=copy, **START
    )
    candidates = {r: ModelFolder(StoragePath.parse(copies / r)).files(r).name for r in START}
    outcome = {"kept": adaptation.improved, "balance_pair": asdict(adaptation.rounds[-1])}
    return {"real": outcome | on_real_pictures(root, "balanced", candidates)}


def on_real_pictures(root: Path, name: str, models: dict[str, str]) -> dict[str, object]:
    stills, clips, data = [], {}, SHARED / "data"
    for when, out, own_models in (("before", "before", START), ("after", name, models)):
        stills += results(data / "panoptic_stills", root / f"stills-{out}", own_models)
        [own] = results(data / "or_clips", root / f"clips-{out}", own_models, only_2d=True, fps=2)
        found, pictures = whole(own).stored_detections(), own.coverage.has_picture.sum()
        confident = (found.confidence > 0.5).sum(axis=1)
        clips[when] = {
            "boxes_a_picture": len(found) / pictures,
            "posed_people_a_picture": (confident >= FEWEST_VISIBLE).sum() / pictures,
            "confident_joints_a_picture": confident.sum() / pictures,
        }
    measures = compare(*([as_fused(each)] for each in stills))
    return {"panoptic_stills": asdict(measures), "or_clips": clips}


def cpu_s() -> float:
    return sum(os.times()[:4])


PARTS = {part.__name__: part for part in (gain, ceiling, measures, real)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"of {', '.join(PARTS)}")
    parser.add_argument("--steps", type=int, default=300, help="for a network in a round")
    parser.add_argument("--rounds", type=int, default=2)
    parser.add_argument("--keep", type=Path, help="a folder for the videos, models and results")
    arguments = parser.parse_args()
    figures: dict[str, object] = {"steps": arguments.steps}
    with TemporaryDirectory() as scratch:
        root = (arguments.keep or Path(scratch)).absolute()
        for part in arguments.parts or PARTS:
            figures |= PARTS[part](root, arguments.steps, arguments.rounds)
    print(json.dumps(figures, default=float))


if __name__ == "__main__":
    main()
