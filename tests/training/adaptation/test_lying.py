import numpy as np
import pytest

from scrubtrack_operators.model.skeleton import COCO_17
from scrubtrack_operators.perception.imaging import Boxes
from scrubtrack_operators.perception.pose import Keypoints
from scrubtrack_operators.training.adaptation.lying import LyingSearch

NOBODY = np.empty((0, 4))
BODY = [20, 10, 100, 30]


def lying(head_x):
    """A grey body with a white head at one end."""
    bgr = np.zeros((90, 160, 3), np.uint8)
    bgr[10:30, 20:100] = 100
    bgr[15, head_x] = 255
    return bgr


class Networks:
    """They box the body any way up, but are sure of its head only if that is at the top."""

    skeleton, searches = COCO_17, 0

    def detect(self, pictures):
        self.searches += 1
        y, x = np.nonzero(pictures[0].bgr[..., 0])
        return [Boxes(np.array([[x.min(), y.min(), x.max() + 1, y.max() + 1]], float), np.ones(1))]

    def __call__(self, pictures, boxes):
        [y], [x] = np.nonzero(pictures[0].bgr[..., 0] == 255)
        [(left, top, right, bottom)] = boxes
        is_upright = bottom - top > right - left and y < (top + bottom) / 2
        return Keypoints(np.full((1, 17, 2), (x, y), float), np.full((1, 17), 0.4 + is_upright / 2))


@pytest.mark.parametrize("head_x", [22, 97])
def test_somebody_who_lies_is_found_once_and_where_they_are(head_x):
    networks = Networks()
    search = LyingSearch(networks.detect, networks)

    for time_s in (0, 1, 2):
        found = search(lying(head_x), time_s, NOBODY)
        assert (found.box.tolist(), found.xy[0, 0].tolist()) == ([BODY], [head_x, 15])
        assert found.score == pytest.approx(0.9)
    assert networks.searches == 2 * 3


def test_somebody_who_was_posed_upright_is_not_found_again():
    networks = Networks()
    search = LyingSearch(networks.detect, networks)

    assert [len(search(lying(22), time_s, np.array([BODY], float))) for time_s in (0, 1)] == [0, 0]
