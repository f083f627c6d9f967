"""16-bit floats are used only where they find the same in a video's own first people."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from scrubtrack_operators.model.detections import Detections
from scrubtrack_operators.model.errors import UserError
from scrubtrack_operators.perception import pipeline
from scrubtrack_operators.perception.camera_state import CameraState
from scrubtrack_operators.perception.catalogue import locate
from scrubtrack_operators.perception.settings import PerceptionSettings
from tests.perception.test_savings import film
from tests.perception.tiny_networks import assert_identical, write_detector, write_pose

DEFAULTS = PerceptionSettings()
PICTURES = film(16, range(3, 16))


@pytest.fixture
def load_with(tmp_path, monkeypatch):
    """The tiny networks. That of `role` has a 16-bit form, whose outputs go through `change`."""

    def load_with(role, change, change_full=lambda output: output):
        real, notes = getattr(pipeline, f"load_{role}"), []

        def load(*arguments):
            network = real(*arguments)
            return replace(
                network,
                forward=lambda images: change_full(network.forward(images)),
                half_forward=lambda images: change(network.forward(images)),
            )

        monkeypatch.setattr(pipeline, f"load_{role}", load)
        detector = locate(str(write_detector(tmp_path / "d.onnx")), "detector", Path())
        pose = locate(str(write_pose(tmp_path / "p.onnx")), "pose", Path())
        how = {"device": "cpu", "threads": 1, "note": notes.append}
        return pipeline.Perception(detector, pose, DEFAULTS, **how), notes

    return load_with


@pytest.fixture
def in_32_bits(load):
    return load().step(PICTURES, CameraState(DEFAULTS))


@pytest.mark.parametrize("role", ["detector", "pose"])
def test_what_rounding_hardly_changes_is_used_whatever_the_batches(load_with, in_32_bits, role):
    perception, notes = load_with(role, lambda output: output * np.float32(0.9995))
    found = perception.step(PICTURES, CameraState(DEFAULTS))

    state, parts = CameraState(DEFAULTS), []
    for start in range(0, 16, 3):
        parts.append(perception.step(PICTURES[start : start + 3], state))
        state = CameraState.from_bytes(state.to_bytes(), DEFAULTS)

    assert (state.half[role], notes) == (True, [])
    assert 0 < np.abs(found.xy - in_32_bits.xy).max() < 0.5
    assert_identical(Detections.concatenate(parts), found)


@pytest.mark.parametrize(
    ("role", "change", "cause"),
    [
        ("detector", lambda out: out + np.float32([0.5, 0, 0, 0, 0, 0]), "move by 2.00 px"),
        ("detector", lambda out: out * np.float32([1, 1, 1, 1, 0.9, 1]), "scores by 0.090"),
        ("pose", lambda out: (3 * out + np.roll(out, 1, axis=3)) / 4, "positions move by"),
        ("pose", lambda out: out + np.float32(np.inf), "it overflows"),
    ],
)
def test_what_moves_people_or_their_scores_is_not(load_with, in_32_bits, role, change, cause):
    perception, notes = load_with(role, change)
    assert_identical(perception.step(PICTURES, CameraState(DEFAULTS)), in_32_bits)
    (note,) = notes
    assert cause in note


@pytest.mark.parametrize("role", ["detector", "pose"])
def test_a_later_overflow_is_done_again_in_32_bits(load_with, in_32_bits, role):
    factor, state = np.float32(1), CameraState(DEFAULTS)
    perception, notes = load_with(role, lambda output: output * factor)
    before = perception.step(PICTURES[:8], state)
    factor = np.float32(np.nan)

    assert_identical(
        Detections.concatenate([before, perception.step(PICTURES[8:], state)]), in_32_bits
    )
    (note,) = notes
    assert "overflowed" in note


@pytest.mark.parametrize("role", ["detector", "pose"])
def test_nan_in_32_bits_fails_and_is_no_empty_room(load_with, role):
    factor = np.float32(1)
    perception, _ = load_with(role, *[lambda output: output * factor] * 2)
    factor = np.float32(np.nan)
    with pytest.raises(UserError, match="not numbers"):
        perception.step(PICTURES, CameraState(DEFAULTS))
