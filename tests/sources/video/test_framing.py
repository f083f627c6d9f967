from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest

from scrubtrack_operators.model.detections import Detections
from scrubtrack_operators.model.errors import UserError
from scrubtrack_operators.sources.video.framing import Framing, framings


def fits(size, calibrated, turns=0, upright=None):
    clip, camera = (
        SimpleNamespace(size=size, turns=turns),
        SimpleNamespace(size=calibrated, name=""),
    )
    return [(each.turns, each.scale) for each in framings(clip, camera, "a.mp4", upright)]


@pytest.mark.parametrize(
    ("size", "calibrated", "scale"),
    [
        ((1920, 1088), (1920, 1080), 1),
        ((1080, 1920), (1088, 1920), 1),
        ((1280, 720), (1920, 1080), 1.5),
        ((1280, 720), (1920, 1088), 1.5),
        ((960, 544), (1920, 1080), 2),
        ((854, 480), (1920, 1080), 2.25),
    ],
)
def test_another_size_is_scaled_and_padding_is_ignored(size, calibrated, scale):
    assert fits(size, calibrated) == [(0, pytest.approx(scale, abs=0.002))]


@pytest.mark.parametrize("size", [(1440, 1080), (1080, 1920), (1920, 1074), (704, 576)])
def test_another_shape_is_refused(size):
    with pytest.raises(UserError, match=f"a.mp4 is {size[0]}×{size[1]}, but"):
        fits(size, (1920, 1080))


def test_the_shape_tells_how_a_quarter_turned_camera_was_calibrated():
    assert fits((480, 640), (480, 640), turns=1) == [(0, 1)]
    assert fits((480, 640), (640, 480), turns=1) == [(1, 1)]
    assert fits((640, 480), (640, 480), turns=2) == [(0, 1), (2, 1)]
    assert fits((640, 480), (640, 480), turns=2, upright=False) == [(2, 1)]


@pytest.mark.parametrize("turns", range(4))
def test_a_pixel_goes_where_numpy_turns_and_enlarges_it(turns):
    upright = np.zeros((6, 10))
    upright[1, 7] = 1
    rows, columns = np.nonzero(np.kron(np.rot90(upright, -turns), np.ones((3, 3))))
    box = np.array([[7, 1, 8, 2]], np.float32)
    found = replace(Detections.empty(1), xy=np.array([[[7, 1]]], np.float32), box=box)
    framing = Framing((10, 6), turns, 3.0)

    moved = framing.to_calibration(found)

    assert moved.xy.tolist() == [[[columns.mean(), rows.mean()]]]
    assert moved.box.tolist() == [[columns.min(), rows.min(), columns.max() + 1, rows.max() + 1]]
    assert framing.boxes_in_picture(moved.box).tolist() == box.tolist()
