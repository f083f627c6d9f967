"""How hard the simulator's keypoints are, beside OpenPose's in MVOR's real interventions.

    python benchmarks/simulation.py

Needs ../shared. Prints a Markdown table, then all figures as one JSON object.
"""

import json
import tempfile
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.optimize import linear_sum_assignment

from scrubtrack_operators.simulation.recording import simulate
from scrubtrack_operators.simulation.room import Faults, RoomSettings
from scrubtrack_operators.simulation.truth2d import write_truth2d
from scrubtrack_operators.sources.keypoints.folder import read_folder

DATA = Path(__file__).resolve().parents[2] / "shared" / "data"
JOINTS = [f"{s}_{j}" for j in ("shoulder", "elbow", "wrist", "hip") for s in ("left", "right")]
MATCH_M = 0.3
SEEDS = range(5)
COLUMNS = {
    "few_views": "People whom under two of three cameras detect",
    "missed_joints": "Joints missing from a detection",
    "median_mm": "Median 2D error, mm",
    "mean_mm": "Mean 2D error, mm",
}


def points(table: pd.DataFrame, axes: str) -> np.ndarray:
    columns = [f"{joint}_{axis}" for joint in JOINTS for axis in axes]
    return table[columns].to_numpy(float).reshape(len(table), len(JOINTS), len(axes))


def measure(folder: Path, calibration: Path, truth2d: Path, truth3d: Path) -> dict[str, float]:
    """Of the people with a 3D label. Errors are at the person's distance, against 2D labels."""
    rig, _ = read_folder(folder, calibration)
    people = pd.read_parquet(truth3d).set_index(["frame", "person"])
    found = pd.read_parquet(folder / "keypoints.parquet").groupby(["camera", "frame"])
    labels = pd.read_parquet(truth2d).set_index(["frame", "person"])
    labels = {name: own.reindex(people.index) for name, own in labels.groupby("camera")}
    xyz, views, errors_m = points(people, "xyz"), np.zeros(len(people)), []
    for (name, frame), detections in found:
        camera, rows = rig[name], np.flatnonzero(people.index.get_level_values("frame") == frame)
        labelled = points(labels[name].iloc[rows], "xy")
        wanted = np.where(np.isnan(labelled), camera.project(xyz[rows]), labelled)
        depth_m = np.nanmean(xyz[rows], axis=1) @ camera.rotation[2] + camera.translation[2]
        error_px = np.linalg.norm(wanted[:, None] - points(detections, "xy"), axis=-1)
        error_m = error_px * depth_m[:, None, None] / camera.matrix[0, 0]
        cost = np.nan_to_num(np.nanmedian(error_m, axis=-1), nan=np.inf).clip(max=MATCH_M)
        for row, column in zip(*linear_sum_assignment(cost), strict=True):
            if cost[row, column] < MATCH_M:
                views[rows[row]] += 1
                errors_m.extend(error_m[row, column][np.isfinite(labelled[row, :, 0])])
    return {
        "few_views": (views < 2).mean(),
        "missed_joints": np.isnan(errors_m).mean(),
        "median_mm": 1000 * np.nanmedian(errors_m),
        "mean_mm": 1000 * np.nanmean(errors_m),
    }


def simulated(faults: Faults) -> dict[str, float]:
    rooms = []
    for seed in SEEDS:
        settings = RoomSettings(
            seed=seed, cameras=3, staff=4, duration_s=400, fps=0.25, equipment=True, faults=faults
        )
        recording = simulate(settings.model_copy(update={"patient": False}))
        with tempfile.TemporaryDirectory() as name:
            folder = Path(name)
            recording.write(folder)
            write_truth2d(recording, folder / "truth2d.parquet")
            files = ("calibration.toml", "truth2d.parquet", "truth3d.parquet")
            rooms.append(measure(folder, *(folder / file for file in files)))
    return pd.DataFrame(rooms).mean().to_dict()


def main() -> None:
    warnings.simplefilter("ignore", RuntimeWarning)  # medians over joints that are all missing
    truth = (DATA / "truth" / f"mvor_day2{kind}.parquet" for kind in ("_2d", ""))
    results = {
        "MVOR, day 2": measure(DATA / "mvor" / "day2", DATA / "mvor" / "calibration.toml", *truth),
        "mvor": simulated(Faults.like_mvor()),
        "mild": simulated(Faults()),
    }
    print("| Keypoints |", *(f"{title} |" for title in COLUMNS.values()))
    print("|---" * (1 + len(COLUMNS)) + "|")
    for name, own in results.items():
        cells = (f"{own[key]:.0f}" if key.endswith("mm") else f"{own[key]:.0%}" for key in COLUMNS)
        print(f"| {name} |", *(f"{cell} |" for cell in cells))
    print(json.dumps(results))


if __name__ == "__main__":
    main()
