"""The code that a GPU runs, on the CPU, against OpenCV's and FFmpeg's answers."""

from dataclasses import replace
from functools import partial
from itertools import islice
from pathlib import Path

import av
import cv2
import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch.overrides import TorchFunctionMode

from scrubtrack_operators.model.pictures import Bitmap, Pictures
from scrubtrack_operators.perception.backends.onnx.session import Session
from scrubtrack_operators.perception.batching import Batcher
from scrubtrack_operators.perception.camera_state import CameraState
from scrubtrack_operators.perception.catalogue import DEMO_MODELS, locate
from scrubtrack_operators.perception.imaging import Colours, DecodeParams
from scrubtrack_operators.perception.imaging.host import HOST
from scrubtrack_operators.perception.imaging.tensors import TensorImaging, imaging_on
from scrubtrack_operators.perception.loading import load_pose
from scrubtrack_operators.perception.network import Network
from scrubtrack_operators.perception.pipeline import Perception
from scrubtrack_operators.perception.presets import ROLES
from scrubtrack_operators.perception.settings import PerceptionSettings
from scrubtrack_operators.simulation.recording import simulate
from scrubtrack_operators.simulation.renderer import SceneRenderer
from scrubtrack_operators.simulation.room import RoomSettings
from scrubtrack_operators.sources.video.picture import VideoPicture
from tests.perception.tiny_networks import draw, stand_in, write_detector, write_pose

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


def test_a_gpus_interleaved_colours_give_the_same_picture():
    frame = av.VideoFrame.from_ndarray(blotches(0), "bgr24").reformat(format="yuv420p")
    pictures = [VideoPicture(each, (96, 64), 0) for each in (frame, frame.reformat(format="nv12"))]
    planar, interleaved = (TENSORS.letterbox([each], (96, 64), (96, 64)) for each in pictures)
    assert pictures[1].yuv.interleaved
    assert torch.equal(planar, interleaved)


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


def load(device, note=pytest.fail, **settings):
    files = [locate(name, role, Path()) for role, name in DEMO_MODELS.items()]
    return Perception(*files, PerceptionSettings(**settings), device=device, threads=1, note=note)


def step(perception, pictures):
    return perception.step(pictures, CameraState(PerceptionSettings()))


@pytest.mark.parametrize(
    ("settings", "floats", "within_px"),
    [({"precision": "full", "flip_test": True}, "float32", 0.1), ({}, "float16", 0.2)],
)
def test_trained_networks_find_what_they_find_on_the_host(pictures, settings, floats, within_px):
    tuned = load(DEVICE, **settings)
    found, expected = step(tuned, pictures), step(load("cpu", **settings | FULL), pictures)

    assert tuned.devices.count(f"torch, {floats}") == 2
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


class Operations(TorchFunctionMode):
    """Notes what would cross between host and device: each upload's bytes, and the waits."""

    def __init__(self):
        super().__init__()
        self.uploads, self.blocking_uploads, self.waits = [], 0, 0

    def __torch_function__(self, function, types, arguments=(), options=None):
        options, name = options or {}, function.__name__
        if name == "to" and any(isinstance(each, torch.device) for each in arguments):
            self.uploads.append(arguments[0].nbytes)
            self.blocking_uploads += not options.get("non_blocking")
        self.blocking_uploads += name in ("tensor", "as_tensor", "new_tensor")
        self.waits += name in ("cpu", "item", "__bool__", "__int__", "tolist", "equal", "nonzero")
        return function(*arguments, **options)


def test_64_pictures_take_one_upload_and_full_batches(tmp_path):
    boxes = [[8 + 60 * n, 20, 52 + 60 * n, 160] for n in range(5)]
    bgr = draw((320, 180), map(stand_in, boxes), boxes, dot_px=2)
    frame = av.VideoFrame.from_ndarray(bgr, "bgr24").reformat(format="yuv420p")
    video = tuple(VideoPicture(frame, (320, 180), 0) for _ in range(64))
    pictures = Pictures(np.arange(64), np.arange(64) / 25, video)
    files = write_detector(tmp_path / "d.onnx"), write_pose(tmp_path / "p.onnx")
    files = [locate(str(file), role, Path()) for file, role in zip(files, ROLES, strict=True)]
    imaging_on.cache_clear()
    perception, batches = Perception(*files, PerceptionSettings(), device="cpu:0", threads=1), []
    for operator in (perception.detect, perception.estimate):
        forward = partial(lambda own, x: batches.append(len(x)) or own(x), operator.network.forward)
        operator.network = replace(operator.network, forward=forward)

    with Operations() as operations:
        found = step(perception, pictures)

    assert perception.devices.count("cpu:0 (ONNX Runtime)") == 2
    np.testing.assert_allclose(found.box[-5:][np.argsort(found.box[-5:, 0])], boxes, atol=2)
    assert batches == [13, 65, 65, 65, 65, 60]
    # The pictures; the colour matrix, which is kept for good; and each batch's crop windows.
    assert operations.uploads == [64 * 320 * 270, 36] + [65 * 16] * 4 + [60 * 16]
    assert (operations.blocking_uploads, operations.waits) == (0, 2 * len(batches))


def test_what_goes_to_a_gpu_is_pinned(monkeypatch):
    asked, empty = [], torch.empty
    imaging = TensorImaging("cuda")
    monkeypatch.setattr(
        torch,
        "empty",
        lambda *shape, pin_memory=None, **more: asked.append(pin_memory) or empty(*shape, **more),
    )
    monkeypatch.setattr(imaging, "_to_device", lambda staged: staged)
    imaging.upload([Bitmap(blotches(0)), Bitmap(blotches(1))])
    assert asked.count(True) == 1


def test_work_is_cut_into_even_batches():
    network = Network(name="", forward=None, device="", size=(8, 8), colours=Colours())
    assert Batcher(network, 64).map(lambda rows: rows.stop - rows.start, 65) == [33, 32]


@pytest.mark.parametrize("error", [MemoryError, torch.OutOfMemoryError])
def test_an_onnx_files_batch_is_halved_whether_its_runtime_or_torch_has_no_room(tmp_path, error):
    def work(rows):
        if rows.stop - rows.start > 2:
            raise error
        return rows.stop

    files = locate(str(write_pose(tmp_path / "p.onnx")), "pose", Path())
    assert Batcher(load_pose(files, PerceptionSettings(), "cpu:0", 1), 4).map(work, 4) == [2, 4]


def test_an_onnx_file_that_fails_on_the_gpu_stays_on_the_cpu(tmp_path, monkeypatch):
    files, notes = locate(str(write_pose(tmp_path / "p.onnx")), "pose", Path()), []
    monkeypatch.setattr(Session, "run_in_place", lambda *_: np.ones((2, 17, 64, 48), np.float32))
    network = load_pose(files, PerceptionSettings(), "cpu:0", 1, notes.append)
    assert network.device == "cpu (ONNX Runtime)"
    assert "another output" in notes[0]
