from collections import Counter
from dataclasses import replace
from itertools import pairwise, product

import numpy as np
import pytest
from numba import njit
from scipy.stats import multivariate_normal

from scrubtrack_operators.fusion.identity.body import HEIGHT, MEASURES, PROPORTION_M, USUAL_M
from scrubtrack_operators.fusion.identity.fragments import cut_into_parts, join_uncut
from scrubtrack_operators.fusion.identity.likeness import (
    PLACES,
    BuildSpread,
    build_likelihood,
    on_level_floor,
    place_likelihood,
)
from scrubtrack_operators.fusion.identity.links import fragment_ends, link_density, with_turnover
from scrubtrack_operators.fusion.identity.medians import medians
from scrubtrack_operators.fusion.identity.minute import Minute, pairs_within
from scrubtrack_operators.fusion.identity.sampler import Evidence, sample_people
from tests.fusion.identity.tracks import SCENE, body, poses_of, stay, together

BUILDS = BuildSpread(0.055 * USUAL_M, PROPORTION_M)


def test_medians_are_numpys():
    rng = np.random.default_rng(0)
    values, group = rng.normal(0, 2, (200, 3)), rng.integers(0, 4, 200)
    values[rng.random(values.shape) < 0.3] = np.nan
    found = medians(values, group, 5)

    for own in range(4):
        assert found.median[own] == pytest.approx(np.nanmedian(values[group == own], axis=0))
    assert found.spread[:4].mean() == pytest.approx(2, rel=0.15)
    assert not found.count[4].any()


def test_all_pairs_within_a_frame_are_found():
    assert np.transpose(pairs_within(np.array([3, 3, 3, 5, 8, 8]))).tolist() == [
        [0, 1],
        [0, 2],
        [1, 2],
        [4, 5],
    ]


def test_the_odds_of_one_build_are_those_of_the_full_gaussians():
    rng, count = np.random.default_rng(0), len(MEASURES)
    offset_m, precision = rng.normal(0, 0.02, (2, count)), rng.uniform(2e3, 2e4, (2, count))
    sums = np.hstack([precision * offset_m, precision])
    likelihood = njit(lambda own, builds: build_likelihood(own, builds))
    between = np.outer(BUILDS.size_m, BUILDS.size_m) + np.diag(PROPORTION_M**2)
    errors = np.diag(1 / precision.ravel())
    one, two = (
        multivariate_normal(cov=np.kron(shared, between) + errors).logpdf(offset_m.ravel())
        for shared in (np.ones((2, 2)), np.eye(2))
    )

    found = likelihood(sums.sum(axis=0), BUILDS) - sum(likelihood(own, BUILDS) for own in sums)
    assert found == pytest.approx(one - two)


@pytest.mark.parametrize("joints", [17, 13], ids=["whole", "legs hidden"])
def test_a_sitter_has_no_standing_height_though_noise_lifts_their_hips(joints):
    tracks = poses_of(*body({0: 0, 59: 0}, sit=1), 0, 0, noise_m=0.05)
    tracks.xyz[:, joints:] = np.nan
    minute = Minute(tracks, SCENE.skeleton, SCENE.floor)

    assert cut_into_parts(minute, np.zeros(len(tracks), bool))[0].precision[0, HEIGHT] == 0


def test_a_floor_that_slopes_makes_nobody_taller():
    tracks = together(*(stay(n, n // 4, 14 * (n % 4), 14 * (n % 4) + 14, 0) for n in range(12)))
    minute = Minute(tracks, SCENE.skeleton, SCENE.floor)
    level = cut_into_parts(minute, np.zeros(len(tracks), bool))[0]
    place = np.tile([[0, -2, 1.4], [0, 2, 1.4], [2, 0, 1.4], [-2, 0, 1.4]], (3, 1))
    sloping = replace(level, place=place, body_m=level.body_m.copy())
    sloping.body_m[:, HEIGHT] += 0.015 * place[:, 1]  # 3 cm at either end
    found = on_level_floor(sloping, level.track // 4)

    assert np.abs(found.body_m - level.body_m).max() < 0.012


def test_the_sampler_draws_each_answer_as_often_as_enumerating_all_of_them_says():
    spans = [(0, 12), (3, 20), (24, 36), (26, 40), (44, 56)]
    tracks = together(*(stay(n, n, *span, 1j * n) for n, span in enumerate(spans)))
    minute = Minute(tracks, SCENE.skeleton, SCENE.floor)
    fragments = join_uncut(cut_into_parts(minute, np.zeros(len(tracks), bool))[0])[0]
    ends = with_turnover(fragment_ends(fragments, use_place=True), fragments.track)
    sums = np.zeros((len(spans), 2 * len(MEASURES) + PLACES))
    sums[range(5), [-1, -2, -2, -1, -1]] = 1
    habits = np.full(PLACES, 0.4)
    link = njit(lambda ends, earlier, later: link_density(ends, earlier, later))
    places = njit(lambda own: place_likelihood(own, habits))

    exact = {}
    for answer in product(*(range(n + 1) for n in range(5))):
        people = [np.flatnonzero(np.equal(answer, first)) for first in set(answer)]
        is_named_right = all(answer[first] == first for first in answer)
        if is_named_right and all(
            ends["busy_s"][a] < spans[b][0] for own in people for a, b in pairwise(own)
        ):
            links = [link(ends, a, b) for own in people for a, b in pairwise([-1, *own, -1])]
            exact[answer] = np.prod(links) * np.exp(sum(places(sums[own].sum(0)) for own in people))
    evidence = Evidence(fragments.subtrack, ends, sums, BUILDS, habits)
    drawn = Counter(map(tuple, sample_people(evidence, fragments.track, 20_000, 0).tolist()))

    assert set(drawn) <= set(exact)
    assert sum(weight > 0.02 * sum(exact.values()) for weight in exact.values()) > 4
    for answer, weight in exact.items():
        assert drawn[answer] / 20_000 == pytest.approx(weight / sum(exact.values()), abs=0.025)
