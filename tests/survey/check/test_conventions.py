"""Calibrations that describe the right rig in the wrong way."""

from dataclasses import replace

import numpy as np
import pytest

from scrubtrack_operators.model.camera import Rig
from scrubtrack_operators.simulation.camera_faults import record
from scrubtrack_operators.sources.calibration.native import calibration_text
from tests.survey.rooms import messages, mirrored, room, survey, survey_of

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


@pytest.mark.parametrize("unit_m", [0.0254, 0.3048, 1 / 1.35])
def test_another_unit_is_estimated_from_the_people_until_it_is_stated(unit_m):
    scaled = rewritten(brief().rig, times(1 / unit_m))

    report = survey(brief(), rig=scaled).report

    assert report.unit_m == pytest.approx(unit_m, rel=0.07)
    assert "estimate from the size of the people" in report.findings[0].message
    assert_same(survey(brief(), rig=scaled, unit_m=unit_m).rig, brief().rig)


def test_one_small_person_may_be_a_child_so_the_calibration_stands_in_doubt():
    alone = brief(staff=1, patient=False)

    report = survey(alone, rig=rewritten(alone.rig, times(0.7))).report

    assert report.unit_m == 1
    assert "If they are children" in report.doubts[0]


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


def test_cameras_that_bear_each_others_names_are_named():
    one, two, three, four = brief().rig
    swapped = Rig((replace(three, name="cam1"), two, replace(one, name="cam3"), four))

    surveyed = survey(brief(), rig=swapped)

    assert "each of cam1, cam3 has the other's place" in messages(surveyed)
    assert_same(surveyed.rig, brief().rig)


def test_keypoints_of_smaller_pictures_get_a_lens_of_that_size():
    surveyed = survey(brief(), rig=rewritten(brief().rig, lambda camera: camera.scaled(1.5)))

    assert "1280x720" in messages(surveyed)
    assert surveyed.report.unit_m == 1
    np.testing.assert_allclose(surveyed.rig["cam2"].matrix, brief().rig["cam2"].matrix)


def test_a_mirror_image_is_named():
    surveyed = survey_of(mirrored(record(brief()), 2), brief().rig)

    assert "cam3 records a mirror image" in messages(surveyed)
    assert [own.is_mirrored for own in surveyed.corrections] == [False, False, True, False]
