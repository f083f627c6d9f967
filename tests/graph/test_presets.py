"""`--preset`, and the models that it stands for."""

import numpy as np
import onnx
import pyarrow.parquet as pq
import pytest

import scrubtrack
from scrubtrack import UserError
from scrubtrack.api import models
from scrubtrack_operators.perception.presets import PRESETS, Preset
from tests.graph.command import call
from tests.graph.recordings import film
from tests.perception.tiny_networks import write_detector, write_pose


def test_a_preset_gives_the_models_that_are_not_named_and_out_keeps_them(
    archive, networks, tmp_path, work, monkeypatch
):
    monkeypatch.setitem(PRESETS, "fast", Preset(str(networks["detector"]), "rtmpose-s"))
    out = tmp_path / "out"

    assert call("run", archive, "--out", out, "--preset", "fast", "--pose", networks["pose"]) == 0

    again = scrubtrack.run(archive, out)
    used = again.manifest("lab1/case-1").models
    assert (used.detector.name, used.pose.name) == tuple(map(str, networks.values()))
    assert again.skipped == ("lab1/case-1",)


def test_an_unknown_preset_is_refused(archive, tmp_path):
    with pytest.raises(UserError, match="fast, balanced, accurate, jiang2022"):
        scrubtrack.run(archive, tmp_path / "out", preset="best")


def test_fetching_a_preset_fetches_its_models_once(monkeypatch):
    monkeypatch.setattr(models, "fetch", lambda model, folder: model.name)
    assert scrubtrack.fetch_models(["fast", "balanced"]) == [
        "rtmdet-tiny",
        "rtmpose-s",
        "rtmpose-m",
    ]


def test_a_model_with_feet_gives_feet_in_3d(tmp_path, work):
    case, out = film(tmp_path / "case", frames=8), tmp_path / "out"
    pose = onnx.load(write_pose(tmp_path / "pose.onnx"))
    # Each new joint is seen where one of COCO's is: the crown at the nose, the feet at the ankles.
    sources = onnx.numpy_helper.from_array(np.r_[:17, 0, 5, 11, [15, 16] * 3], "sources")
    pose.graph.initializer.append(sources)
    pose.graph.node.append(
        onnx.helper.make_node("Gather", [pose.graph.output[0].name, "sources"], ["halpe"], axis=1)
    )
    pose.graph.output[0].name = "halpe"
    onnx.save(pose, tmp_path / "pose.onnx")
    models = {"detector": write_detector(tmp_path / "d.onnx"), "pose": tmp_path / "pose.onnx"}

    assert scrubtrack.run(case, out, settings={"perception": {"skeleton": "halpe-26"}}, **models).ok

    poses = pq.read_table(out / "case/poses3d.parquet")
    np.testing.assert_allclose(poses["left_heel_z"], 0.08, atol=0.02)
    np.testing.assert_allclose(poses["head_z"], 1.63, atol=0.02)  # between the ears, as ever
    assert [outcome.reason for outcome in scrubtrack.analyze(out)] == [None]
