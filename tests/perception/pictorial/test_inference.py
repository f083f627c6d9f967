from itertools import product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from scrubtrack_operators.perception.pictorial.inference import best_placements, local_scores
from scrubtrack_operators.perception.pictorial.model import Mixture

seeds = st.integers(0, 2**32 - 1)


def random_mixture(rng, parent, types, side=1, length=1):
    def normal(*shape, spread=1.0):
        return rng.normal(0, spread, (len(parent), types, *shape)).astype(np.float32)

    springs = normal(4, spread=0.5)
    springs[..., 1::2] = -np.exp(normal(2, spread=1.5) - 1)
    templates, anchors = normal(side, side, length), normal(2, spread=2)
    return Mixture(np.array(parent), templates, normal(), anchors, springs, normal(types))


def random_tree(rng, parts):
    """Each part's parent, with the root anywhere among them."""
    order, parent = rng.permutation(parts), np.full(parts, -1)
    for place in range(1, parts):
        parent[order[place]] = order[rng.integers(place)]
    return parent


def equation_1(mixture, local, kind, x, y):
    """The scores of placements, each given by (J, N) types, columns and rows."""
    total = 0.0
    for part, parent in enumerate(mixture.parent):
        total += local[part, kind[part], y[part], x[part]].astype(float)
        if parent >= 0:
            anchor_x, anchor_y = mixture.anchors[part, kind[part]].T
            dx, dy = x[part] - x[parent] - anchor_x, y[part] - y[parent] - anchor_y
            total += (mixture.springs[part, kind[part]].T * [dx, dx**2, dy, dy**2]).sum(axis=0)
            total += mixture.cooccurrence[part, kind[part], kind[parent]]
    return total


def assert_equals_brute_force(mixture, local):
    parts, *states = local.shape
    everything = np.indices([np.prod(states)] * parts).reshape(parts, -1)
    kind, y, x = np.unravel_index(everything, states)
    expected = np.full(np.prod(states), -np.inf)
    np.maximum.at(expected, everything[mixture.root], equation_1(mixture, local, kind, x, y))

    found = best_placements(mixture, local.copy(), most=len(expected))

    assert found.score == pytest.approx(np.sort(expected)[::-1], rel=1e-4, abs=1e-4)
    traced = equation_1(mixture, local, found.kind.T, *found.cell.T)
    assert traced == pytest.approx(found.score, rel=1e-4, abs=1e-4)


@given(seeds, st.integers(1, 12), st.integers(1, 12), st.sampled_from([0, 0.1, 1, 100]))
def test_the_distance_transform_equals_brute_force(seed, rows, columns, spread):
    """One spring, from a root that scores 0 everywhere, is the bare transform."""
    rng = np.random.default_rng(seed)
    local = np.zeros((2, 1, rows, columns), np.float32)
    local[1] = spread * rng.integers(-3, 4, (rows, columns))  # with ties

    assert_equals_brute_force(random_mixture(rng, [-1, 0], 1), local)


@given(seeds, st.sampled_from([(1, 2, 2, 2), (3, 3, 3, 4), (4, 2, 3, 3), (5, 2, 2, 2)]))
def test_inference_on_any_tree_equals_brute_force(seed, shape):
    rng = np.random.default_rng(seed)
    mixture = random_mixture(rng, random_tree(rng, shape[0]), types=shape[1])

    assert_equals_brute_force(mixture, rng.normal(0, 2, shape).astype(np.float32))


def test_only_the_best_placements_above_the_threshold_come_back():
    rng = np.random.default_rng(0)
    mixture, local = random_mixture(rng, [-1, 0], 2), rng.random((2, 2, 4, 4), np.float32)
    every = best_placements(mixture, local.copy(), most=32).score

    assert list(best_placements(mixture, local.copy(), 3).score) == list(every[:3])
    assert list(best_placements(mixture, local.copy(), 32, every[4]).score) == list(every[:5])


def test_a_local_score_is_the_template_times_the_cells_under_it():
    rng = np.random.default_rng(0)
    mixture, cells = random_mixture(rng, [-1, 0], 3, 3, 4), rng.random((6, 8, 4), np.float32)

    scores = local_scores(mixture, cells)

    assert scores.shape == (2, 3, 4, 6)
    for part, kind, y, x in product(*map(range, scores.shape)):
        response = np.sum(mixture.templates[part, kind] * cells[y : y + 3, x : x + 3])
        assert scores[part, kind, y, x] == pytest.approx(response + mixture.bias[part, kind], 1e-3)
