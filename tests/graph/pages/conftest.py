import shutil

import pytest

import scrubtrack
from scrubtrack_operators.simulation.recording import simulate
from scrubtrack_operators.simulation.room import RoomSettings
from tests.graph import browser as browsers
from tests.graph.pages.page import Page
from tests.graph.studies import CASE

ROOM = """# measured with a tape
[zones]
table = [[-1.7, -1.1], [1.7, -1.1], [1.7, 1.1], [-1.7, 1.1]]
"""


@pytest.fixture(scope="session", params=browsers.NAMES)
def browser(request, tmp_path_factory):
    """Chromium has the light colour scheme, and Firefox the dark one."""
    if missing := browsers.missing(request.param):
        pytest.skip(f"needs {' and '.join(missing)} on PATH")
    downloads = tmp_path_factory.mktemp("downloads")
    with browsers.start(request.param, downloads, dark=request.param == "firefox") as started:
        yield started, downloads


@pytest.fixture
def page(browser):
    page = Page(*browser)
    yield page
    assert page.errors() == []
    page.browser.get("about:blank")


@pytest.fixture(scope="session")
def procedure(tmp_path_factory):
    root = tmp_path_factory.mktemp("procedure")
    room = RoomSettings(procedure=True, staff=5, duration_s=240, fps=5, cameras=4)
    simulate(room).write(root / "archive" / CASE)
    (root / "archive" / "lab1" / "scrubtrack.toml").write_text(ROOM)
    assert scrubtrack.run(root / "archive", root / "OUT", executor="local").ok
    return root


@pytest.fixture
def out(procedure, tmp_path):
    """Four minutes in which staff step out and return, with a zone and no door."""
    shutil.copytree(procedure, tmp_path, dirs_exist_ok=True)
    return tmp_path / "OUT"
