"""The method's own solvers, against slow and obvious ones."""

import itertools

import numpy as np
from numpy.testing import assert_allclose

from scrubtrack_operators.fusion.default.offline.banded import BANDWIDTH, solve
from scrubtrack_operators.fusion.default.offline.linking import link_probabilities
from scrubtrack_operators.model.kernel import entry_kernel


@entry_kernel
def solve_in_place(bands, x):
    solve(bands, x)


def test_the_banded_solver_agrees_with_a_dense_one():
    rng, size = np.random.default_rng(0), 30
    factor = np.tril(np.triu(rng.normal(size=(size, size)), -BANDWIDTH))
    matrix, right = factor @ factor.T + np.eye(size), rng.normal(size=size)
    bands = np.zeros((size + BANDWIDTH, BANDWIDTH + 1))
    for k in range(BANDWIDTH + 1):
        bands[k:size, k] = np.diagonal(matrix, -k)
    x = np.pad(right, (0, BANDWIDTH))
    solve_in_place(bands, x)
    assert_allclose(x[:size], np.linalg.solve(matrix, right))


def test_link_probabilities_are_exact_where_links_form_no_loop():
    end, start = np.array([0, 0, 1, 2, 2]), np.array([0, 1, 1, 1, 2])
    odds = np.array([3.0, 20, 5, 0.5, 8])
    choices = np.array(
        [
            chosen
            for chosen in map(np.array, itertools.product([False, True], repeat=len(odds)))
            if len(set(end[chosen])) == len(set(start[chosen])) == chosen.sum()
        ]
    )
    weights = np.where(choices, odds, 1).prod(axis=1)
    assert_allclose(link_probabilities(end, start, odds), weights @ choices / weights.sum())
