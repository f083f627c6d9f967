"""Which runtime a model gets on a CPU."""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import torch

from scrubtrack_operators.model.errors import UserError
from scrubtrack_operators.perception import agreement, conversion, exports
from scrubtrack_operators.perception.backends import openmmlab, openvino
from scrubtrack_operators.perception.backends.openmmlab.runner import Runner
from scrubtrack_operators.perception.catalogue import locate
from scrubtrack_operators.perception.imaging import Colours
from scrubtrack_operators.perception.loading import load_detector
from scrubtrack_operators.perception.network import DetectorNetwork
from scrubtrack_operators.perception.settings import PerceptionSettings

FULL = PerceptionSettings(precision="full")
DEMO = locate("demo-yolox", "detector", Path())

needs_bfloat16 = pytest.mark.skipif(not openvino.has_bfloat16(), reason="this CPU lacks bfloat16")


@pytest.fixture
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    return tmp_path / "cache"


def test_an_export_is_made_once_and_then_needs_neither_torch_nor_telemetry(cache):
    assert load_detector(DEMO, FULL, "cpu", 1).device == "cpu (ONNX Runtime)"
    script = """
import sys
from scrubtrack_operators.perception import catalogue, loading, settings
files = catalogue.locate("demo-yolox", "detector", None)
loading.load_detector(files, settings.PerceptionSettings(), "cpu", 1)
print([name for name in sys.modules if name == "torch" or "telemetry" in name])
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "[]\n"


def test_a_changed_model_is_exported_anew(cache, tmp_path):
    config, weights = (Path(shutil.copy(path, tmp_path)) for path in DEMO.paths)
    before = load_detector(locate(f"{config},{weights}", "detector", Path()), FULL, "cpu", 1)
    config.write_text(config.read_text() + 'model["data_preprocessor"]["bgr_to_rgb"] = True\n')
    after = load_detector(locate(f"{config},{weights}", "detector", Path()), FULL, "cpu", 1)
    assert (
        agreement.difference(agreement.sample_output(after), agreement.sample_output(before)) > 0.01
    )


def test_torch_runs_what_cannot_be_exported_or_kept(cache, monkeypatch):
    cache.write_text("a file where the folder should be")
    assert load_detector(DEMO, FULL, "cpu", 1).device == "cpu (torch)"
    cache.unlink()
    monkeypatch.setattr(conversion._Adapted, "forward", lambda own, images: own.module(images + 30))
    assert load_detector(DEMO, FULL, "cpu", 1).device == "cpu (torch)"
    assert not list(cache.rglob("*.onnx"))


@pytest.mark.parametrize("damaged", [b"", b"weighty"])
def test_a_damaged_export_is_made_again(cache, monkeypatch, damaged):
    monkeypatch.setattr(conversion, "convert", lambda *_: conversion.Converted(b"weights", 0))
    exports.exported(DEMO, "detector").weights.write_bytes(damaged)
    assert exports.exported(DEMO, "detector").weights.read_bytes() == b"weights"


def test_no_export_is_kept_of_files_that_changed_meanwhile(cache, tmp_path, monkeypatch):
    config, weights = (Path(shutil.copy(path, tmp_path)) for path in DEMO.paths)

    def convert(*_):
        weights.write_bytes(b"the next epoch")
        return conversion.Converted(b"the next epoch", 0)

    monkeypatch.setattr(conversion, "convert", convert)
    assert not exports.exported(locate(f"{config},{weights}", "detector", Path()), "detector")
    assert not list(cache.rglob("*.onnx"))


def test_a_detectors_export_that_holds_only_for_its_square_is_refused(monkeypatch):
    class Cells(torch.nn.Module):
        def forward(self, images):
            height = int(images.shape[2])  # which tracing takes for a constant
            return images.flatten(2).transpose(1, 2).repeat(1, 1, 2) / height

    def load(*_):
        runner = Runner(Cells(), "cpu", 1)
        return DetectorNetwork(name="", forward=runner, device="", size=(96, 96), colours=Colours())

    monkeypatch.setattr(openmmlab, "load_detector", load)
    with pytest.raises(UserError, match="answers otherwise"):
        conversion.convert(DEMO, "detector")


@needs_bfloat16
def test_a_cpu_with_bfloat16_offers_it_beside_32_bits():
    network = load_detector(DEMO, PerceptionSettings(), "cpu", 1)
    full, half = (
        agreement.sample_output(network.in_precision(half=each)) for each in (False, True)
    )
    assert 1e-5 < agreement.difference(half, full) < 0.1
    assert load_detector(DEMO, FULL, "cpu", 1).half_forward is None
