import json
from dataclasses import replace
from functools import cache

import numpy as np
import pandas as pd
import pytest
import typer
from typer.testing import CliRunner

from scrubtrack.api.evaluate import evaluate
from scrubtrack.cli.evaluate import evaluate as command
from scrubtrack_operators.evaluation.files import LabelFile
from scrubtrack_operators.evaluation.poses import score_poses
from scrubtrack_operators.model.errors import UserError
from scrubtrack_operators.model.poses import Poses
from scrubtrack_operators.model.skeleton import COCO_17
from scrubtrack_operators.simulation.recording import simulate
from scrubtrack_operators.simulation.room import Faults, RoomSettings
from tests.evaluation.results import write_result
from tests.shared import reference_score, shared


@cache
def room():
    faults = Faults.none(side_swaps=0.3, coat=0.5)
    return simulate(RoomSettings(cameras=3, staff=3, fps=1, turnover=False, faults=faults))


@pytest.fixture(scope="module")
def perfect(tmp_path_factory):
    return write_result(tmp_path_factory.mktemp("out") / "case", room(), room().truth)


def changed_truth(folder, tmp_path, change):
    change(pd.read_parquet(folder / "truth3d.parquet")).to_parquet(tmp_path / "truth.parquet")
    return tmp_path / "truth.parquet"


def write_labels(path, shift_px=(0, 0)):
    """The truth as each camera that detected a person shows it."""
    tables = []
    for index, camera in enumerate(room().rig):
        seen = room().truth[room().truth.detection[:, index] >= 0]
        xy = (camera.project(seen.xyz) + shift_px).reshape(len(seen), -1)
        table = pd.DataFrame(xy, columns=[f"{j}_{axis}" for j in COCO_17.joints for axis in "xy"])
        tables.append(table.assign(camera=camera.name, frame=seen.frame, person=seen.person))
    pd.concat(tables).to_parquet(path)
    return path


def invoke(*arguments):
    app = typer.Typer()
    app.command()(command)
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False).stdout


def test_the_truth_itself_scores_perfectly(perfect):
    truth = [perfect / "truth3d.parquet", perfect / "truth_matches.parquet"]

    scores = evaluate(perfect.parent, truth)

    tracking = scores.poses.tracking
    assert (tracking.mota, tracking.idf1, tracking.hota, tracking.switches) == (1, 1, 1, 0)
    assert (scores.poses.mpjpe_mm, scores.poses.pcp.percent) == (0, 100)
    assert scores.matching.accuracy == 1


def test_without_truth_poses_are_compared_with_their_detections_either_way_round(perfect):
    scores = evaluate(perfect)

    assert (scores.poses, scores.matching, scores.projection.against) == (None, None, "detections")
    assert scores.projection.overall.reprojection_px < 0.01
    assert scores.projection.overall.back_projection_mm < 0.1
    used = np.count_nonzero(room().truth.detection >= 0)
    assert scores.projection.paired == used / len(room().views.detections) < 1


def test_labels_shifted_by_five_pixels_give_that_error_everywhere(perfect, tmp_path):
    scores = evaluate(perfect, write_labels(tmp_path / "labels.parquet", (3, 4)))

    errors = scores.projection.by_camera | {
        j: scores.projection.by_joint[j] for j in COCO_17.joints
    }
    assert [error.reprojection_px for error in errors.values()] == pytest.approx([5] * 20, abs=0.01)
    assert (scores.projection.paired, scores.matching.accuracy) == (1, 1)


def test_pck_is_given_of_the_detected_people_and_of_all(perfect, tmp_path):
    labels = pd.read_parquet(perfect / "keypoints.parquet").filter(regex="camera|frame|_[xy]$")
    labels = labels.dropna()
    elsewhere = labels.assign(**(labels.filter(regex="_y$") + 5000))
    pd.concat([labels, elsewhere]).to_parquet(tmp_path / "labels.parquet")

    scores = evaluate(perfect, tmp_path / "labels.parquet").keypoints

    assert (scores.detected, scores.pck.people) == (0.5, len(labels))
    assert scores.pck.by_part == dict.fromkeys(("head", "shoulder", "elbow", "wrist", "hip"), 100)
    assert scores.pck_all.total == 50
    assert "PCK (%) of the 2D keypoints" in invoke(perfect, "--truth", tmp_path / "labels.parquet")


def test_a_camera_left_out_of_every_pose_costs_its_share_of_the_matching(tmp_path):
    truth = room().truth
    poses = replace(truth, detection=np.where([True, False, True], truth.detection, -1))
    result = write_result(tmp_path / "case", room(), poses)

    for file in (result / "truth_matches.parquet", write_labels(tmp_path / "labels.parquet")):
        expected = (poses.detection >= 0).sum() / (truth.detection >= 0).sum()
        assert evaluate(result, file).matching.accuracy == pytest.approx(expected)


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        (lambda truth: truth[truth.frame != 5], "nobody at 1 of its 20 frames"),
        (lambda truth: truth[truth.person < 2], "40 poses and the result 80"),
        (lambda truth: pd.concat([truth, truth[:1]]), "person 0 twice at frame 0"),
    ],
)
def test_truth_that_looks_partial_gives_no_tracking_scores(perfect, tmp_path, change, reason):
    scores = evaluate(perfect, changed_truth(perfect, tmp_path, change))

    assert scores.poses.tracking is None
    assert reason in scores.notes[-1]


def test_the_user_has_the_last_word_on_completeness(perfect, tmp_path):
    half = changed_truth(perfect, tmp_path, lambda truth: truth[truth.person < 2])

    assert evaluate(perfect, half, complete=True).poses.tracking.precision == 0.5
    assert evaluate(perfect, perfect / "truth3d.parquet", complete=False).poses.tracking is None


def test_only_the_frames_that_truth_and_result_both_span_are_scored(perfect, tmp_path):
    def later(truth):
        return pd.concat([truth[truth.frame >= 15], truth.assign(frame=truth.frame + 20)])

    scores = evaluate(perfect, changed_truth(perfect, tmp_path, later))

    assert (scores.poses.true_poses, scores.poses.tracking.mota) == (20, 1)
    assert [note.split()[-1] for note in scores.notes[::2]] == ["80.", "60."]


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        (lambda truth: truth[:0], {}, "labels nobody"),
        (lambda truth: truth.assign(frame=truth.frame + 500), {}, "another recording"),
        (lambda truth: truth.rename(columns=lambda c: c.replace("_", "0_")), {}, "none of the"),
        (lambda truth: pd.concat([truth, truth]), {"complete": True}, "twice at frame 0"),
        (lambda truth: truth, {"people": [9]}, "no person '9'"),
    ],
)
def test_truth_that_does_not_fit_is_refused(perfect, tmp_path, change, options, message):
    with pytest.raises(UserError, match=message):
        evaluate(perfect, changed_truth(perfect, tmp_path, change), **options)


def test_missing_and_surplus_truth_files_are_refused(perfect):
    with pytest.raises(UserError, match=r"nowhere\.parquet is not a file"):
        evaluate(perfect, perfect / "nowhere.parquet")
    with pytest.raises(UserError, match="both hold 3D poses"):
        evaluate(perfect, [perfect / "truth3d.parquet"] * 2)


def test_an_empty_result_scores_zero_and_has_no_errors(tmp_path):
    result = write_result(tmp_path / "case", room(), Poses.empty(17, 3))
    labels = write_labels(tmp_path / "labels.parquet")
    arguments = [result, "--truth", result / "truth3d.parquet", "--truth", labels]

    scores = json.loads(invoke(*arguments, "--json"))

    assert (scores["poses"]["recall"], scores["poses"]["mpjpe_mm"]) == (0, None)
    assert (scores["poses"]["tracking"]["mota"], scores["matching"]["accuracy"]) == (0, 0)
    assert scores["projection"]["overall"]["reprojection_px"] is None
    assert "MOTA" in invoke(*arguments)


def test_an_empty_room_can_be_evaluated(tmp_path):
    empty = simulate(RoomSettings(staff=0, patient=False, fps=1, faults=Faults.none()))

    projection = evaluate(write_result(tmp_path, empty, empty.truth)).projection

    assert (projection.overall.points, projection.paired) == (0, None)


def test_names_are_printed_as_text(perfect, tmp_path):
    truth = changed_truth(perfect, tmp_path, lambda t: t.assign(person="[/b]" + t.person.map(str)))

    assert "[/b]3" in invoke(perfect, "--truth", truth)


@pytest.mark.parametrize(
    ("protocol", "name"), [("tracks", "cathlab_1hz"), ("poses", "mvor_day1"), ("shelf", "shelf")]
)
def test_scores_agree_with_the_reference_scorer(protocol, name, tmp_path):
    rng = np.random.default_rng(0)
    path = shared(f"data/truth/{name}.parquet")
    table = pd.read_parquet(path).drop_duplicates(["frame", "person"])
    if protocol == "shelf":
        for joint, end in {"nose": "top", "left_ear": "bottom", "right_ear": "top"}.items():
            table = table.assign(**{f"{joint}_{a}": table[f"head_{end}_{a}"] for a in "xyz"})
        table = table.drop(columns=table.filter(like="head_").columns)
    ghosts = table.sample(frac=0.2, random_state=0).assign(person=lambda t: t.person + 50)
    table = pd.concat([table.sample(frac=0.9, random_state=1), ghosts])
    table["person"] += 100 * (table.frame // 40)
    points = rng.normal(0, 0.04, (len(table), table.shape[1] // 3, 3))
    points += rng.normal(0, 0.08, (len(table), 1, 3))
    points[rng.random(points.shape[:2]) < 0.1] = np.nan
    joints = table.columns.difference(["frame", "person"], sort=False)
    table[joints] = table[joints] + points.reshape(len(table), -1)
    table.to_parquet(tmp_path / "poses.parquet")
    expected = reference_score(protocol, name, tmp_path / "poses.parquet")

    with path.open("rb") as truth, (tmp_path / "poses.parquet").open("rb") as poses:
        labels = LabelFile(truth, "truth").poses(), LabelFile(poses, "poses").poses()
    scores = score_poses(*labels, complete=protocol == "tracks")

    got = vars(scores) | (vars(scores.tracking) if scores.tracking else {})
    if protocol == "shelf":
        assert scores.pcp.head_rule == "VoxelPose's for Shelf"
        actors = [scores.pcp.by_person[actor] for actor in "012"]
        got = {"pcp": np.mean(actors), "mpjpe_mm": scores.pcp.limb_error_mm}
        expected = {key: expected[key] for key in got}
    assert {key: got[key] for key in expected} == pytest.approx(expected, abs=1e-3)
