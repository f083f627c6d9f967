"""How the cost of a whole `scrubtrack run` grows with the length of a recording.

    python benchmarks/length.py [--pose2sim PYTHON]

Repeats the minute of ../shared/data/cathlab (five cameras, 25 fps) to 9 and to 90 minutes, and adds
up the CPU time of every process of the run, Ray's included. PYTHON is as for fusion.py. Prints all
figures as one JSON object.
"""

import argparse
import json
import shutil
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import psutil
import pyarrow.compute as pc
import pyarrow.parquet as pq

SHARED = Path(__file__).resolve().parents[2] / "shared"
SOURCE = SHARED / "data/cathlab"
FRAMES_A_MINUTE = 1500


def repeat(folder, minutes):
    folder.mkdir()
    shutil.copy(SOURCE / "calibration.toml", folder)
    minute = pq.read_table(SOURCE / "keypoints.parquet")
    with pq.ParquetWriter(folder / "keypoints.parquet", minute.schema) as writer:
        for index in range(minutes):
            later = minute
            for name, step in (("frame", FRAMES_A_MINUTE), ("time_s", 60)):
                column = pc.add(minute[name], index * step).cast(minute[name].type)
                later = later.set_column(minute.column_names.index(name), name, column)
            writer.write_table(later)
    return folder


def peak_mb(process):
    status = Path(f"/proc/{process.pid}/status").read_text()
    return int(status.partition("VmHWM:")[2].split()[0]) * 1024 / 1e6


def measure(folder, minutes):
    """Ray kills its processes without waiting for them, so they are watched while they live."""
    recording = repeat(folder / f"{minutes}-minutes", minutes)
    command = [sys.executable, "-m", "scrubtrack", "run", recording, "--out", folder / "out"]
    cpu_s, memory_mb, began = {}, {}, time.monotonic()
    with psutil.Popen(command, stdout=sys.stderr) as run:
        while run.poll() is None:
            for process in (run, *run.children(recursive=True)):
                with suppress(psutil.Error, OSError, IndexError):
                    cpu_s[process.pid] = sum(process.cpu_times()[:2])
                    memory_mb[process.pid] = peak_mb(process)
            time.sleep(0.1)
    assert run.returncode == 0
    manifest = json.loads((folder / "out" / recording.name / "manifest.json").read_text())
    return {
        "wall_s": round(time.monotonic() - began, 1),
        "cpu_s": round(sum(cpu_s.values()), 1),
        "largest_process_mb": round(max(memory_mb.values())),
        "cpu_s_by_stage": manifest["cpu_s"],
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--pose2sim", type=Path, metavar="PYTHON")
    peer = parser.parse_args().pose2sim
    if not SHARED.exists():
        parser.error("needs ../shared, which is not part of the project")
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        measure(folder, 1)  # compiles the kernels, if they need it
        short, long = measure(folder, 9), measure(folder, 90)
        extra_ms = 1000 * (long["cpu_s"] - short["cpu_s"]) / (81 * FRAMES_A_MINUTE)
        figures = {"9_minutes": short, "90_minutes": long, "cpu_ms_an_extra_frame": extra_ms}
        if peer:
            command = [peer, SHARED / "tools/run_pose2sim.py", SOURCE, folder / "peer.parquet"]
            peer_ms = json.loads(subprocess.check_output(command).splitlines()[-1])
            figures["pose2sim_cpu_ms_a_frame"] = peer_ms["cpu_ms_per_frame"]
            figures["times_less"] = round(peer_ms["cpu_ms_per_frame"] / extra_ms)
    print(json.dumps(figures))


if __name__ == "__main__":
    main()
