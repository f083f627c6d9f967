"""What a study of many analysed 90-minute cases costs, and how near it comes to a known truth.

    python benchmarks/study.py [--cases 300] [--keep FOLDER]

Three procedures of 90 minutes with seven staff are simulated at one frame a second, tracked and
analysed, and each is then copied under a hundred names. A study reads no poses, so their rate does
not matter to it. It runs with a sheet, groups and 100 irradiation events a case, in a process of
its own. Accuracy needs ../shared/data/procedure. Prints one JSON object.
"""

import os

os.environ["OMP_NUM_THREADS"] = os.environ["OPENBLAS_NUM_THREADS"] = "1"

import argparse
import json
import shutil
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import tomli_w

import scrubtrack
from scrubtrack_operators.simulation.recording import simulate
from scrubtrack_operators.simulation.room import RoomSettings
from scrubtrack_operators.simulation.routines import study_settings

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))
from tests.graph.procedure import role_errors
from tests.shared import SHARED

ROOMS = 3
DURATION_S = 90 * 60


def make_cohort(root: Path, cases: int) -> None:
    for seed in range(ROOMS):
        plan = RoomSettings(seed=seed, procedure=True, staff=7, duration_s=DURATION_S, fps=1)
        (recording := simulate(plan)).write(root / f"archive/lab{seed}/case-{seed}")
    settings = study_settings(recording.room) | {"points": {"isocentre": [0.3, 0.0, 1.0]}}
    (root / "archive/scrubtrack.toml").write_text(tomli_w.dumps(settings))
    scrubtrack.run(root / "archive", root / "out", executor="local")
    scrubtrack.analyze(root / "out")

    rng, sheet, log = np.random.default_rng(0), [], []
    for number in range(cases):
        room = number % ROOMS
        name, first = f"lab{room}/case-{number}", f"lab{room}/case-{room}"
        if name != first:
            shutil.copytree(root / "out" / first, root / "out" / name, copy_function=os.link)
            manifest = root / "out" / name / "manifest.json"
            renamed = json.loads(manifest.read_text()) | {"recording": name}
            manifest.unlink()
            manifest.write_text(json.dumps(renamed))
        sheet.append(f"{name},{rng.choice(['PCI', 'TAVI', 'ablation', 'angiography'])}\n")
        log += [f"{name},{at_s:.1f},4,0.5\n" for at_s in rng.uniform(0, DURATION_S - 4, 100)]
    (root / "cases.csv").write_text("recording,procedure\n" + "".join(sheet))
    (root / "xray.csv").write_text("recording,start,duration_s,dap_gy_cm2\n" + "".join(log))


def cost(root: Path) -> dict[str, float]:
    options = "--cases cases.csv --by procedure --xray xray.csv --include-doubtful --json"
    command = [sys.executable, "-m", "scrubtrack", "study", "out", "--out", "paper"]
    began_s = time.perf_counter()
    with (root / "study.json").open("w") as printed:
        process = subprocess.Popen([*command, *options.split()], cwd=root, stdout=printed)
        _, status, usage = os.wait4(process.pid, 0)
    assert status == 0
    return {
        "cases": sum(json.loads((root / "study.json").read_text())["flow"]["groups"].values()),
        "cpu_s": round(usage.ru_utime + usage.ru_stime, 1),
        "wall_s": round(time.perf_counter() - began_s, 1),
        "peak_mb": round(usage.ru_maxrss / 1024),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cases", type=int, default=300)
    parser.add_argument("--keep", type=Path, help="Make the cases here, or reuse those there.")
    arguments = parser.parse_args()
    with TemporaryDirectory() as scratch:
        root = arguments.keep or Path(scratch, "cohort")
        if not root.exists():
            make_cohort(root, arguments.cases)
        figures: dict[str, object] = {**cost(root)}
        if (SHARED / "data/procedure").exists():
            figures["procedure"] = role_errors(Path(scratch))
    print(json.dumps(figures))


if __name__ == "__main__":
    main()
