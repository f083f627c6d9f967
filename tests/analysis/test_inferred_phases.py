from tests.analysis.scenes import LYING, Scene, square


def case(scene, patient, start_s):
    """The patient walks in at `start_s`, lies from 10 s to 400 s after that, and walks out."""
    scene.add(patient, (start_s, -4, 0), (start_s + 10, 0, 0))
    scene.stay(patient, start_s + 10, start_s + 400, 0, body=LYING)
    return scene.add(patient, (start_s + 400, 0, 0), (start_s + 410, -4, 0))


def phases(scene, **how):
    table = scene.table("phases", **how)
    return list(zip(table.phase, table.start_s, table.end_s, strict=True))


def test_a_case_runs_from_turnover_to_turnover():
    scene = case(case(Scene(1000, fps=2), 0, 20), 1, 500).stay(2, 100, 300, 0, -0.7)
    assert scene.table("phases").inferred.all()
    assert phases(scene) == [
        ("turnover", 0, 20),
        ("patient in", 20, 30),
        ("patient on the table", 30, 100),
        ("operator at the table", 100, 300),
        ("patient on the table", 300, 420),
        ("patient out", 420, 430),
        ("turnover", 430, 500),
        ("patient in", 500, 510),
        ("patient on the table", 510, 900),
        ("patient out", 900, 910),
        ("turnover", 910, 1000),
    ]


def test_the_operator_is_known_by_role_although_the_nurse_stays_longer():
    scene = case(Scene(420, fps=2), 0, 0).stay(1, 100, 200, 0, -0.7).stay(2, 20, 390, 0, 0.7)
    found = phases(scene, zones={"z": square(0, -0.7)}, roles={"Cardiologist": ["z"]})
    assert [each[1:] for each in found if each[0] == "operator at the table"] == [(100, 200)]


def test_a_patient_who_is_lost_under_drapes_has_not_left():
    scene = Scene(600, fps=2).stay(0, 50, 100, 0, body=LYING).stay(1, 400, 500, 0, body=LYING)
    assert phases(scene.stay(2, 0, 600, 3)) == [("patient on the table", 50, 500)]


def test_the_users_phases_come_first_and_a_room_without_a_patient_has_none():
    assert phases(case(Scene(420, fps=2), 0, 0), phases=[("mine", 5, 9)]) == [("mine", 5, 9)]
    assert phases(Scene(60).stay(0, 0, 60, 0)) == []
