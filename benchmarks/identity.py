"""How well tracks become people, how true the links' probabilities are, and what it costs.

    python benchmarks/identity.py [--seeds N] [--minutes M] [PART ...]

The parts are `shared` and `cut`, which need ../shared, and `procedures`, `alike`, `visitors`
and `length`, which use the simulator. Prints Markdown tables, then all figures as one JSON object.
"""

import os

os.environ["OMP_NUM_THREADS"] = os.environ["OPENBLAS_NUM_THREADS"] = "1"

import argparse
import json
import time
import tracemalloc
import warnings
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy.optimize import linear_sum_assignment

from scrubtrack_operators.fusion.default.method import DefaultMethod
from scrubtrack_operators.fusion.default.settings import FusionSettings
from scrubtrack_operators.fusion.default.stills import triangulate_stills
from scrubtrack_operators.fusion.identity.settings import IdentitySettings
from scrubtrack_operators.fusion.identity.stage import Identifier
from scrubtrack_operators.model.detections import Views
from scrubtrack_operators.model.poses import Poses
from scrubtrack_operators.model.scene import Floor, Scene
from scrubtrack_operators.simulation.recording import SimulatedRecording, simulate
from scrubtrack_operators.simulation.room import Faults, RoomSettings
from scrubtrack_operators.sources.keypoints.folder import read_folder
from scrubtrack_operators.survey.scene import find_scene, sample_frames

DATA = Path(__file__).resolve().parents[2] / "shared" / "data"
FIRST_SEED = 200  # lower seeds were looked at while the stage was made
JOINTS = [f"{s}_{j}" for j in ("shoulder", "elbow", "wrist", "hip") for s in ("left", "right")]
MATCH_M, NOBODY = 0.3, -1
MERGED_S = 3  # an identity that holds this much of a second human is a wrong merge
PIECES, BREAK_S = 4, 60
BANDS = [0, 0.5, 0.9, 0.98, 1]

Row = dict[str, Any]


@dataclass(frozen=True, eq=False)
class Tracked:
    """The default method's tracks, and the truth as (frames, people, JOINTS, 3)."""

    scene: Scene
    tracks: list[Poses]
    fusion_s: float
    truth: np.ndarray | None

    @classmethod
    def fuse(cls, scene: Scene, batches: Iterable[Views], truth: np.ndarray | None) -> "Tracked":
        start_s, method = time.process_time(), DefaultMethod(scene, FusionSettings())
        for views in batches:
            method.step(views)
        tracks = list(method.finish())
        return cls(scene, tracks, time.process_time() - start_s, truth)

    def identify(self, **settings: Any) -> tuple[Poses, pd.DataFrame, float]:
        start_s, stage = time.process_time(), Identifier(self.scene, IdentitySettings(**settings))
        for poses in self.tracks:
            stage.step(poses)
        people = list(stage.finish())
        cpu_s = time.process_time() - start_s
        return Poses.concatenate(people), stage.visits.table("").to_pandas(), cpu_s

    def joints(self, poses: Poses) -> np.ndarray:
        return poses.xyz[:, self.scene.skeleton.index(*JOINTS)]

    def who(self, poses: Poses) -> np.ndarray:
        """The true person who is nearest to each pose, if any is near."""
        xyz, costs = self.joints(poses), []
        for person in self.truth.swapaxes(0, 1):
            error_m = np.linalg.norm(person[poses.frame.clip(max=len(person) - 1)] - xyz, axis=-1)
            costs.append(np.where(np.isfinite(error_m).sum(1) >= 3, np.nanmean(error_m, 1), np.inf))
        return np.where(np.min(costs, axis=0) < MATCH_M, np.argmin(costs, axis=0), NOBODY)

    def score(self, **settings: Any) -> tuple[Row, pd.DataFrame]:
        """The figures, and for each visit its probability and whether what it states is so."""
        people, visits, cpu_s = self.identify(**settings)
        tracks, is_present = Poses.concatenate(self.tracks), np.isfinite(self.truth).any((2, 3))
        who = self.who(people)
        links = judge_links(people, who, visits)
        return {
            "people": int(is_present.any(axis=0).sum()),
            "tracks": int(tracks.person.max() + 1),
            "identities": int(people.person.max() + 1),
            "expected people": float(visits.drop_duplicates("person").probability.sum()),
            "wrong merges": wrong_merges(people, who),
            "IDF1 of tracks": idf1(tracks.person, self.who(tracks), is_present.sum()),
            "IDF1": idf1(people.person, who, is_present.sum()),
            "IDF1 of the best naming": idf1(who, who, is_present.sum()),
            "links": int(links.returns.sum()),
            "wrong links": int((links.returns & ~links.is_so).sum()),
            "CPU, share of fusion's": cpu_s / self.fusion_s,
        }, links


def dense(frame: np.ndarray, person: np.ndarray, xyz: np.ndarray) -> np.ndarray:
    truth = np.full((frame.max() + 1, person.max() + 1, *xyz.shape[1:]), np.nan, np.float32)
    truth[frame, person] = xyz
    return truth


def idf1(person: np.ndarray, who: np.ndarray, true_poses: int) -> float:
    shared = pd.crosstab(person[who != NOBODY], who[who != NOBODY]).to_numpy()
    same = shared[linear_sum_assignment(shared, maximize=True)].sum()
    return float(2 * same / (true_poses + len(person)))


def wrong_merges(people: Poses, who: np.ndarray) -> int:
    step_s = np.median(np.diff(np.unique(people.time_s)))
    shared_s = step_s * pd.crosstab(people.person[who != NOBODY], who[who != NOBODY])
    return int(((shared_s > MERGED_S).sum(axis=1) - 1).clip(lower=0).sum())


def judge_links(people: Poses, who: np.ndarray, visits: pd.DataFrame) -> pd.DataFrame:
    """A visit is whoever most of its poses are. Those that are nobody's are left out."""
    rows, seen, previous = [], set(), {}
    for visit in visits.itertuples():
        within = slice(*np.searchsorted(people.frame, [visit.first_frame, visit.last_frame + 1]))
        human = np.bincount(1 + who[within][people.person[within] == visit.person]).argmax() - 1
        if human != NOBODY:
            returns = visit.person in previous
            is_so = previous[visit.person] == human if returns else human not in seen
            rows.append((returns, visit.probability, is_so))
            seen.add(human)
            previous[visit.person] = human
    return pd.DataFrame(rows, columns=["returns", "probability", "is_so"])


def read(name: str) -> tuple[Scene, Views]:
    rig, aligned = read_folder(DATA / name)
    views = aligned.select(np.arange(len(aligned.timeline)))
    sample = views[sample_frames(aligned.timeline)]
    return find_scene(sample, rig, aligned.skeleton, triangulate_stills), views


def shared() -> Iterator[Row]:
    for name in ("cathlab", "procedure", "cathlab_1hz"):
        table = pd.read_parquet(DATA / "truth" / f"{name}.parquet")
        xyz = np.stack([table[[f"{joint}_{axis}" for joint in JOINTS]] for axis in "xyz"], axis=-1)
        truth = dense(table.frame.to_numpy(), table.person.to_numpy(), xyz)
        scene, views = read(name)
        Tracked.fuse(scene, [views[:50]], None).identify()  # loads the kernels
        yield {"recording": name} | Tracked.fuse(scene, [views], truth).score()[0]


def cut() -> Iterator[Row]:
    """Real people, with a minute of empty room after each quarter, against the uncut result."""
    for name in ("panoptic_pizza", "tum_or"):
        scene, views = read(name)
        whole = Tracked.fuse(scene, [views], None)
        people, step_s = whole.identify()[0], np.median(np.diff(views.time_s))
        empty, batches = np.arange(1, 1 + round(BREAK_S / step_s)), []
        piece = np.arange(len(views)) * PIECES // len(views)
        for number in range(PIECES):
            own, shift = views[piece == number], number * len(empty)
            frame = np.flatnonzero(piece == number) + shift
            found = replace(
                own.detections, frame=frame[np.searchsorted(own.frame, own.detections.frame)]
            )
            time_s, watched = (
                own.time_s + shift * step_s,
                np.ones((len(empty), len(scene.rig)), bool),
            )
            batches.append(Views(frame, time_s, own.has_picture, found))
            batches.append(
                Views(frame[-1] + empty, time_s[-1] + empty * step_s, watched, found[:0])
            )
        index = np.searchsorted(views.frame, people.frame)
        truth = dense(index + piece[index] * len(empty), people.person, whole.joints(people))
        tracked = Tracked.fuse(scene, batches, truth)
        for use_place in (True, False):
            figures, links = tracked.score(use_place=use_place)
            least = {"least probable link": float(links.probability[links.returns].min())}
            yield {"recording": name, "use_place": use_place} | figures | least


def simulated(links: list[pd.DataFrame], **settings: Any) -> Row:
    room = simulate(RoomSettings(fps=5, equipment=True, **settings))
    sample, truth = room.views[sample_frames(room.timeline)], room.truth
    scene = find_scene(sample, room.rig, room.skeleton, triangulate_stills)
    truth = dense(truth.frame, truth.person, truth.xyz[:, room.skeleton.index(*JOINTS)])
    batches = (room.views[start : start + 1000] for start in range(0, len(room.views), 1000))
    figures, own = Tracked.fuse(scene, list(batches), truth).score()
    links.append(own)
    return figures


def procedures(seeds: int, minutes: float, links: list[pd.DataFrame], **more: Any) -> Iterator[Row]:
    team = {"procedure": True, "staff": 10, "duration_s": 60 * minutes}
    for seed in range(FIRST_SEED, FIRST_SEED + seeds):
        room = {"seed": seed, "cameras": 4 + seed % 2, **more}
        yield room | simulated(links, faults=Faults.like_mvor(), **team, **room)


def visitors(seeds: int, links: list[pd.DataFrame]) -> Iterator[Row]:
    """Rooms of 1 to 6 minutes in which nobody returns, and each leaver is soon replaced."""
    for first, (name, faults) in enumerate({"mild": Faults(), "mvor": Faults.like_mvor()}.items()):
        rooms = pd.DataFrame(
            simulated(
                links,
                seed=seed,
                cameras=4 + seed // 8 % 2,
                staff=6,
                duration_s=60 * (1, 2, 3, 6)[seed // 2 % 4],
                faults=faults,
            )
            for seed in range(FIRST_SEED + first, FIRST_SEED + seeds, 2)
        )
        counts = rooms[["people", "identities", "wrong merges"]].sum().to_dict()
        means = rooms[["IDF1", "IDF1 of the best naming"]].mean().to_dict()
        yield {"faults": name, "rooms": len(rooms)} | counts | means


def calibration(links: list[pd.DataFrame]) -> Iterator[Row]:
    table = pd.concat(links)
    for (returns, band), own in table.groupby(
        ["returns", pd.cut(table.probability, BANDS)], observed=True
    ):
        yield {
            "visit": "a return" if returns else "a first",
            "probability": f"{band.left:g}–{band.right:g}",
            "visits": len(own),
            "stated": own.probability.mean(),
            "true": own.is_so.mean(),
        }


def broken_tracks(room: SimulatedRecording) -> Iterator[Poses]:
    """True bodies with noise, in tracks that break about every two minutes. Scores say who."""
    rng, track, tracks, before = np.random.default_rng(0), 0, 0, False
    for frames, bodies in room.body_pieces():
        present = bodies.person >= 0
        begins = present & ~np.vstack([before & np.ones_like(present[0]), present[:-1]])
        begins |= present & (rng.random(present.shape) < 1 / (120 * room.settings.fps))
        numbers = (tracks + np.cumsum(begins).reshape(begins.shape)) * begins
        numbers = np.maximum(np.maximum.accumulate(numbers), track)
        track, tracks, before = numbers[-1], tracks + begins.sum(), present[-1]
        index, xyz = np.nonzero(present)[0], bodies.xyz[present][:, : len(room.skeleton)]
        yield Poses(
            frame=frames.frame[index],
            time_s=frames.time_s[index],
            person=numbers[present].astype(np.int32) - 1,
            xyz=xyz + 0.02 * rng.standard_normal(xyz.shape, np.float32),
            score=np.tile(bodies.person[present, None].astype(np.float32), len(room.skeleton)),
            views=np.full(xyz.shape[:2], 3, np.uint8),
            detection=np.zeros((len(xyz), len(room.rig)), np.int16),
        )[np.lexsort((numbers[present], index))]


def length() -> Iterator[Row]:
    """The stage alone: once for its time, and once more for the most memory that it allocates."""
    for hours in (1, 3, 10):
        team = {"procedure": True, "staff": 10, "duration_s": 3600 * hours, "fps": 2.5}
        room = simulate(RoomSettings(seed=FIRST_SEED, **team))
        scene = Scene(room.rig, Floor(np.eye(3)[2], 0, True), room.skeleton)
        tracked = Tracked(scene, list(broken_tracks(room)), 0, None)
        replace(tracked, tracks=tracked.tracks[:1]).identify()  # loads the kernels
        people, _, cpu_s = tracked.identify()
        tracemalloc.start()
        stage = Identifier(scene, IdentitySettings())
        for poses in tracked.tracks:
            stage.step(poses)
        sum(map(len, stage.finish()))
        peak_mb = tracemalloc.get_traced_memory()[1] / 1e6
        tracemalloc.stop()
        yield {
            "hours": hours,
            "tracks": int(max(poses.person.max() for poses in tracked.tracks)) + 1,
            "identities": int(people.person.max()) + 1,
            "IDF1": idf1(people.person, people.score[:, 0].astype(int), len(people)),
            "CPU, s": cpu_s,
            "memory, MB": peak_mb,
        }


def show(rows: Iterable[Row]) -> list[Row]:
    done = []
    for row in rows:
        if not done:
            print("\n|", *(f"{name} |" for name in row), "\n" + "|---" * len(row) + "|")
        cells = (f"{cell:.3f}" if isinstance(cell, float) else cell for cell in row.values())
        print("|", *(f"{cell} |" for cell in cells), flush=True)
        done.append(row)
    return done


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--seeds", type=int, default=6)
    parser.add_argument("--minutes", type=float, default=90)
    parser.add_argument("parts", nargs="*", metavar="PART", help="all, if none is named")
    arguments = parser.parse_args()
    warnings.simplefilter("ignore", RuntimeWarning)  # means over joints that are all missing
    sizes, links = (arguments.seeds, arguments.minutes), []
    parts = {
        "shared": shared(),
        "cut": cut(),
        "procedures": procedures(*sizes, links),
        "alike": procedures(*sizes, links, build_spread=0.3),
        "visitors": visitors(8 * arguments.seeds, links),
        "length": length(),
    }
    if unknown := set(arguments.parts) - set(parts):
        parser.error(f"no such part: {', '.join(sorted(unknown))}")
    results = {}
    for name in arguments.parts or parts:
        results[name] = show(parts[name])
        if links:
            results[f"{name}_calibration"] = show(calibration(links))
            links.clear()
    print(json.dumps(results))


if __name__ == "__main__":
    main()
