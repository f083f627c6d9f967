"""The camera stage's speed, against OpenMMLab's inference functions on each frame. Needs no Ray.

    python benchmarks/perception.py [trained] [presets] [memory] [sharing] [--rtmlib PYTHON]

trained  a YOLOX-nano and a PP-TinyPose on four real videos; needs ../shared
presets  the device's default networks with random weights, on rendered 1080p, five crops a picture
memory   the process's size over a long video
sharing  the pictures a second of one to four processes on the device together

By default a CPU runs `trained`, or `presets` without ../shared, and a GPU runs `presets`. PYTHON is
the interpreter of a venv that has rtmlib. The last line printed is one JSON object.
"""

import argparse
import json
import multiprocessing
import os
import subprocess
import time
from collections import Counter
from contextlib import contextmanager
from dataclasses import dataclass, replace
from itertools import chain, repeat
from pathlib import Path
from tempfile import TemporaryDirectory

import cv2
import numpy as np
import psutil
import torch

from scrubtrack.store.paths import StoragePath
from scrubtrack_operators.perception.backends.openmmlab import configs, workarounds
from scrubtrack_operators.perception.camera_state import CameraState
from scrubtrack_operators.perception.catalogue import DEMO_MODELS, ModelFiles, locate
from scrubtrack_operators.perception.imaging import Boxes
from scrubtrack_operators.perception.pipeline import Perception
from scrubtrack_operators.perception.presets import PUBLISHED, default_models
from scrubtrack_operators.perception.settings import PerceptionSettings
from scrubtrack_operators.simulation.film import write_video
from scrubtrack_operators.simulation.recording import simulate
from scrubtrack_operators.simulation.renderer import SceneRenderer
from scrubtrack_operators.simulation.room import RoomSettings
from scrubtrack_operators.sources.sync.feed import Feed
from scrubtrack_operators.sources.video.file import Video

SHARED = Path(__file__).resolve().parents[2] / "shared"
FIVE_PEOPLE = np.float32([[100 + 350 * n, 250, 380 + 350 * n, 950] for n in range(5)])


@dataclass(frozen=True)
class Trial:
    """What both sides are given. With `boxes`, the detector runs but these are posed."""

    detector: ModelFiles
    pose: ModelFiles
    videos: list[Path]
    device: str
    threads: int
    settings: PerceptionSettings
    boxes: np.ndarray | None = None


class Stopwatch:
    """Seconds by stage, each without those of the stages within it."""

    def __init__(self, device):
        self.seconds, self._open, self._gpu = Counter(), [], device.startswith("cuda")

    @contextmanager
    def stage(self, name):
        began_s = self._now()
        self._open.append(name)
        yield
        took_s = self._now() - began_s
        self.seconds[self._open.pop()] += took_s
        if self._open:
            self.seconds[self._open[-1]] -= took_s

    def _now(self):
        if self._gpu:
            torch.cuda.synchronize()
        return time.perf_counter()


def speed(frames, crops, seconds):
    return {"fps": round(frames / seconds, 2), "crops_a_frame": round(crops / frames, 2)}


def load(trial):
    perception = Perception(
        trial.detector, trial.pose, trial.settings, device=trial.device, threads=trial.threads
    )
    if trial.boxes is not None:
        detect, held = perception.detect, Boxes(trial.boxes, np.ones(len(trial.boxes), np.float32))
        real = detect._detect
        detect._detect = lambda pictures: [held for _ in real(pictures)]
    return perception


def batches(trial, video):
    feed = Feed(Video.probe(StoragePath.parse(video)))
    return feed.batches(trial.settings.frames_at_once(trial.device), trial.threads)


def run_all(perception, trial, videos, stopwatch=None):
    """Frames, crops and seconds."""
    stage = (stopwatch or Stopwatch("cpu")).stage
    frames, crops, began_s = 0, 0, time.perf_counter()
    for video in videos:
        state = CameraState(trial.settings)
        with stage("decoding"):
            for pictures in batches(trial, video):
                with stage("the rest"):
                    crops += len(perception.step(pictures, state))
                frames += len(pictures)
    return frames, crops, time.perf_counter() - began_s


def ours(trial):
    perception = load(trial)
    run_all(perception, trial, trial.videos[:1])  # to meet the shapes, and compile for them
    frames, crops, seconds = run_all(perception, trial, trial.videos)

    stopwatch = Stopwatch(trial.device)  # in a pass of its own, since it makes a GPU wait
    for name, operator in (("detector", perception.detect), ("pose net", perception.estimate)):
        forward = stopwatch.stage(name)(operator.network.forward)
        operator.network = replace(operator.network, forward=forward)
    *_, staged_s = run_all(perception, trial, trial.videos, stopwatch)
    networks_s = stopwatch.seconds["detector"] + stopwatch.seconds["pose net"]
    return speed(frames, crops, seconds) | {
        "devices": perception.devices,
        "ms_a_frame": {name: round(1e3 * s / frames, 2) for name, s in stopwatch.seconds.items()},
        "share_of_bare_networks": round(networks_s / staged_s, 3),
    }


def openmmlab(trial):
    """What users write today. mmcv-lite has no NMS, so OpenCV's stands in."""
    torch.set_num_threads(trial.threads)
    with workarounds.scope("mmdet"):
        from mmcv import _ext
        from mmdet.apis import inference_detector, init_detector

        _ext.nms = opencv_nms
        detector = init_detector(*map(str, trial.detector.paths), device=trial.device)
    with workarounds.scope("mmpose"):
        from mmpose.apis import inference_topdown, init_model

        pose = init_model(*map(str, trial.pose.paths), device=trial.device)
        pose.test_cfg["flip_test"] = trial.settings.flip_test

    def people_in(bgr):
        with workarounds.scope("mmdet"):
            found = inference_detector(detector, bgr).pred_instances.cpu().numpy()
        boxes = found.bboxes[(found.labels == 0) & (found.scores >= trial.settings.person_score)]
        boxes = boxes if trial.boxes is None else trial.boxes
        with workarounds.scope("mmpose"):
            return len(inference_topdown(pose, bgr, boxes)) if len(boxes) else 0

    def read(video):
        options = [cv2.CAP_PROP_N_THREADS, trial.threads]
        capture = cv2.VideoCapture(str(video), cv2.CAP_FFMPEG, options)
        while (bgr := capture.read()[1]) is not None:
            yield bgr

    people_in(next(read(trial.videos[0])))
    began_s = time.perf_counter()
    crops = [people_in(bgr) for bgr in chain.from_iterable(map(read, trial.videos))]
    return speed(len(crops), sum(crops), time.perf_counter() - began_s)


def opencv_nms(boxes, scores, iou_threshold, offset):
    xywh = torch.cat([boxes[:, :2], boxes[:, 2:] - boxes[:, :2]], dim=1)
    kept = cv2.dnn.NMSBoxes(xywh.tolist(), scores.tolist(), 0, iou_threshold)
    return torch.as_tensor(kept, dtype=torch.long, device=boxes.device)


def compared(trial, **variants):
    """The defaults, and each of `variants`, against the baseline."""
    figures = {"openmmlab": openmmlab(trial), "ours": ours(trial)}
    for name, changes in variants.items():
        figures[name] = ours(replace(trial, settings=trial.settings.model_copy(update=changes)))
    return figures | {"speedup": round(figures["ours"]["fps"] / figures["openmmlab"]["fps"], 2)}


def trained(arguments, _folder):
    models, videos = SHARED / "models", sorted((SHARED / "data/balance_pair").glob("*.mp4"))
    detector, pose = (
        locate(f"{models / name}.py,{models / name}.pth", role, Path())
        for role, name in (("detector", "yolox_nano_mmdet"), ("pose", "tinypose_mmpose"))
    )
    trial = Trial(detector, pose, videos, arguments.device, arguments.threads, PerceptionSettings())
    figures = compared(
        trial, full_precision={"precision": "full"}, every_frame={"detect_every_s": 0}
    )
    if arguments.rtmlib:
        files = models / "yolox_nano.onnx", models / "tinypose_256x192.onnx"
        detector, pose = map(locate, map(str, files), ("detector", "pose"), repeat(Path()))
        figures["ours_on_onnx"] = ours(replace(trial, detector=detector, pose=pose))
        script = Path(__file__).parent / "peers/rtmlib_frames.py"
        command = [arguments.rtmlib, script, *files, str(trial.threads), *videos]
        figures["rtmlib"] = speed(**json.loads(subprocess.check_output(command).splitlines()[-1]))
    return figures


def rendered(file, width_px, duration_s):
    room = simulate(RoomSettings(equipment=True, duration_s=duration_s, turnover=False))
    write_video(file, (shot.bgr for shot in SceneRenderer(room, width_px).shots("cam1")), 25)
    return file


def settle(detector):
    """Keep a random YOLOX's activations near 1, as training does, and have it see nobody.

    As built they grow past 16-bit floats, and every anchor is a box for the baseline to suppress.
    mmdet's initial weights make them shrink, and the biases stop that short of slow subnormals.
    """
    workarounds.initialise(detector)
    for layer in detector.modules():
        if isinstance(layer, torch.nn.BatchNorm2d):
            torch.nn.init.normal_(layer.bias, std=0.5)


def random_weights(name, folder):
    role, base = PUBLISHED[name].role, PUBLISHED[name].config
    config, weights = folder / f"{name}.py", folder / f"{name}.pth"
    config.write_text(f"_base_ = {base!r}\n")
    weights.touch()
    files = locate(f"{config},{weights}", role, folder)
    torch.manual_seed(0)
    network = configs.build(base.split("::")[0], configs.read_config(files).model)
    if role == "detector":
        settle(network)
    torch.save({"state_dict": network.state_dict()}, weights)
    return files


def presets_trial(arguments, folder):
    gpu = arguments.device != "cpu"
    detector, pose = (random_weights(name, folder) for name in default_models(gpu))
    video = rendered(folder / "room.mp4", 1920, duration_s=20 if gpu else 1)
    settings = PerceptionSettings()
    return Trial(
        detector, pose, [video], arguments.device, arguments.threads, settings, FIVE_PEOPLE
    )


def presets(arguments, folder):
    variants = {"full_precision": {"precision": "full"}}
    if arguments.device != "cpu":
        variants["compiled"] = {"compile": True}
    return compared(presets_trial(arguments, folder), **variants)


def one_of_several(trial, together):
    perception = load(trial)
    run_all(perception, trial, trial.videos)
    together.wait()
    frames, _, seconds = run_all(perception, trial, trial.videos)
    return frames, seconds


def sharing(arguments, folder):
    trial, spawn, fps = presets_trial(arguments, folder), multiprocessing.get_context("spawn"), {}
    for count in range(1, min(4, os.cpu_count()) + 1):
        own = replace(trial, threads=min(os.cpu_count() // count, 8))
        with spawn.Manager() as manager, spawn.Pool(count) as pool:
            done = pool.starmap(one_of_several, [(own, manager.Barrier(count))] * count, 1)
        fps[count] = round(sum(frames for frames, _ in done) / max(s for _, s in done), 2)
    return {"fps_by_processes": fps}


def memory(arguments, folder):
    """Twenty seconds of rendered video go round as one camera's, for four minutes."""
    video, settings = rendered(folder / "short.mp4", 640, duration_s=20), PerceptionSettings()
    detector, pose = (locate(name, role, folder) for role, name in DEMO_MODELS.items())
    trial = Trial(detector, pose, [video], arguments.device, arguments.threads, settings)
    perception, state, sizes_mb = load(trial), CameraState(settings), {}
    for start_s in range(0, 240, 20):
        for pictures in batches(trial, video):
            perception.step(replace(pictures, time_s=pictures.time_s + start_s), state)
        sizes_mb[start_s + 20] = round(psutil.Process().memory_info().rss / 1e6)
    return {"mb_by_second": sizes_mb}


def main():
    parts = {part.__name__: part for part in (trained, presets, memory, sharing)}
    gpu = torch.cuda.is_available()
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("names", nargs="*", metavar="|".join(parts))
    parser.add_argument("--device", default="cuda" if gpu else "cpu")
    parser.add_argument("--threads", type=int, default=min(os.cpu_count(), 8) if gpu else 1)
    parser.add_argument("--rtmlib", metavar="PYTHON")
    arguments = parser.parse_args()
    gpu = arguments.device.startswith("cuda")
    names = arguments.names or ["trained" if SHARED.exists() and not gpu else "presets"]
    if set(names) - set(parts):
        parser.error(f"choose from {', '.join(parts)}")
    cv2.setNumThreads(arguments.threads)
    figures = {"threads": arguments.threads}
    with TemporaryDirectory() as folder:
        os.environ["XDG_CACHE_HOME"] = folder  # exports of random weights are not worth keeping
        figures |= {name: parts[name](arguments, Path(folder)) for name in names}
    if speedups := [figures[name]["speedup"] for name in names if "speedup" in figures[name]]:
        figures[f"{'gpu' if gpu else 'cpu'}_speedup_over_openmmlab"] = min(speedups)
    print(json.dumps(figures))


if __name__ == "__main__":
    main()
