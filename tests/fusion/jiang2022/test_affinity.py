import cv2
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from scrubtrack_operators.fusion.jiang2022.affinity import (
    Affinity,
    epipolar_distance,
    essential_matrices,
    falloff,
    fuse,
    matched_earlier,
)
from scrubtrack_operators.fusion.jiang2022.rays import DetectionRays
from scrubtrack_operators.fusion.jiang2022.settings import Jiang2022Settings
from scrubtrack_operators.model.camera import Rig
from scrubtrack_operators.model.detections import NO_TRACK
from tests.fusion.jiang2022.stage import camera_at, person, ring

# Side by side and parallel, so that each epipolar line is a row of the other picture.
STEREO = Rig((camera_at((0, 0, 1), (0, 5, 1)), camera_at((1, 0, 1), (1, 5, 1))))
BOTH = np.array([0, 1])


def stereo_poses(*drops):
    """A pose in each camera, with the second's joints lower by `drops`."""
    first = np.column_stack([np.full(len(drops), 0.2), np.linspace(-0.2, 0.2, len(drops))])
    return np.array([first, first + np.column_stack([np.full(len(drops), -0.3), drops])])


def test_epipolar_distance_between_parallel_cameras_is_the_mean_difference_of_rows():
    joints = stereo_poses(0.01, -0.02, 0.06, np.nan)
    distance = epipolar_distance(joints, BOTH, essential_matrices(STEREO))
    assert_allclose(distance, [[np.nan, 0.03], [0.03, np.nan]])


def test_two_shared_joints_give_no_distance():
    joints = stereo_poses(0, 0, np.nan, np.nan)
    assert np.isnan(epipolar_distance(joints, BOTH, essential_matrices(STEREO))).all()


def test_epipolar_distance_agrees_with_opencv_on_a_matrix_fitted_to_points():
    rig = ring(2)
    cloud = np.random.default_rng(0).uniform(-1, 1, (40, 3))
    fitted, _ = cv2.findFundamentalMat(*(c.normalise(c.project(cloud)) for c in rig), cv2.FM_8POINT)
    a, b = (c.normalise(c.project(person(x, 0))) for c, x in zip(rig, (0, 0.7), strict=True))

    def to_lines(points, others, image):
        lines = cv2.computeCorrespondEpilines(others, image, fitted).reshape(-1, 3)
        return np.abs((points * lines[:, :2]).sum(axis=1) + lines[:, 2]).mean()

    distance = epipolar_distance(np.array([a, b]), BOTH, essential_matrices(rig))
    assert distance[0, 1] == pytest.approx((to_lines(a, b, 2) + to_lines(b, a, 1)) / 2, rel=1e-4)


def test_affinity_is_the_logistic_function_of_the_normalised_distance():
    distance = np.array([2, 2 - np.log(3) / 2, 2 + np.log(9) / 2, np.nan])
    assert_allclose(falloff(distance, midpoint=2, width=0.5), [0.5, 0.75, 0.1, 0])


def test_an_earlier_match_links_identities_of_its_own_cameras_only():
    earlier = np.array([[7, 3, NO_TRACK]])
    camera, track = np.array([(0, 7), (0, 3), (1, 3), (1, 7), (2, NO_TRACK)]).T
    linked = matched_earlier(camera, track, earlier)
    assert np.argwhere(np.triu(linked, 1)).tolist() == [[0, 2]]
    assert_array_equal(linked, linked.T)


def test_affinities_fuse_as_a_weighted_root_mean_square():
    fused = fuse(np.array([True, False]), np.array([0.5, 0.5]), geometry_weight=0.64)
    assert_allclose(fused, [np.sqrt(0.36 + 0.16), 0.4])


@pytest.mark.parametrize(
    ("matching", "distance_deg", "expected"),
    [
        ("geometry", 2, 0.5),
        ("appearance", 30, 0.75),
        ("geometry+appearance", 2, np.sqrt(0.5 * 0.75)),
        ("geometry+tracking", 2, np.sqrt(0.36 + 0.64 * 0.25)),
        ("geometry+tracking", 3.9, 0.6),
        ("geometry+tracking", 4.1, 0),
    ],
)
def test_each_way_of_matching_weighs_its_own_cues(matching, distance_deg, expected):
    settings = Jiang2022Settings(
        matching=matching,
        epipolar_midpoint_deg=2,
        epipolar_width_deg=0.1,
        epipolar_gate_deg=4,
        appearance_midpoint=np.sqrt(2) + 0.1 * np.log(3),
        appearance_width=0.1,
        geometry_weight=0.64,
    )
    joints = stereo_poses(*np.radians([distance_deg] * 3))
    track = np.array([5, 8])
    seen = DetectionRays(BOTH, track, joints, joints, np.ones((2, 3)), np.ones(2), np.eye(2))
    affinity = Affinity(STEREO, settings)
    affinity.remember(track[None])
    assert_allclose(affinity(seen), [[0, expected], [expected, 0]], atol=1e-6)
