from dataclasses import replace
from itertools import islice

import numpy as np
import pytest

from scrubtrack_operators.model.camera import Camera
from scrubtrack_operators.simulation.body import BODY
from scrubtrack_operators.simulation.equipment import EQUIPMENT
from scrubtrack_operators.simulation.occupants import PATIENT
from scrubtrack_operators.simulation.raycast import SCENERY, Canvas, Lens, Solids
from scrubtrack_operators.simulation.recording import simulate
from scrubtrack_operators.simulation.renderer import SceneRenderer
from scrubtrack_operators.simulation.room import RoomSettings
from scrubtrack_operators.simulation.shapes import Box, Tube

# At the origin, looking along z.
PINHOLE = Camera(
    "cam",
    (161, 121),
    np.array([[100.0, 0, 80], [0, 100, 60], [0, 0, 1]]),
    np.zeros(5),
    np.eye(3),
    np.zeros(3),
)
ROOM = RoomSettings(seed=3, equipment=True, duration_s=60, fps=0.2)


def drawn(*shapes, camera=PINHOLE):
    """A canvas of (start, end, radius) shapes, each owned by its position in the call."""
    start, end, radius_m = (np.array(column, float) for column in zip(*shapes, strict=True))
    count = len(shapes)
    solids = Solids(
        start, end, radius_m, np.full((count, 3), 200.0), np.zeros(count, bool), np.arange(count)
    )
    canvas = Canvas.blank(camera.size)
    Lens(camera).draw(solids, canvas)
    return canvas


def test_a_ball_has_the_outline_and_the_depth_that_geometry_gives():
    canvas = drawn(((0, 0, 5), (0, 0, 5), 1))
    radius_px = 100 * np.tan(np.arcsin(1 / 5))
    assert (canvas.owner == 0).sum() == pytest.approx(np.pi * radius_px**2, rel=0.02)
    assert canvas.depth_m[60, 80] == pytest.approx(4)
    assert np.isinf(canvas.depth_m[canvas.owner == SCENERY]).all()


def test_every_pixel_of_a_slanted_tube_lies_on_its_surface():
    start, end = np.array([-1, -0.5, 3]), np.array([1, 0.5, 6])
    canvas = drawn((start, end, 0.3))
    y, x = np.nonzero(canvas.owner == 0)
    points = (
        np.column_stack([x - 80, y - 60, np.full(len(x), 100)]) / 100 * canvas.depth_m[y, x, None]
    )
    share = ((points - start) @ (end - start) / np.sum((end - start) ** 2)).clip(0, 1)
    assert {0, 1} <= set(share)
    assert np.linalg.norm(points - start - np.outer(share, end - start), axis=1) == pytest.approx(
        0.3, abs=1e-4
    )


def test_the_nearer_solid_shows_in_whichever_order_they_come():
    wall, ball = ((-1, -1, 4), (0.01, 1, 4.1), 0), ((0, 0, 6), (0, 0, 6), 1)
    one, other = drawn(wall, ball), drawn(ball, wall)
    assert (one.bgr == other.bgr).all()
    assert one.owner[60, [75, 85]].tolist() == [0, 1]
    assert one.depth_m[45, 60] == pytest.approx(4)


def test_a_floor_that_runs_on_behind_the_camera_is_drawn_whole():
    canvas = drawn(((-50, 1, -50), (50, 2, 50), 0), ((0, 0, -3), (0, 0, -3), 1))
    assert (canvas.owner[63:] == 0).all()
    assert (canvas.owner[:61] == SCENERY).all()


def test_the_lens_distorts_as_the_calibration_says():
    camera, point = replace(PINHOLE, distortions=np.array([-0.2, 0.04, 0, 0, 0])), (3.0, 2.0, 4.0)
    y, x = np.nonzero(drawn((point, point, 0.2), camera=camera).owner == 0)
    assert (x.mean(), y.mean()) == pytest.approx(camera.project(np.array([point]))[0], abs=0.3)
    assert PINHOLE.project(np.array([point]))[0, 0] - x.mean() > 8


def test_a_tube_hides_only_what_is_behind_it():
    pole = Tube((0, 0, 0), (0, 0, 3), 0.1)
    points = np.array([[2, 0, 1], [2, 0.15, 1], [2, 0.3, 1], [-1, 0, 1], [2, 0, 6]])
    assert pole.hides(points, np.array([-2, 0, 1])).tolist() == [True, True, False, False, False]


def test_the_picture_and_the_keypoint_simulator_agree_on_what_equipment_hides():
    recording = simulate(ROOM)
    hidden, shown = [], []
    for camera in recording.true_rig:
        for shot in SceneRenderer(recording, 320).shots(camera.name):
            staff = shot.xyz[PATIENT + 1 :]
            hidden.append(np.any([part.hides(staff, camera.centre) for part in EQUIPMENT], axis=0))
            shown.append(shot.visible_joints()[PATIENT + 1 :])
    hidden, shown = np.array(hidden), np.array(shown)
    assert hidden.mean() > 0.03
    assert shown[hidden].mean() < 0.1
    assert shown[~hidden].mean() > 0.5


def test_staff_keep_clear_of_the_equipment():
    bodies = simulate(ROOM.model_copy(update={"duration_s": 300})).occupants.at(
        np.arange(0, 300, 0.2)
    )
    spines = bodies.xyz[:, PATIENT + 1 :, BODY.index("stomach", "torso")].reshape(-1, 3)
    spines = spines[np.isfinite(spines[:, 0])]
    for part in EQUIPMENT:
        if isinstance(part, Box):
            nearest = spines.clip(part.low, part.high)
            assert np.linalg.norm(spines - nearest, axis=1).min() > 0.03
        else:
            assert np.linalg.norm(spines - part.start, axis=1).min() > part.radius_m


def test_equal_settings_give_equal_pictures_and_another_seed_other_ones():
    def picture(settings):
        return next(islice(SceneRenderer(simulate(settings), 160).shots("cam2"), 2, None)).bgr

    assert (picture(ROOM) == picture(ROOM)).all()
    assert (picture(ROOM) != picture(ROOM.model_copy(update={"seed": 4}))).mean() > 0.5


def test_gowns_and_dim_light_change_the_pictures_and_not_the_people():
    recording = simulate(ROOM)
    plain, gowned, dim = (
        list(islice(SceneRenderer(recording, 320, **options).shots("cam1"), 3))[-1]
        for options in ({}, {"gowns": True}, {"light": 0.5})
    )
    np.testing.assert_array_equal(gowned.xyz, plain.xyz)
    bare, covered = (shot.canvas.owner >= PATIENT for shot in (plain, gowned))
    assert 1.05 * bare.sum() < covered.sum() < 1.6 * bare.sum()
    assert dim.bgr.mean() == pytest.approx(plain.bgr.mean() / 2, rel=0.02)
