"""The demo's scores, and the same videos through networks that never saw the simulator.

    python benchmarks/demo.py [--more-rooms N] [--keep FOLDER]

Those networks, a YOLOX-nano and a PP-TinyPose trained on COCO, are left out where ../shared/models
is absent. Prints one JSON object.
"""

import argparse
import json
import time
from dataclasses import asdict
from pathlib import Path
from tempfile import TemporaryDirectory

import scrubtrack
from scrubtrack.api.demo import ROOMS, RoomScore
from scrubtrack.api.run import RunResult
from scrubtrack.storage import Place
from scrubtrack_operators.perception.catalogue import DEMO_MODELS, locate

MODELS = Path(__file__).resolve().parents[2] / "shared" / "models"
COCO = {"detector": MODELS / "yolox_nano.onnx", "pose": MODELS / "tinypose_256x192.onnx"}


def scored(archive: Place, result: RunResult) -> list[dict[str, object]]:
    """Each room's scores, and the CPU seconds that its cameras and its fusion took."""
    return [
        asdict(RoomScore.of(each.recording, archive, result.out))
        | {"cpu_s": sum(result.manifest(each.recording).cpu_s.values())}
        for each in result.recordings
    ]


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
        archive, seed = Place.parse(root / "more"), ROOMS["seed"] + ROOMS["rooms"]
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
