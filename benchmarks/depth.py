"""What depth adds to fusion, on rendered rooms and on one real RGB-D frame.

    python benchmarks/depth.py [--seed N] [--parts MODEL.npz] [--keep FOLDER]

Each room goes through the demo's networks once, and its keypoints are then fused with their depth
and without. `--parts` names a model of depth alone, for the one-camera rooms without their colour.
The real frame is left out where ../shared is absent. Prints one JSON object.
"""

import argparse
import json
import shutil
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from scipy.optimize import linear_sum_assignment

import scrubtrack
from scrubtrack.store.layout import TRUTH_2D, TRUTH_3D
from scrubtrack_operators.model.camera import Camera, Rig
from scrubtrack_operators.perception.catalogue import DEMO_MODELS
from scrubtrack_operators.sources.calibration.native import calibration_text

SHARED = Path(__file__).resolve().parents[2] / "shared"
COCO = {
    "detector": SHARED / "models" / "yolox_nano.onnx",
    "pose": SHARED / "models" / "tinypose_256x192.onnx",
}
ARCHIVES = {
    # Pictures far apart, as in MVOR: no frame helps another.
    "stills": {"rooms": 4, "cameras": 3, "lens_deg": 60, "duration_s": 300, "fps": 0.1},
    "video": {"rooms": 3, "cameras": 3, "lens_deg": 60, "duration_s": 16, "fps": 5},
    "one_camera": {"rooms": 2, "cameras": 1, "duration_s": 16, "fps": 5},
}
SCORED = [
    f"{s}_{part}" for part in ("shoulder", "elbow", "wrist", "hip") for s in ("left", "right")
]
FOUND_M = 0.3
DETECTED_SHARE = 0.2  # of the person's extent in the picture
IN_SIGHT_JOINTS = 4


def points(table: pd.DataFrame, axes: str, joints: list[str] = SCORED) -> np.ndarray:
    columns = [f"{joint}_{axis}" for joint in joints for axis in axes]
    return table.reindex(columns=columns).to_numpy(float).reshape(-1, len(joints), len(axes))


def paired(truth: np.ndarray, found: np.ndarray, limit: np.ndarray | float) -> np.ndarray:
    """Each true pose's mean joint distance to the one that it is paired with, or NaN."""
    apart = np.linalg.norm(truth[:, None] - found, axis=-1)
    count = np.isfinite(apart).sum(axis=-1)
    mean = np.where(count >= 3, np.nansum(apart, axis=-1) / np.maximum(count, 1), np.inf)
    cost = np.minimum(mean / np.reshape(limit, (-1, 1)), 1)
    distance = np.full(len(truth), np.nan)
    for row, column in zip(*linear_sum_assignment(cost), strict=True):
        distance[row] = mean[row, column] if cost[row, column] < 1 else np.nan
    return distance


def cameras_on(room: Path, result: Path) -> pd.DataFrame:
    """By frame and person, how many cameras have them in sight, and how many detected them."""
    truth, found = pd.read_parquet(room / TRUTH_2D), pd.read_parquet(result / "keypoints.parquet")
    visible = truth[[f"{joint}_visible" for joint in SCORED]].sum(axis=1)
    truth = truth.assign(in_sight=visible >= IN_SIGHT_JOINTS, detected=False)
    for (camera, frame), view in truth.groupby(["camera", "frame"]):
        whole = points(view, "xy", [name[:-2] for name in truth if name.endswith("_x")])
        extent_px = (np.nanmax(whole, axis=1) - np.nanmin(whole, axis=1)).max(axis=1) + 1
        own = found[(found.camera == camera) & (found.frame == frame)]
        distance = paired(points(view, "xy"), points(own, "xy"), DETECTED_SHARE * extent_px)
        truth.loc[view.index, "detected"] = np.isfinite(distance)
    return truth.groupby(["frame", "person"])[["in_sight", "detected"]].sum()


def errors(room: Path, result: Path) -> tuple[pd.DataFrame, int]:
    """Each true pose with its error and its cameras, and how many poses were reported."""
    truth, poses = pd.read_parquet(room / TRUTH_3D), pd.read_parquet(result / "poses3d.parquet")
    truth = truth.assign(error_m=np.nan)
    for frame, now in truth.groupby("frame"):
        found = points(poses[poses.frame == frame], "xyz")
        truth.loc[now.index, "error_m"] = paired(points(now, "xyz"), found, FOUND_M)
    return truth.join(cameras_on(room, result), on=["frame", "person"]), len(poses)


def scores(archive: Path, out: Path) -> dict[str, object]:
    rooms = [errors(room, out / room.name) for room in sorted(archive.glob("room*"))]
    truth, reported = pd.concat(table for table, _ in rooms), sum(count for _, count in rooms)
    groups = {
        "detected_by_one": truth.error_m[truth.detected == 1],
        "in_sight_of_one": truth.error_m[truth.in_sight == 1],
        "detected_by_more": truth.error_m[truth.detected > 1],
        "everybody": truth.error_m,
    }
    figures = {
        name: {
            "poses": len(error_m),
            "recall": round(error_m.notna().mean(), 3),
            "mpjpe_mm": round(1000 * error_m.mean()) if error_m.count() else None,
        }
        for name, error_m in groups.items()
        if len(error_m)
    }
    return figures | {"precision": round(truth.error_m.count() / max(reported, 1), 3)}


def without_depth(results: Path, archive: Path, copy: Path) -> Path:
    """The keypoints in `results` as an archive, with no depth and the original calibrations."""
    for room in archive.glob("room*"):
        (copy / room.name).mkdir(parents=True, exist_ok=True)
        shutil.copy(room / "calibration.toml", copy / room.name)
        for name in ("keypoints.parquet", "frames.parquet"):
            table = pd.read_parquet(results / room.name / name)
            table.filter(regex="^(?!.*depth)").to_parquet(copy / room.name / name)
    return copy


def run(archive: Path, out: Path, **models: object) -> Path:
    result = scrubtrack.run(archive, out, device="cpu", **models)
    if not result.ok:
        raise SystemExit([each.reason for each in result.recordings])
    return out


def rendered(root: Path, seed: int, parts: Path | None, **rooms: float) -> dict[str, object]:
    archive = root / "archive"
    scrubtrack.simulate(archive, seed=seed, depth=True, **rooms)
    results = run(archive, root / "with", **DEMO_MODELS)
    figures = {"with_depth": scores(archive, results)}
    if rooms["cameras"] > 1:
        flat = without_depth(results, archive, root / "keypoints")
        figures["without_depth"] = scores(archive, run(flat, root / "without"))
    if parts and rooms["cameras"] == 1:
        dark = root / "dark"
        shutil.copytree(archive, dark, ignore=shutil.ignore_patterns("*.mp4"), dirs_exist_ok=True)
        figures["depth_alone"] = scores(archive, run(dark, root / "parts", pose=parts))
    return figures


def real_frame(root: Path) -> list[dict[str, float]]:
    """Each person's measures. The camera is about level, so up is its -y."""
    folder = root / "frame"
    for name, place in (("color.png", "cam1"), ("depth.png", "cam1.depth")):
        (folder / place).mkdir(parents=True, exist_ok=True)
        shutil.copy(SHARED / "data" / "rgbd_frame" / name, folder / place / "0.png")
    matrix = np.array([[1392.45, 0, 944.45], [0, 944.87, 546.71], [0, 0, 1]])
    camera = Camera("cam1", (1920, 1080), matrix, np.zeros(5), np.eye(3), np.zeros(3))
    (folder / "calibration.toml").write_text(calibration_text(Rig((camera,))))
    poses = pd.read_parquet(run(folder, root / "out", **COCO) / "frame" / "poses3d.parquet")
    head, torso, stomach, *ankles = points(
        poses, "xyz", ["head", "torso", "stomach", "left_ankle", "right_ankle"]
    ).transpose(1, 0, 2)
    axis = head - np.mean(ankles, axis=0)
    length_m = np.linalg.norm(axis, axis=1)
    people = {
        "distance_m": stomach[:, 2],
        "ankles_to_ears_m": length_m,
        "trunk_m": np.linalg.norm(torso - stomach, axis=1),
        "lean_deg": np.degrees(np.arccos(-axis[:, 1] / length_m)),
    }
    return pd.DataFrame(people).round(2).sort_values("distance_m").to_dict("records")


def measure(root: Path, seed: int, parts: Path | None) -> dict[str, object]:
    figures: dict[str, object] = {
        name: rendered(root / name, seed, parts, **rooms) for name, rooms in ARCHIVES.items()
    }
    if (SHARED / "data" / "rgbd_frame").exists():
        figures["rgbd_frame"] = real_frame(root / "real")
    return figures


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--seed", type=int, default=201, help="the first room's")
    parser.add_argument("--parts", type=Path, help="a parts model of depth alone")
    parser.add_argument("--keep", type=Path, help="a folder for the recordings and the results")
    arguments = parser.parse_args()
    with TemporaryDirectory() as scratch:
        root = arguments.keep or Path(scratch)
        print(json.dumps(measure(root, arguments.seed, arguments.parts)))


if __name__ == "__main__":
    main()
