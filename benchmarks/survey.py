"""How well the survey finds faulty cameras in simulated rooms, and whether it spares sound ones.

    python benchmarks/survey.py [--sound 40] [--faulty 8] [--seed 0]

Each room has its own rig, staff, length and frame rate. `--faulty` rooms are made for each kind of
fault. Prints a line for every room that went wrong, then the figures of docs/survey.md as one JSON
object. Recordings under ../shared/data are surveyed too where they are present.
"""

import os

os.environ["OMP_NUM_THREADS"] = os.environ["OPENBLAS_NUM_THREADS"] = "1"

import argparse
import json
import time
from collections import Counter
from dataclasses import replace
from pathlib import Path

import numpy as np

from scrubtrack_operators.model.camera import Rig
from scrubtrack_operators.model.timeline import WHOLE, Window
from scrubtrack_operators.simulation.camera_faults import CameraFault, record
from scrubtrack_operators.simulation.recording import SimulatedRecording, simulate
from scrubtrack_operators.simulation.room import Faults, RoomSettings
from scrubtrack_operators.sources.keypoints.aligned import AlignedRecording
from scrubtrack_operators.sources.keypoints.folder import read_folder
from scrubtrack_operators.survey.cameras.corrections import angle_deg
from scrubtrack_operators.survey.cameras.settings import SurveySettings
from scrubtrack_operators.survey.check.check import Survey, check_cameras
from scrubtrack_operators.survey.room.masks import Masks
from scrubtrack_operators.survey.room.settings import RoomLimits

DATA = Path(__file__).resolve().parents[2] / "shared" / "data"
SHARED = ("shelf", "mvor/day1", "mvor/day2", "tum_or", "panoptic_pizza", "cathlab", "cathlab_1hz")
SHARED += ("cathlab_crowded", "cathlab_patient", "cathlab_knocked")
# Each kind of fault, and the findings that it should lead to.
KINDS = {
    "knock": {"knock"},
    "move": {"knock"},
    "zoom": {"knock"},
    "late knock": {"knock"},
    "lag": {"clock"},
    "late start": {"clock"},
    "drift": {"clock"},
    "wrong rate": {"clock"},
    "knock and lag": {"knock", "clock"},
    "late zoom": {"outcast"},
}


def timed_survey(recording: AlignedRecording, rig: Rig) -> tuple[Survey, float]:
    start_s = time.process_time()
    survey = check_cameras(recording, rig, Masks(RoomLimits(), rig.names), SurveySettings())
    return survey, time.process_time() - start_s


def found_faults(survey: Survey) -> set[tuple[str, str]]:
    found = (each for each in survey.report.findings if each.kind != "unchecked")
    return {(each.kind, " ".join(each.cameras)) for each in found}


def random_room(rng: np.random.Generator, *, faulty: bool) -> SimulatedRecording:
    """Sound rooms may be as bare as can be. Faulty ones have enough for a fault to be found."""
    settings = RoomSettings(
        seed=rng.integers(2**30),
        cameras=rng.integers(3 if faulty else 2, 9),
        staff=rng.integers(2 if faulty else 1, 7),
        duration_s=rng.uniform(30 if faulty else 5, 60),
        fps=rng.choice([10, 15, 25] if faulty else [1, 5, 15, 25]),
        patient=rng.random() < 0.7,
        skeleton="coco17" if rng.random() < 0.75 else "upper_body9",
        faults=Faults() if faulty or rng.random() < 0.5 else Faults.like_mvor(),
    )
    return simulate(settings)


def random_fault(rng: np.random.Generator, kind: str, room: RoomSettings) -> CameraFault:
    fault = CameraFault(int(rng.integers(room.cameras)))
    axis, sign = rng.normal(size=3), rng.choice([-1, 1])
    turn_deg = axis / np.linalg.norm(axis) * np.exp(rng.uniform(np.log(2), np.log(15)))
    if "knock" in kind:
        fault = replace(fault, turn_deg=tuple(turn_deg))
    if kind == "move":
        fault = replace(fault, shift_m=tuple(axis / np.linalg.norm(axis) * rng.uniform(0.25, 0.6)))
    if kind == "zoom":
        return replace(fault, zoom=rng.uniform(1.08, 1.3) ** sign)
    if kind == "late start":
        return replace(fault, lag_s=rng.uniform(3, 15))
    if kind == "wrong rate":
        return replace(fault, drift=rng.choice([25 / 30, 25 / 24, 30 / 25]) - 1)
    if "late" in kind:
        fault = replace(fault, window=Window(rng.uniform(0.25, 0.75) * room.duration_s))
    if "lag" in kind:
        fault = replace(fault, lag_s=sign * rng.uniform(0.15, 2))
    if "drift" in kind:
        fault = replace(fault, drift=sign * rng.uniform(0.4, 2) / room.duration_s)
    return replace(fault, zoom=1.5) if "zoom" in kind else fault


def errors(survey: Survey, room: SimulatedRecording, fault: CameraFault) -> dict[str, float]:
    """How far the corrections are from the truth. The other cameras are off by 0.35° or so."""
    own, ends_s = survey.corrections[fault.camera], room.timeline.time_s[[0, -1]]
    found = {}
    true = fault.apply(room.true_rig.cameras[fault.camera])
    if any(fault.shift_m):
        found["position_m"] = float(np.linalg.norm(own.camera.centre - true.centre))
    if fault.zoom != 1 and fault.window == WHOLE:
        found["focal_percent"] = 100 * abs(own.camera.matrix[0, 0] / true.matrix[0, 0] - 1)
    if any(fault.turn_deg):
        found["pose_deg"] = float(angle_deg(own.rotation_at(ends_s)[-1], true.rotation))
    if fault.window.start_s:
        window = (*own.left_out, *(turn.window for turn in own.turns))[0]
        found["date_s"] = abs((window.start_s or window.end_s or 0) - fault.window.start_s)
    if fault.lag_s or fault.drift:
        lags_s = fault.lag_s + fault.drift * ends_s
        found["lag_frames"] = np.abs(own.lag.at(ends_s + lags_s) - lags_s).max() * room.settings.fps
    return found


def spread(values: list[float]) -> dict[str, float]:
    return {"median": round(float(np.median(values)), 2), "worst": round(float(max(values)), 2)}


def sound_rooms(count: int, rng: np.random.Generator) -> dict[str, object]:
    verdicts: Counter[str] = Counter()
    costs_s = []
    for _ in range(count):
        room = random_room(rng, faulty=False)
        survey, cpu_s = timed_survey(record(room), room.rig)
        verdicts.update(each.verdict for each in survey.report.cameras)
        costs_s.append(cpu_s)
        if found_faults(survey):
            show("sound", room, None, survey)
    return {"rooms": count, "cameras": verdicts, "cpu_s": spread(costs_s)}


def faulty_rooms(count: int, kind: str, rng: np.random.Generator) -> dict[str, object]:
    outcomes: Counter[str] = Counter()
    figures: dict[str, list[float]] = {}
    for _ in range(count):
        room = random_room(rng, faulty=True)
        fault = random_fault(rng, kind, room.settings)
        survey, cpu_s = timed_survey(record(room, fault), room.rig)
        name = room.rig.names[fault.camera]
        if found_faults(survey) == {(each, name) for each in KINDS[kind]}:
            outcomes["right"] += 1
            for key, value in (errors(survey, room, fault) | {"cpu_s": cpu_s}).items():
                figures.setdefault(key, []).append(value)
        else:
            blamed = {camera for _, camera in found_faults(survey)}
            outcomes["other camera" if blamed - {name} else "in part" if blamed else "missed"] += 1
            show(kind, room, fault, survey)
    return {"rooms": count, **outcomes} | {key: spread(each) for key, each in figures.items()}


def shared_recordings() -> dict[str, object]:
    found = {}
    for name in filter(lambda name: (DATA / name).exists(), SHARED):
        rig, recording = read_folder(DATA / name, DATA / name.split("/")[0] / "calibration.toml")
        survey, cpu_s = timed_survey(recording, rig)
        messages = [each.message for each in survey.report.findings]
        found[name] = {"findings": messages, "cpu_s": round(cpu_s, 2)}
    return found


def show(kind: str, room: SimulatedRecording, fault: CameraFault | None, survey: Survey) -> None:
    settings = room.settings.model_dump(exclude_defaults=True)
    print(kind, settings, fault, [each.message for each in survey.report.findings], flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sound", type=int, default=40)
    parser.add_argument("--faulty", type=int, default=8)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--shared", action=argparse.BooleanOptionalAction, default=True)
    options = parser.parse_args()
    rngs = np.random.default_rng(options.seed).spawn(1 + len(KINDS))
    figures = {"sound": sound_rooms(options.sound, rngs[0])} if options.sound else {}
    for kind, rng in zip(KINDS, rngs[1:], strict=True):
        figures[kind] = faulty_rooms(options.faulty, kind, rng)
    print(json.dumps(figures | (shared_recordings() if options.shared else {})))


if __name__ == "__main__":
    main()
