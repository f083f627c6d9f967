from dataclasses import replace

import cv2
import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.optimize import least_squares

from scrubtrack_operators.fusion.jiang2022.rays import quality
from scrubtrack_operators.fusion.jiang2022.triangulation import Triangulator, best_views
from scrubtrack_operators.model.camera import Rig
from tests.fusion.jiang2022.stage import camera_at, person, ring

both_methods = pytest.mark.parametrize("solve", [Triangulator.linear, Triangulator.l2])


def observe(rig, points, noise_px=0):
    pixels = np.stack([camera.project(points) for camera in rig], axis=1)
    pixels += np.random.default_rng(0).normal(0, noise_px, pixels.shape)
    return pixels, np.stack([c.normalise(pixels[:, i]) for i, c in enumerate(rig)], axis=1)


@both_methods
def test_depth_is_baseline_over_disparity_and_needs_two_rays_that_meet_ahead(solve):
    stereo = Rig((camera_at((0, 0, 1), (0, 5, 1)), camera_at((1, 0, 1), (1, 5, 1))))
    seen = np.array(
        [
            [(0.125, -0.1), (-0.125, -0.1)],  # 1 m / 0.25
            [(0.1, 0), (np.nan, np.nan)],  # one ray
            [(0.1, 0), (0.1, 0)],  # parallel
            [(-0.1, 0), (0.1, 0)],  # diverging
        ]
    )
    assert_allclose(solve(Triangulator(stereo), seen), [(0.5, 4, 1.4), *[[np.nan] * 3] * 3])


def test_linear_agrees_with_opencv():
    rig = Rig((camera_at((3, 1, 1), (0, 0, 0)), camera_at((-3, -1, -1), (0, 1, 0))))
    _, seen = observe(rig, person(-0.5, 1.5), noise_px=5)
    projections = [np.column_stack([camera.rotation, camera.translation]) for camera in rig]
    expected = cv2.triangulatePoints(*projections, seen[:, 0].T, seen[:, 1].T)
    assert_allclose(Triangulator(rig).linear(seen), (expected[:3] / expected[3]).T, atol=1e-7)


def test_l2_agrees_with_minpack():
    rig = ring(5)
    truth = person(2, 1)
    pixels, seen = observe(rig, truth, noise_px=15)
    seen[:, 4] = np.nan

    def residuals(point, observed):
        return ([camera.project(point) for camera in rig] - observed)[:4].ravel()

    expected = [
        least_squares(residuals, start, method="lm", args=(observed,), ftol=1e-12).x
        for start, observed in zip(truth, pixels, strict=True)
    ]
    assert_allclose(Triangulator(rig).l2(seen), expected, atol=1e-5)
    assert np.abs(Triangulator(rig).linear(seen) - expected).max() > 0.01


@both_methods
def test_the_result_moves_with_the_origin_of_the_calibration(solve):
    rig, shift = ring(3), np.array([500, -200, 30])
    moved = Rig(tuple(replace(c, translation=c.translation - c.rotation @ shift) for c in rig))
    _, seen = observe(rig, person(0, 0), noise_px=10)
    expected = solve(Triangulator(rig), seen) + shift
    assert_allclose(solve(Triangulator(moved), seen), expected, atol=1e-6)


def test_quality_is_the_detectors_score_plus_the_mean_of_the_joints():
    confidence = np.array([[0.9, 0.6, 0], [0.3, 0.3, 0.3]])
    assert_allclose(quality(np.array([0.8, np.nan]), confidence), [1.3, 0.6])


def test_each_joint_takes_the_three_best_views_that_found_it():
    found = np.array([[1, 1, 1, 1, 1], [1, 0, 1, 1, 1], [1, 0, 0, 1, 0]], bool).T[None]
    chosen = best_views(found, np.array([[0.1, 1.9, 1.2, 0.4, 1.5]]), count=3)
    assert [np.flatnonzero(joint).tolist() for joint in chosen[0].T] == [
        [1, 2, 4],
        [2, 3, 4],
        [0, 3],
    ]
