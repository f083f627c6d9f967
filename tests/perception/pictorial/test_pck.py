import numpy as np
import pytest

from scrubtrack_operators.evaluation.pck import Pck, score_pck
from scrubtrack_operators.model.skeleton import Skeleton

JOINTS = Skeleton(("head", "left_wrist", "right_wrist", "stomach", "left_ankle"))
# The ankle is no part of the upper body, whose box is 60 × 100, so the threshold is 20 pixels.
POSE = np.array([[30.0, 0], [60, 50], [0, 50], [30, 100], [30, 300]])


def test_pck_matches_a_case_worked_out_by_hand():
    truth, found = np.array([POSE, POSE]), np.array([POSE, POSE])
    found[0, 0] += 12, 16  # just right
    found[0, 1] += 12, 17  # just wrong
    found[1, 3] = np.nan  # not found, so wrong
    truth[1, 2] = np.nan  # not labelled, so not counted

    pck = score_pck(truth, found, JOINTS)

    assert pck.by_part == pytest.approx({"head": 100, "wrist": 200 / 3, "hip": 50})
    assert (pck.people, pck.total) == (2, pytest.approx((150 + 200 / 3) / 3))


def test_somebody_with_one_label_has_no_box_and_is_not_scored():
    truth = np.full((1, 5, 2), np.nan)
    truth[0, 0] = 0

    assert score_pck(truth, truth, JOINTS) == Pck(0, {}, None)


def test_folds_count_alike_whatever_their_size():
    folds = [Pck.of(1, {"head": 100.0}), Pck.of(9, {"head": 50.0, "hip": 25.0})]

    assert Pck.mean(folds) == Pck(10, {"head": 75, "hip": 25}, 50)
