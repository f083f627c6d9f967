import numpy as np
import pytest

from scrubtrack_operators.perception.depth import surface_m

# Down a figure of 200 px, so that each joint's window has a radius of 7 px.
JOINTS = np.array([[[100.0, y] for y in (20, 70, 120, 170, 220)]])
SURE = np.ones(JOINTS.shape[:2])


def figure(width_px=30):
    depth_m = np.full((240, 200), 6, np.float32)
    depth_m[:, 100 - width_px // 2 : 100 + width_px // 2] = 3
    return depth_m


def test_a_keypoint_that_just_misses_its_limb_does_not_get_the_wall():
    xy = JOINTS.copy()
    xy[0, 2, 0] += 8
    assert figure(10)[120, 108] == 6
    assert surface_m(figure(10), xy, SURE).tolist() == [[3] * 5]


def test_an_occluder_beside_a_keypoint_is_passed_over_and_one_that_covers_it_is_reported():
    depth_m = figure()
    depth_m[110:130, :102] = depth_m[160:180] = 1.5
    assert surface_m(depth_m, JOINTS, SURE).tolist() == [[3, 3, 3, 1.5, 3]]


def test_depth_in_one_pixel_of_six_is_enough():
    depth_m = figure()
    depth_m[np.random.default_rng(0).random(depth_m.shape) > 1 / 6] = 0
    assert surface_m(depth_m, JOINTS, SURE).tolist() == [[3] * 5]


def test_a_hole_a_lost_joint_and_one_outside_the_picture_have_no_depth():
    depth_m, xy = figure(), JOINTS.copy()
    depth_m[:40], xy[0, 1], xy[0, 4, 1] = 0, np.nan, 260
    expected = [np.nan, np.nan, 3, 3, np.nan]
    assert surface_m(depth_m, xy, SURE)[0] == pytest.approx(expected, nan_ok=True)
    assert np.isnan(surface_m(depth_m, np.full_like(xy, np.nan), 0 * SURE)).all()
