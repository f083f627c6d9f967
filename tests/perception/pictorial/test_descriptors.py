import numpy as np
import pytest

from scrubtrack_operators.perception.pictorial.cells import LENGTHS, Grid
from scrubtrack_operators.perception.pictorial.descriptors import (
    describe,
    dhog,
    hdd,
    honv,
    ihog,
    l2_hys,
)
from scrubtrack_operators.perception.pictorial.pyramid import Pyramid

Y, X = np.mgrid[-21:21, -21:21].astype(np.float32) + 0.5
MIDDLE = 3, 3


def plane_m(rise_m, towards_deg, depth_m=2.0):
    """A surface that recedes by `rise_m` a pixel. 0° is to the right, and 90° downwards."""
    angle = np.radians(towards_deg)
    return (depth_m + rise_m * (X * np.cos(angle) + Y * np.sin(angle))).astype(np.float32)


def used(histogram):
    return np.flatnonzero(histogram).tolist()


def test_l2_hys_clips_a_peak_and_keeps_unit_length():
    histogram = np.array([96, *[7] * 16], np.float32)  # of length 100

    expected = np.array([0.2, *[0.07] * 16])
    assert l2_hys(histogram, 1e-3) == pytest.approx(expected / np.linalg.norm(expected))
    assert not l2_hys(0 * histogram, 1e-3).any()


@pytest.mark.parametrize("sector", [0, 2, 9, 13, 17])
def test_hog_finds_the_direction_of_a_ramp_in_depth_and_in_colour(sector):
    depth_m = plane_m(0.05, 20 * sector)
    bgr = np.dstack([100 + Y, 100 * depth_m - 75, 100 - X]).round().clip(0, 255).astype(np.uint8)

    for cell in (dhog(depth_m)[MIDDLE], ihog(bgr)[MIDDLE]):
        assert sorted(np.argsort(cell)[-2:]) == [sector, 18 + sector % 9]
    # Four equal cells make a block, and each has two equal bins.
    assert dhog(depth_m)[MIDDLE][sector] == pytest.approx(0.5**0.5, abs=1e-3)


def test_ihog_is_nearly_the_same_in_dim_light():
    bgr = np.random.default_rng(0).integers(0, 60, (42, 42, 3), np.uint8)

    assert ihog(bgr) == pytest.approx(ihog(4 * bgr), abs=1e-3)


@pytest.mark.parametrize(("zenith_deg", "azimuth_deg"), [(7, 0), (37, 90), (52, 225), (80, 350)])
def test_honv_puts_a_tilted_plane_in_the_bin_of_its_normal(zenith_deg, azimuth_deg):
    cell = honv(plane_m(0.01 * np.tan(np.radians(zenith_deg)), azimuth_deg))[MIDDLE]

    assert used(cell) == [zenith_deg // 15 * 8 + round(azimuth_deg / 45) % 8]


def test_hdd_gives_the_levels_of_a_ramp_worked_out_by_hand():
    # 6 mm a pixel at 2 m: the ends of a kernel differ by 0.006, 0.018 and 0.042 of the depth.
    cell = hdd(plane_m(0.006, 0))[MIDDLE].reshape(3, 4, 10)

    for scale, level in enumerate((6, 7, 8)):
        across, falling, down, rising = map(used, cell[scale])
        assert (across, falling, rising) == ([level], [level], [9 - level])
        assert set(down) <= {4, 5}


def test_hdd_counts_the_pixels_beside_a_step():
    cell = hdd(np.where(X < 0, 2, 3).astype(np.float32))[MIDDLE].reshape(3, 4, 10)

    assert used(cell[0, 0]) == [5, 9]
    assert used(cell[0, 2]) == [5]
    assert used(cell[2, 0]) == [9]


def test_hdd_is_the_same_for_a_scene_twice_as_large_and_as_far():
    scene_m = 2 + np.random.default_rng(0).random((42, 42), np.float32)

    assert np.array_equal(hdd(scene_m), hdd(2 * scene_m))
    assert not np.array_equal(hdd(scene_m), hdd(2 + scene_m))


@pytest.mark.parametrize("descriptor", [dhog, honv, hdd])
def test_holes_cast_no_votes(descriptor):
    whole_m = plane_m(0.0002, 20)
    holed_m = whole_m.copy()
    holed_m[20, 20] = np.nan

    assert used(descriptor(holed_m)[MIDDLE]) == used(descriptor(whole_m)[MIDDLE])
    assert not descriptor(np.full_like(whole_m, np.nan)).any()


@pytest.mark.parametrize("pitch_px", [2.5, 6, 11, 30])
def test_resampling_keeps_positions_and_never_blends_a_hole_in(pitch_px):
    y, x = np.mgrid[:201, :301].astype(np.float32)
    grid = Grid((150, 100), pitch_px, (2, 3), turn_rad=0.3, mirrored=True)
    wall_m = np.where(x < 150, 2, 0).astype(np.float32)

    ramp_m, edge_m = (Pyramid(None, each).depth_m(grid) for each in (1 + x + 2 * y, wall_m))

    middles = grid.to_picture(np.indices((2, 3))[::-1].transpose(1, 2, 0))
    assert ramp_m.reshape(2, 6, 3, 6).mean(axis=(1, 3)) == pytest.approx(1 + middles @ [1, 2], 1e-3)
    assert grid.to_cells(middles)[1, 2] == pytest.approx([2, 1])
    assert 0.3 < np.isnan(edge_m).mean() < 0.7
    assert edge_m[~np.isnan(edge_m)] == pytest.approx(2)


def test_joined_descriptors_lie_side_by_side():
    rng = np.random.default_rng(0)
    pyramid = Pyramid(rng.integers(0, 255, (40, 50, 3), np.uint8), 1 + rng.random((40, 50)))
    grid = Grid((25, 20), 5, (4, 5))

    alone = [describe(pyramid, grid, [name]) for name in LENGTHS]

    assert [each.shape for each in alone] == [(4, 5, length) for length in LENGTHS.values()]
    assert np.array_equal(describe(pyramid, grid, list(LENGTHS)), np.dstack(alone))
