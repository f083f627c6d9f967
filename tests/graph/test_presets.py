"""`--preset`, and the models that it stands for."""

import pytest

import scrubtrack
from scrubtrack import UserError
from scrubtrack.api import models
from scrubtrack_operators.perception.presets import PRESETS, Preset
from tests.graph.command import call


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
