"""Which parts of the floor a rig sees."""

import numpy as np

from scrubtrack_operators.model.camera import Camera, Rig
from scrubtrack_operators.visualization.rig import floor_coverage


def looking_down(name, x_m):
    """From 2 m, it sees about 1 m to either side. Its lens folds what is 3.2 m off back in."""
    matrix, down = np.array([[100.0, 0, 50], [0, 100, 50], [0, 0, 1]]), np.diag([1.0, -1, -1])
    return Camera(name, (100, 100), matrix, np.array([-0.3, 0, 0, 0]), down, -down @ [x_m, 0, 2])


def test_cameras_are_counted_where_their_pictures_overlap_and_not_where_a_lens_folds():
    rig = Rig((looking_down("left", 0), looking_down("right", 1.5)))
    points = np.array([[x_m, 0, 0] for x_m in (-3.4, -0.5, 0.75, 2.0, 2.9)])

    assert floor_coverage(rig, points).tolist() == [0, 1, 2, 1, 0]
