import json
import pickle

import numpy as np
import pytest

from scrubtrack_operators.model.detections import NO_TRACK
from scrubtrack_operators.perception.settings import PerceptionSettings
from scrubtrack_operators.perception.tracker import BoxTracker

SETTINGS = PerceptionSettings()
LEFT, RIGHT = np.array([100.0, 50, 200, 350]), np.array([400.0, 60, 500, 340])


def see(tracker, time_s, *boxes, score=0.9):
    return tracker.update(np.reshape(boxes, (-1, 4)), np.full(len(boxes), score), time_s).tolist()


def following_left(fps=25):
    tracker = BoxTracker(SETTINGS)
    for frame in range(-4, 1):
        see(tracker, frame / fps, LEFT)
    return tracker


def crowd(seed, frames=120):
    """Boxes that wander, flicker and change places in the list, at uneven times."""
    random = np.random.default_rng(seed)
    corner, time_s = random.uniform(0, 600, (6, 2)), 0.0
    for _ in range(frames):
        corner += random.normal(0, 8, corner.shape)
        time_s += random.choice([0.04, 0.08, 0.6])
        seen = random.permutation(6)[: random.integers(0, 7)]
        boxes = np.hstack([corner, corner + np.array([80, 200])])[seen].astype(np.float32)
        yield boxes, random.uniform(0.2, 1, len(seen)), time_s


def test_identities_come_from_the_second_picture_in_the_order_of_the_boxes():
    tracker = BoxTracker(SETTINGS)
    assert see(tracker, 0.0, LEFT, RIGHT) == [NO_TRACK, NO_TRACK]
    assert see(tracker, 0.1, LEFT, RIGHT) == [0, 1]
    assert see(tracker, 0.2, RIGHT, LEFT) == [1, 0]


def test_a_poor_box_continues_a_track_but_starts_none():
    tracker = following_left()
    for frame in (1, 2, 3):
        assert see(tracker, frame / 25, RIGHT, LEFT, score=0.25) == [NO_TRACK, 0]


@pytest.mark.parametrize("fps", [5, 25, 120])
@pytest.mark.parametrize(("hidden_s", "identity"), [(0.8, 0), (1.4, NO_TRACK)])
def test_a_lost_track_waits_a_second_at_any_frame_rate(fps, hidden_s, identity):
    tracker, frames = following_left(fps), round(hidden_s * fps)
    for frame in range(1, frames):
        see(tracker, frame / fps)
    assert see(tracker, frames / fps, LEFT) == [identity]


@pytest.mark.parametrize("interval_s", [1, 5])
def test_a_slow_camera_keeps_its_tracks(interval_s):
    tracker = BoxTracker(SETTINGS)
    shifts = [0, 30, 55, 50, 50, 20, 25]
    seen = [see(tracker, n * interval_s, LEFT + np.tile([x, 0], 2)) for n, x in enumerate(shifts)]
    assert seen == [[NO_TRACK]] + [[0]] * 6


def test_no_identity_crosses_a_hole_in_the_video():
    tracker = following_left()
    assert [see(tracker, time_s, LEFT) for time_s in (60, 60.04)] == [[NO_TRACK], [1]]


def test_unknown_boxes_get_no_track_and_unknown_scores_count_as_good():
    tracker = BoxTracker(SETTINGS)
    seen = [see(tracker, time_s, np.full(4, np.nan), LEFT, score=np.nan) for time_s in (0, 0.1)]
    assert seen[1] == [NO_TRACK, 0]


@pytest.mark.parametrize("time_s", [-1, np.nan])
def test_time_must_not_run_backwards(time_s):
    with pytest.raises(ValueError, match="can't follow"):
        see(following_left(), time_s, LEFT)


def test_a_tracker_resumed_at_every_picture_goes_on_identically_beside_other_cameras():
    steady, other = BoxTracker(SETTINGS), BoxTracker(SETTINGS)
    saved, identities = steady.to_bytes(), set()
    for picture, elsewhere in zip(crowd(1), crowd(2), strict=True):
        expected = steady.update(*picture).tolist()
        other.update(*elsewhere)
        resumed = BoxTracker.from_bytes(saved, SETTINGS)
        assert resumed.update(*picture).tolist() == expected
        saved = resumed.to_bytes()
        identities.update(expected)
    assert saved == steady.to_bytes()
    assert len(identities) > 10


def test_state_outlives_a_patch_release_of_bytetrack():
    saved = following_left().to_bytes()
    series = json.loads(saved)["library"].rpartition(".")[0]
    patched = json.dumps(json.loads(saved) | {"library": f"{series}.99"}).encode()

    assert BoxTracker.from_bytes(patched, SETTINGS).to_bytes() == saved


@pytest.mark.parametrize(
    "spoil",
    [
        lambda data: data[:-20],
        lambda data: pickle.dumps(json.loads(data)),
        lambda data: json.dumps(json.loads(data) | {"library": "trackers 9.0"}).encode(),
        lambda data: data.replace(b'"mean":[', b'"mean":[1,'),
    ],
    ids=["cut short", "a pickle", "another version", "another filter"],
)
def test_unreadable_state_is_a_value_error(spoil):
    with pytest.raises(ValueError, match=r"validation error|saved by trackers 9\.0"):
        BoxTracker.from_bytes(spoil(following_left().to_bytes()), SETTINGS)
