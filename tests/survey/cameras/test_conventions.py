"""Calibrations that describe the right rig in the wrong way."""

from dataclasses import replace

import numpy as np
import pytest

from scrubtrack_operators.model.camera import Rig
from scrubtrack_operators.model.errors import UserError
from scrubtrack_operators.sources.calibration.native import calibration_text
from tests.survey.cameras.rooms import room, survey

HALF_ROUND = np.diag([-1.0, 1, -1])
OPENGL = np.diag([1.0, -1, -1])


def brief(**settings):
    return room(duration_s=2, turnover=False, **settings)


def rewritten(rig, change, only=None):
    return Rig(tuple(change(each) if only in (None, each.name) else each for each in rig))


def times(factor):
    return lambda camera: replace(camera, translation=camera.translation * factor)


def centre_for_translation(camera):
    return replace(camera, translation=camera.centre)


def turned(half):
    return lambda c: replace(c, rotation=half @ c.rotation, translation=half @ c.translation)


def assert_same(rig, other):
    for one, two in zip(rig, other, strict=True):
        np.testing.assert_allclose(one.rotation, two.rotation, atol=1e-9)
        np.testing.assert_allclose(one.translation, two.translation, atol=1e-9)


@pytest.mark.parametrize(("factor", "unit"), [(100, "centimetres"), (1000, "millimetres")])
@pytest.mark.parametrize("size_m", [6, 20])
def test_the_unit_is_inferred_and_said(factor, unit, size_m):
    simulated = brief(length_m=size_m, width_m=size_m)

    surveyed = survey(simulated, rig=rewritten(simulated.rig, times(factor)))

    assert_same(surveyed.rig, simulated.rig)
    assert unit in surveyed.report.findings[0].message


def test_an_empty_room_takes_its_unit_from_the_size_of_the_rig():
    simulated = brief(staff=0, patient=False)

    assert survey(simulated, rig=rewritten(simulated.rig, times(1000))).report.unit_m == 0.001


def test_another_unit_is_refused_until_it_is_stated():
    inches = rewritten(brief().rig, times(1 / 0.0254))

    with pytest.raises(UserError, match=r"unit is about 0\.02[3-7] m.*`unit_m`"):
        survey(brief(), rig=inches)
    assert_same(survey(brief(), rig=inches, unit_m=0.0254).rig, brief().rig)


def test_feet_are_not_taken_for_cameras_that_disagree():
    with pytest.raises(UserError, match=r"unit is about 0\.(2[89]|3[0-3]?) m"):
        survey(brief(), rig=rewritten(brief().rig, times(1 / 0.3048)), max_lag_s=0)


def test_a_stated_unit_does_not_scale_a_result_twice():
    surveyed = survey(brief(), unit_m=0.0254)

    assert calibration_text(surveyed.rig) == calibration_text(brief().rig)


@pytest.mark.parametrize(
    ("change", "only", "words"),
    [
        (centre_for_translation, "cam3", "cam3 has the camera's centre as its `translation`"),
        (centre_for_translation, None, "each of cam1, cam2, cam3, cam4 has the camera's centre"),
        (lambda c: times(1000)(centre_for_translation(c)), None, "the camera's centre"),
        (lambda c: replace(c, rotation=c.rotation.T, translation=c.centre), None, "to world"),
        (turned(HALF_ROUND), "cam2", "cam2 is turned half round about its own y axis"),
        (times(-1), None, "`translation` with the wrong sign"),
        (turned(OPENGL), None, "half round about its own x axis"),
        (lambda c: replace(c, rotation=HALF_ROUND @ c.rotation), "cam1", "cam1 is turned half"),
    ],
)
def test_a_mistake_of_convention_is_named_and_undone(change, only, words):
    surveyed = survey(brief(), rig=rewritten(brief().rig, change, only))

    [finding] = (each for each in surveyed.report.findings if each.kind == "convention")
    assert words in finding.message
    assert_same(surveyed.rig, brief().rig)


def test_another_rooms_calibration_is_not_passed_as_good():
    surveyed = survey(room(cameras=3), rig=brief(cameras=3, seed=8).rig, max_lag_s=0)

    assert {each.verdict for each in surveyed.report.cameras} == {"faulty"}
    assert "this room's" in surveyed.report.findings[-1].message
