"""The work that the camera stage leaves out, and what that must not cost."""

import io
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from scrubtrack_operators.model.detections import Detections
from scrubtrack_operators.model.pictures import Pictures
from scrubtrack_operators.perception.camera_state import CameraState
from scrubtrack_operators.perception.settings import PerceptionSettings
from tests.perception.tiny_networks import assert_identical, draw, stand_in

DEFAULTS = PerceptionSettings()
SIZE = (320, 180)


def box_at(frame):
    return np.array([20, 15, 80, 165]) + frame * np.array([3, 0, 3, 0])


def film(count, present, fps=25):
    boxes = [[box_at(frame - present.start)] * (frame in present) for frame in range(count)]
    return Pictures.at_rate((draw(SIZE, map(stand_in, own), own, 2.5) for own in boxes), fps)


def spy_on(perception):
    """The shapes that the detector is given from now on."""
    shapes, network = [], perception.detect.network

    def forward(images):
        shapes.append(images.shape)
        return network.forward(images)

    perception.detect.network = replace(network, forward=forward)
    return shapes


def test_boxes_follow_the_poses_between_five_detections_a_second(load):
    perception = load()
    shapes = spy_on(perception)

    found = perception.step(film(25, range(25)), CameraState(DEFAULTS))

    assert shapes == [(1, 3, 192, 320)] * 5
    boxes = [box_at(frame) for frame in range(25)]
    np.testing.assert_allclose(found.box, boxes, atol=1)
    np.testing.assert_allclose(found.xy, [stand_in(box) for box in boxes], atol=1)
    assert found.track[5:].tolist() == [0] * 20


@pytest.mark.parametrize("fps", [2, 5, 7, 12, 25, 60])
def test_who_enters_a_still_room_is_found_within_a_detection_interval_and_who_leaves_is_gone(
    load, fps
):
    present = range(fps + 1, fps + 1 + max(fps // 2, 2))

    found = load().step(film(present.stop + 4, present, fps), CameraState(DEFAULTS))

    assert 0 <= found.frame[0] - present.start <= 0.2 * fps
    assert found.frame.tolist() == list(range(found.frame[0], present.stop))


def test_a_detector_that_takes_batches_rests_too(load):
    perception, state, pictures = load(), CameraState(DEFAULTS), film(25, range(0), fps=5)
    perception.step(pictures[:1], state)
    perception.detect.batcher.size, shapes = 16, spy_on(perception)
    perception.step(pictures[1:], state)
    assert len(shapes) == 2  # at 2 and 4 s


def test_the_detector_rests_in_a_still_empty_room_whatever_its_noise(load):
    noise = np.random.default_rng(0).normal(60, 4, (25, 360, 640, 3)).astype(np.uint8)
    perception = load()
    shapes = spy_on(perception)

    assert not len(perception.step(Pictures.at_rate(noise, 5), CameraState(DEFAULTS)))
    assert len(shapes) == 3  # at 0, 2 and 4 s


def test_somebody_motionless_is_never_skipped(load):
    pictures = film(1, range(1)).picture * 10
    found = load().step(Pictures(np.arange(10), np.arange(10) / 5, pictures), CameraState(DEFAULTS))
    assert found.frame.tolist() == list(range(10))


def test_a_checkpoint_holds_no_pixels(load):
    state = CameraState(DEFAULTS)
    load().step(film(3, range(0)), state)
    saved = np.load(io.BytesIO(state.to_bytes()))
    assert max(saved[name].size for name in saved) < 200


def test_neither_batches_nor_checkpoints_change_anything(load):
    perception, pictures = load(), film(16, range(3, 13))
    expected = perception.step(pictures, CameraState(DEFAULTS))

    @settings(max_examples=8)
    @given(st.lists(st.integers(0, 16), min_size=1, max_size=5))
    def check(cuts):
        edges, state, parts = [0, *sorted(cuts), 16], CameraState(DEFAULTS), []
        for rows in map(slice, edges, edges[1:]):
            parts.append(perception.step(pictures[rows], state))
            state = CameraState.from_bytes(state.to_bytes(), DEFAULTS)
        assert_identical(Detections.concatenate(parts), expected)

    check()
