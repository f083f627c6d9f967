"""Whether a GPU finds what the CPU finds, and how fast each preset runs on it.

    python benchmarks/gpu.py [--presets NAME...] [--rehearse]

It takes under eight minutes, and needs neither Ray, mmpose, the internet nor any weights.
docs/speed.md says how to carry it to such a machine. With `--rehearse`, or without a GPU, a few
pictures go through the same code on the CPU. The last line printed is one JSON object.
"""

import argparse
import json
import os
import sys
import time
from itertools import cycle, islice
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import patch

import av
import numpy as np
import pyarrow.parquet as pq
import torch
from support.random_models import random_model

import scrubtrack
from scrubtrack.executors.local.executor import LocalExecutor
from scrubtrack.executors.local.processes import Share
from scrubtrack_operators.model.cores import allowed_cores
from scrubtrack_operators.model.pictures import Bitmap
from scrubtrack_operators.perception import agreement
from scrubtrack_operators.perception.backends import openmmlab
from scrubtrack_operators.perception.detector import Detector
from scrubtrack_operators.perception.devices import try_gpu
from scrubtrack_operators.perception.loading import load_detector, load_pose
from scrubtrack_operators.perception.presets import PRESETS
from scrubtrack_operators.perception.settings import PerceptionSettings
from scrubtrack_operators.simulation.film import write_video
from scrubtrack_operators.simulation.recording import simulate
from scrubtrack_operators.simulation.renderer import SceneRenderer
from scrubtrack_operators.simulation.room import RoomSettings

FPS, PEOPLE, PICTURES_A_DETECTION = 25, 5, 5
DEMO = {"detector": "demo-yolox", "pose": "demo-hrnet"}
AGREEMENT_PX = 0.5
# A run is timed for so long once it is warm, and given up if it is not by then.
TIMED_S, WARMING_S = 10, 45
LIMIT_S = 450


class TimeIsUp(Exception):
    pass


class Notes(scrubtrack.Observer):
    """Keeps what a run says, which tells of each fast path that was given up."""

    def __init__(self):
        self.notes = []

    def note(self, text):
        self.notes.append(text)


class Timer(Notes):
    """Times a run from `warm_frames` on, by when kernels are chosen and graphs recorded."""

    def __init__(self, warm_frames, limit_s):
        super().__init__()
        self._warm_frames, self._until_s = warm_frames, time.monotonic() + limit_s
        self.readings = []

    def progress(self, progress):
        now_s = time.monotonic()
        if progress.frames_done >= self._warm_frames:
            self.readings.append((now_s, progress.frames_done))
        began_s = self.readings[0][0] if self.readings else now_s
        is_ending = progress.frames_done >= 0.9 * progress.frames  # when some cameras are done
        if now_s > min(self._until_s, began_s + TIMED_S) or is_ending:
            raise TimeIsUp

    @property
    def fps(self):
        if len(self.readings) < 2:
            return None
        (began_s, before), (ended_s, after) = self.readings[0], self.readings[-1]
        return round((after - before) / (ended_s - began_s), 1)


def rendered(file, width_px, frames):
    room = simulate(RoomSettings(equipment=True, duration_s=10, turnover=False))
    shots = islice(SceneRenderer(room, width_px).shots("cam1"), frames)
    file.parent.mkdir(parents=True, exist_ok=True)
    write_video(file, (shot.bgr for shot in shots), FPS)
    return file


def looped(source, file, rounds):
    """The video so many times over, without encoding it again."""
    with av.open(source) as short, av.open(file, "w") as long:
        stream = long.add_stream_from_template(short.streams.video[0])
        ticks, time_base = short.streams.video[0].duration, short.streams.video[0].time_base
        packets = [(bytes(p), p.pts, p.dts, p.is_keyframe) for p in short.demux() if p.size]
        for number, (data, pts, dts, is_keyframe) in enumerate(
            islice(cycle(packets), rounds * len(packets))
        ):
            packet, offset = av.Packet(data), number // len(packets) * ticks
            packet.stream, packet.time_base, packet.is_keyframe = stream, time_base, is_keyframe
            packet.pts, packet.dts = pts + offset, dts + offset
            long.mux(packet)


def run(archive, out, device, models, observer=None, **perception):
    how = {"executor": "local", "only_2d": True, "settings": {"perception": perception}}
    result = scrubtrack.run(archive, out, device=device, observer=observer, **how, **models)
    if not result.ok:
        raise RuntimeError(result.recordings[0].reason)


def keypoints(out):
    table = pq.read_table(next(out.rglob("keypoints.parquet")))
    columns = [name for name in table.column_names if name.endswith(("_x", "_y"))]
    return table["frame"].to_numpy(), np.stack([table[name].to_numpy() for name in columns], 1)


def trained_agreement(folder, frames):
    """The demo's trained networks on a rendered room, against the CPU in 32 bits."""
    archive = rendered(folder / "small/case/cam1.mp4", 640, frames).parents[1]
    run(archive, folder / "on-cpu", "cpu", DEMO, precision="full")
    expected_frame, expected = keypoints(folder / "on-cpu")
    figures = {}
    for precision, decoder in (("full", "cpu"), ("half", "nvdec")):
        out, notes = folder / precision, Notes()
        run(archive, out, "gpu", DEMO, notes, precision=precision, decoder=decoder)
        frame, found = keypoints(out)
        # Each person against the nearest of that frame, since close scores may change places.
        off_px = np.nanmedian(np.abs(found[:, None] - expected), axis=2)
        off_px = np.where(frame[:, None] == expected_frame, off_px, np.inf).min(axis=0)
        share = float(np.mean(off_px < AGREEMENT_PX))
        figures[f"{precision}, {decoder}"] = {
            "people": len(found),
            "people_on_cpu": len(expected),
            "median_px": round(float(np.median(off_px)), 3),
            "agrees": share >= 0.9 and abs(len(found) / len(expected) - 1) <= 0.1,
            "notes": notes.notes,
        }
    return figures


def bare_networks(models, device, batches):
    """Their pictures a second with nothing else to do, and how far they are from the CPU's."""
    roles = {
        "detector": (load_detector, openmmlab.load_detector, 1 / PICTURES_A_DETECTION),
        "pose": (load_pose, openmmlab.load_pose, PEOPLE),
    }
    figures, seconds = {"notes": []}, 0
    for (role, (load, load_plain, a_picture)), batch in zip(roles.items(), batches, strict=True):
        threads = torch.get_num_threads()
        network = load(models[role], PerceptionSettings(), device, threads, figures["notes"].append)
        expected = agreement.sample_output(load_plain(models[role], "cpu", threads))
        figures[f"{role}_off"] = agreement.difference(agreement.sample_output(network), expected)
        width, height = network.size
        if role == "detector":
            height = -(-width * 9 // 16 // 32) * 32
            (found,) = Detector(network, PerceptionSettings())(
                [Bitmap(np.full((1080, 1920, 3), 90, np.uint8))]
            )
            assert len(found) >= PEOPLE, "The pose net would have too little to do."
        images = torch.rand(batch, height, width, 3, device=device).permute(0, 3, 1, 2)
        rounds = 20 if device == "cuda" else 1
        for _ in range(2):  # The first pass warms up.
            began_s = time.perf_counter()
            float([network.half_forward(images) for _ in range(rounds)][-1].sum())
        seconds += (time.perf_counter() - began_s) / (rounds * batch) * a_picture
    torch.cuda.empty_cache()
    agrees = max(figures["detector_off"], figures["pose_off"]) <= agreement.TOLERANCE
    return figures | {"agrees": agrees, "bare_fps": round(1 / seconds, 1)}


def pipeline(archive, out, models, warm_frames, limit_s, **perception):
    timer, names = Timer(warm_frames, limit_s), {role: files.name for role, files in models.items()}
    try:
        run(archive, out, "gpu", names, timer, max_people=PEOPLE, **perception)
    except TimeIsUp:
        return {"fps": timer.fps, "notes": sorted(set(timer.notes[1:]))}


def measure(folder, presets, rehearsal):
    """Each group of figures with its name, in the order of their importance."""
    device, cameras, frames, rounds = ("cpu:0", 2, 5, 3) if rehearsal else ("cuda", 5, 50, 120)
    batch_frames, batches = (5, (1, 2)) if rehearsal else (64, (16, 128))
    warm_frames = (1 if rehearsal else 8 * cameras) * batch_frames
    until_s = time.monotonic() + LIMIT_S
    yield "agreement", trained_agreement(folder, 2 * frames)

    short = rendered(folder / "short.mp4", 1920, frames)
    yield "video_mbit_per_s", round(8e-6 * short.stat().st_size * FPS / frames, 1)
    (case := folder / "archive/case").mkdir(parents=True)
    for camera in range(cameras):  # Files with the same content would be worked on once.
        looped(short, case / f"cam{camera}.mp4", rounds + camera)
    for preset in presets:
        if time.monotonic() > until_s - WARMING_S:
            yield preset, {"skipped": "The time was up. Name it with --presets."}
            continue
        models = {
            role: random_model(name, folder) for role, name in PRESETS[preset]._asdict().items()
        }
        figures = bare_networks(models, device, batches)
        for decoder in ("cpu", "nvdec") if preset == "fast" and not rehearsal else ("cpu",):
            limit_s = min(LIMIT_S if rehearsal else WARMING_S + TIMED_S, until_s - time.monotonic())
            out, how = (
                folder / f"{preset}-{decoder}",
                {"decoder": decoder, "batch_frames": batch_frames},
            )
            own = pipeline(case.parent, out, models, warm_frames, limit_s, **how)
            share = own["fps"] and round(own["fps"] / figures["bare_fps"], 2)
            figures[f"decoded_by_{decoder}"] = own | {"share_of_bare_networks": share}
        yield preset, figures


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--presets", nargs="+", choices=PRESETS)
    parser.add_argument("--rehearse", action="store_true")
    arguments = parser.parse_args()
    rehearsal, began_s = arguments.rehearse or not torch.cuda.is_available(), time.monotonic()
    if rehearsal:
        print("This is a rehearsal on the CPU, whose rates say nothing of a GPU.", file=sys.stderr)
        patch.object(LocalExecutor, "uses_gpus", lambda _, device: device == "gpu").start()
        patch.object(LocalExecutor, "gpu_shares", lambda *_: [Share("cpu:0", 1)] * 2).start()
    figures = {"gpu": None if rehearsal else try_gpu(), "cores": allowed_cores()}
    presets = arguments.presets or (["fast"] if rehearsal else list(PRESETS))
    with TemporaryDirectory() as folder:
        os.environ["XDG_CACHE_HOME"] = folder
        for name, own in measure(Path(folder), presets, rehearsal):
            figures[name] = own
            print(name, json.dumps(own), flush=True)
    checked = [*figures["agreement"].values(), *(figures[name] for name in presets)]
    figures["agrees_with_cpu"] = all(each.get("agrees", True) for each in checked)
    fast_fps = figures.get("fast", {}).get("decoded_by_cpu", {}).get("fps")
    figures["gpu_fps_with_fast"] = None if rehearsal else fast_fps
    print(json.dumps(figures | {"took_s": round(time.monotonic() - began_s)}))


if __name__ == "__main__":
    main()
