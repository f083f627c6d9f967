import motmetrics
import numpy as np
import pytest

from scrubtrack_operators.evaluation import pairing
from scrubtrack_operators.evaluation.labels import Labels
from scrubtrack_operators.evaluation.poses import score_poses
from scrubtrack_operators.model.skeleton import COCO_17, UPPER_BODY_9, Skeleton
from scrubtrack_operators.simulation.recording import simulate
from scrubtrack_operators.simulation.room import RoomSettings
from tests.evaluation.results import spoil

ARM = Skeleton(("left_shoulder", "left_elbow", "left_wrist"))
HANGING = np.array([[0, 0, 1.4], [0, 0, 1.1], [0, 0, 0.9]])


def arms(*rows):
    """From rows of frame, person, and x for the whole arm or for each of its joints."""
    frame, person = (np.array([row[column] for row in rows], np.int64) for column in (0, 1))
    points = np.array([HANGING + np.outer(row[2], [1, 0, 0]) for row in rows]).reshape(-1, 3, 3)
    return Labels(ARM, frame, person, points, np.zeros(len(rows), int))


def test_errors_by_joint_and_by_person_match_a_case_worked_out_by_hand():
    truth = arms((0, 7, 0), (0, 8, 5), (1, 7, 0), (1, 8, 5))
    poses = arms((0, 0, [0.01, 0.02, 0.06]), (0, 1, 5.1), (1, 0, 0), (1, 1, 5.31))

    scores = score_poses(truth, poses, complete=False)

    assert scores.recall == 3 / 4
    assert scores.mpjpe_mm == pytest.approx((90 + 300 + 0) / 9)
    assert [row.error_mm for row in scores.by_joint] == pytest.approx([110 / 3, 40, 160 / 3])
    assert [(row.person, row.recall) for row in scores.by_person] == [("7", 1), ("8", 0.5)]
    assert [row.mpjpe_mm for row in scores.by_person] == pytest.approx([15, 100])
    assert scores.tracking is None


def test_a_part_is_correct_while_its_ends_are_off_by_half_its_length():
    # The upper arm is 0.3 m long and the forearm 0.2 m. Nobody is found at the last frame.
    truth = arms((0, 0, 0), (1, 0, 0), (2, 0, 0), (3, 0, 0))
    poses = arms((0, 0, 0.09), (1, 0, 0.14), (2, 0, [0.29, 0, np.nan]))

    pcp = score_poses(truth, poses, complete=False).pcp

    assert pcp.by_part == {"left_upper_arm": 75, "left_lower_arm": 25}
    assert pcp.percent == 50
    assert pcp.head_rule.startswith("none")


def test_a_track_that_is_replaced_halfway_scores_as_the_definitions_say():
    truth = arms(*((frame, 0, 0) for frame in range(10)))
    poses = arms(*((frame, frame // 5, 0) for frame in range(10)))

    scores = score_poses(truth, poses, complete=True)

    assert (scores.tracking.switches, scores.tracking.idf1) == (1, 0.5)
    assert scores.tracking.mota == pytest.approx(0.9)
    assert scores.tracking.hota == pytest.approx(0.5**0.5)
    assert (scores.by_person[0].tracks, scores.by_person[0].switches) == (2, 1)


def test_a_person_keeps_their_track_though_another_comes_nearer():
    poses = arms((0, 0, 0.2), (1, 0, 0.2), (1, 1, 0))

    scores = score_poses(arms((0, 0, 0), (1, 0, 0)), poses, complete=True)

    assert (scores.tracking.switches, scores.tracking.false_poses) == (0, 1)
    assert scores.mpjpe_mm == pytest.approx(200)


@pytest.mark.parametrize("seed", range(3))
def test_tracking_scores_equal_those_of_motmetrics(seed, monkeypatch):
    monkeypatch.setattr(pairing, "_PAIRS_AT_ONCE", 500)
    truth = simulate(RoomSettings(seed=seed, cameras=2, staff=8, fps=2)).truth
    poses = spoil(truth, seed)
    accumulator = motmetrics.MOTAccumulator()
    for frame in range(40):
        wanted, found = truth[truth.frame == frame], poses[poses.frame == frame]
        error = np.linalg.norm(wanted.xyz[:, None, 5:13] - found.xyz[:, 5:13], axis=-1)
        cost = np.nanmean(error, axis=-1)
        cost[(cost >= 0.3) | (np.isfinite(error).sum(axis=-1) < 3)] = np.nan
        accumulator.update(wanted.person, found.person, cost, frame)
    names = ["mota", "idf1", "num_switches", "precision"]
    expected = motmetrics.metrics.create().compute(accumulator, metrics=names).iloc[0].tolist()

    got = score_poses(Labels.of(truth, COCO_17), Labels.of(poses, COCO_17), complete=True).tracking

    assert got.switches > 5
    assert [got.mota, got.idf1, got.switches, got.precision] == pytest.approx(expected)


def test_hota_equals_that_of_trackeval():
    """The figures are those of TrackEval 1.3.0's `HOTA`, with the similarity 1 − |Δx| / 0.6."""
    truth = [(f, p, np.sin(f / 5 + 2 * p)) for f in range(40) for p in range(3)]
    poses = [
        (f, p + 3 * ((f + 7 * p) // 15), x + 0.35 * np.sin(f * p + f) ** 3)
        for f, p, x in truth
        if (f + p) % 7
    ]

    got = score_poses(arms(*truth), arms(*poses), complete=True).tracking

    assert [got.hota, got.det_a, got.ass_a] == pytest.approx([0.3527450, 0.5846744, 0.2138382])


def test_nine_joints_are_scored_against_the_spine_of_coco_truth():
    truth, nine = (
        simulate(RoomSettings(cameras=2, fps=0.2, skeleton=name)).truth
        for name in ("coco17", "upper_body9")
    )

    scores = score_poses(Labels.of(truth, COCO_17), Labels.of(nine, UPPER_BODY_9), complete=True)

    assert {row.joint for row in scores.by_joint} == set(UPPER_BODY_9.joints)
    assert max(row.error_mm for row in scores.by_joint) < 0.01
    assert (scores.pcp.percent, scores.tracking.hota) == (100, 1)
