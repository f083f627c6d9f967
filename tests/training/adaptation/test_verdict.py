from dataclasses import replace

import numpy as np
import pytest

from scrubtrack_operators.model.poses import NO_DETECTION
from scrubtrack_operators.training.adaptation.consistency import compare
from scrubtrack_operators.training.adaptation.verdict import objections
from tests.training.adaptation.rooms import fused, room


@pytest.fixture(scope="module")
def old():
    return [fused(room(0.03))]


def test_the_measures_follow_the_true_error(old):
    exact, fine = (compare(old, [fused(room(noise_m))]) for noise_m in (0, 0.015))
    assert exact.new.left_out_m < 0.001
    assert exact.new.bone_spread_m < 0.005
    assert fine.new.left_out_m == pytest.approx(fine.old.left_out_m / 2, rel=0.15)
    assert fine.new.bone_spread_m == pytest.approx(fine.old.bone_spread_m / 2, rel=0.25)
    assert fine.old.confirmed_joints < fine.new.confirmed_joints < exact.new.confirmed_joints


def test_only_better_networks_are_kept(old):
    assert objections(old, [fused(room(0.02))]) == ()
    assert "no more joints" in objections(old, old)[0]
    assert "agrees less" in " ".join(objections(old, [fused(room(0.04))]))


def test_networks_that_find_nobody_are_refused(old):
    assert "fewer people are found" in objections(old, [fused(room(), room().views.detections[:0])])


def test_leaving_out_a_hard_person_does_not_pay(old):
    sharp = room(0.005)
    own, views = sharp.truth[sharp.truth.person == 1], sharp.views
    rows = (views.bounds[own.frame, :-1] + own.detection)[own.detection != NO_DETECTION]
    others = views.detections[np.setdiff1d(np.arange(len(views.detections)), rows)]
    assert objections(old, [fused(sharp, others)]) == ("fewer people are found",)


def test_a_wrong_body_that_all_cameras_agree_on_does_not_pay(old):
    found = room(0).views.detections
    centre = (found.box[:, None, :2] + found.box[:, None, 2:]) / 2
    xy = centre + 0.7 * (found.xy - centre)
    assert "have moved by" in " ".join(objections(old, [fused(room(0), replace(found, xy=xy))]))


def test_false_boxes_do_not_pay(old):
    assert "of nobody" in " ".join(objections(old, [fused(room(0.01, duplicates=0.5))]))


def test_a_gain_in_one_recording_does_not_excuse_a_loss_in_another(old):
    new = [fused(room(0.005))] * 3 + [fused(room(0.04))]
    assert "in one of the recordings" in objections(old * 4, new)[0]


def test_a_few_seconds_prove_nothing():
    [objection] = objections([fused(room(0.03, 4))], [fused(room(0.01, 4))])
    assert "too little to judge by" in objection
