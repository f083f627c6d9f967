from pathlib import Path

import numpy as np
import pytest

import scrubtrack
from scrubtrack import UserError
from scrubtrack_operators.model.pictures import Pictures
from scrubtrack_operators.perception import conversion
from scrubtrack_operators.perception.camera_state import CameraState
from scrubtrack_operators.perception.catalogue import locate
from scrubtrack_operators.perception.pipeline import Perception
from scrubtrack_operators.perception.settings import PerceptionSettings
from scrubtrack_operators.simulation.recording import simulate
from scrubtrack_operators.simulation.renderer import SceneRenderer
from scrubtrack_operators.simulation.room import RoomSettings
from tests.graph.command import call
from tests.graph.demo_models import three_classes


def people_in(bgr, detector, pose):
    settings = PerceptionSettings(detector_size_px=384, precision="full")  # not the exported size
    files = locate(str(detector), "detector", Path()), locate(str(pose), "pose", Path())
    perception = Perception(*files, settings, device="cpu:0", threads=1)
    return perception.step(Pictures.at_rate([bgr], 25), CameraState(settings))


def test_exported_models_find_the_people_that_torch_finds(tmp_path, capsys):
    detector, pose = tmp_path / "detector.onnx", tmp_path / "pose.onnx"
    assert call("models", "export", "detector", three_classes(tmp_path), "--out", detector) == 0
    assert "agrees with torch" in capsys.readouterr().out
    assert scrubtrack.export_model("pose", "demo-hrnet", pose) < 1e-4

    bgr = next(SceneRenderer(simulate(RoomSettings(equipment=True)), 640).shots("cam1")).bgr
    ours, exported = people_in(bgr, "demo-yolox", "demo-hrnet"), people_in(bgr, detector, pose)
    assert len(ours) >= 3
    np.testing.assert_allclose(exported.box, ours.box, atol=0.3)
    assert np.quantile(np.abs(exported.xy - ours.xy), 0.95) < 0.3


def test_an_export_that_answers_otherwise_is_not_written(tmp_path, monkeypatch):
    monkeypatch.setattr(conversion._Adapted, "forward", lambda own, images: own.module(images + 30))
    with pytest.raises(UserError, match="answers otherwise as ONNX"):
        scrubtrack.export_model("detector", "demo-yolox", tmp_path / "detector.onnx")
    assert not list(tmp_path.iterdir())


def test_a_file_is_never_replaced(tmp_path):
    (file := tmp_path / "pose.onnx").write_text("mine")
    with pytest.raises(UserError, match="does not exist"):
        scrubtrack.export_model("pose", "demo-hrnet", file)
    assert file.read_text() == "mine"
