import numpy as np
import pytest

from scrubtrack_operators.analysis.tracks import BODY
from tests.analysis.scenes import (
    LYING,
    SEATED,
    STANDING,
    Scene,
    bent,
    hidden_below_shoulders,
    square,
)

ROOM = {
    "zones": {"operator": square(0, -1), "assist": square(1.2, -1), "trolley": square(2.5, -2)},
    "roles": {"cardiologist": ["operator"], "scrub nurse": ["assist", "Trolley"]},
}
SUPINE = bent(-90, joints=slice(None))


def roles(scene, **how):
    return scene.table("people", **how).role.fillna("").tolist()


def test_each_role_goes_to_whoever_works_most_in_its_zones():
    scene = Scene(300, fps=2).stay(0, 0, 300, 0, -1)
    scene.add(1, (0, 1.2, -1), (150, 1.2, -1), (152, 2.5, -2), (300, 2.5, -2))
    scene.add(2, (0, 3, 2), (60, 3, 2), (65, 2.5, -2), (125, 2.5, -2), (130, 3, 2), (300, 3, 2))
    people = scene.table("people", **ROOM)
    assert people.role.tolist() == ["cardiologist", "scrub nurse", "other staff"]
    assert people.role_source.tolist() == ["rule", "rule", "default"]
    assert people.role_clarity.tolist() == pytest.approx([1, 0.8, 0.8], abs=0.02)


def test_a_relief_gets_the_role_and_a_trainee_beside_its_holder_does_not():
    scene = Scene(600, fps=2).stay(0, 0, 400, 0.3, -1).stay(1, 50, 380, -0.3, -1)
    people = scene.stay(2, 380, 600, -0.3, -1).table("people", **ROOM)
    assert people.role.tolist() == ["cardiologist", "other staff", "cardiologist"]
    assert people.role_clarity[0] < 0.2


def test_standing_in_for_a_moment_is_no_relief():
    scene = Scene(600, fps=2).stay(0, 0, 200, 0, -1).stay(0, 300, 600, 0, -1)
    scene.add(1, (0, 3, 2), (205, 3, 2), (210, 0, -1), (290, 0, -1), (295, 3, 2), (600, 3, 2))
    assert roles(scene, **ROOM) == ["cardiologist", "other staff"]


def test_a_correction_overrides_a_rule_and_takes_the_rules_spelling():
    scene = Scene(100, fps=2).stay(0, 0, 100, 0.3, -1).stay(1, 10, 90, -0.3, -1)
    given = {"role": [{"time_s": 50, "at": (-0.3, -1), "role": "Cardiologist"}]}
    people = scene.table("people", corrections=given, **ROOM)
    assert people.role.tolist() == ["other staff", "cardiologist"]
    assert people.role_source[1] == "correction"


def test_a_rule_that_cannot_apply_is_named():
    rules = {"cardiologist": "opertor", "scrub nurse": "assist"}
    workflow = Scene(9).stay(0, 0, 9, 0, -1).workflow(zones=ROOM["zones"], roles=rules)
    assert workflow.notes == (
        "The role 'cardiologist' names the zone 'opertor', which is not drawn.",
        "Nobody works in the zones of: scrub nurse.",
    )


def test_a_patient_who_walks_in_and_waits_is_no_staff():
    scene = Scene(400, fps=2).add(0, (0, -3, 0), (10, -1, 0), (300, -1, 0))
    assert roles(scene.stay(0, 300, 400, 0, body=SUPINE)) == ["patient"]


@pytest.mark.parametrize("floor_measured", [True, False])
@pytest.mark.parametrize(
    ("body", "role"), [(SUPINE, "patient"), (bent(-60), "patient"), (bent(60), ""), (STANDING, "")]
)
def test_head_and_shoulders_tell_a_draped_patient_from_somebody_who_stoops(
    body, role, floor_measured
):
    scene = Scene(60, fps=2, floor_measured=floor_measured)
    assert roles(scene.stay(0, 0, 60, 0, body=hidden_below_shoulders(body))) == [role]


@pytest.mark.parametrize(
    ("attendant_m", "hands_m", "lying", "role"),
    [(0.7, 0, False, "patient"), (3, 0, False, ""), (0.7, 0.1, False, ""), (0.7, 0, True, "")],
)
def test_somebody_who_sits_still_and_is_attended_is_the_patient(attendant_m, hands_m, lying, role):
    scene = Scene(60, fps=2).stay(0, 0, 60, 0, body=SEATED)
    wrists = BODY.index("left_wrist", "right_wrist")
    scene.parts[-1].xyz[:, wrists] += hands_m * np.sin(np.arange(120))[:, None, None]
    scene.stay(1, 0, 60, attendant_m)
    if lying:
        scene.stay(2, 0, 60, -2, body=LYING)
    assert roles(scene)[:2] == [role, ""]


def test_a_child_who_stands_is_not_low():
    assert Scene(5).stay(0, 0, 5, 0, body=0.6 * STANDING).table("people").standing_s[0] == 5


ON_TABLE = bent(-90, joints=slice(11, None))


@pytest.mark.parametrize("body", [SUPINE, bent(-45), ON_TABLE])
def test_a_patient_who_soon_lies_reclines_or_sits_on_the_table_is_found(body):
    upright_s = 10 if body is ON_TABLE else 40
    scene = Scene(60, fps=2).add(0, (0, -4, 0), (upright_s, 0, 0))
    assert roles(scene.stay(0, upright_s, 60, 0, body=body).stay(1, 0, 60, 3)) == ["patient", ""]


def test_the_tracks_before_and_after_a_patient_lies_down_are_the_patient_too():
    scene = Scene(100, fps=2).add(0, (2, -4, 0), (10, 0, 0.6)).stay(1, 14, 80, 0, body=SUPINE)
    scene.add(2, (83, 0, 0.6), (90, -4, 0)).stay(3, 0, 100, 0, -0.7)
    assert roles(scene) == ["patient", "patient", "patient", ""]
