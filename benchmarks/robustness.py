"""The default method in simulated rooms of many kinds, and with each setting moved by 20%.

    python benchmarks/robustness.py [--seeds N] [rooms] [mild] [settings]

Prints Markdown tables, then all figures as one JSON object. `rooms` have equipment and
MVOR's errors, and `mild` ones neither. The settings are tried on two mild rooms and, where
../shared/data is there, on its recordings too.
"""

import os

os.environ["OMP_NUM_THREADS"] = os.environ["OPENBLAS_NUM_THREADS"] = "1"

import argparse
import json
import statistics
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from scrubtrack_operators.evaluation.files import LabelFile
from scrubtrack_operators.evaluation.labels import Labels
from scrubtrack_operators.evaluation.poses import score_poses
from scrubtrack_operators.fusion.default.method import DefaultMethod
from scrubtrack_operators.fusion.default.settings import FusionSettings
from scrubtrack_operators.fusion.default.stills import triangulate_stills
from scrubtrack_operators.fusion.identity.settings import IdentitySettings
from scrubtrack_operators.fusion.identity.stage import Identifier
from scrubtrack_operators.model.detections import Views
from scrubtrack_operators.model.poses import Poses
from scrubtrack_operators.model.scene import Scene
from scrubtrack_operators.simulation.recording import simulate
from scrubtrack_operators.simulation.room import Faults, RoomSettings
from scrubtrack_operators.sources.keypoints.folder import read_folder
from scrubtrack_operators.survey.scene import find_scene, sample_frames

DATA = Path(__file__).resolve().parents[2] / "shared" / "data"
FIRST_SEED = 100
ROOMS: dict[str, dict[str, Any]] = {
    "5 cameras, 25 fps": {},
    "no 2D tracks": {"tracks": False},
    "1 camera": {"cameras": 1},
    "2 cameras": {"cameras": 2},
    "3 cameras": {"cameras": 3},
    "8 cameras": {"cameras": 8},
    "16 cameras, 20 staff, 10 fps": {
        "cameras": 16,
        "staff": 20,
        "fps": 10,
        "length_m": 12,
        "width_m": 9,
    },
    "12 staff": {"staff": 12},
    "nine joints": {"skeleton": "upper_body9"},
    "twice the noise": {"faults": Faults(noise_m=0.05, calibration_deg=0.4)},
    "60 fps": {"fps": 60},
    "5 fps": {"fps": 5, "duration_s": 60},
    "1 fps": {"fps": 1, "duration_s": 200},
    "1 fps, no 2D tracks": {"fps": 1, "duration_s": 200, "tracks": False},
}
HARD: dict[str, Any] = {"faults": Faults.like_mvor(), "equipment": True}
FORMATS = {"mota": ".3f", "idf1": ".3f", "mpjpe_mm": ".0f", "cpu_ms_per_frame": ".2f"}

Figures = dict[str, float]


@dataclass(frozen=True, eq=False)
class Recording:
    scene: Scene
    batches: list[Views]
    truth: Labels

    @classmethod
    def simulated(cls, settings: RoomSettings) -> "Recording":
        room = simulate(settings)
        scene = find_scene(
            room.views[sample_frames(room.timeline)], room.rig, room.skeleton, triangulate_stills
        )
        return cls(scene, [room.views], Labels.of(room.truth, room.skeleton))

    @classmethod
    def shared(cls, name: str) -> "Recording":
        rig, aligned = read_folder(DATA / name)
        scene = find_scene(
            aligned.select(sample_frames(aligned.timeline)),
            rig,
            aligned.skeleton,
            triangulate_stills,
        )
        with (DATA / "truth" / f"{name}.parquet").open("rb") as file:
            return cls(scene, list(aligned), LabelFile(file, name).poses())

    def figures(self, settings: FusionSettings) -> Figures:
        start_s = time.process_time()
        method = DefaultMethod(self.scene, settings)
        for views in self.batches:
            method.step(views)
        identifier = Identifier(self.scene, IdentitySettings())
        for poses in method.finish():
            identifier.step(poses)
        poses = Poses.concatenate(list(identifier.finish()))
        cpu_ms = 1000 * (time.process_time() - start_s) / sum(map(len, self.batches))
        scores = score_poses(self.truth, Labels.of(poses, self.scene.skeleton), complete=True)
        return {
            "mota": scores.tracking.mota,
            "idf1": scores.tracking.idf1,
            "mpjpe_mm": scores.mpjpe_mm,
            "cpu_ms_per_frame": cpu_ms,
        }


def nearby_settings() -> Iterator[FusionSettings]:
    for name, value in FusionSettings():
        for factor in (0.8, 1.2) if value is not None else ():
            yield FusionSettings(**{name: factor * value})


def across_rooms(seeds: int, **also: Any) -> Iterator[tuple[str, list[Figures]]]:
    for name, room in ROOMS.items():
        rooms = (RoomSettings(seed=FIRST_SEED + k, **also | room) for k in range(seeds))
        yield name, [Recording.simulated(each).figures(FusionSettings()) for each in rooms]


def across_settings() -> Iterator[tuple[str, list[Figures]]]:
    recordings = {
        name: Recording.simulated(RoomSettings(seed=FIRST_SEED, **ROOMS[name]))
        for name in ("no 2D tracks", "3 cameras")
    }
    for name in ("cathlab", "cathlab_crowded", "cathlab_1hz", "cathlab_patient"):
        if (DATA / name).exists():
            recordings[name] = Recording.shared(name)
    for name, recording in recordings.items():
        yield name, [recording.figures(settings) for settings in nearby_settings()]


def tabulate(title: str, rows: Iterator[tuple[str, list[Figures]]]) -> dict[str, Any]:
    """Print the median and the range of each figure, and return those."""
    print(f"\n| {title} | MOTA | IDF1 | MPJPE, mm | CPU ms a frame |\n" + "|---" * 5 + "|")
    table = {}
    for name, runs in rows:
        table[name], cells = {}, []
        for key, form in FORMATS.items():
            values = [run[key] for run in runs]
            median, low, high = statistics.median(values), min(values), max(values)
            table[name][key] = {"median": median, "min": low, "max": high}
            cells.append(f"{median:{form}} ({low:{form}}–{high:{form}}) |")
        print(f"| {name} |", *cells, flush=True)
    return table


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--seeds", type=int, default=5, help="rooms of each kind")
    parser.add_argument("parts", nargs="*", help="rooms, mild, settings, or all if none is named")
    arguments = parser.parse_args()
    parts = {
        "rooms": across_rooms(arguments.seeds, **HARD),
        "mild": across_rooms(arguments.seeds),
        "settings": across_settings(),
    }
    if unknown := set(arguments.parts) - set(parts):
        parser.error(f"no such part: {', '.join(sorted(unknown))}")
    # Load the kernels before anything is timed.
    Recording.simulated(RoomSettings(duration_s=3)).figures(FusionSettings())
    chosen = arguments.parts or parts
    print(json.dumps({name: tabulate(name.capitalize(), parts[name]) for name in chosen}))


if __name__ == "__main__":
    main()
