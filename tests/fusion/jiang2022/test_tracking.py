import numpy as np
import pytest
from numpy.testing import assert_allclose

from scrubtrack_operators.fusion.jiang2022.settings import Jiang2022Settings
from scrubtrack_operators.fusion.jiang2022.tracking import (
    PoseTracker,
    assign,
    identity_affinity,
    position_affinity,
)
from scrubtrack_operators.model.detections import NO_TRACK


def spines(*xs):
    return np.reshape([[(x, 0, z) for z in (1.7, 1.4, 1)] for x in xs], (-1, 3, 3))


def follow(frames, **settings):
    """The identities of `frames`, which map a time to pairs of a position and a 2D identity."""
    constants = {"reach_m": 1, "identity_weight": 2, "identity_damping": 1, "memory_s": 5}
    tracker = PoseTracker(3, Jiang2022Settings(**constants | settings))
    return [
        tracker.update(
            time_s,
            spines(*(x for x, _ in poses)),
            np.array([[track] * 3 for _, track in poses], int).reshape(-1, 3),
        ).tolist()
        for time_s, poses in frames.items()
    ]


def test_position_affinity_falls_linearly_and_is_summed_over_the_spine():
    moved = spines(0) + np.array([(0.3, 0.4, 0), (0, 0, 0.2), (3, 0, 0)])
    assert_allclose(position_affinity(spines(0), moved, reach_m=2), [[0.75 + 0.9 - 0.5]])


def test_a_missing_spine_joint_counts_as_the_mean_of_the_others():
    new = spines(0.25, 0.25)
    new[0, 2] = new[1] = np.nan
    assert_allclose(position_affinity(spines(0), new, reach_m=1), [[2.25, 0]])


def test_identity_affinity_is_the_damped_share_of_views_that_agree():
    old = np.array([[1, 4, 2, NO_TRACK, NO_TRACK]])
    new = np.array([[1, 4, 9, 6, NO_TRACK], [4, 1, NO_TRACK, NO_TRACK, NO_TRACK]])
    assert_allclose(identity_affinity(old, new, damping=1), [[2 / (3 + 1), 0]])


def test_assignment_maximises_the_total_and_leaves_out_weak_pairs():
    rows, columns = assign(np.array([[3, 2, -9], [2, -1, -9], [-5, -5, -1.0]]))
    assert (rows.tolist(), columns.tolist()) == ([0, 1], [1, 0])


def test_somebody_out_of_reach_is_new():
    assert follow({0: [(0, 1)], 1: [(0.9, 2)], 2: [(2, 3)]}) == [[0], [0], [1]]


@pytest.mark.parametrize(("back_s", "person"), [(4.9, 0), (5.1, 1)])
def test_a_missing_person_is_remembered_for_a_time_in_seconds(back_s, person):
    assert follow({0: [(0, 1)], 1: [], back_s: [(0.1, 2)]})[-1] == [person]


def test_the_previous_frame_chooses_before_the_missing():
    assert follow({0: [(0, 1), (0.8, 2)], 1: [(0.8, 2)], 2: [(0.1, 3)]})[-1] == [1]


@pytest.mark.parametrize(
    ("tracking", "apart_m", "expected"),
    [
        ("geometry", 0.4, [0, 1]),
        ("identity", 0.6, [1, 0]),
        # Eq. 3.8 gives 3 for staying, and 3 (1 − apart_m) + 2 · 3 / 4 for changing places.
        ("geometry+identity", 0.4, [1, 0]),
        ("geometry+identity", 0.6, [0, 1]),
    ],
)
def test_position_and_identity_are_weighed_when_they_disagree(tracking, apart_m, expected):
    frames = {0: [(0, 1), (apart_m, 2)], 1: [(0, 2), (apart_m, 1)]}
    assert follow(frames, tracking=tracking)[-1] == expected
