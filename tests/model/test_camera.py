import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from scrubtrack_operators.model.camera import Camera
from scrubtrack_operators.model.scene import Floor

MATRIX = np.array([[1000.0, 0, 960], [0, 1000, 540], [0, 0, 1]])
LENSES = {
    "wide": ([-0.25, 0.07, 0.001, -0.002, 0.0], False),
    "rational": ([0.5, -2.6, 0.0007, -0.0003, 1.5, 0.4, -2.4, 1.4], False),
    "fisheye": ([0.05, -0.01, 0.002, 0.0], True),
}
unit = st.floats(-1, 1)


def test_a_point_projects_where_the_formula_puts_it():
    barrel = np.array([-0.1, 0, 0, 0])
    camera = Camera("c", (1920, 1080), MATRIX, barrel, np.eye(3), np.array([0, 0, 2.0]))

    ahead, behind, missing = camera.project(np.array([[1.0, 0, 0], [0, 0, -3], [np.nan] * 3]))

    assert ahead == pytest.approx([960 + 1000 * 0.5 * (1 - 0.1 * 0.25), 540])
    assert np.isnan([behind, missing]).all()


@pytest.mark.parametrize("lens", LENSES)
@given(st.tuples(unit, unit), st.tuples(unit, unit, unit))
def test_the_ray_of_a_projected_point_passes_through_it(lens, across, turn):
    terms, fisheye = LENSES[lens]
    rotation, translation = Rotation.from_rotvec(turn).as_matrix(), np.array([0.3, -1, 2])
    camera = Camera("c", (1920, 1080), MATRIX, np.array(terms), rotation, translation, fisheye)
    point = rotation.T @ (3 * np.array([0.9 * across[0], 0.5 * across[1], 1]) - translation)

    [ray] = camera.rays(camera.project(point[None]))

    assert np.linalg.norm(np.cross(ray, point - camera.centre)) < 1e-3
    assert ray @ (point - camera.centre) > 0


@given(st.tuples(unit, unit, unit), unit)
def test_the_floor_frame_is_right_handed_with_height_as_z(turn, level_m):
    up = Rotation.from_rotvec(3 * np.array(turn)).apply([0, 0, 1.0])
    floor = Floor(up, level_m, measured=True)

    assert floor.axes @ floor.axes.T == pytest.approx(np.eye(3), abs=1e-9)
    assert np.linalg.det(floor.axes) == pytest.approx(1)
    assert floor.to_floor((level_m + 1.7) * up) == pytest.approx([0, 0, 1.7], abs=1e-9)
