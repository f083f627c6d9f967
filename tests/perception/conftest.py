from pathlib import Path

import pytest

from scrubtrack_operators.perception.catalogue import locate
from scrubtrack_operators.perception.pipeline import Perception
from scrubtrack_operators.perception.settings import PerceptionSettings
from tests.perception.tiny_networks import write_detector, write_pose


@pytest.fixture
def load(tmp_path):
    """The camera stage on the tiny networks, or on other ONNX files."""

    def load(detector=None, pose=None, **settings):
        detector = detector or write_detector(tmp_path / "detector.onnx")
        pose = pose or write_pose(tmp_path / "pose.onnx")
        files = locate(str(detector), "detector", Path()), locate(str(pose), "pose", Path())
        return Perception(*files, PerceptionSettings(**settings), device="cuda", threads=1)

    return load
