"""The demo's scores, and the same videos through networks that never saw the simulator.

    python benchmarks/demo.py [--more-rooms N] [--keep FOLDER]

Those networks, a YOLOX-nano and a PP-TinyPose trained on COCO, are left out where ../shared/models
is absent. Prints one JSON object.
"""

import argparse
import json
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import scrubtrack
from scrubtrack.api.demo import ROOMS
from scrubtrack.api.run import RunResult
from scrubtrack.store.layout import TRUTH_3D
from scrubtrack.store.paths import StoragePath
from scrubtrack_operators.perception.catalogue import DEMO_MODELS, locate

MODELS = Path(__file__).resolve().parents[2] / "shared" / "models"
COCO = {"detector": MODELS / "yolox_nano.onnx", "pose": MODELS / "tinypose_256x192.onnx"}


def scored(archive: StoragePath, result: RunResult) -> dict[str, dict[str, float]]:
    """Each room's scores, and the CPU seconds that its cameras and its fusion took."""
    rooms = {}
    for room in (each.recording for each in result.recordings):
        truth = archive / room / TRUTH_3D
        poses = scrubtrack.evaluate(result.out, truth, recording=room, complete=True).poses
        rooms[room] = {
            "mota": poses.tracking.mota,
            "idf1": poses.tracking.idf1,
            "mpjpe_mm": poses.mpjpe_mm,
            "mpjpe_all_mm": poses.mpjpe_all_mm,
            "cpu_s": sum(result.manifest(room).cpu_s.values()),
        }
    return rooms


def measure(root: Path, more_rooms: int) -> dict[str, object]:
    began_s = time.monotonic()
    demo = scrubtrack.demo(root)
    weights = [locate(name, role, root).weights for role, name in DEMO_MODELS.items()]
    figures = {
        "wall_s": time.monotonic() - began_s,
        "weights_mb": sum(file.stat().st_size for file in weights) / 1e6,
        "demo": scored(demo.archive, demo.run),
    }
    if MODELS.exists():
        figures["coco"] = scored(demo.archive, scrubtrack.run(demo.archive, root / "coco", **COCO))
    if more_rooms:
        archive, seed = StoragePath.parse(root / "more"), ROOMS["seed"] + ROOMS["rooms"]
        scrubtrack.simulate(archive, **ROOMS | {"rooms": more_rooms, "seed": seed})
        figures["more"] = scored(archive, scrubtrack.run(archive, root / "more-out", **DEMO_MODELS))
    return figures


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--more-rooms", type=int, default=0, help="also score the next N seeds")
    parser.add_argument("--keep", type=Path, help="a folder for the videos and the results")
    arguments = parser.parse_args()
    with TemporaryDirectory() as scratch:
        print(json.dumps(measure(arguments.keep or Path(scratch), arguments.more_rooms)))


if __name__ == "__main__":
    main()
