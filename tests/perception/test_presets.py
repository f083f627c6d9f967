import hashlib
import socket
import threading
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from importlib.metadata import distribution

import pytest

from scrubtrack_operators.model.errors import UserError
from scrubtrack_operators.perception.downloads import fetch
from scrubtrack_operators.perception.presets import PUBLISHED, default_models

WEIGHTS = bytes(range(256)) * 8000


def preset_at(port, file_name="good.pth"):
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
        yield preset_at(deaf.getsockname()[1])


@pytest.mark.parametrize("preset", PUBLISHED.values(), ids=PUBLISHED)
def test_a_preset_is_what_its_package_lists(preset):
    yaml = pytest.importorskip("yaml")
    package, _, path = preset.config.partition("::")
    config = distribution(package).locate_file(f"{package}/.mim/configs/{path}")
    indexes = [config.parent / "metafile.yml", config.parent / "hrnet_coco.yml"]
    models = yaml.safe_load(next(index for index in indexes if index.exists()).read_text())
    (listed,) = (model for model in models["Models"] if model["Config"] == f"configs/{path}")
    metrics = listed["Results"][0]["Metrics"]
    assert preset.url == listed["Weights"]
    assert preset.sha256_prefix in listed["Weights"]
    assert preset.coco_ap == pytest.approx(metrics.get("box AP") or 100 * metrics["AP"])


@pytest.mark.parametrize("gpu", [False, True])
def test_the_defaults_are_a_detector_and_a_pose_model(gpu):
    assert [PUBLISHED[name].role for name in default_models(gpu)] == ["detector", "pose"]


def test_many_fetches_at_once_download_once(server, tmp_path):
    preset, folder = preset_at(server.server_port), tmp_path / "new" / "models"
    with ThreadPoolExecutor(6) as pool:
        paths = set(pool.map(lambda _: fetch(preset, folder), range(12)))
    assert [path.read_bytes() for path in paths] == [WEIGHTS]
    assert server.asked == ["/good.pth"]
    assert visible(folder) == ["good.pth"]


def test_a_carried_file_needs_no_network_and_no_writing(unreachable, tmp_path):
    (tmp_path / "good.pth").write_bytes(WEIGHTS)
    assert fetch(unreachable, tmp_path) == tmp_path / "good.pth"
    assert list(tmp_path.iterdir()) == [tmp_path / "good.pth"]


def test_a_damaged_file_is_reported_and_left_alone(server, tmp_path):
    (tmp_path / "good.pth").write_bytes(WEIGHTS[:-1])
    with pytest.raises(UserError, match=r"good\.pth is damaged"):
        fetch(preset_at(server.server_port), tmp_path)
    assert (tmp_path / "good.pth").read_bytes() == WEIGHTS[:-1]
    assert server.asked == []


@pytest.mark.parametrize(
    ("file_name", "cause"), [("gone.pth", "404"), ("cut.pth", "broke"), ("portal.pth", "SHA-256")]
)
def test_a_failed_download_leaves_nothing(server, tmp_path, file_name, cause):
    with pytest.raises(UserError, match=cause):
        fetch(preset_at(server.server_port, file_name), tmp_path)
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
