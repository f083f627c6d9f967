import numpy as np
import pytest

from scrubtrack_operators.model.detections import Detections
from scrubtrack_operators.model.errors import UserError
from scrubtrack_operators.model.poses import Poses
from scrubtrack_operators.model.scene import Floor
from scrubtrack_operators.sources.text import validate
from scrubtrack_operators.survey.room.bounds import Bounds
from scrubtrack_operators.survey.room.masks import Masks
from scrubtrack_operators.survey.room.settings import RoomLimits

SQUARE = [[0, 0], [10, 0], [10, 10], [0, 10]]
INSIDE, OUTSIDE, UNSEEN = (5, 5), (15, 5), (np.nan, np.nan)


def detections(camera, xy):
    xy, rows = np.array(xy, np.float32), np.zeros(len(xy))
    confidence = np.isfinite(xy[..., 0]).astype(np.float32)
    return Detections(np.array(camera), rows, rows, rows, np.zeros((len(xy), 4)), xy, confidence)


def poses(frame, person, places):
    xyz = np.repeat(np.array(places, np.float32)[:, None], 3, axis=1)
    xyz[:, 0] = np.nan
    joints = np.ones(xyz.shape[:2])
    return Poses(np.array(frame), np.array(frame), np.array(person), xyz, joints, joints, joints)


def test_a_mask_hides_whoever_is_mostly_under_it_in_its_own_camera():
    found = detections(
        [1, 1, 1, 0],
        [
            [INSIDE, INSIDE, OUTSIDE],
            [INSIDE, OUTSIDE, OUTSIDE],
            [INSIDE, UNSEEN, UNSEEN],
            [INSIDE, INSIDE, INSIDE],
        ],
    )

    hidden = Masks(RoomLimits(masks={"b": [SQUARE]}), ("a", "b")).hide(found)

    assert hidden.tolist() == [True, False, True, False]


def test_bounds_lie_in_the_floor_frame_and_people_are_numbered_without_holes():
    y_is_down = Floor(np.array([0.0, -1, 0]), 0, measured=True)  # so the floor's y is the world's z
    bounds = Bounds(RoomLimits(bounds_m=SQUARE), y_is_down)

    first = bounds.step(poses([0, 0], [0, 1], [(5, -1, -5), (5, -1, 5)]))
    second = bounds.step(poses([1, 1], [0, 1], [(2, -1, 1), (6, -1, 5)]))
    third = bounds.step(poses([2], [0], [(11, -1, 1)]))

    assert (first.person.tolist(), first.xyz[:, 1, 0].tolist()) == ([0], [5])
    assert (second.person.tolist(), second.xyz[:, 1, 0].tolist()) == ([0, 1], [6, 2])
    assert (len(third), bounds.dropped) == (0, 2)


@pytest.mark.parametrize(
    ("values", "words"),
    [
        ({"bounds_m": [[0, 0], [1, 1], [1, 0], [0, 1]]}, "crosses itself"),
        ({"bounds_m": [[0, 0], [1, 1]]}, "`bounds_m` is wrong"),
        ({"bounds_m": [[0, 0], [1, 1], [np.inf, 0]]}, "finite"),
        ({"masks": {"cam1": SQUARE}}, "masks.cam1"),
    ],
)
def test_a_bad_polygon_is_refused_with_its_file(values, words):
    with pytest.raises(UserError, match=f"scrubtrack.toml.*{words}"):
        validate(RoomLimits, values, "scrubtrack.toml")
