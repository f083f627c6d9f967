"""How well a rig is solved from people alone: against reference rigs, and in unseen rooms.

    python benchmarks/calibration.py [--rooms 40] [--seed 0] [--no-shared] [--no-tracking]

The solver gets keypoints and the pictures' sizes. Its rig is compared with the reference after the
similarity transform that suits the cameras best. The shared recordings are then run with and
without their calibration, and scored after the same transform. Each simulated room has its own
size, rig, lenses, staff, length and frame rate; in half of them the cameras are started by hand,
and half have keypoints as poor as MVOR's. Prints a line for each, then the figures of
docs/calibration.md as one JSON object.
"""

import os

os.environ["OMP_NUM_THREADS"] = os.environ["OPENBLAS_NUM_THREADS"] = "1"

import argparse
import json
import subprocess
import sys
import tempfile
import time
from collections import Counter
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.spatial.transform import Rotation

import scrubtrack
from scrubtrack_operators.model.arrays import Floats
from scrubtrack_operators.model.camera import Camera, Rig
from scrubtrack_operators.simulation.camera_faults import CameraFault, record
from scrubtrack_operators.simulation.recording import simulate
from scrubtrack_operators.simulation.room import Faults, RoomSettings
from scrubtrack_operators.sources.keypoints.aligned import AlignedRecording
from scrubtrack_operators.sources.keypoints.folder import read_folder
from scrubtrack_operators.survey.cameras.corrections import angle_deg
from scrubtrack_operators.survey.cameras.findings import InconsistentRigError
from scrubtrack_operators.survey.cameras.samples import Sampler
from scrubtrack_operators.survey.cameras.similarity import Similarity
from scrubtrack_operators.survey.room.masks import Masks
from scrubtrack_operators.survey.room.settings import RoomLimits
from scrubtrack_operators.survey.solver.solve import Solution, solve_rig

DATA = Path(__file__).resolve().parents[2] / "shared" / "data"
# Each with the protocol of its truth, if it has any.
SHARED = dict.fromkeys(("cathlab", "cathlab_crowded", "procedure"), "tracks")
SHARED |= {"shelf": "shelf", "panoptic_pizza": "", "tum_or": ""}
# A rig beyond the first is wrongly accepted unless doubted, and beyond the second in any case.
SOLVED = {"aim_deg": 2.5, "position_m": 0.15, "clock_frames": 1}
ROUGH = {"turn_deg": 5, "position_m": 0.3, "clock_frames": 3}


def aim(camera: Camera) -> Floats:
    """Its rotation, had the principal point been in the middle of the same picture."""
    middle = np.append(camera.normalise(np.subtract([camera.size], 1) / 2), 1)
    return Rotation.align_vectors([0, 0, 1], middle)[0].as_matrix() @ camera.rotation


def solve(recording: AlignedRecording, reference: Rig) -> tuple[Solution, dict[str, float]]:
    blind = Rig(tuple(replace(c, rotation=np.eye(3), translation=np.zeros(3)) for c in reference))
    start_s = time.process_time()
    solution = solve_rig(Sampler(recording, Masks(RoomLimits(), blind.names)), blind, max_lag_s=600)
    cpu_s = time.process_time() - start_s
    found = [solution.rig[each.camera] for each in solution.accuracy]
    true = [reference[each.name] for each in found]
    frame = Similarity.between(found, true)
    pairs = list(zip(map(frame.camera, found), true, strict=True))
    return solution, {
        "turn_deg": max(float(angle_deg(a.rotation, b.rotation)) for a, b in pairs),
        "aim_deg": max(float(angle_deg(aim(a), aim(b))) for a, b in pairs),
        "position_m": max(float(np.linalg.norm(a.centre - b.centre)) for a, b in pairs),
        "focal": max(abs(float(a.matrix[0, 0] / b.matrix[0, 0] - 1)) for a, b in pairs),
        "scale": abs(1 / frame.scale - 1),
        "turn_sigma_deg": max(each.turn_sigma_deg for each in solution.accuracy),
        "position_sigma_m": max(each.position_sigma_m for each in solution.accuracy),
        "cpu_s": cpu_s,
    }


def tracked(name: str, reference: Rig, *, calibrated: bool) -> dict[str, float]:
    """The scores of a whole run, in the reference's frame."""
    with tempfile.TemporaryDirectory() as out:
        settings = {} if calibrated else {"input": {"size": reference.cameras[0].size}}
        run = scrubtrack.run(
            DATA / name, out, settings=settings, calibrated=calibrated, executor="local"
        )
        summary, file = run.manifest(name).summary, Path(out, name, "poses3d.parquet")
        frame = Similarity.between(list(read_folder(file.parent)[0]), list(reference))
        poses = pd.read_parquet(file)
        for joint in run.manifest(name).joints:
            columns = [f"{joint}_{axis}" for axis in "xyz"]
            poses[columns] = frame.points(poses[columns].to_numpy(float))
        poses.to_parquet(file)
        figures = {
            "people": summary.people,
            "most_people": summary.most_people,
            "poses": len(poses),
        }
        if protocol := SHARED[name]:
            scorer = [sys.executable, DATA.parent / "tools/score.py", protocol]
            scores = json.loads(
                subprocess.check_output([*scorer, DATA / f"truth/{name}.parquet", file])
            )
            figures |= {key: scores[key] for key in ("mota", "pcp", "mpjpe_mm") if key in scores}
        return figures


def unseen_room(rng: np.random.Generator) -> tuple[str, dict[str, float]]:
    is_hard, is_by_hand = rng.random(2) < 0.5
    settings = RoomSettings(
        seed=rng.integers(2**30),
        cameras=rng.integers(3, 9),
        staff=rng.integers(3, 8),
        duration_s=rng.uniform(45, 90),
        fps=rng.choice([5, 10, 15]),
        lens_deg=rng.uniform(65, 100),
        length_m=rng.uniform(6, 10),
        width_m=rng.uniform(5, 8),
        patient=rng.random() < 0.7,
        equipment=is_hard,
        faults=Faults.like_mvor() if is_hard else Faults(),
        off_centre_px=rng.uniform(4, 16),  # 0.5% to 2.5% of the focal length, as in real rigs
    )
    room = simulate(settings)
    late_s = rng.integers(0, 15 * settings.fps, settings.cameras) / settings.fps * is_by_hand
    late_s -= late_s.min()
    faults = [CameraFault(index, lag_s=own_s) for index, own_s in enumerate(late_s) if own_s]
    print(
        f"{settings.cameras} cameras, {settings.staff} staff, {is_hard=:d} {is_by_hand=:d}",
        end=": ",
    )
    try:
        solution, figures = solve(record(room, *faults), room.true_rig)
    except InconsistentRigError:
        return "refused", {}
    used, middle_s = solution.consensus.active, np.array(settings.duration_s / 2)
    off_s = [
        solution.consensus.corrections[index].lag.at(middle_s) - late_s[index] for index in used
    ]
    figures["clock_frames"] = float(np.ptp(off_s) * settings.fps)
    is_near, is_rough = (
        all(figures[key] <= most for key, most in limits.items()) for limits in (SOLVED, ROUGH)
    )
    is_doubted = bool(solution.rough or solution.lost or not solution.suits_lenses)
    if not (is_near or (is_rough and is_doubted)):
        return "wrongly accepted", figures
    outcome = "a camera left out" if solution.lost else "solved" if is_near else "rough"
    return outcome + ", doubted" * is_doubted, figures


def rounded(figures: dict[str, float]) -> dict[str, float]:
    return {key: round(value, 3) for key, value in figures.items()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rooms", type=int, default=40)
    parser.add_argument("--first", type=int, default=0, help="the first room's number")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--shared", action=argparse.BooleanOptionalAction, default=True)
    parser.add_argument("--tracking", action=argparse.BooleanOptionalAction, default=True)
    options = parser.parse_args()
    result: dict[str, object] = {}
    for name in SHARED if options.shared and DATA.exists() else ():
        rig, recording = read_folder(DATA / name)
        result[name] = rounded(solve(recording, rig)[1]) | {
            label: tracked(name, rig, calibrated=label == "calibrated")
            for label in ("calibrated", "solved")
            if options.tracking
        }
        print(name, result[name], flush=True)
    outcomes, accepted = Counter[str](), []
    for number in range(options.first, options.first + options.rooms):
        print(number, end=" ")
        outcome, figures = unseen_room(np.random.default_rng([options.seed, number]))
        print(outcome, *rounded(figures).values(), flush=True)
        outcomes[outcome] += 1
        accepted += [figures] if figures else []
    for label, summary in (("median", np.median), ("worst", np.max)) if accepted else ():
        result[label] = rounded(
            {key: float(summary([each[key] for each in accepted])) for key in accepted[0]}
        )
    print(json.dumps(result | {"rooms": outcomes}))


if __name__ == "__main__":
    main()
