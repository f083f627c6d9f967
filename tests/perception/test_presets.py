import hashlib
import socket
import threading
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import cache
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from importlib.metadata import distribution

import pytest
import yaml

from scrubtrack_operators.model.errors import UserError
from scrubtrack_operators.perception.downloads import fetch
from scrubtrack_operators.perception.presets import PRESETS, PUBLISHED, default_models

WEIGHTS = bytes(range(256)) * 8000
PORTAL_SHA = hashlib.sha256(b"<html>Log in first</html>").hexdigest()


def model_at(port, file_name="good.pth"):
    prefix = hashlib.sha256(WEIGHTS).hexdigest()[:8]
    url = f"http://127.0.0.1:{port}/{file_name}"
    return replace(PUBLISHED["yolox-s"], url=url, file_name=file_name, sha256_prefix=prefix)


def visible(folder):
    return [path.name for path in folder.rglob("*") if not path.name.endswith(".lock")]


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.asked.append(self.path)
        if self.path == "/gone.pth":
            self.send_error(404)
            return
        body = b"<html>Log in first</html>" if self.path == "/portal.pth" else WEIGHTS
        self.send_response(200)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body[:1000] if self.path == "/cut.pth" else body)

    def log_message(self, *arguments): ...


@pytest.fixture(autouse=True)
def no_proxy(monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")


@pytest.fixture
def server():
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.asked = []
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield server
        server.shutdown()


@pytest.fixture
def unreachable():
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        yield model_at(deaf.getsockname()[1])


@cache
def listed_in(index):
    return yaml.load(index.read_text(), yaml.CSafeLoader).get("Models", [])


@pytest.mark.parametrize("model", PUBLISHED.values(), ids=PUBLISHED)
def test_a_published_model_is_what_its_package_lists(model):
    package, _, path = model.config.partition("::")
    config = distribution(package).locate_file(f"{package}/.mim/configs/{path}")
    models = [entry for index in config.parent.glob("*.yml") for entry in listed_in(index)]
    (listed,) = (entry for entry in models if entry["Config"] == f"configs/{path}")
    metrics = listed["Results"][0]["Metrics"]
    assert model.url == listed["Weights"]
    assert model.sha256_prefix in listed["Weights"]
    assert (model.coco_ap or 0) == pytest.approx(metrics.get("box AP", 100 * metrics.get("AP", 0)))


@pytest.mark.parametrize("pair", PRESETS.values(), ids=PRESETS)
def test_a_preset_is_a_detector_and_a_pose_model(pair):
    assert [PUBLISHED[name].role for name in pair] == ["detector", "pose"]


@pytest.mark.parametrize(
    ("gpu", "released"), [(False, ("yolox-tiny", "hrnet-w32")), (True, ("yolox-x", "hrnet-w48"))]
)
def test_no_default_has_a_lower_ap_than_the_first_releases(gpu, released):
    for now, then in zip(default_models(gpu), released, strict=True):
        assert PUBLISHED[now].coco_ap >= PUBLISHED[then].coco_ap


def test_many_fetches_at_once_download_once(server, tmp_path):
    model, folder = model_at(server.server_port), tmp_path / "new" / "models"
    with ThreadPoolExecutor(6) as pool:
        paths = set(pool.map(lambda _: fetch(model, folder), range(12)))
    assert [path.read_bytes() for path in paths] == [WEIGHTS]
    assert server.asked == ["/good.pth"]
    assert visible(folder) == ["good.pth"]


def test_a_carried_file_needs_no_network_and_no_writing(unreachable, tmp_path):
    (tmp_path / "good.pth").write_bytes(WEIGHTS)
    assert fetch(unreachable, tmp_path) == tmp_path / "good.pth"
    assert list(tmp_path.iterdir()) == [tmp_path / "good.pth"]


def test_a_damaged_file_is_reported_and_left_alone(server, tmp_path):
    (tmp_path / "good.pth").write_bytes(WEIGHTS[:-1])
    with pytest.raises(UserError, match=r"good\.pth is damaged.*its SHA-256 is [0-9a-f]{64}"):
        fetch(model_at(server.server_port), tmp_path)
    assert (tmp_path / "good.pth").read_bytes() == WEIGHTS[:-1]
    assert server.asked == []


@pytest.mark.parametrize(
    ("file_name", "cause"), [("gone.pth", "404"), ("cut.pth", "broke"), ("portal.pth", PORTAL_SHA)]
)
def test_a_failed_download_leaves_nothing(server, tmp_path, file_name, cause):
    with pytest.raises(UserError, match=cause):
        fetch(model_at(server.server_port, file_name), tmp_path)
    assert visible(tmp_path) == []


def test_with_no_network_the_error_says_how_to_supply_the_file(unreachable, tmp_path):
    with pytest.raises(UserError) as error:
        fetch(unreachable, tmp_path)
    for part in (unreachable.url, "scrubtrack models fetch yolox-s --to FOLDER", "--models FOLDER"):
        assert part in str(error.value)


def test_a_folder_that_cannot_be_made_is_the_users_to_mend(unreachable, tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(UserError, match=r"can't store good\.pth"):
        fetch(unreachable, tmp_path / "file" / "models")
