"""Which runtime a model gets on a CPU."""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from scrubtrack_operators.perception import agreement, conversion
from scrubtrack_operators.perception.backends import bfloat16
from scrubtrack_operators.perception.catalogue import locate
from scrubtrack_operators.perception.loading import load_detector
from scrubtrack_operators.perception.settings import PerceptionSettings

FULL = PerceptionSettings(precision="full")
DEMO = locate("demo-yolox", "detector", Path())

needs_bfloat16 = pytest.mark.skipif(not bfloat16.has_bfloat16(), reason="this CPU lacks bfloat16")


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
    assert agreement.difference(agreement.answer(after), agreement.answer(before)) > 0.01


def test_torch_runs_what_cannot_be_exported_or_kept(cache, monkeypatch):
    cache.write_text("a file where the folder should be")
    assert load_detector(DEMO, FULL, "cpu", 1).device == "cpu (torch)"
    cache.unlink()
    monkeypatch.setattr(conversion._Adapted, "forward", lambda own, images: own.module(images + 30))
    assert load_detector(DEMO, FULL, "cpu", 1).device == "cpu (torch)"
    assert not list(cache.rglob("*.onnx"))


@needs_bfloat16
def test_bfloat16_is_taken_only_if_it_answers_the_same(monkeypatch):
    assert "bfloat16" in load_detector(DEMO, PerceptionSettings(), "cpu", 1).device
    monkeypatch.setattr(agreement, "HALF_TOLERANCE", 1e-6)
    assert load_detector(DEMO, PerceptionSettings(), "cpu", 1).device == "cpu (ONNX Runtime)"
