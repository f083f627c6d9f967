import numpy as np
import pytest

from scrubtrack_operators.perception.codecs.heatmaps import find_peaks


def gaussians(centres, height=0.8):
    y, x = np.mgrid[:64, :48]
    maps = [height * np.exp(-((x - cx) ** 2 + (y - cy) ** 2) / 8) for cx, cy in centres]
    return np.array([maps], np.float32)


@pytest.mark.parametrize(
    ("decoding", "kernel", "error_cells"),
    [("quarter", 11, 0.25), ("dark", 1, 0.001), ("dark", 3, 0.01), ("udp", 11, 0.01)],
)
def test_a_gaussian_is_found_between_cells(decoding, kernel, error_cells):
    centres = np.random.default_rng(0).uniform(10, 38, (40, 2))
    peaks, _ = find_peaks(gaussians(centres), decoding, kernel)
    assert np.abs(peaks[0] - centres).max() <= error_cells


@pytest.mark.parametrize("decoding", ["quarter", "dark"])
def test_a_peak_in_a_corner_stays_there(decoding):
    peaks, confidence = find_peaks(gaussians([(0, 0), (47, 63)], height=1.3), decoding, 11)
    assert peaks.tolist() == [[[0, 0], [47, 63]]]
    assert confidence.tolist() == [[1, 1]]


@pytest.mark.parametrize("value", [0, -0.1, np.nan])
def test_an_empty_map_has_no_joint(value):
    peaks, confidence = find_peaks(np.full((1, 1, 64, 48), value, np.float32), "dark", 3)
    assert np.isnan(peaks).all()
    assert confidence.tolist() == [[0]]


def test_noise_never_throws_a_joint_far_from_its_highest_cell():
    noise = np.random.default_rng(0).random((30, 17, 64, 48), np.float32)
    highest = np.unravel_index(noise.reshape(30, 17, -1).argmax(axis=2), (64, 48))
    peaks, _ = find_peaks(noise, "dark", 11)
    assert np.abs(peaks - np.stack(highest[::-1], axis=2)).max() <= 2
