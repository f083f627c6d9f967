"""The code that a GPU runs, on the CPU, against OpenCV's and FFmpeg's answers."""

import shutil
from itertools import islice
from pathlib import Path

import av
import cv2
import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from scrubtrack_operators.model.pictures import Bitmap, Pictures
from scrubtrack_operators.perception.backends.openmmlab.runner import Runner
from scrubtrack_operators.perception.backends.openmmlab.tuned import on_device
from scrubtrack_operators.perception.camera_state import CameraState
from scrubtrack_operators.perception.catalogue import DEMO_MODELS, locate
from scrubtrack_operators.perception.imaging import Colours, DecodeParams
from scrubtrack_operators.perception.imaging.host import HOST
from scrubtrack_operators.perception.imaging.tensors import TensorImaging
from scrubtrack_operators.perception.network import Network
from scrubtrack_operators.perception.pipeline import Perception
from scrubtrack_operators.perception.settings import PerceptionSettings
from scrubtrack_operators.simulation.recording import simulate
from scrubtrack_operators.simulation.renderer import SceneRenderer
from scrubtrack_operators.simulation.room import RoomSettings
from scrubtrack_operators.sources.video.picture import VideoPicture

DEVICE = "cuda" if torch.cuda.is_available() else "cpu:0"
TENSORS = TensorImaging(DEVICE)
FULL = {"precision": "full"}
SEEDS = st.integers(0, 2**32)


def blotches(seed, size=(96, 64)):
    cells = np.random.default_rng(seed).integers(0, 256, (6, 8, 3), np.uint8)
    return cv2.resize(cells, size, interpolation=cv2.INTER_CUBIC)


@pytest.mark.parametrize("colorspace", [1, 2, 6])
@pytest.mark.parametrize(("form", "color_range"), [("yuv420p", 1), ("yuv420p", 2), ("yuvj420p", 2)])
def test_colours_are_ffmpegs(colorspace, form, color_range):
    planes = np.random.default_rng(0).integers(16, 236, (105, 96), np.uint8)
    frame = av.VideoFrame.from_ndarray(planes, form)
    frame.colorspace, frame.color_range = colorspace, color_range
    picture = VideoPicture(frame, (96, 70), turns=0)

    ours = TENSORS.fetch(TENSORS.letterbox([picture], (96, 70), (96, 70)))

    assert "bgr" not in vars(picture), "the host converted it"
    np.testing.assert_allclose(ours[0], picture.bgr, atol=3)


@pytest.mark.parametrize(
    ("form", "size", "turns"),
    [("yuv444p", (96, 64), 0), ("yuv420p", (48, 32), 0), ("yuv420p", (96, 64), 1)],
)
def test_other_pictures_are_converted_before_they_go(form, size, turns):
    frame = av.VideoFrame.from_ndarray(blotches(0), "bgr24").reformat(format=form)
    picture = VideoPicture(frame, size, turns)
    size = TENSORS.size(picture)
    np.testing.assert_array_equal(
        TENSORS.fetch(TENSORS.letterbox([picture], size, size))[0], picture.bgr
    )


@given(SEEDS)
def test_scaling_and_cropping_are_opencvs(seed):
    random, one, two = np.random.default_rng(seed), Bitmap(blotches(seed)), Bitmap(blotches(1))
    fitted = tuple(random.integers(20, 128, 2).tolist())
    scaled = ([one, two], fitted, (128, 160))
    np.testing.assert_allclose(
        TENSORS.fetch(TENSORS.letterbox(*scaled)), HOST.letterbox(*scaled), atol=1
    )
    windows = random.uniform(-20, 60, (4, 2)), random.uniform(0.3, 3, (4, 2))
    cropped = ([one, one, two, one], *windows, (24, 32))
    # OpenCV 4 places its samples to a 32nd of a pixel, which shows at the picture's edge.
    difference = np.abs(TENSORS.fetch(TENSORS.crop(*cropped)) - HOST.crop(*cropped))
    assert (difference.mean() < 0.5, difference.max() < 9) == (True, True)


@given(SEEDS, st.sampled_from([0.2, 0.6, 1.0]))
def test_suppression_and_peaks_are_the_hosts(seed, least_score):
    random = np.random.default_rng(seed)
    outputs = random.random((3, 200, 7), np.float32)
    outputs[..., 2:4] *= 2
    outputs[0, :5, 0], outputs[1, 7, 4] = np.nan, np.nan
    anchors = np.float32(np.c_[random.integers(0, 12, (200, 2)), random.choice([8, 16], 200)])
    params = DecodeParams(anchors, 1, least_score, 0.45)
    ours = TENSORS.boxes(torch.tensor(outputs, device=DEVICE), params)
    for own, expected in zip(ours, HOST.boxes(outputs, params), strict=True):
        np.testing.assert_array_equal(own.score, expected.score)
        np.testing.assert_allclose(own.xyxy, expected.xyxy, atol=1e-3)

    maps = random.random((9, 8, 6), np.float32)
    ours, expected = (
        TENSORS.heatmap_peaks(torch.tensor(maps, device=DEVICE), 3),
        HOST.heatmap_peaks(maps, 3),
    )
    np.testing.assert_array_equal(ours.cell, expected.cell)
    np.testing.assert_array_equal(ours.around, expected.around)


@pytest.fixture(scope="module")
def pictures():
    shots = SceneRenderer(simulate(RoomSettings(equipment=True, staff=3, fps=10)), 640).shots(
        "cam1"
    )
    return Pictures.at_rate((shot.bgr for shot in islice(shots, 5)), 10)


def load(device, **settings):
    files = [locate(name, role, Path()) for role, name in DEMO_MODELS.items()]
    return Perception(*files, PerceptionSettings(**settings), device=device, threads=1)


def step(perception, pictures):
    return perception.step(pictures, CameraState(PerceptionSettings()))


@pytest.mark.parametrize(
    ("settings", "floats", "within_px"),
    [({"precision": "full", "flip_test": True}, "float32", 0.1), ({}, "float16", 0.2)],
)
def test_trained_networks_find_what_they_find_on_the_host(pictures, settings, floats, within_px):
    tuned = load(DEVICE, **settings)
    found, expected = step(tuned, pictures), step(load("cpu", **settings | FULL), pictures)

    assert tuned.devices.count(f"torch, {floats})") == 2
    assert len(expected) >= 10
    assert found.track.tolist() == expected.track.tolist()
    assert np.nanmedian(np.abs(found.xy - expected.xy)) < within_px
    layers = tuned.estimate.network.forward.module.modules()
    assert not any(isinstance(layer, torch.nn.BatchNorm2d) for layer in layers)


def test_batches_span_pictures_have_few_shapes_and_halve_when_memory_runs_out(pictures):
    perception, batches, room = load(DEVICE, **FULL), [], 64

    def cramped(_, inputs):
        batches.append(len(inputs[0]))
        if batches[-1] > room:
            raise torch.OutOfMemoryError("CUDA out of memory")

    perception.estimate.network.forward.module.register_forward_pre_hook(cramped)
    expected = step(perception, pictures)
    assert len(batches) == 2, "the detection frames, and then the pictures after them"
    assert set(batches) <= {8, 16}

    room = 2
    np.testing.assert_allclose(step(perception, pictures).xy, expected.xy, atol=0.01)
    room = 0
    with pytest.raises(MemoryError, match="batch of 1"):
        step(perception, pictures)


def tuned(*layers, **settings):
    runner = Runner(torch.nn.Sequential(*layers), DEVICE, 1)
    network = Network(name="", forward=runner, device=runner.device, size=(8, 8), colours=Colours())
    return network, on_device(network, PerceptionSettings(**settings), DEVICE)


def loud():
    layer = torch.nn.Conv2d(3, 1, 1)
    torch.nn.init.constant_(layer.weight, 1e4)
    return [layer]


def unfoldable():
    norm = torch.nn.BatchNorm2d(4)
    torch.nn.init.constant_(norm.weight, -1)
    return [torch.nn.Conv2d(3, 4, 1), torch.nn.ReLU(), norm]


@pytest.mark.parametrize("layers", [loud, unfoldable])
def test_a_network_that_would_answer_otherwise_is_left_as_it_is(layers):
    plain, ours = tuned(*layers())
    assert ours.device.endswith("float32)")
    bgr = blotches(0)[None]
    np.testing.assert_allclose(TENSORS.fetch(ours(bgr)), plain(bgr), rtol=1e-4, atol=1e-3)


@pytest.mark.skipif(not shutil.which("g++"), reason="torch.compile needs a C++ compiler")
def test_a_compiled_network_answers_the_same():
    plain, ours = tuned(torch.nn.Conv2d(3, 2, 3), torch.nn.ReLU(), compile=True, **FULL)
    bgr = blotches(0, (8, 8))[None]
    np.testing.assert_allclose(TENSORS.fetch(ours(bgr)), plain(bgr), atol=1e-3)
