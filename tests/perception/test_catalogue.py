import pickle
import shutil
from pathlib import Path

import pytest

from scrubtrack_operators.model.errors import UserError
from scrubtrack_operators.perception.catalogue import locate
from scrubtrack_operators.perception.presets import PUBLISHED


@pytest.fixture(autouse=True)
def models(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("net.onnx").write_text("graph")
    Path("net.pth").write_text("weights")
    Path("net.py").write_text("_base_ = ['base.py', 'mmdet::yolox/yolox_s.py']")
    Path("base.py").write_text("_base_ = 'net.py'\nsize = 1")


@pytest.mark.parametrize(
    ("name", "paths", "uses_gpu"),
    [
        ("net.onnx", ["net.onnx"], False),
        ("net.py,net.pth", ["net.py", "base.py", "net.pth"], True),
        ("yolox-x", [f"cache/{PUBLISHED['yolox-x'].file_name}"], True),
    ],
)
def test_a_located_model_can_be_sent_elsewhere(tmp_path, monkeypatch, name, paths, uses_gpu):
    files = locate(name, "detector", Path("cache"))
    assert files.paths == tuple(tmp_path / path for path in paths)
    assert files.uses_gpu == uses_gpu
    monkeypatch.chdir(tmp_path.parent)
    assert locate(files.name, "detector", tmp_path / "cache") == files
    assert pickle.loads(pickle.dumps(files)) == files


@pytest.mark.parametrize("edited", ["net.py", "base.py", "net.pth"])
def test_the_digest_follows_every_file_of_a_model(edited):
    before = locate("net.py,net.pth", "pose", Path()).digest()
    Path(edited).write_text(Path(edited).read_text() + "\n")
    assert locate("net.py,net.pth", "pose", Path()).digest() != before


def test_a_config_in_the_newer_form_brings_its_bases(tmp_path):
    Path("mine").mkdir()
    Path("mine/new.py").write_text("with read_base():\n    from ..base import *\n")
    assert tmp_path / "base.py" in locate("mine/new.py,net.pth", "pose", Path()).paths


def test_tensors_beside_an_onnx_graph_belong_to_it(tmp_path):
    Path("net.onnx.data").write_text("tensors")
    assert tmp_path / "net.onnx.data" in locate("net.onnx", "pose", Path()).paths


def test_the_digest_ignores_where_a_model_lies():
    shutil.copy("net.onnx", "moved.onnx")
    assert len({locate(name, "pose", Path()).digest() for name in ("net.onnx", "moved.onnx")}) == 1


def test_presets_have_digests_of_their_own_without_their_files():
    digests = {locate(name, preset.role, Path()).digest() for name, preset in PUBLISHED.items()}
    assert len(digests) == len(PUBLISHED)


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("yolox-xl", "names no detector model.*yolox-tiny, yolox-s, yolox-x"),
        ("hrnet-w48", "is a pose model"),
        ("net.pth", "CONFIG.py,CHECKPOINT.pth"),
        ("net.py,", "CONFIG.py,CHECKPOINT.pth"),
        ("absent.onnx", "absent.onnx: can't read"),
        ("absent.py,net.pth", "absent.py: can't read"),
        ("net.py,absent.pth", "absent.pth: can't read"),
    ],
)
def test_a_wrong_name_is_explained(name, message):
    with pytest.raises(UserError, match=message):
        locate(name, "detector", Path())
