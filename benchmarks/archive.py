"""What the graph itself costs.

    python benchmarks/archive.py [many] [short] [long]

many:  200 short video recordings through the tests' tiny networks: the time to plan, the time of a
       rerun with nothing to do, and the driver's memory as recordings finish.
short: 12 real clips through the real networks in ../shared: two actors against the bare operators
       in two processes, in five rounds. It wants two idle cores for five minutes.
long:  one such round with 240 clips, and two actors against one. It wants them for twenty minutes.

Prints all figures as one JSON object.
"""

import os

os.environ["OMP_NUM_THREADS"] = os.environ["OPENBLAS_NUM_THREADS"] = "1"

import argparse
import json
import multiprocessing
import shutil
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from functools import cache
from itertools import pairwise
from pathlib import Path
from statistics import fmean, median

import psutil

import scrubtrack
from scrubtrack.store.paths import StoragePath
from scrubtrack_operators.perception.catalogue import locate
from scrubtrack_operators.perception.settings import PerceptionSettings
from scrubtrack_operators.sources.sync.feed import Feed
from scrubtrack_operators.sources.video.file import Video

ROOT = Path(__file__).resolve().parents[1]
SHARED = ROOT.parent / "shared"
MODELS = {
    "detector": SHARED / "models/yolox_nano.onnx",
    "pose": SHARED / "models/tinypose_256x192.onnx",
}
RECORDINGS = 200


class Recorder(scrubtrack.Observer):
    """A run's first note comes once it has planned."""

    def __init__(self):
        self.began = time.monotonic()
        self.planning_s = None
        self.memory_mb = {}

    def note(self, text):
        self.planning_s = self.planning_s or time.monotonic() - self.began

    def progress(self, progress):
        self.memory_mb[progress.recordings_done] = psutil.Process().memory_info().rss / 1e6


def timed_run(*arguments, **options):
    began = time.monotonic()
    result = scrubtrack.run(*arguments, **options)
    assert result.ok, result
    return time.monotonic() - began


def many(folder):
    sys.path.insert(0, str(ROOT))
    from tests.graph.recordings import film
    from tests.perception.tiny_networks import write_detector, write_pose

    models = {
        "detector": write_detector(folder / "detector.onnx", size=160),
        "pose": write_pose(folder / "pose.onnx"),
    }
    case = film(folder / "case", frames=8)
    for number in range(RECORDINGS):
        shutil.copytree(case, folder / f"archive/lab{number % 4}/case-{number:04}")
    recorder = Recorder()
    run_s = timed_run(folder / "archive", folder / "out", observer=recorder, **models)
    rerun_s = timed_run(folder / "archive", folder / "out")
    memory_mb = {
        mark: round(next(mb for done, mb in recorder.memory_mb.items() if done >= mark))
        for mark in (10, RECORDINGS // 2, RECORDINGS)
    }
    return {
        "planning_s": round(recorder.planning_s, 1),
        "run_s": round(run_s, 1),
        "rerun_s": round(rerun_s, 1),
        "driver_mb_after_recordings": memory_mb,
    }


@cache
def perception():
    from scrubtrack_operators.perception.pipeline import Perception

    files = (locate(str(path), role, Path()) for role, path in MODELS.items())
    return Perception(*files, PerceptionSettings(), device="cpu", threads=1)


def bare_camera(path):
    """Decode, detect, track and pose, and neither store nor fuse anything."""
    from scrubtrack_operators.perception.camera_state import CameraState

    settings = PerceptionSettings()
    state, feed = CameraState(settings), Feed(Video.probe(StoragePath.parse(path)))
    for pictures in feed.batches(settings.frames_at_once("cpu"), threads=1):
        perception().step(pictures, state)


def copies(folder, count):
    for copy in range(count):
        shutil.copytree(SHARED / "data/balance_pair", folder / str(copy))
    return folder


def bare_s(archive):
    began = time.monotonic()
    with multiprocessing.get_context("spawn").Pool(2) as pool:
        pool.map(bare_camera, sorted(archive.rglob("*.mp4")), chunksize=1)
    return round(time.monotonic() - began, 1)


def graph_s(archive, actors):
    """By the clock, and the CPU time that the camera operators had of it."""
    with tempfile.TemporaryDirectory() as out:  # compiles the kernels, and loads the planner
        timed_run(SHARED / "data/shelf", out, executor="local")
    with tempfile.TemporaryDirectory() as out:
        settings = {"cluster": {"max_actors": actors}}
        wall_s = timed_run(archive, out, settings=settings, **MODELS)
        manifests = (json.loads(file.read_bytes()) for file in Path(out).glob("*/manifest.json"))
        return round(wall_s, 1), sum(each["cpu_s"]["cameras"] for each in manifests)


def in_new_process(function, *arguments):
    """So that every run has to import Ray."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


def against_bare(archive, rounds):
    """A shared machine's speed wanders, so the bare operators run before and after each run."""
    bare, graph = [bare_s(archive)], []
    for _ in range(rounds):
        graph.append(in_new_process(graph_s, archive, 2))
        bare.append(bare_s(archive))
    walls = [wall_s for wall_s, _ in graph]
    overheads = [own / fmean(around) - 1 for own, around in zip(walls, pairwise(bare), strict=True)]
    return {
        "bare_s": bare,
        "two_actors_s": walls,
        "overheads": [round(each, 3) for each in overheads],
        "overhead": round(median(overheads), 3),
        "cores_in_camera_operators": round(median(cpu / (2 * wall) for wall, cpu in graph), 3),
    }


def short(folder):
    return against_bare(copies(folder / "short", 3), rounds=5)


def long(folder):
    one_s, two_s = (
        in_new_process(graph_s, copies(folder / f"by-{actors}", 3), actors)[0] for actors in (1, 2)
    )
    figures = against_bare(copies(folder / "long", 60), rounds=1)
    return figures | {"two_against_one": round(one_s / two_s, 2)}


def main():
    parts = {"many": many, "short": short, "long": long}
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("names", nargs="*", metavar="|".join(parts))
    names = parser.parse_args().names or ["many", "short"]
    if set(names) - set(parts):
        parser.error(f"choose from {', '.join(parts)}")
    if names != ["many"] and not SHARED.exists():
        parser.error("short and long need ../shared, which is not part of the project")
    figures = {}
    for name in names:
        with tempfile.TemporaryDirectory() as folder:
            figures[name] = parts[name](Path(folder))
    print(json.dumps(figures))


if __name__ == "__main__":
    main()
