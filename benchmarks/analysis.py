"""How right the analysis is on roles, doors, head counts, walks and angles, and how fast.

    python benchmarks/analysis.py [--rooms 4] [--seed 500] [--minutes 10] [--keep FOLDER]

Each simulated room has its own size, cameras and team, with keypoints as hard as MVOR's.
../shared/data/procedure and cathlab are measured too where they are present. Prints a line for each
recording, then the figures of docs/measures.md as one JSON object.
"""

import os

os.environ["OMP_NUM_THREADS"] = os.environ["OPENBLAS_NUM_THREADS"] = "1"

import argparse
import json
import shutil
import tempfile
import time
import tomllib
from pathlib import Path

import numpy as np
import pandas as pd
import tomli_w
from scipy.optimize import linear_sum_assignment

import scrubtrack
from scrubtrack_operators.analysis.angles import UP, degrees_between
from scrubtrack_operators.analysis.corrections import Corrections
from scrubtrack_operators.analysis.coverage import Coverage
from scrubtrack_operators.analysis.settings import StudySettings
from scrubtrack_operators.analysis.tables import analysis_tables
from scrubtrack_operators.analysis.tracks import BODY, Tracks
from scrubtrack_operators.analysis.workflow import RATE_HZ, Workflow
from scrubtrack_operators.model.scene import Floor
from scrubtrack_operators.simulation import body
from scrubtrack_operators.simulation.recording import simulate
from scrubtrack_operators.simulation.room import Faults, RoomSettings
from scrubtrack_operators.simulation.routines import study_settings

DATA = Path(__file__).resolve().parents[2] / "shared" / "data"
CROSSING_WITHIN_S = 3
PERSON_WITHIN_M = 0.5


def square(x: float, y: float) -> list[list[float]]:
    return (np.array([x, y]) + 0.4 * np.array([[-1, -1], [1, -1], [1, 1], [-1, 1]])).tolist()


# From the description of the shared room.
SHARED_DOOR = {"doors": {"corridor": {"posts": [[-3.3, -2.8], [-3.3, -1.6]]}}}
SHARED_ROLES = {
    "zones": {
        "operator": square(-0.15, -0.75),
        "assist": square(0.65, -0.75),
        "trolley": square(1.4, -1.8),
        "console": square(-2.4, 1.8),
    },
    "roles": {
        "cardiologist": ["operator"],
        "scrub nurse": ["assist", "trolley"],
        "radiographer": ["console"],
    },
}


def prepare(archive: Path, rooms: int, seed: int, minutes: float) -> dict[str, dict[int, str]]:
    """Write the recordings, each with its truth3d.parquet. Returns their people's true roles."""
    roles = {}
    for name, study in (("procedure", SHARED_DOOR | SHARED_ROLES), ("cathlab", SHARED_DOOR)):
        if (DATA / name).exists():
            if not (archive / name).exists():
                shutil.copytree(DATA / name, archive / name, copy_function=shutil.copyfile)
                (archive / name).chmod(0o700)
                shutil.copyfile(DATA / f"truth/{name}.parquet", archive / name / "truth3d.parquet")
            (archive / name / "scrubtrack.toml").write_text(tomli_w.dumps(study))
            named = DATA / f"truth/{name}.json"
            roles[name] = (
                dict(enumerate(json.loads(named.read_text())["roles"])) if named.exists() else {}
            )
    for own in range(seed, seed + rooms):
        rng, folder = np.random.default_rng(own), archive / f"room{own}"
        room = simulate(
            RoomSettings(
                seed=own,
                procedure=True,
                staff=int(rng.integers(6, 9)),
                cameras=int(rng.integers(4, 6)),
                length_m=rng.uniform(7.5, 9),
                width_m=rng.uniform(5.5, 7),
                duration_s=60 * minutes,
                fps=5,
                drape=("hips", "chest")[own % 2],
                equipment=True,
                faults=Faults.like_mvor(),
            )
        )
        if not folder.exists():
            room.write(folder)
        (folder / "scrubtrack.toml").write_text(tomli_w.dumps(study_settings(room.room)))
        visits = room.occupants.visits().to_pydict()
        roles[folder.name] = dict(zip(visits["person"], visits["role"], strict=True))
    return roles


def read_truth(folder: Path, result: Path, roles: dict[int, str]) -> pd.DataFrame:
    """A row for each person and frame, with their hips, step, trunk angle and stay."""
    truth = pd.read_parquet(folder / "truth3d.parquet").sort_values(["person", "frame"])
    frames = pd.read_parquet(result / "frames.parquet").groupby("frame").time_s.first()
    hips, shoulders = (
        sum(
            truth[[f"{side}_{joint}_{axis}" for axis in "xyz"]].to_numpy()
            for side in ("left", "right")
        )
        / 2
        for joint in ("hip", "shoulder")
    )
    truth = truth[["person", "frame"]].assign(
        time_s=truth.frame.map(frames),
        span_s=frames.diff().median(),
        role=truth.person.map(roles),
        x=hips[:, 0],
        y=hips[:, 1],
        trunk_deg=degrees_between(shoulders - hips, UP),
        stay=((truth.frame.diff() != 1) | (truth.person.diff() != 0)).cumsum(),
    )
    return truth.assign(step_m=np.hypot(*truth.groupby("stay")[["x", "y"]].diff().to_numpy().T))


def score_crossings(truth: pd.DataFrame, events: pd.DataFrame) -> dict[str, int]:
    stays = truth.groupby("stay").time_s
    true = {
        "in": stays.min()[stays.min() > truth.time_s.min()],
        "out": stays.max()[stays.max() < truth.time_s.max()],
    }
    matched = 0
    for way, true_s in true.items():
        found_s = events.start_s[events.direction == way].to_numpy()
        fits = np.abs(found_s[:, None] - true_s.to_numpy()) <= CROSSING_WITHIN_S
        matched += int(fits[linear_sum_assignment(fits, maximize=True)].sum())
    found, wanted = int(events.direction.notna().sum()), sum(map(len, true.values()))
    return {"crossings_matched": matched, "crossings_found": found, "crossings_true": wanted}


def score(folder: Path, result: Path, roles: dict[int, str]) -> dict:
    truth = read_truth(folder, result, roles)
    positions, events, timeline = (
        scrubtrack.read_table(result, name).to_pandas()
        for name in ("positions", "events", "timeline")
    )
    at_middle = truth[(truth.time_s % 1 <= 0.5) & (truth.time_s % 1 + truth.span_s > 0.5 + 1e-6)]
    at_middle = at_middle.assign(time_s=np.floor(at_middle.time_s))
    pairs = at_middle.merge(positions, on="time_s", suffixes=("_true", ""))
    pairs["apart_m"] = np.hypot(pairs.x - pairs.x_m, pairs.y - pairs.y_m)
    # A draped patient has no hips, and is placed at the shoulders.
    pairs = pairs[pairs.apart_m < PERSON_WITHIN_M * np.where(pairs.role_true == "patient", 2, 1)]
    pairs = pairs.sort_values("apart_m").drop_duplicates(["time_s", "person"])
    pairs = pairs.drop_duplicates(["time_s", "person_true"])

    ruled = sorted(set(roles.values()) & {*ruled_roles(folder)})
    right = pairs[pairs.role_true.isin(ruled) & (pairs.role == pairs.role_true)]
    patient = pairs[pairs.role_true == "patient"]
    is_staff, error_deg = truth.role != "patient", (pairs.trunk_deg - pairs.trunk_deg_true).abs()
    return score_crossings(truth, events) | {
        "role_s_right": len(right),
        "role_s_given": int(positions.role.isin(ruled).sum()),
        "role_s_true": int(at_middle.role.isin(ruled).sum()),
        "present_error": {
            role: positions.present_s[positions.role == role].sum()
            / truth.span_s[truth.role == role].sum()
            - 1
            for role in ruled
        },
        "walked_error": {
            role: positions.walked_m[positions.role == role].sum()
            / truth.step_m[truth.role == role].sum()
            - 1
            for role in ruled
        },
        "patient_s_right": int((patient.role == "patient").sum()),
        "patient_s_tracked": len(patient),
        "patient_s_given": int((positions.role == "patient").sum()),
        "staff_walked_m": [timeline.walked_m.sum(), truth.step_m[is_staff].sum()],
        "most_staff": [
            int(timeline.staff.max()),
            int(truth[is_staff].groupby("frame").size().max()),
        ],
        "trunk_error_deg": error_deg.median(),
        "trunk_within_uncertainty": (error_deg <= pairs.trunk_uncertainty_deg)[
            error_deg.notna()
        ].mean(),
    }


def ruled_roles(folder: Path) -> dict:
    return tomllib.loads((folder / "scrubtrack.toml").read_text()).get("roles", {})


def reanalysis_cpu_s(seed: int) -> float:
    """For 90 minutes of a team of eight, with the tracks in memory, after a correction."""
    room = simulate(RoomSettings(seed=seed, procedure=True, staff=8, duration_s=5400, fps=RATE_HZ))
    frames, parts = room.timeline, []
    coverage = Coverage.of(frames.frame, frames.time_s, frames.has_picture)
    for piece, bodies in room.body_pieces():
        row, slot = np.nonzero(bodies.person >= 0)
        own, xyz = (
            coverage[piece.frame[row]],
            bodies.xyz[row, slot][:, body.BODY.index(*BODY.joints)],
        )
        person, measured = bodies.person[row, slot].astype(np.int32), np.ones(xyz.shape[:2], bool)
        parts.append(Tracks(own.frame, own.time_s, own.span_s, own.stretch, person, xyz, measured))
    tracks = Tracks.concatenate(parts)
    split = {"time_s": float(tracks.time_s[-5000]), "at": tracks.place[-5000].tolist()}
    study = StudySettings(**study_settings(room.room), points={"chest": (0.3, 0.0, 1.0)})
    floor, start_s = Floor(UP, 0, True), time.process_time()
    workflow = Workflow.of(tracks, coverage, room.rig, floor, study, Corrections(split=[split]))
    analysis_tables(workflow)
    assert not workflow.corrected.notes
    return time.process_time() - start_s


def pooled(scores: list[dict]) -> dict:
    def share(part: str, whole: str) -> float | None:
        total = sum(each[whole] for each in scores)
        return sum(each[part] for each in scores) / total if total else None

    def worst(name: str) -> float | None:
        return max((own for each in scores for own in each[name].values()), key=abs, default=None)

    walked_m, true_m = np.sum([each["staff_walked_m"] for each in scores], axis=0)
    return {
        "crossings": sum(each["crossings_true"] for each in scores),
        "crossing_precision": share("crossings_matched", "crossings_found"),
        "crossing_recall": share("crossings_matched", "crossings_true"),
        "role_precision": share("role_s_right", "role_s_given"),
        "role_recall": share("role_s_right", "role_s_true"),
        "worst_role_present_error": worst("present_error"),
        "worst_role_walked_error": worst("walked_error"),
        "patient_precision": share("patient_s_right", "patient_s_given"),
        "patient_recall_where_tracked": share("patient_s_right", "patient_s_tracked"),
        "staff_walked_error": walked_m / true_m - 1,
        "most_staff_found_and_true": [each["most_staff"] for each in scores],
        "trunk_error_deg": np.median([each["trunk_error_deg"] for each in scores]),
        "trunk_within_uncertainty": np.mean([each["trunk_within_uncertainty"] for each in scores]),
    }


def rounded(figures: object) -> str:
    return json.dumps(
        json.loads(json.dumps(figures, default=float), parse_float=lambda n: round(float(n), 3))
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--rooms", type=int, default=4)
    parser.add_argument("--seed", type=int, default=500)
    parser.add_argument("--minutes", type=float, default=10)
    parser.add_argument("--keep", type=Path, help="keep the recordings and results here, for reuse")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        archive, out = ((options.keep or Path(scratch)) / name for name in ("archive", "out"))
        roles = prepare(archive, options.rooms, options.seed, options.minutes)
        assert scrubtrack.run(archive, out, only=list(roles), executor="local").ok
        scrubtrack.analyze(out, only=list(roles))
        scores = {name: score(archive / name, out / name, own) for name, own in roles.items()}
    for name, own in scores.items():
        print(name, rounded(own))
    rooms = [scores.pop(name) for name in list(scores) if name.startswith("room")]
    figures = {name: pooled([own]) for name, own in scores.items()}
    figures |= {"unseen_rooms": pooled(rooms)} if rooms else {}
    print(rounded(figures | {"reanalysis_90_min_cpu_s": reanalysis_cpu_s(options.seed)}))


if __name__ == "__main__":
    main()
