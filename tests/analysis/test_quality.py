from dataclasses import replace

import pytest

from scrubtrack_operators.analysis.quality import judge
from scrubtrack_operators.model.summary import CameraQuality, Summary
from scrubtrack_operators.survey.cameras.findings import OUTLIER, Finding, SurveyReport

CAMERAS = tuple(CameraQuality(name, 1, 2, 0.01, missing_share=0) for name in ("a", "b", "c"))
SOUND = Summary(1500, 60, 6, 5, CAMERAS, 0, 0, 0.95, 0.9, 2, 280, 0.5)


def test_a_sound_result_is_good_and_so_is_one_that_an_old_release_measured_less():
    released = Summary(1500, 60, 6, 5, (CameraQuality("a", 0.5, 2, 0.01),) * 2)

    assert {judge(each, SurveyReport()).name for each in (SOUND, released)} == {"good"}


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"trunk_m": 0.7}, "0.70 m from shoulders to hips"),
        ({"trunk_m": 0.3}, "0.30 m from shoulders to hips"),
        ({"matched_share": 0.3}, "30% of the confident detections"),
        ({"confirmed_share": 0.1}, "seen by another too"),
        ({"stray_ends": 50}, "50 times in the midst of the room"),
        ({"cameras": CAMERAS[:1], "has_depth": False}, "One camera misses"),
        ({"frames": 0}, "no frames"),
    ],
)
def test_each_sign_of_trouble_is_a_reason_of_its_own(change, words):
    [reason] = judge(replace(SOUND, **change), SurveyReport()).reasons

    assert words in reason


def test_a_camera_that_was_left_out_and_a_floor_that_differs_are_reasons():
    survey = SurveyReport(findings=(Finding(OUTLIER, ("a",), "a is left out."),))

    first, second = judge(SOUND, survey, floor_agrees=False).reasons

    assert (first, "do not stand on the floor" in second) == ("a is left out.", True)


def test_a_camera_that_was_started_late_has_lost_nothing():
    summary = replace(SOUND, cameras=(replace(CAMERAS[0], missing_share=0.37), *CAMERAS[1:]))
    late = SurveyReport(corrected=True, findings=(Finding("clock", ("a",), "", lag_s=22),))

    assert [judge(summary, each).name for each in (SurveyReport(), late)] == ["doubtful", "good"]
