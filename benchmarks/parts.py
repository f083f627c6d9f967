"""Table 1 of Kadkhodamohammadi et al. 2015, on rendered rooms and on real depth clips.

    python benchmarks/parts.py [--only rendered|depth_clips] [--folds N]

The clips are UTD-MHAD's (Chen, Jafari and Kehtarnavaz 2015), and are left out where
../shared/data/depth_clips is absent. Runs on one thread, and prints one JSON object last.
"""

import argparse
import json
import os
import time
from collections.abc import Iterator, Sequence
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1", OPENCV_FOR_THREADS_NUM="1")

import cv2
import numpy as np
from scipy.io import loadmat

import scrubtrack
from scrubtrack.cli.display import console
from scrubtrack.cli.evaluate import pck_table
from scrubtrack_operators.evaluation.pck import Pck, score_pck, tight_boxes
from scrubtrack_operators.model.arrays import Floats
from scrubtrack_operators.model.skeleton import Skeleton
from scrubtrack_operators.perception.pictorial.finder import PartsFinder
from scrubtrack_operators.perception.pictorial.model import PartsModel
from scrubtrack_operators.training.coco_reader import read_labels
from scrubtrack_operators.training.coco_writer import coco_bytes
from scrubtrack_operators.training.labels import LabelledPeople, LabelledPicture, LabelSet
from scrubtrack_operators.training.pictorial.examples import examples_of

CLIPS = Path(__file__).resolve().parents[2] / "shared" / "data" / "depth_clips"
ROWS = ("ihog", "dhog", "ihog+dhog", "honv", "ihog+honv", "hdd", "ihog+hdd")
# The paper's nine joints and the torso that they hang from, by their rows in a Kinect's skeleton.
KINECT_ROWS = {"head": 0, "torso": 1} | {
    f"{side}_{joint}": row
    for side, rows in (("right", (4, 5, 6, 12)), ("left", (8, 9, 10, 16)))
    for joint, row in zip(("shoulder", "elbow", "wrist", "hip"), rows, strict=True)
}
JOINTS = Skeleton(tuple(KINECT_ROWS))
KINECT_FOCAL_PX, KINECT_CENTRE = 285.63, (160, 120)
EVERY_NTH_FRAME = 8
ROOMS = {"rooms": 36, "seed": 3000, "staff": 6, "duration_s": 30}
RECIPE = {"joints": JOINTS.joints, "epochs": 2}
TIMED_FRAMES = 5


def rendered(root: Path) -> dict[str, object]:
    """One split by room, as seven rows of cross-validation would take seven times as long."""
    scrubtrack.simulate(
        data := root / "rooms", form="coco", depth=True, changing_light=True, **ROOMS
    )
    labels, trained, frame_cpu_s = read_labels([data], joints=True), {}, {}
    for row in ROWS:
        trained[row] = scrubtrack.train_parts(
            data, root / f"{row}.npz", descriptors=row.split("+"), validation_share=0.25, **RECIPE
        )
        frame_cpu_s[row] = cpu_s_a_frame(PartsModel.load(trained[row].model), labels)
    baseline = mean_pose(labels, trained[ROWS[0]].validated_on)
    return report("rendered", {row: each.pck for row, each in trained.items()}, baseline) | {
        "rendered_recall": {row: each.detection.recall for row, each in trained.items()},
        "rendered_precision": {row: each.detection.precision for row, each in trained.items()},
        "frame_640x480_cpu_s": frame_cpu_s,
    }


def depth_clips(root: Path, folds: int) -> dict[str, object]:
    """Cross-validation in which a subject is a recording."""
    data = root / "clips.json"
    data.write_bytes(coco_bytes(list(clip_pictures(root)), JOINTS, "model"))
    scores = {
        row: scrubtrack.cross_validate_parts(data, folds=folds, descriptors=[row], **RECIPE)
        for row in ROWS
        if "ihog" not in row
    }
    labels = read_labels([data], joints=True)
    baseline = Pck.mean([mean_pose(labels, fold.recordings) for fold in scores["hdd"].folds])
    by_fold = {row: [fold.pck.total for fold in each.folds] for row, each in scores.items()}
    figures = report("depth_clips", {row: each.pck for row, each in scores.items()}, baseline)
    return figures | {"depth_clips_pck_by_fold": by_fold}


def clip_pictures(root: Path) -> Iterator[LabelledPicture]:
    """Writes frames of the clips into `root`. Their labels are the Kinect's own skeletons."""
    for file in sorted(CLIPS.glob("*_depth.mat")):
        clip = file.name.removesuffix("_depth.mat")
        depth_mm = loadmat(file)["d_depth"]
        xyz = loadmat(CLIPS / f"{clip}_skeleton.mat")["d_skel"][list(KINECT_ROWS.values())]
        for frame in range(0, min(depth_mm.shape[2], xyz.shape[2]), EVERY_NTH_FRAME):
            name, at = Path(f"{clip}_{frame}.png"), xyz[None, ..., frame]
            cv2.imwrite(root / name, depth_mm[..., frame])
            xy = KINECT_CENTRE + KINECT_FOCAL_PX * at[..., :2] * [1, -1] / at[..., 2:]
            person = LabelledPeople(
                tight_boxes(xy), xy, np.ones(xy.shape[:2], bool), np.zeros(1, bool)
            )
            yield LabelledPicture(name, depth_mm.shape[1::-1], clip.split("_")[1], person, name)


def mean_pose(labels: LabelSet, held_out: Sequence[str]) -> Pck:
    """The PCK of the other recordings' mean pose, stretched to fit each person's box."""
    examples = examples_of(labels, JOINTS)
    taught, truth = (
        np.concatenate(
            [e.xy[e.clear] for e in examples if (e.picture.recording in held_out) == out]
        )
        for out in (False, True)
    )

    def frame(xy: Floats) -> tuple[Floats, Floats]:
        box = tight_boxes(xy)[:, None]
        return box[..., :2], box[..., 2:] - box[..., :2]

    (corner, size), (true_corner, true_size) = frame(taught), frame(truth)
    usual = np.nanmean((taught - corner) / size, axis=0)
    return score_pck(truth, true_corner + usual * true_size, JOINTS)


def cpu_s_a_frame(model: PartsModel, labels: LabelSet) -> float:
    """The median cost of a whole search, in the middles of some pictures enlarged to 640×480."""
    finder, costs = PartsFinder(model), []
    for picture in labels.pictures[:: len(labels.pictures) // TIMED_FRAMES]:
        width, height = picture.size
        left = (width - height * 4 // 3) // 2
        bgr, depth_m = (
            cv2.resize(plane[:, left:-left], (640, 480), interpolation=cv2.INTER_NEAREST)
            for plane in (picture.read(), picture.read_depth())
        )
        began_s = time.process_time()
        finder.find(bgr, depth_m, max_people=50)
        costs.append(time.process_time() - began_s)
    return median(costs)


def report(name: str, rows: dict[str, Pck], baseline: Pck) -> dict[str, object]:
    console().print(pck_table(f"PCK (%): {name}", rows | {"mean pose": baseline}), "")
    return {
        f"{name}_pck": {row: pck.total for row, pck in rows.items()},
        f"{name}_pck_by_part": {row: pck.by_part for row, pck in rows.items()},
        f"{name}_mean_pose_pck": baseline.total,
        f"{name}_people": baseline.people,
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--only", choices=("rendered", "depth_clips"))
    parser.add_argument("--folds", type=int, default=4, help="groups of the clips' 8 subjects")
    arguments, figures = parser.parse_args(), {}
    with TemporaryDirectory() as scratch:
        if arguments.only != "rendered" and CLIPS.exists():
            figures |= depth_clips(Path(scratch), arguments.folds)
        if arguments.only != "depth_clips":
            figures |= rendered(Path(scratch))
    print(json.dumps(figures | {"cpu_s": time.process_time()}))


if __name__ == "__main__":
    main()
