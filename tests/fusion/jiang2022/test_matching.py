from itertools import combinations, product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.linalg import svd
from scipy.optimize import linear_sum_assignment, minimize

from scrubtrack_operators.fusion.jiang2022.matching import (
    match,
    round_to_people,
    shrink_singular_values,
    solve_relaxation,
)

ALPHA = 0.5


def people(label):
    return sorted(np.flatnonzero(label == each).tolist() for each in set(label))


def symmetric(size, pairs):
    affinity = np.zeros((size, size))
    for (i, j), value in pairs.items():
        affinity[i, j] = affinity[j, i] = value
    return affinity


def random_affinity(camera, seed):
    upper = np.triu(np.random.default_rng(seed).random((len(camera), len(camera))))
    return (upper + upper.T) * (camera[:, None] != camera)


def best_by_trying_all(affinity, camera):
    """Eq. 3.5 over every way of splitting the detections into three people at most."""

    def gain(label):
        pairs = [(i, j) for i, j in combinations(range(len(camera)), 2) if label[i] == label[j]]
        return sum(affinity[i, j] - ALPHA if camera[i] != camera[j] else -np.inf for i, j in pairs)

    return np.array(max(product(range(3), repeat=len(camera)), key=gain))


def test_three_views_whose_pairwise_best_matches_contradict_get_the_best_consistent_answer():
    camera = np.array([0, 0, 1, 1, 2, 2])
    sure = dict.fromkeys([(0, 2), (1, 3), (2, 4), (3, 5)], 0.9)
    misleading = {(0, 5): 0.7, (1, 4): 0.7, (0, 4): 0.6, (1, 5): 0.6}
    affinity = symmetric(6, sure | misleading)
    # By pairs, 0 is 2 and 2 is 4, but 0 is 5.
    assert linear_sum_assignment(affinity[:2, 4:], maximize=True)[1].tolist() == [1, 0]

    found = people(match(affinity, camera, ALPHA))
    assert found == [[0, 2, 4], [1, 3, 5]] == people(best_by_trying_all(affinity, camera))


def test_a_weak_pair_is_carried_by_the_third_view():
    affinity = symmetric(3, {(0, 1): 0.9, (1, 2): 0.9, (0, 2): 0.4})
    assert people(match(affinity, np.arange(3), ALPHA)) == [[0, 1, 2]]


def test_a_chain_is_cut_at_its_weakest_link_when_its_ends_disagree():
    affinity = symmetric(3, {(0, 1): 0.9, (1, 2): 0.55})
    assert people(match(affinity, np.arange(3), ALPHA)) == [[0, 1], [2]]


def test_poor_pairs_stay_unmatched():
    assert people(match(symmetric(2, {(0, 1): 0.4}), np.arange(2), ALPHA)) == [[0], [1]]


def test_of_two_identical_detections_one_is_matched():
    affinity = symmetric(3, {(0, 2): 0.9, (1, 2): 0.9})
    assert people(match(affinity, np.array([0, 0, 1]), ALPHA)) in ([[0, 2], [1]], [[0], [1, 2]])


@pytest.mark.parametrize("seed", range(5))
def test_two_views_are_matched_as_by_the_hungarian_algorithm(seed):
    camera = np.repeat([0, 1], 4)
    affinity = random_affinity(camera, seed)
    gain = np.maximum(affinity[:4, 4:] - ALPHA, 0)
    pairs = zip(*linear_sum_assignment(gain, maximize=True), strict=True)
    found = [group for group in people(match(affinity, camera, ALPHA)) if len(group) > 1]
    assert found == [[i, j + 4] for i, j in pairs if gain[i, j] > 0]


@pytest.mark.parametrize("seed", range(4))
def test_admm_reaches_the_optimum_that_a_general_solver_finds(seed):
    """With a unit diagonal the nuclear norm is least, and constant, where P = VVᵀ for some V."""
    camera = np.array([0, 0, 1, 1, 2, 3])
    cost = ALPHA - random_affinity(camera, seed)
    in_view = camera[:, None] == np.arange(4)
    pairs = np.triu_indices(6, 1)

    def gram(flat):
        rows = flat.reshape(6, 6) / np.linalg.norm(flat.reshape(6, 6), axis=1, keepdims=True)
        return rows @ rows.T

    def slack(flat):
        return np.r_[gram(flat)[pairs], 1 + 1e-7 - (gram(flat) @ in_view).ravel()]

    reference = minimize(
        lambda flat: (cost * gram(flat)).sum(),
        np.eye(6).ravel(),
        method="SLSQP",
        constraints={"type": "ineq", "fun": slack},
        options={"maxiter": 500, "ftol": 1e-10},
    )
    assert_allclose(solve_relaxation(cost, camera, 1e-6), gram(reference.x), atol=0.01)


def test_undisputed_groups_get_the_answer_that_the_solver_would_give():
    camera = np.array([0, 0, 0, 1, 1, 2, 2])
    undisputed = {(0, 3): 0.9, (0, 5): 0.6, (3, 5): 0.7}
    disputed = {(1, 4): 0.9, (2, 4): 0.7, (1, 6): 0.8, (4, 6): 0.8}
    too_weak_to_join_them = {(0, 4): 0.45, (1, 3): 0.45, (2, 5): 0.45}
    affinity = symmetric(7, undisputed | disputed | too_weak_to_join_them)
    whole = round_to_people(solve_relaxation(ALPHA - affinity, camera), camera)
    assert people(match(affinity, camera, ALPHA)) == people(whole) == [[0, 3, 5], [1, 4, 6], [2]]


@given(st.integers(0, 10_000))
def test_nobody_appears_twice_in_a_view(seed):
    camera = np.sort(np.random.default_rng(seed).integers(0, 4, 12))
    label = match(random_affinity(camera, seed), camera, 0.2)
    assert len(set(zip(label, camera, strict=True))) == len(camera)


def test_shrinking_by_eigenvalues_equals_shrinking_by_svd():
    matrix = random_affinity(np.arange(5), seed=1)
    left, values, right = svd(matrix)
    expected = left * np.maximum(values - 0.4, 0) @ right
    assert_allclose(shrink_singular_values(matrix, 0.4), expected, atol=1e-12)
