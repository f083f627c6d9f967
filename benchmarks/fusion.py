"""Both methods' accuracy and CPU time on the shared recordings, beside Pose2Sim's.

    python benchmarks/fusion.py [--pose2sim PYTHON] [RECORDING ...]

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

import pyarrow.parquet as pq

from scrubtrack_operators.fusion.default.method import DefaultMethod
from scrubtrack_operators.fusion.default.settings import FusionSettings
from scrubtrack_operators.fusion.default.stills import triangulate_stills
from scrubtrack_operators.fusion.jiang2022.method import Jiang2022Method
from scrubtrack_operators.fusion.jiang2022.settings import Jiang2022Settings
from scrubtrack_operators.model.poses import Poses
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

Figures = dict[str, Any]


@dataclass(frozen=True)
class Recording:
    name: str
    protocol: str

    @property
    def folder(self) -> Path:
        return SHARED / "data" / self.name

    @property
    def calibration(self) -> Path:
        paths = (folder / "calibration.toml" for folder in (self.folder, self.folder.parent))
        return next(path for path in paths if path.exists())

    def score(self, poses: Path) -> Figures:
        truth = SHARED / "data" / "truth" / f"{self.name.replace('/', '_')}.parquet"
        command = [sys.executable, SHARED / "tools" / "score.py", self.protocol, truth, poses]
        return json.loads(subprocess.check_output(command))


RECORDINGS = [
    Recording("shelf", "shelf"),
    Recording("cathlab", "tracks"),
    Recording("cathlab_crowded", "tracks"),
    Recording("cathlab_1hz", "tracks"),
    Recording("cathlab_patient", "tracks"),
    Recording("mvor/day2", "poses"),
]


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
        poses = Poses.concatenate(list(method.finish()))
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
    return {name: round(fastest / cpu_ms[name], 1) for name in METHODS} if fastest else None


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--pose2sim", type=Path, metavar="PYTHON")
    parser.add_argument("names", nargs="*", metavar="RECORDING", help="all, if none is named")
    arguments = parser.parse_args()
    if unknown := set(arguments.names) - {recording.name for recording in RECORDINGS}:
        parser.error(f"no such recording: {', '.join(sorted(unknown))}")
    if not SHARED.exists():
        parser.error("needs ../shared, which is not part of the project")
    peers = PEER_SETTINGS if arguments.pose2sim else {}

    print("| Recording |", *(f"{name} |" for name in (*METHODS, *peers)))
    print("|---" * (1 + len(METHODS) + len(peers)) + "|")
    results = {}
    with tempfile.TemporaryDirectory() as folder:
        output = Path(folder) / "poses.parquet"
        for recording in RECORDINGS:
            if arguments.names and recording.name not in arguments.names:
                continue
            row = {name: run_ours(recording, output, name) for name in METHODS}
            for name, settings in peers.items():
                row[name] = run_peer(recording, output, arguments.pose2sim, settings)
            cells = (f"{cell(recording, figures)} |" for figures in row.values())
            print(f"| {recording.name} |", *cells, flush=True)
            results[recording.name] = row | {"speedup": speedup(row)}
    print(json.dumps(results))


if __name__ == "__main__":
    main()
