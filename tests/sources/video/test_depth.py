from dataclasses import replace

import cv2
import numpy as np
import pytest

from scrubtrack_operators.model.depth import depth_of, in_metres
from scrubtrack_operators.sources.sync.camera_timeline import Placement
from scrubtrack_operators.sources.sync.registered import Overlay, Registered
from scrubtrack_operators.sources.video.depth import DepthClip
from scrubtrack_operators.sources.video.images import Images


class Folder:
    """A local one, whose files open as storage's do."""

    def __init__(self, path):
        self.path, self.name = path, path.name

    def __truediv__(self, name):
        return Folder(self.path / name)

    def open(self):
        return self.path.open("rb")


def images(folder, picture):
    folder.mkdir()
    cv2.imwrite(str(folder / "0.png"), picture)
    return Images.probe(Folder(folder), ["0.png"])


def test_nought_and_the_largest_value_are_both_holes():
    assert in_metres(np.uint16([[0, 1500, 65535]])).tolist() == [[0, 1.5, 0]]


@pytest.mark.parametrize("stored_upright", [False, True])
def test_depth_stands_as_its_tagged_colour_does(tmp_path, stored_upright):
    corner = np.zeros((30, 40), np.uint8)
    corner[:10, :10] = 200
    colour = replace(images(tmp_path / "colour", corner), size=(30, 40), turns=1)
    depth_mm = 10 * (np.rot90(corner) if stored_upright else corner).astype(np.uint16)
    depth = DepthClip(images(tmp_path / "depth", depth_mm))
    overlay = Overlay.of(depth, Placement(0), colour, "depth")
    [(_, picture)] = Registered(colour, (overlay,)).pictures()
    assert ((depth_of(picture) == 2) == (picture.bgr[..., 0] == 200)).all()
