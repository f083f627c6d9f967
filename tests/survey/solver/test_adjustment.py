"""The bundle adjustment, on points whose cameras and clocks are known."""

from dataclasses import replace

import numpy as np
import pytest

from scrubtrack_operators.survey.cameras.corrections import Lag, angle_deg
from scrubtrack_operators.survey.cameras.similarity import Similarity
from scrubtrack_operators.survey.solver.accuracy import accuracy_of
from scrubtrack_operators.survey.solver.adjustment import ImagePoints, Prior, Spread, adjust, moved
from tests.survey.rooms import room

ROUGH = Spread(turn_deg=2, shift_m=0.1, zoom=0.05, barrel=0.03)
WIDE = Spread(turn_deg=20, shift_m=1, zoom=0.5, barrel=0.3)


def cameras(fisheye=False):
    rig = room(duration_s=1).true_rig
    return [replace(c, fisheye=True, distortions=np.zeros(4)) if fisheye else c for c in rig]


def film(true, rng, count=300, noise_px=0.0, velocity=0, lags_s=(0, 0, 0, 0)):
    xyz = rng.uniform([-2, -1.5, 0], [2, 1.5, 1.8], (count, 3))
    xy = np.stack([c.project(xyz + velocity * s) for c, s in zip(true, lags_s, strict=True)], 1)
    xy[((xy < 0) | (xy > true[0].size)).any(axis=2)] = np.nan
    moves = np.stack([c.project(xyz + velocity / 100) - c.project(xyz) for c in true], 1) * 100
    return ImagePoints(xy + rng.normal(0, noise_px, xy.shape), np.ones(count), velocity=moves)


def errors(found, true):
    pairs = list(zip(map(Similarity.between(found, true).camera, found), true, strict=True))
    turn_deg = [angle_deg(one.rotation, other.rotation) for one, other in pairs]
    return np.array([turn_deg, [np.linalg.norm(one.centre - other.centre) for one, other in pairs]])


@pytest.mark.parametrize("fisheye", [False, True])
def test_poses_and_lenses_are_recovered_in_spite_of_wrong_points(fisheye):
    true, rng = cameras(fisheye), np.random.default_rng(0)
    points = film(true, rng)
    points.xy[:30, 1] += rng.normal(0, 60, (30, 2))
    start = [moved(camera, rng.normal(0, ROUGH.array())) for camera in true]

    found = adjust(start, points, Prior.about(start, WIDE), 15).cameras

    assert (errors(found, true).max(axis=1) < [0.02, 0.002]).all()
    assert [c.matrix[0, 0] for c in found] == pytest.approx([c.matrix[0, 0] for c in true], abs=1)


def test_a_clock_is_found_between_frames_and_held_cameras_stay():
    true, rng = cameras(), np.random.default_rng(1)
    points = film(
        true, rng, noise_px=1, velocity=rng.normal(0, 0.7, (300, 3)), lags_s=(0, 0, 0.03, 0)
    )
    prior = Prior.about(true, Spread())
    prior.spread[2] = Spread(lag_s=1).array()

    adjusted = adjust(true, points, prior, 6)

    assert adjusted.clocks_s[:, 0] == pytest.approx([0, 0, 0.03, 0], abs=0.002)
    assert adjusted.cameras[0] is true[0]


def test_the_stated_uncertainty_is_the_scatter_of_repeated_solutions():
    true, rng, found, stated = cameras(), np.random.default_rng(2), [], []
    for _ in range(12):
        adjusted = adjust(true, film(true, rng, noise_px=2), Prior.about(true, WIDE), 5)
        found.append(errors(adjusted.cameras, true))
        stated += [(own.turn_sigma_deg, own.position_sigma_m) for own in accuracy_of(adjusted)]

    scatter = np.sqrt(np.mean(np.square(found), axis=(0, 2)))
    assert scatter == pytest.approx(np.mean(stated, axis=0), rel=0.5)


def test_clocks_are_chained_and_undone():
    one, other, time_s = Lag(4, 0.16), Lag(-600, -0.04), np.array([0.0, 70, 3000])

    assert one.after(other).stamp_s(time_s) == pytest.approx(one.stamp_s(other.stamp_s(time_s)))
    assert one.inverse().stamp_s(time_s) == pytest.approx(one.true_s(time_s))
