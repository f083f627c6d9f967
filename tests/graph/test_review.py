"""The review server, as its pages and other programs meet it."""

import html
import json
import signal
import socket
import stat
import subprocess
import tomllib
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from queue import Queue

import cv2
import numpy as np
import psutil
import pytest

import scrubtrack
from scrubtrack_operators.visualization.drawing import colour
from tests.graph.command import call, command
from tests.graph.recordings import front_rig, keypoint_room, snapshot, walker
from tests.graph.reviewing import Reviewer, ask
from tests.graph.studies import CASE, finish, give_role

PAGE = f"{CASE}/report.html"
BENCH = {"action": "draw", "table": "zones", "name": "bench", "places": [[2, 0], [4, 0], [4, 3]]}
UNDO = {"action": "undo"}


@pytest.fixture
def out(tmp_path, work):
    return finish(tmp_path)


@pytest.fixture
def server(out):
    with scrubtrack.review(out) as running:
        yield running


def test_only_the_token_from_a_loopback_name_and_the_pages_own_origin_gets_in(server, out):
    reviewer, root = Reviewer(server), f"http://127.0.0.1:{server.port}"
    edit, before = json.dumps({"result": reviewer.result, "edit": BENCH}), snapshot(out)
    refused = [
        ask(f"{root}/"),
        ask(f"{root}/{PAGE}"),
        ask(f"{server.url[:-2]}/{PAGE}"),
        ask(f"{root}/%C3%A9/{CASE}/edits", edit),
        ask(server.url + PAGE, Host=f"example.org:{server.port}"),
        ask(server.url + PAGE, Host="localhost.example.org"),
        *(ask(f"{reviewer.url}edits", edit, Origin=own) for own in ("null", "http://127.0.0.1:1")),
    ]
    assert {(status, b"case" in body) for status, body, _ in refused} == {(403, False)}
    for path in (f"{CASE}/poses3d.parquet", f"../archive/{PAGE}", f"{CASE}/../../{PAGE}"):
        assert ask(server.url + path)[0] in (400, 404)
    assert snapshot(out) == before

    tunnel = {"Host": "localhost:9000", "Origin": "http://localhost:9000"}
    status, _, headers = ask(f"{reviewer.url}edits", edit, **tunnel)
    assert (status, headers["Cache-Control"], headers["Set-Cookie"]) == (200, "no-store", None)


def test_the_command_listens_on_loopback_alone_and_stops_at_ctrl_c(out):
    with subprocess.Popen(
        command("review", out),
        stdout=subprocess.PIPE,
        text=True,
        # A shell that starts the tests in the background has them ignore Ctrl-C.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        try:
            url = process.stdout.readline().split()[-1]
            assert ask(url)[0] == 200
            sockets = psutil.Process(process.pid).net_connections()
            assert {own.laddr.ip for own in sockets} == {"127.0.0.1"}
        finally:
            process.send_signal(signal.SIGINT)
    assert process.returncode == 0


def test_the_browser_gets_the_token_from_a_private_file(out, monkeypatch):
    opened = Queue()
    monkeypatch.setattr("webbrowser.open", opened.put)
    with scrubtrack.review(out) as server:
        server.open_browser()
        address = opened.get(timeout=30)
        file = Path(address.removeprefix("file://"))
        assert server.url.split("/")[3] not in address
        assert server.url in file.read_text()
        assert stat.S_IMODE(file.parent.stat().st_mode) == 0o700
    assert not file.exists()


def test_a_port_in_use_is_named(out, capsys):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert call("review", out, "--port", taken.getsockname()[1]) == 2
    assert "Choose another --port" in capsys.readouterr().err


def test_edits_and_their_undoing_keep_what_others_typed_before_and_since(server, out):
    reviewer, file = Reviewer(server), out / "lab1" / "scrubtrack.toml"
    typed = b"\xef\xbb\xbf# ours\r\n[zones]\r\nsink = [[0, 2], [1, 2], [1, 3]]  # by tape\r\n"
    file.write_bytes(typed)
    file.chmod(0o660)
    reviewer.send(BENCH)
    later = b"\r\n[points]\r\nlamp = [0, 0, 2]\r\n"
    file.write_bytes(file.read_bytes() + later)
    reviewer.send(UNDO)
    assert file.read_bytes() == typed + later
    assert stat.S_IMODE(file.stat().st_mode) == 0o660
    assert [each["name"] for each in reviewer.data["points"]] == ["chest", "lamp"]

    reviewer.send({"action": "redo"})
    assert "zone_bench_s" in scrubtrack.read_table(out, "people").column_names
    file.write_bytes(changed := file.read_bytes().replace(b"[4.0, 3.0]", b"[4.0, 2.0]"))
    assert "would be lost" in reviewer.send(UNDO)
    assert file.read_bytes() == changed


def test_two_servers_on_one_out_lose_no_edit(server, out):
    with scrubtrack.review(out) as second, ThreadPoolExecutor(2) as pool:
        reviewers = Reviewer(server), Reviewer(second)
        list(pool.map(lambda n: reviewers[n % 2].send(BENCH | {"name": f"z{n}"}), range(6)))
    assert len(tomllib.loads((out / "lab1" / "scrubtrack.toml").read_text())["zones"]) == 6


def test_a_shape_is_the_rooms_unless_it_is_saved_for_one_recording(tmp_path, work):
    out = finish(tmp_path, [CASE, "lab1/other"])
    with scrubtrack.review(out) as server:
        reviewer = Reviewer(server)
        reviewer.send(BENCH | {"name": "field", "replaces": "table"})
        reviewer.send(BENCH, scope="recording")
        assert "already" in reviewer.send(BENCH)
        assert [own["name"] for own in reviewer.data["zones"]] == ["field", "bench"]
        assert [own["name"] for own in Reviewer(server, "lab1/other").data["zones"]] == ["field"]
        reviewer.send({"action": "erase", "table": "zones", "name": "bench"})
        assert [own["name"] for own in reviewer.data["zones"]] == ["field"]


def test_recordings_with_other_cameras_are_not_taken_for_one_room(tmp_path, work):
    one_room = finish(tmp_path / "one", [CASE, "lab1/other"])
    keypoint_room(tmp_path / "archive" / "lab1" / "other", cameras=3, length_m=11, seed=5)
    for out, is_alone in ((one_room, False), (finish(tmp_path), True)):
        with scrubtrack.review(out) as server:
            assert ('value="recording" selected' in Reviewer(server).page) == is_alone


def test_the_archives_corrections_and_phases_go_on_applying_after_a_first_edit(out):
    source = out.parent / "archive" / CASE
    give_role(out / CASE, 1, "nurse")
    (source / "corrections.toml").write_text(
        f"# ours\n{(out / CASE / 'corrections.toml').read_text()}"
    )
    (out / CASE / "corrections.toml").unlink()
    (source / "phases.csv").write_text("phase,start_s,end_s\naccess,0,1")
    archive = snapshot(source)
    with scrubtrack.review(out) as server:
        reviewer = Reviewer(server)
        reviewer.send({"action": "role", "person": reviewer.person(2), "role": "surgeon"})
        reviewer.send({"action": "phase", "phase": "closing", "start": "1", "end": "0:02"})
    assert scrubtrack.read_table(out, "people")["role"].to_pylist()[1:] == ["nurse", "surgeon"]
    assert scrubtrack.read_table(out, "phases")["phase"].to_pylist() == ["access", "closing"]
    assert (out / CASE / "corrections.toml").read_text().startswith("# ours\n")
    assert snapshot(source) == archive


def test_an_edit_that_cannot_apply_changes_nothing_and_says_why(tmp_path, work):
    out = finish(tmp_path, duration_s=4)
    with scrubtrack.review(out) as server:
        reviewer = Reviewer(server)
        faults = {
            "in the room together": {
                "action": "merge",
                "people": [reviewer.person(1), reviewer.person(2)],
            },
            "nobody is within": {"action": "drop", "person": {"time_s": 1, "at": [30, 0]}},
            "differ only in case": BENCH | {"name": "Table"},
            "name is empty": BENCH | {"name": " "},
            "must end after": {"action": "phase", "phase": "x", "start": "2", "end": "1"},
            "nothing to undo": UNDO,
        }
        for words, edit in faults.items():
            assert words in reviewer.send(edit).lower()
        assert "Reload" in reviewer.send(BENCH, result="earlier")
        assert [*out.glob("**/[sc][co]r*.toml"), *out.glob("**/*.csv")] == []

        (out / CASE / "corrections.toml").write_text("[[role]")
        assert "not valid TOML" in reviewer.send({"action": "decide", "include": True})
        assert "not valid TOML" in html.unescape(ask(server.url + PAGE)[1].decode())
        assert (out / CASE / "corrections.toml").read_text() == "[[role]"


def test_pictures_are_blurred_unless_asked_for_and_show_the_pose_of_their_time(
    tmp_path, archive, networks, work
):
    scrubtrack.run(archive, tmp_path / "out", **networks)

    def picture(time_s, **how):
        with scrubtrack.review(tmp_path / "out", **how) as server:
            status, body, _ = ask(
                f"{server.url}lab1/case-1/picture?camera=cam2&time_s={time_s}&size=640"
            )
        return cv2.imdecode(np.frombuffer(body, np.uint8), 1).astype(int) if status == 200 else None

    for time_s in (0.6, 0):
        x, y = front_rig()["cam2"].project(walker(time_s)[3:5].mean(axis=0)).round().astype(int)
        person = list(bytes.fromhex(colour(0)[1:]))[::-1]
        assert (
            np.abs(picture(time_s)[y - 4 : y + 5, x - 4 : x + 5] - person).max(axis=2) < 40
        ).any()
    scrubtrack.render(tmp_path / "out", end_s=0.01)
    video = cv2.VideoCapture(str(next((tmp_path / "out").glob("**/*.mp4"))))
    rendered = cv2.resize(video.read()[1][2:478, 642:1277], (640, 480)).astype(int)
    assert (
        np.abs(picture(0) - rendered).mean() < np.abs(picture(0, pixels="clear") - rendered).mean()
    )
    assert picture(0, pixels="none") is None
