"""Other tools' keypoints give the people that a clean table gives, or a message."""

import json
import pickle
import shutil

import h5py
import numpy as np
import pandas as pd
import pytest
import sleap_io

import scrubtrack
from scrubtrack_operators.model.skeleton import COCO_17
from scrubtrack_operators.sources.calibration.native import calibration_text
from tests.graph.recordings import front_rig, keypoint_room, walker, write_video
from tests.graph.test_inputs_openpose import read
from tests.shared import shared

FRAMES = 6
NAMES = [
    joint.replace("left_", "l ").replace("right_", "r ").title().replace(" ", "")
    for joint in COCO_17.joints
]


def alphapose(folder, camera, points):
    entries = [
        {"image_id": f"{frame}.jpg", "keypoints": own.ravel().tolist(), "idx": [0.0]}
        for frame, own in enumerate(points)
    ]
    (folder / camera).mkdir()
    (folder / camera / "alphapose-results.json").write_text(json.dumps(entries))


def _instances(own):
    return [{"keypoints": own[:, :2].tolist(), "keypoint_scores": own[:, 2].tolist()}]


def mmpose_demo(folder, camera, points):
    pictures = [{"frame_id": n, "instances": _instances(own)} for n, own in enumerate(points, 1)]
    meta = {"keypoint_id2name": dict(enumerate(COCO_17.joints))}
    text = json.dumps({"meta_info": meta, "instance_info": pictures})
    (folder / f"results_{camera}.json").write_text(text)


def mmpose_inferencer(folder, camera, points):
    pictures = [{"frame_id": n, "instances": _instances(own)} for n, own in enumerate(points)]
    (folder / f"{camera}.json").write_text(json.dumps(pictures))


def mmpose_pictures(folder, camera, points):
    (folder / camera).mkdir()
    for frame, own in enumerate(points):
        (folder / camera / f"{frame:06}.json").write_text(json.dumps(_instances(own)))


def _two_individuals(points):
    levels = {"scorer": ["DLC"], "individuals": ["a", "b"], "bodyparts": NAMES[::-1]}
    levels["coords"] = ["x", "y", "likelihood"]
    values = np.hstack([np.full((FRAMES, 51), np.nan), points[:, ::-1].reshape(FRAMES, -1)])
    return pd.DataFrame(values, columns=pd.MultiIndex.from_product(levels.values(), names=levels))


def deeplabcut_csv(folder, camera, points):
    _two_individuals(points).to_csv(folder / f"{camera}DLC_resnet50_orApr12shuffle1_9000_el.csv")


def deeplabcut_csv_from_a_spreadsheet(folder, camera, points):
    text = _two_individuals(points).to_csv(sep=";", decimal=",")
    (folder / f"{camera}.csv").write_text(f"{text};;\n", "utf-8-sig")


class Trap:
    def __reduce__(self):
        return pytest.fail, ("The header was unpickled.",)


def deeplabcut_hdf5(folder, camera, points):
    table = _two_individuals(points)
    rows = np.zeros(FRAMES, [("index", "i8"), ("values_block_0", "f8", table.shape[1])])
    rows["index"], rows["values_block_0"] = table.index, table.to_numpy()
    with h5py.File(folder / f"{camera}DLC_resnet50_orApr12shuffle1_9000.h5", "w") as store:
        store.attrs["PYTABLES_FORMAT_VERSION"] = np.bytes_("2.1")
        stored = store.create_dataset("df_with_missing/table", data=rows)
        stored.attrs["values_block_0_kind"] = np.bytes_(pickle.dumps([*table.columns, Trap()], 0))


def sleap(folder, camera, points, name="{}.mp4.predictions.slp"):
    skeleton, video = sleap_io.Skeleton(NAMES), sleap_io.Video("gone.mp4", open_backend=False)
    people = [
        sleap_io.PredictedInstance.from_numpy(own[:, :2], skeleton, point_scores=own[:, 2], score=1)
        for own in points
    ]
    pictures = [sleap_io.LabeledFrame(video, n, [person]) for n, person in enumerate(people)]
    save = sleap_io.save_slp if name.endswith("slp") else sleap_io.save_analysis_h5
    save(sleap_io.Labels(pictures), str(folder / name.format(camera)))


def sleap_analysis(folder, camera, points):
    sleap(folder, camera, points, "labels.v001.000_{}.analysis.h5")


def seen_by(camera):
    xy = np.array([camera.project(walker(frame / 25)) for frame in range(FRAMES)])
    return np.dstack([xy, np.full(xy.shape[:2], 0.75)])


def tool_room(folder, write):
    (folder / "calibration.toml").write_text(calibration_text(front_rig()))
    for camera in front_rig():
        write(folder, camera.name, seen_by(camera))
    return folder


@pytest.mark.parametrize(
    "write",
    [
        alphapose,
        mmpose_demo,
        mmpose_inferencer,
        mmpose_pictures,
        deeplabcut_csv,
        deeplabcut_csv_from_a_spreadsheet,
        deeplabcut_hdf5,
        sleap,
        sleap_analysis,
    ],
)
def test_each_tools_files_give_the_joints_that_were_written(tmp_path, write):
    views = read(tool_room(tmp_path, write))

    expected = np.stack([seen_by(camera) for camera in front_rig()], axis=1).reshape(-1, 17, 3)
    assert views.time_s == pytest.approx(np.arange(FRAMES) / 25)
    assert views.detections.xy == pytest.approx(expected[..., :2])
    assert views.detections.confidence == pytest.approx(expected[..., 2])


def test_keypoints_take_the_rate_of_their_videos_and_a_trial_on_one_video_is_left_out(tmp_path):
    tool_room(tmp_path, deeplabcut_csv)
    for camera in front_rig():
        write_video(tmp_path / f"{camera.name}.mp4", [np.zeros((48, 64, 3), np.uint8)] * 3, fps=60)

    assert read(tmp_path).time_s == pytest.approx(np.arange(FRAMES) / 60)
    next(tmp_path.glob("cam1*.csv")).unlink()
    assert {own.kind for own in scrubtrack.check(tmp_path)[0].cameras} == {"video"}


@pytest.mark.parametrize(
    ("file", "kind", "frames"),
    [
        ("alphapose/alphapose-results.json", "alphapose", 10),
        ("mmpose/results_test.json", "mmpose", 1),
        ("deeplabcut/single.csv", "deeplabcut", 10),
        ("deeplabcut/multi.csv", "deeplabcut", 10),
        ("deeplabcut/multi.h5", "deeplabcut", 100),
        ("deeplabcut/m3v1mp4DLC_resnet50_openfieldAug20shuffle1_30000.h5", "deeplabcut", 2330),
        ("sleap/testDLC_sleap.analysis.h5", "sleap", 101),
    ],
)
def test_real_files_are_read(tmp_path, file, kind, frames):
    source = shared(f"data/keypoint_formats/{file}")
    tool_room(
        tmp_path, lambda folder, name, _: shutil.copy(source, folder / f"{name}{source.suffix}")
    )

    [found] = scrubtrack.check(tmp_path)

    assert (found.problem, found.cameras[0].kind) == (None, kind)
    assert found.duration_s == pytest.approx(frames / 25)


@pytest.fixture(scope="module")
def clean(tmp_path_factory):
    return keypoint_room(tmp_path_factory.mktemp("clean") / "room", duration_s=4, staff=3)


def edited(clean, folder, edit, settings=""):
    shutil.copy(clean / "calibration.toml", folder)
    edit(pd.read_parquet(clean / "keypoints.parquet")).to_parquet(folder / "keypoints.parquet")
    (folder / "scrubtrack.toml").write_text(f"[input]\n{settings}")
    return folder


def respelt(spell, parts=("_x", "_y", "_score")):
    names = {
        joint + usual: spell(joint) + part
        for joint in COCO_17.joints
        for usual, part in zip(("_x", "_y", "_score"), parts, strict=True)
    }
    return lambda table: table.rename(columns=names)


SAME = {
    "LShoulder": (respelt(dict(zip(COCO_17.joints, NAMES, strict=True)).get), ""),
    "Left_Hip": (respelt(str.title), ""),
    "hip.left.X": (respelt(lambda j: ".".join(j.split("_")[::-1]), (".X", ".Y", ".Conf")), ""),
    "one track": (lambda t: t.assign(track=0), ""),
    "numbered in each picture": (
        lambda t: t.assign(
            track=t.sample(frac=1, random_state=0).groupby(["camera", "frame"]).cumcount()
        ),
        "",
    ),
    "CAM_1": (lambda t: t.assign(camera=t.camera.astype(str).str.replace("cam", "CAM_")), ""),
    "stated unit": (lambda t: t.assign(time_s=t.time_s * 1000), "time_unit = 'ms'"),
}


@pytest.mark.parametrize("form", SAME)
def test_a_table_in_other_words_gives_the_same_people(clean, tmp_path, form):
    expected, views = read(clean), read(edited(clean, tmp_path, *SAME[form]))

    assert views.time_s == pytest.approx(expected.time_s)
    np.testing.assert_array_equal(views.detections.xy, expected.detections.xy)
    assert expected.detections.track.max() > 0
    is_untracked = form in ("one track", "numbered in each picture")
    assert (views.detections.track == (-1 if is_untracked else expected.detections.track)).all()


WRONG = {
    "in milliseconds": lambda t: t.assign(time_s=t.time_s * 1e3),
    "in microseconds": lambda t: t.assign(time_s=t.time_s * 1e6),
    "in nanoseconds": lambda t: t.assign(time_s=1.7e18 + t.time_s * 1e9),
    "repeats `frame`": lambda t: t.assign(time_s=t.frame),
    "in minutes": lambda t: t.assign(time_s=t.time_s / 60),
    "to 1e+300": lambda t: t.assign(time_s=t.time_s.where(t.frame < t.frame.max(), 1e300)),
    "does not advance": lambda t: t.assign(time_s=-t.time_s),
    "`nose_x` is not float": lambda t: t.assign(nose_x="left"),
    "nose twice": lambda t: t.assign(Nose_x=1, Nose_y=1, Nose_score=1),
}


@pytest.mark.parametrize("cause", WRONG)
def test_check_and_run_refuse_a_table_alike(clean, tmp_path, work, cause):
    (room := tmp_path / "room").mkdir()
    edited(clean, room, WRONG[cause])

    [status] = scrubtrack.run(room, tmp_path / "out").recordings

    assert cause in status.reason
    assert scrubtrack.check(room)[0].problem == status.reason


@pytest.mark.parametrize("fps", [0.1, 1])
def test_frames_that_are_far_apart_are_not_taken_for_another_unit(tmp_path, fps):
    room = keypoint_room(tmp_path / "room", duration_s=30 / fps, fps=fps, staff=4)

    assert scrubtrack.check(room)[0].problem is None


def test_a_result_opens_as_a_movement_dataset(tmp_path, work):
    (room := tmp_path / "room").mkdir()
    tool_room(room, mmpose_demo)
    (room / "scrubtrack.toml").write_text("[input]\nfps = 2")
    scrubtrack.run(room, tmp_path / "out")

    dataset = scrubtrack.to_movement(tmp_path / "out", start=1)

    assert dataset.position.shape == (4, 3, 20, 1)
    assert (dataset.time.values.tolist(), dataset.fps) == ([1, 1.5, 2, 2.5], 2)
    heights_m = dataset.position.values[0, 2, :17, 0]
    assert heights_m == pytest.approx(walker(0)[:, 2], abs=0.05)
