"""The worked examples of docs/extending.md, taken from the page itself."""

import re
import sys
from pathlib import Path
from types import ModuleType

import numpy as np
import pytest

import scrubtrack
from scrubtrack.archive.settings import Settings
from scrubtrack_operators.fusion import methods
from scrubtrack_operators.perception.backends.openmmlab import topdown
from scrubtrack_operators.sources.calibration import formats
from tests.graph.recordings import film, walker_error_m
from tests.perception.tiny_networks import write_detector, write_pose
from tests.sources.calibration.samples import read

PAGE = (Path(__file__).parents[1] / "docs/extending.md").read_text()
FILES = dict(re.findall(r"```python\n# (\S+)\.py\n(.*?)```", PAGE, re.DOTALL))


def line_with(start):
    return re.search(rf"`({re.escape(start)}[^`]*)`", PAGE)[1]


@pytest.fixture
def add(monkeypatch):
    """Make the page's file of this path a module of the package."""

    def add(path):
        module = ModuleType(f"scrubtrack_operators.{path.replace('/', '.')}")
        monkeypatch.setitem(sys.modules, module.__name__, module)
        exec(FILES[path], vars(module))
        return module

    return add


def test_the_format_is_read(add, monkeypatch):
    entry = eval(line_with("Format("), vars(formats) | {"lab": add("sources/calibration/lab")})
    monkeypatch.setattr(formats, "FORMATS", (*formats.FORMATS, entry))

    reading = read({"lab.json": re.search(r"```json\n(.*?)```", PAGE, re.DOTALL)[1]})

    assert reading.format == "Our lab"
    # It looks along y, so a point at its own height and 1 m to its right is 300 px off centre.
    np.testing.assert_allclose(reading.rig["door"].project(np.array([1, 0, 2.5])), [1259.5, 539.5])


def test_the_model_trains_and_exports(add, monkeypatch, tmp_path):
    pooled = add("perception/backends/openmmlab/architectures/pooled")
    monkeypatch.setattr(topdown, "POSE_MODELS", [*topdown.POSE_MODELS, pooled.Pooled])
    (config := tmp_path / "config.py").write_text(FILES["pooled_config"])
    rooms = {"rooms": 2, "cameras": 2, "staff": 1, "duration_s": 10, "width_px": 320}
    scrubtrack.simulate(labels := tmp_path / "labels", form="coco", **rooms)

    how = {"start": str(config), "scratch": True, "epochs": 3, "batch": 2}
    trained = scrubtrack.train("pose", labels, tmp_path / "model", **how)

    assert trained.epochs[-1].loss < trained.epochs[0].loss
    assert scrubtrack.export_model("pose", trained.model, tmp_path / "pooled.onnx") < 1e-4


def test_the_method_finds_the_one_person(add, monkeypatch, tmp_path):
    # The settings' schema is made on import, so here the example borrows another's name.
    solo = add("fusion/solo")
    entry = eval("{" + line_with('"solo":') + "}", vars(methods))["solo"]
    monkeypatch.setitem(methods.METHODS, "jiang2022", entry)
    monkeypatch.setattr(Settings, entry.table, solo.SoloSettings(), raising=False)
    models = {
        "detector": write_detector(tmp_path / "d.onnx"),
        "pose": write_pose(tmp_path / "p.onnx"),
    }

    case = film(tmp_path / "case", frames=8)
    assert scrubtrack.run(case, tmp_path / "out", method="jiang2022", executor="local", **models).ok

    assert walker_error_m(tmp_path / "out/case") < 0.02
