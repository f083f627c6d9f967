"""How format1.tar.xz was made. Run it with commit 1363736 installed, and never with a later one.

    python make_format1.py format1.tar.xz

The file holds an archive, and the OUT that this release made of it:

    lab1/keypoints     finished and analysed; corrections in OUT, phases in the archive
    lab2/video         finished and analysed; corrections in the archive, phases in OUT
    lab2/interrupted   the same videos, as a run leaves them that is stopped in its second camera
    truth/             the simulator's truth, and the scores that this release gave
"""

import json
import shutil
import sys
import tarfile
from pathlib import Path

import pandas as pd

import scrubtrack

ROOT = Path("/tmp/format1")  # OUT records it, and so it is removed again
ARCHIVE, OUT, TRUTH = ROOT / "archive", ROOT / "OUT", ROOT / "truth"

SETTINGS = """\
[zones]
table = [[-1.7, -1.1], [1.7, -1.1], [1.7, 1.1], [-1.7, 1.1]]

[doors.corridor]
posts = [[-4.0, -2.4], [-4.0, -1.2]]

[points]
chest = [0.3, 0.0, 1.0]

[cluster]
checkpoint_frames = 8
"""
PHASES = "phase,start_s,end_s\npreparation,0,2\naccess,2,0:00:04\n"


def simulate(name, **room):
    scrubtrack.simulate(ROOT / "rooms", rooms=1, fps=5, **room)
    folder, [made] = ARCHIVE / name, (ROOT / "rooms").glob("room*")
    folder.mkdir(parents=True)
    (made / "calibration.toml").rename(folder.parent / "calibration.toml")
    (made / "truth3d.parquet").rename(TRUTH / f"{folder.name}.parquet")
    for file in made.iterdir():
        if not file.name.startswith("truth"):
            file.rename(folder / file.name)
    shutil.rmtree(ROOT / "rooms")


def staff_of(name):
    """A function that names the nth of the staff at a time, as a correction does."""
    poses = pd.read_parquet(OUT / name / "poses3d.parquet")
    people = pd.read_parquet(OUT / name / "people.parquet").query("staff")
    longest_first = people.sort_values("present_s", ascending=False, kind="stable").person.tolist()

    def spot(nth, time_s, separator="\n"):
        own = poses[poses.person == longest_first[nth]]
        row = own.loc[(own.time_s - time_s).abs().idxmin()]
        return f"time_s = {time_s}{separator}at = [{row.stomach_x:.2f}, {row.stomach_y:.2f}]"

    return spot


def correct():
    spot = staff_of("lab1/keypoints")
    (OUT / "lab1/keypoints/corrections.toml").write_text(
        f"[[split]]\n{spot(0, 4.0)}\n\n[[split]]\n{spot(1, 4.0)}\n\n"
        f"[[merge]]\npeople = [{{ {spot(0, 2.0, ', ')} }}, {{ {spot(0, 6.0, ', ')} }}]\n\n"
        f"[[drop]]\n{spot(2, 2.0)}\n\n"
        f'[[role]]\n{spot(0, 1.0)}\nrole = "cardiologist"\n'
    )
    (ARCHIVE / "lab2/video/corrections.toml").write_text(
        f'[[role]]\n{staff_of("lab2/video")(0, 1.0)}\nrole = "nurse"\n'
    )


def interrupt(folder):
    """Take back all that a run writes after the first checkpoint of its second camera."""
    for file in folder.glob("*.*"):
        if file.is_file():
            file.unlink()
    shutil.rmtree(folder / ".work/written")
    cameras = json.loads((folder / ".work/claim.json").read_text())["cameras"]
    for camera, kept in zip(cameras[1:], (1, 0), strict=True):
        for part in sorted((folder / ".work/cameras" / camera["key"]).iterdir())[kept:]:
            part.unlink()


def anonymous(member):
    return member.replace(uid=0, gid=0, uname="", gname="", deep=False)


TRUTH.mkdir(parents=True)
simulate("lab1/keypoints", form="keypoints", seed=3, cameras=4, staff=5, duration_s=8)
simulate("lab2/video", form="video", seed=1, cameras=3, staff=2, duration_s=4, width_px=480)
shutil.copytree(ARCHIVE / "lab2/video", ARCHIVE / "lab2/interrupted")
(ARCHIVE / "scrubtrack.toml").write_text(SETTINGS)
assert scrubtrack.run(ARCHIVE, OUT, detector="demo-yolox", pose="demo-hrnet").ok
interrupt(OUT / "lab2/interrupted")
# This finds nothing to do, and rebuilds recordings.parquet.
assert scrubtrack.run(ARCHIVE, OUT, only=["lab1"]).ok

FINISHED = ["lab1/keypoints", "lab2/video"]
scrubtrack.analyze(OUT, only=FINISHED)
correct()
(ARCHIVE / "lab1/keypoints/phases.csv").write_text(PHASES)
(OUT / "lab2/video/phases.csv").write_text(PHASES)
assert not any(each.reason or each.notes for each in scrubtrack.analyze(OUT, only=FINISHED))

scores = {}
for name in FINISHED:
    truth = TRUTH / f"{Path(name).name}.parquet"
    poses = scrubtrack.evaluate(OUT / name, truth, complete=True).poses
    scores[name] = {"recall": poses.recall, "mpjpe_mm": poses.mpjpe_mm, "mota": poses.tracking.mota}
(TRUTH / "scores.json").write_text(json.dumps(scores, indent=2))

with tarfile.open(sys.argv[1], "w:xz") as packed:
    for folder in (ARCHIVE, OUT, TRUTH):
        packed.add(folder, folder.name, filter=anonymous)
shutil.rmtree(ROOT)
