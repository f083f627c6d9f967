"""What the camera stage's savings cost in accuracy: its defaults against every frame in 32 bits.

    python benchmarks/savings.py [rendered] [balance] [--rooms N] [--keep FOLDER]

`balance` needs ../shared. Prints one JSON object.
"""

import argparse
import json
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

import scrubtrack
from scrubtrack.store.layout import TRUTH_3D
from scrubtrack_operators.perception.catalogue import DEMO_MODELS

SHARED = Path(__file__).resolve().parents[2] / "shared"
COCO = {
    "detector": SHARED / "models/yolox_nano.onnx",
    "pose": SHARED / "models/tinypose_256x192.onnx",
}
EXACT = {"detect_every_s": 0, "skip_empty_s": 0, "precision": "full", "pad_to_square": True}
WAYS = {"exact": EXACT, "defaults": {}}
FPS = 25
SHOULDERS = [f"{side}_shoulder_{axis}" for side in ("left", "right") for axis in "xyz"]


def both_ways(archive, folder, models, score):
    figures = {}
    for way, settings in WAYS.items():
        result = scrubtrack.run(archive, folder / way, settings={"perception": settings}, **models)
        for name in (each.recording for each in result.recordings):
            cpu_s = round(sum(result.manifest(name).cpu_s.values()), 1)
            figures.setdefault(name, {})[way] = score(folder / way / name) | {"cpu_s": cpu_s}
    return figures


def entry_delays_s(result, truth):
    """For each who enters, the time until there is a pose within 0.3 m of their shoulders.

    It is None for one who is never found.
    """
    poses, truth = pd.read_parquet(result / "poses3d.parquet"), pd.read_parquet(truth)
    pairs = truth.merge(poses, on="frame", suffixes=("", "_found"))
    found = pairs[[f"{name}_found" for name in SHOULDERS]].to_numpy()
    apart_m = np.linalg.norm((pairs[SHOULDERS].to_numpy() - found).reshape(-1, 2, 3), axis=2)
    first_found = pairs[apart_m.mean(axis=1) < 0.3].groupby("person").frame.min()
    entered = truth.groupby("person").frame.min()
    delays_s = (first_found - entered)[entered > 0] / FPS
    return [None if np.isnan(each) else round(each, 2) for each in delays_s]


def rendered(arguments, folder):
    archive = folder / "archive"
    scrubtrack.simulate(archive, rooms=arguments.rooms, staff=6, duration_s=10, fps=FPS)

    def score(result):
        truth = archive / result.name / TRUTH_3D
        poses = scrubtrack.evaluate(result, truth, complete=True).poses
        return {
            "mota": round(poses.tracking.mota, 4),
            "idf1": round(poses.tracking.idf1, 4),
            "mpjpe_mm": round(poses.mpjpe_mm, 1),
            "entry_delays_s": entry_delays_s(result, truth),
        }

    return both_ways(archive, folder, DEMO_MODELS, score)


def balance(_arguments, folder):
    def score(result):
        poses, truth = result / "poses3d.parquet", SHARED / "data/truth/balance_reference.parquet"
        command = [sys.executable, SHARED / "tools/score.py", "poses", truth, poses]
        scores = json.loads(subprocess.check_output(command))
        frames = pd.read_parquet(poses).person.value_counts().tolist()
        return {key: scores[key] for key in ("recall", "mpjpe_mm")} | {"frames_by_track": frames}

    figures = {}
    for name in ("balance_pair", "balance_solo"):
        figures |= both_ways(SHARED / "data" / name, folder / name, COCO, score)
    return figures


def main():
    parts = {"rendered": rendered, "balance": balance}
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("names", nargs="*", metavar="|".join(parts))
    parser.add_argument("--rooms", type=int, default=2)
    parser.add_argument("--keep", type=Path, help="a folder for the videos and the results")
    arguments = parser.parse_args()
    names = arguments.names or list(parts)[: 1 + SHARED.exists()]
    if set(names) - set(parts):
        parser.error(f"choose from {', '.join(parts)}")
    with TemporaryDirectory() as scratch:
        root = arguments.keep or Path(scratch)
        print(json.dumps({name: parts[name](arguments, root / name) for name in names}))


if __name__ == "__main__":
    main()
