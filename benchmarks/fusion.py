"""Both methods' accuracy and CPU time on the shared recordings, beside Pose2Sim's.

    python benchmarks/fusion.py [--jiang2022] [--pose2sim PYTHON] [RECORDING ...]

Needs ../shared, whose independent scorer judges both. PYTHON is the interpreter of a venv that has
Pose2Sim, made as ../shared/tools/run_pose2sim.py says; without it the peer is left out. Prints a
Markdown table, then all figures as one JSON object.
"""

import os

os.environ["OMP_NUM_THREADS"] = os.environ["OPENBLAS_NUM_THREADS"] = "1"

import argparse
import json
import statistics
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow.parquet as pq

from scrubtrack_operators.fusion.default.method import DefaultMethod
from scrubtrack_operators.fusion.default.settings import FusionSettings
from scrubtrack_operators.fusion.default.stills import triangulate_stills
from scrubtrack_operators.fusion.identity.settings import IdentitySettings
from scrubtrack_operators.fusion.identity.stage import Identifier
from scrubtrack_operators.fusion.jiang2022.method import Jiang2022Method
from scrubtrack_operators.fusion.jiang2022.settings import Jiang2022Settings
from scrubtrack_operators.model.poses import SIGMAS_FOR_90_PERCENT, Poses
from scrubtrack_operators.model.skeleton import COCO_17
from scrubtrack_operators.model.tables import poses_table
from scrubtrack_operators.sources.keypoints.folder import read_folder
from scrubtrack_operators.survey.scene import find_scene, sample_frames

SHARED = Path(__file__).resolve().parents[2] / "shared"
# Each with how often it is timed.
METHODS = {
    "default": (lambda scene: DefaultMethod(scene, FusionSettings()), 5),
    "jiang2022": (lambda scene: Jiang2022Method(scene, Jiang2022Settings()), 1),
}
PEER_SETTINGS = {
    "Pose2Sim": {},
    "Pose2Sim, 30 px": {"reproj_error_threshold_triangulation": 30},
}
SUMMARIES = {
    "shelf": "PCP {pcp:.1f}, {mpjpe_mm:.0f} mm, {people_per_frame:.1f} people a frame",
    "tracks": "MOTA {mota:.3f}, IDF1 {idf1:.3f}, {mpjpe_mm:.0f} mm",
    "poses": "recall {recall:.3f}, {mpjpe_mm:.0f} mm, {poses_reported} poses",
}
SAME_PERSON_M = 0.7  # generous, so that a pose which is far off counts against its sigma
FEWEST_JOINTS = 100

Figures = dict[str, Any]


@dataclass(frozen=True)
class Recording:
    """One of the shared recordings, or a case that the shared tools cut from `cathlab`."""

    name: str
    protocol: str
    cases: Path | None = None

    @property
    def folder(self) -> Path:
        return self.cases / "archive" / self.name if self.cases else SHARED / "data" / self.name

    @property
    def calibration(self) -> Path:
        paths = (folder / "calibration.toml" for folder in (self.folder, self.folder.parent))
        return next(path for path in paths if path.exists())

    @property
    def truth(self) -> Path:
        return (self.cases or SHARED / "data") / "truth" / f"{self.name.replace('/', '_')}.parquet"

    def score(self, poses: Path) -> Figures:
        command = [sys.executable, SHARED / "tools" / "score.py", self.protocol, self.truth, poses]
        figures = json.loads(subprocess.check_output(command))
        found = pd.read_parquet(poses)
        if (counts := self.truth.with_stem(f"{self.truth.stem}_counts")).exists():
            least = pd.read_parquet(counts).set_index("frame").people
            excess = found.groupby("frame").size().reindex(least.index, fill_value=0) - least
            figures |= {"count_error": excess.abs().mean(), "too_many": (excess > 0).mean()}
        return figures | within_sigma(pd.read_parquet(self.truth), found)


RECORDINGS = {
    "shelf": "shelf",
    **dict.fromkeys(["cathlab", "cathlab_crowded", "cathlab_1hz", "cathlab_patient"], "tracks"),
    **dict.fromkeys(["mvor/day2", "mvor/day1"], "poses"),
}
CASES = ["two_cameras", "three_cameras", "two_slow_cameras", "one_camera_at_times", "child"]


def within_sigma(truth: pd.DataFrame, found: pd.DataFrame) -> Figures:
    """The share of joints that lie within the radius which should hold 90%, by `views`."""
    joints = [j for j in COCO_17.joints if f"{j}_x" in truth and f"{j}_sigma_m" in found]
    pairs = truth.merge(found, on="frame", suffixes=("_true", ""))

    def columns(part: str) -> np.ndarray:
        return pairs[[f"{joint}_{part}" for joint in joints]].to_numpy(float)

    error_m = np.sqrt(sum((columns(axis) - columns(f"{axis}_true")) ** 2 for axis in "xyz"))
    mean_m = pd.DataFrame(error_m).mean(axis=1).fillna(np.inf)
    nearest = mean_m.groupby([pairs.frame, pairs.person_true]).idxmin()
    is_same = pairs.index.isin(nearest) & (mean_m < SAME_PERSON_M).to_numpy()
    sigma_m, views = columns("sigma_m"), columns("views")
    counts = is_same[:, None] & np.isfinite(error_m + sigma_m)
    kinds = {"all": counts, "several": views > 1, "one": views == 1, "filled": views == 0}
    is_within = error_m < SIGMAS_FOR_90_PERCENT * sigma_m
    shares = {
        kind: round(float(is_within[own & counts].mean()), 3)
        for kind, own in kinds.items()
        if (own & counts).sum() >= FEWEST_JOINTS
    }
    return {"within_sigma": shares}


def run_ours(recording: Recording, output: Path, name: str) -> Figures:
    """Times all from pixels to finished poses. The median leaves out loading the kernels."""
    rig, aligned = read_folder(recording.folder, recording.calibration)
    scene = find_scene(
        aligned.select(sample_frames(aligned.timeline)), rig, aligned.skeleton, triangulate_stills
    )
    batches, spent_s = list(aligned), []
    build, repeats = METHODS[name]
    for _ in range(repeats):
        start_s = time.process_time()
        method = build(scene)
        for views in batches:
            method.step(views)
        finished = method.finish()
        if name == "default":
            identifier = Identifier(scene, IdentitySettings())
            for poses in finished:
                identifier.step(poses)
            finished = identifier.finish()
        poses = Poses.concatenate(list(finished))
        spent_s.append(time.process_time() - start_s)
    poses = poses.with_spine(scene.skeleton)
    pq.write_table(poses_table(poses, recording.name, scene.skeleton.with_spine), output)
    cpu_ms = 1000 * statistics.median(spent_s) / len(aligned.timeline)
    return recording.score(output) | {"cpu_ms_per_frame": round(cpu_ms, 4)}


def run_peer(recording: Recording, output: Path, python: Path, settings: Figures) -> Figures:
    """Its time is that of matching, triangulation and tracking, without reading or writing."""
    command = [python, SHARED / "tools" / "run_pose2sim.py", recording.folder, output]
    environment = os.environ | {"POSE2SIM_TRIANGULATION": json.dumps(settings)}
    done = subprocess.run(command, env=environment, capture_output=True, text=True, check=False)
    if done.returncode:
        return {"error": done.stderr.strip().rpartition("\n")[2] or f"exit {done.returncode}"}
    return recording.score(output) | json.loads(done.stdout.splitlines()[-1])


def cell(recording: Recording, figures: Figures) -> str:
    if "error" in figures:
        return f"fails: {figures['error']}"
    summary = SUMMARIES[recording.protocol].format(**figures)
    return f"{summary}; {figures['cpu_ms_per_frame']:.3g} ms"


def speedup(row: dict[str, Figures]) -> dict[str, float] | None:
    """Of each method, against the faster of the peer's settings."""
    cpu_ms = {name: figures.get("cpu_ms_per_frame") for name, figures in row.items()}
    fastest = min(filter(None, map(cpu_ms.get, PEER_SETTINGS)), default=None)
    return (
        {name: round(fastest / cpu_ms[name], 1) for name in METHODS if name in row}
        if fastest
        else None
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--pose2sim", type=Path, metavar="PYTHON")
    parser.add_argument("--jiang2022", action="store_true", help="run that method too")
    parser.add_argument("names", nargs="*", metavar="RECORDING", help="all, if none is named")
    arguments = parser.parse_args()
    if unknown := set(arguments.names) - {*RECORDINGS, *CASES}:
        parser.error(f"no such recording: {', '.join(sorted(unknown))}")
    if not SHARED.exists():
        parser.error("needs ../shared, which is not part of the project")
    methods = METHODS if arguments.jiang2022 else ["default"]
    peers = PEER_SETTINGS if arguments.pose2sim else {}

    print("| Recording |", *(f"{name} |" for name in (*methods, *peers)))
    print("|---" * (1 + len(methods) + len(peers)) + "|")
    results = {}
    with tempfile.TemporaryDirectory() as folder:
        output = Path(folder) / "poses.parquet"
        subprocess.check_call([sys.executable, SHARED / "tools" / "cases.py", folder, *CASES])
        cases = (Recording(name, "tracks", Path(folder)) for name in CASES)
        for recording in (*(Recording(*each) for each in RECORDINGS.items()), *cases):
            if arguments.names and recording.name not in arguments.names:
                continue
            row = {name: run_ours(recording, output, name) for name in methods}
            for name, settings in peers.items():
                row[name] = run_peer(recording, output, arguments.pose2sim, settings)
            cells = (f"{cell(recording, figures)} |" for figures in row.values())
            print(f"| {recording.name} |", *cells, flush=True)
            results[recording.name] = row | {"speedup": speedup(row)}
    print(json.dumps(results))


if __name__ == "__main__":
    main()
