import numpy as np
import pytest

from scrubtrack_operators.simulation.depth_sensor import sense
from scrubtrack_operators.simulation.lighting import light_levels
from scrubtrack_operators.simulation.recording import simulate
from scrubtrack_operators.simulation.renderer import SceneRenderer
from scrubtrack_operators.simulation.room import RoomSettings

FOCAL_PX = 300


def sensed(true_m):
    true_m = np.broadcast_to(true_m, (120, 160)).astype(np.float32)
    return sense(true_m, FOCAL_PX, np.random.default_rng(0))


def test_noise_has_no_bias_and_grows_with_range():
    near, far = (depth[depth > 0] for depth in (sensed(2), sensed(6)))
    assert (near.mean(), far.mean()) == pytest.approx((2, 6), abs=0.004)
    assert 0.002 < near.std() < 0.008
    assert far.std() > 5 * near.std()


@pytest.mark.parametrize("true_m", [0.2, 9, np.inf])
def test_what_is_out_of_range_is_a_hole(true_m):
    assert not sensed(true_m).any()


def test_an_outline_is_ragged_and_no_pixel_lies_between_its_two_surfaces():
    depth_m = sensed(np.where(np.arange(160) < 80, 2, 4))
    assert (depth_m[:, 79:81] == 0).mean() > 0.3 > 0.03 > (depth_m[:, :79] == 0).mean()
    assert not ((depth_m > 2.1) & (depth_m < 3.9)).any()


@pytest.mark.parametrize(("angle_deg", "read"), [(60, True), (85, False)])
def test_a_wall_is_lost_at_a_grazing_angle(angle_deg, read):
    across = (np.arange(160) - 80).clip(-8, 8) / FOCAL_PX
    depth_m = sensed(2 / (1 - across * np.tan(np.radians(angle_deg))))
    assert ((depth_m[:, 78:83] > 0).mean() > 0.5) == read


def test_the_lights_are_down_for_about_half_of_the_time():
    level = light_levels(np.arange(0, 3000, 0.5), np.random.default_rng(0))
    assert 0.3 < (level < 0.3).mean() < 0.6
    assert level.max() == 1


def test_the_light_changes_the_colour_of_every_camera_alike_and_no_depth():
    recording = simulate(RoomSettings(cameras=2, duration_s=60, fps=0.1))
    steady, first = (
        list(SceneRenderer(recording, 160, dims).shots("cam1")) for dims in (False, True)
    )
    second = SceneRenderer(recording, 160, changing_light=True).shots("cam2")
    assert [shot.light for shot in first] == [shot.light for shot in second]
    assert min(shot.light for shot in first) < 0.3
    for lit, dimmed in zip(steady, first, strict=True):
        assert dimmed.bgr.mean() == pytest.approx(dimmed.light * lit.bgr.mean(), abs=1)
        assert (dimmed.depth_m == lit.depth_m).all()
