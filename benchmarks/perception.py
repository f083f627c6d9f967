"""The camera stage's speed on a CPU, against OpenMMLab's inference functions on each picture.

    python benchmarks/perception.py [presets] [trained] [memory] [--rtmlib PYTHON]

presets  published architectures with random weights, on rendered 1080p, five people a picture
trained  a YOLOX-nano and a PP-TinyPose on four real videos; needs ../shared
memory   the process's size over a long video

By default it runs `presets`, and `trained` where it can. Every side has one thread, and times are
CPU times. A shared machine's speed wanders, so `presets` times its sides in turn, in seven rounds.
PYTHON is the interpreter of a venv that has rtmlib. `gpu.py` measures a GPU.
"""

import argparse
import json
import os
import subprocess
import time
from collections import Counter
from contextlib import contextmanager
from dataclasses import dataclass, replace
from itertools import chain, islice, repeat
from operator import truediv
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import cv2
import psutil
import torch
from support.random_models import random_model

from scrubtrack.store.paths import StoragePath
from scrubtrack_operators.perception.backends.openmmlab import workarounds
from scrubtrack_operators.perception.camera_state import CameraState
from scrubtrack_operators.perception.catalogue import DEMO_MODELS, ModelFiles, locate
from scrubtrack_operators.perception.pipeline import Perception
from scrubtrack_operators.perception.presets import PRESETS, PUBLISHED, Preset
from scrubtrack_operators.perception.settings import PerceptionSettings
from scrubtrack_operators.simulation.film import write_video
from scrubtrack_operators.simulation.recording import simulate
from scrubtrack_operators.simulation.renderer import SceneRenderer
from scrubtrack_operators.simulation.room import RoomSettings
from scrubtrack_operators.sources.sync.feed import Feed
from scrubtrack_operators.sources.video.file import Video

SHARED = Path(__file__).resolve().parents[2] / "shared"
BASELINE = Preset("yolox-tiny", "hrnet-w32")
ROUNDS = 7


@dataclass(frozen=True)
class Trial:
    """What both sides are given."""

    detector: ModelFiles
    pose: ModelFiles
    videos: list[Path]
    settings: PerceptionSettings


class Stopwatch:
    """Seconds by stage, each without those of the stages within it."""

    def __init__(self):
        self.seconds, self._open = Counter(), []

    @contextmanager
    def stage(self, name):
        began_s = time.process_time()
        self._open.append(name)
        yield
        took_s = time.process_time() - began_s
        self.seconds[self._open.pop()] += took_s
        if self._open:
            self.seconds[self._open[-1]] -= took_s


def speed(frames, crops, seconds):
    return {"fps": round(frames / seconds, 2), "crops_a_frame": round(crops / frames, 2)}


def load(trial):
    return Perception(trial.detector, trial.pose, trial.settings, device="cpu", threads=1)


def batches(trial, video):
    feed = Feed(Video.probe(StoragePath.parse(video)))
    return feed.batches(trial.settings.frames_at_once("cpu"), 1)


def run_all(perception, trial, tested, stopwatch=None):
    """Frames, crops and seconds."""
    stage = (stopwatch or Stopwatch()).stage
    frames, crops, began_s = 0, 0, time.process_time()
    for video in trial.videos:
        state = CameraState(trial.settings)
        state.half = tested.setdefault(video, state.half)  # as for most of a real video
        with stage("decoding"):
            for pictures in batches(trial, video):
                with stage("the rest"):
                    crops += len(perception.step(pictures, state))
                frames += len(pictures)
    return frames, crops, time.process_time() - began_s


def ours(trial):
    """Loads the networks, and returns a function that times them."""
    perception, tested = load(trial), {}
    run_all(perception, trial, tested)  # to compile for each shape, and test 16 bits
    stopwatch = Stopwatch()
    for name, operator in (("detector", perception.detect), ("pose net", perception.estimate)):
        timed, network = stopwatch.stage(name), operator.network
        half_forward = network.half_forward and timed(network.half_forward)
        operator.network = replace(
            network, forward=timed(network.forward), half_forward=half_forward
        )

    def measure():
        (stages_s := stopwatch.seconds).clear()
        frames, crops, seconds = run_all(perception, trial, tested, stopwatch)
        networks_s = stages_s["detector"] + stages_s["pose net"]
        return speed(frames, crops, seconds) | {
            "devices": perception.devices,
            "in_16_bits": [role for role, half in tested[trial.videos[0]].items() if half],
            "ms_a_frame": {name: round(1e3 * s / frames, 2) for name, s in stages_s.items()},
            "share_of_bare_networks": round(networks_s / seconds, 3),
        }

    return measure


def openmmlab(trial, most=None):
    """Likewise for what users write today. mmcv-lite has no NMS, so OpenCV's stands in."""
    with workarounds.scope("mmdet"):
        from mmcv import _ext
        from mmdet.apis import inference_detector, init_detector

        _ext.nms = opencv_nms
        detector = init_detector(*map(str, trial.detector.paths), device="cpu")
    with workarounds.scope("mmpose"):
        from mmpose.apis import inference_topdown, init_model

        pose = init_model(*map(str, trial.pose.paths), device="cpu")
        pose.test_cfg["flip_test"] = trial.settings.flip_test

    def people_in(bgr):
        with workarounds.scope("mmdet"):
            found = inference_detector(detector, bgr).pred_instances.cpu().numpy()
        boxes = found.bboxes[(found.labels == 0) & (found.scores >= trial.settings.person_score)]
        boxes = boxes[: trial.settings.max_people]
        with workarounds.scope("mmpose"):
            return len(inference_topdown(pose, bgr, boxes)) if len(boxes) else 0

    def read(video):
        options = [cv2.CAP_PROP_N_THREADS, 1]
        capture = cv2.VideoCapture(str(video), cv2.CAP_FFMPEG, options)
        while (bgr := capture.read()[1]) is not None:
            yield bgr

    def measure():
        began_s, pictures = time.process_time(), chain.from_iterable(map(read, trial.videos))
        crops = [people_in(bgr) for bgr in islice(pictures, most)]
        return speed(len(crops), sum(crops), time.process_time() - began_s)

    people_in(next(read(trial.videos[0])))
    return measure


def in_rounds(sides):
    """Each side's median round, with the rates of all its rounds."""
    rounds = [{name: measure() for name, measure in sides.items()} for _ in range(ROUNDS)]
    figures = {}
    for name in sides:
        own = [each[name] for each in rounds]
        middle = sorted(own, key=lambda each: each["fps"])[ROUNDS // 2]
        figures[name] = middle | {"fps_by_round": [each["fps"] for each in own]}
    return figures


def opencv_nms(boxes, scores, iou_threshold, offset):
    xywh = torch.cat([boxes[:, :2], boxes[:, 2:] - boxes[:, :2]], dim=1)
    kept = cv2.dnn.NMSBoxes(xywh.tolist(), scores.tolist(), 0, iou_threshold)
    return torch.as_tensor(kept, dtype=torch.long, device=boxes.device)


def compared(trial, **variants):
    """The defaults, and each of `variants`, against the baseline."""
    figures = {"openmmlab": openmmlab(trial)(), "ours": ours(trial)()}
    for name, changes in variants.items():
        settings = trial.settings.model_copy(update=changes)
        figures[name] = ours(replace(trial, settings=settings))()
    return figures | {"speedup": round(figures["ours"]["fps"] / figures["openmmlab"]["fps"], 2)}


def trained(arguments, _folder):
    models, videos = SHARED / "models", sorted((SHARED / "data/balance_pair").glob("*.mp4"))
    detector, pose = (
        locate(f"{models / name}.py,{models / name}.pth", role, Path())
        for role, name in (("detector", "yolox_nano_mmdet"), ("pose", "tinypose_mmpose"))
    )
    trial = Trial(detector, pose, videos, PerceptionSettings())
    figures = compared(
        trial, full_precision={"precision": "full"}, every_frame={"detect_every_s": 0}
    )
    if arguments.rtmlib:
        files = models / "yolox_nano.onnx", models / "tinypose_256x192.onnx"
        detector, pose = map(locate, map(str, files), ("detector", "pose"), repeat(Path()))
        figures["ours_on_onnx"] = ours(replace(trial, detector=detector, pose=pose))()
        script = Path(__file__).parent / "peers/rtmlib_frames.py"
        command = [arguments.rtmlib, script, *files, "1", *videos]
        figures["rtmlib"] = speed(**json.loads(subprocess.check_output(command).splitlines()[-1]))
    return figures


def rendered(file, width_px, duration_s):
    room = simulate(RoomSettings(equipment=True, duration_s=duration_s, turnover=False))
    write_video(file, (shot.bgr for shot in SceneRenderer(room, width_px).shots("cam1")), 25)
    return file


def presets(arguments, folder):
    """OpenMMLab's loop has the first release's defaults, and we have each of `--presets`."""
    video = rendered(folder / "room.mp4", 1920, duration_s=1)

    def trial(pair, precision):
        settings = PerceptionSettings(precision=precision, max_people=5)
        models = (random_model(name, folder) for name in pair)
        return Trial(*models, [video], settings)

    baseline = trial(BASELINE, "full")
    (config := folder / "mmpose.py").write_text(f"_base_ = {PUBLISHED[BASELINE.pose].config!r}")
    baseline = replace(baseline, pose=replace(baseline.pose, configs=(config,)))
    sides = {
        (name, precision): ours(trial(PRESETS[name], precision))
        for precision in ("half", "full")
        for name in arguments.presets
    }
    timed = in_rounds(sides | {"openmmlab": openmmlab(baseline, most=6)})
    return {"openmmlab": timed["openmmlab"]} | {
        name: {each: timed[name, each] for each in ("full", "half")} for name in arguments.presets
    }


def speedup_at_equal_ap(figures):
    """In 32 bits, of the fastest preset whose models have no lower AP than the baseline's."""
    baseline = figures["openmmlab"]["fps_by_round"]
    speedups = [
        median(map(truediv, figures[name]["full"]["fps_by_round"], baseline))
        for name, pair in PRESETS.items()
        if name in figures
        and all(
            PUBLISHED[own].coco_ap >= PUBLISHED[theirs].coco_ap
            for own, theirs in zip(pair, BASELINE, strict=True)
        )
    ]
    return round(max(speedups), 2) if speedups else None


def memory(arguments, folder):
    """Twenty seconds of rendered video go round as one camera's, for four minutes."""
    video, settings = rendered(folder / "short.mp4", 640, duration_s=20), PerceptionSettings()
    detector, pose = (locate(name, role, folder) for role, name in DEMO_MODELS.items())
    trial = Trial(detector, pose, [video], settings)
    perception, state, sizes_mb = load(trial), CameraState(settings), {}
    for start_s in range(0, 240, 20):
        for pictures in batches(trial, video):
            perception.step(replace(pictures, time_s=pictures.time_s + start_s), state)
        sizes_mb[start_s + 20] = round(psutil.Process().memory_info().rss / 1e6)
    return {"mb_by_second": sizes_mb}


def main():
    parts = {part.__name__: part for part in (presets, trained, memory)}
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("names", nargs="*", metavar="|".join(parts))
    parser.add_argument("--presets", nargs="+", choices=PRESETS, default=["fast", "balanced"])
    parser.add_argument("--rtmlib", metavar="PYTHON")
    arguments = parser.parse_args()
    names = arguments.names or ["presets", *["trained"] * SHARED.exists()]
    if set(names) - set(parts):
        parser.error(f"choose from {', '.join(parts)}")
    cv2.setNumThreads(1)
    torch.set_num_threads(1)
    with TemporaryDirectory() as folder:
        os.environ["XDG_CACHE_HOME"] = folder  # exports of random weights are not worth keeping
        figures = {name: parts[name](arguments, Path(folder)) for name in names}
    if "presets" in figures:
        figures["cpu_speedup_at_equal_ap"] = speedup_at_equal_ap(figures["presets"])
    if "trained" in figures:
        figures["cpu_speedup_over_openmmlab"] = figures["trained"]["speedup"]
    print(json.dumps(figures))


if __name__ == "__main__":
    main()
