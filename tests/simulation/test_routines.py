from functools import cache

import numpy as np
import pytest

from scrubtrack_operators.simulation.body import BODY, Builds
from scrubtrack_operators.simulation.recording import simulate
from scrubtrack_operators.simulation.room import RoomSettings
from scrubtrack_operators.simulation.routines import stations


@cache
def procedure(seed):
    recording = simulate(RoomSettings(seed=seed, procedure=True, staff=8, duration_s=1200, fps=1))
    bodies = recording.occupants.at(recording.timeline.time_s)
    return recording, bodies, recording.occupants.visits().to_pandas()


@pytest.mark.parametrize("seed", [0, 1])
def test_the_team_returns_and_visitors_come_once(seed):
    visits = procedure(seed)[2]
    people = visits.groupby("person").agg(role=("role", "first"), visits=("role", "size"))

    assert people.index.tolist() == list(range(9))
    assert people.role.value_counts()[["patient", "scrub nurse", "visitor"]].tolist() == [1, 2, 2]
    assert (people.visits[people.role == "visitor"] == 1).all()
    assert people.visits.sum() > 14


def test_the_true_visits_are_when_each_person_has_a_body():
    recording, bodies, visits = procedure(0)
    time_s = recording.timeline.time_s + 0.01
    for person, own in visits.groupby("person"):
        within = (time_s[:, None] > own.start_s.values) & (time_s[:, None] < own.end_s.values)
        differs = within.any(axis=1) != (bodies.person == person).any(axis=1)
        assert differs.sum() <= 1
    assert visits.entered.tolist() == (visits.start_s > 0).tolist()
    assert visits.left.tolist() == (visits.end_s < 1200).tolist()


@pytest.mark.parametrize(
    ("role", "places"), [("cardiologist", ["operator"]), ("scrub nurse", ["assist", "trolley"])]
)
def test_a_station_is_used_by_its_role(role, places):
    recording, bodies, visits = procedure(0)
    hips = bodies.xyz[:, :, BODY.joints.index("stomach"), :2] @ [1, 1j]
    spots = [stations(recording.room)[place].place for place in places]
    there = np.abs(hips[..., None] - spots).min(axis=-1) < 0.4
    has_role = np.isin(bodies.person, visits.person[visits.role == role])

    assert there[has_role].mean() > 0.7
    assert has_role[there].mean() > 0.95


def test_builds_can_be_made_alike():
    usual, alike = (Builds.draw(200, np.random.default_rng(0), spread) for spread in (1, 0.25))

    assert alike.thigh.std() == pytest.approx(usual.thigh.std() / 4, rel=0.1)
