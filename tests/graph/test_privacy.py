"""What a run with no --address does to the network, as strace sees it."""

import ipaddress
import os
import re
import shlex
import shutil
import subprocess
import sys
import tempfile
from importlib.util import find_spec
from pathlib import Path

import pytest

from tests.graph.command import command, flags
from tests.graph.recordings import walker_error_m

# A machine of its own, with a LAN and a default route that lead nowhere. Ray behaves as it would
# on a real network, yet a run that fails this test has still reached nobody.
LAN = """
ip link set lo up
ip link add lan type veth peer name nowhere
ip address add 192.0.2.2/24 dev lan
ip link set lan up
ip route add default via 192.0.2.1
"""
ADDRESS = re.compile(r'(\w+)\(.*?(?:inet_addr\(|inet_pton\(AF_INET6, )"([^"]+)"')


def traffic(arguments, folder):
    """The output of a command, and each system call of its processes that names an address."""
    isolated = ["unshare", "--net", "sh", "-ec"]
    if (
        not shutil.which("strace")
        or subprocess.run([*isolated, LAN], capture_output=True).returncode
    ):
        pytest.skip("needs strace, and leave to make a network namespace")
    log = folder / "strace.log"
    trace = ["strace", "-f", "--seccomp-bpf", "-qq", "-s0", "-o", str(log)]
    trace += ["-e", "trace=bind,connect,sendto,sendmsg,sendmmsg", *arguments]
    bare = {key: value for key, value in os.environ.items() if not key.startswith(("RAY", "ORT"))}
    ended = subprocess.run(
        [*isolated, f"{LAN}exec {shlex.join(trace)}"], env=bare, capture_output=True, text=True
    )
    assert ended.returncode == 0, ended.stderr
    return ended, set(ADDRESS.findall(log.read_text(errors="replace")))


def beyond_loopback(calls):
    return {
        (call, address)
        for call, address in calls
        if not ipaddress.ip_address(address.removeprefix("::ffff:")).is_loopback
    }


def test_the_watch_sees_a_socket_that_is_open_to_the_lan(tmp_path):
    listen = "import socket; socket.socket().bind(('0.0.0.0', 0))"

    _, calls = traffic([sys.executable, "-c", listen], tmp_path)

    assert beyond_loopback(calls) == {("bind", "0.0.0.0")}


@pytest.fixture
def ray_folder(monkeypatch):
    with tempfile.TemporaryDirectory(dir="/tmp") as folder:
        monkeypatch.setenv("RAY_TMPDIR", folder)
        yield folder


def test_a_run_uses_loopback_alone_and_leaves_no_logs(archive, networks, tmp_path, ray_folder):
    arguments = command("run", archive, "--out", tmp_path / "out", *flags(networks))

    ended, calls = traffic(arguments, tmp_path)

    assert {call for call, _ in calls} >= {"bind", "connect"}
    assert beyond_loopback(calls) == set()
    assert walker_error_m(tmp_path / "out/lab1/case-1") < 0.02
    assert "detector on cpu" in ended.stderr
    assert "lab1/case-1: 1 person" in ended.stdout
    assert not list(Path(ray_folder).iterdir())


@pytest.mark.skipif(not find_spec("openvino"), reason="OpenVINO is not installed")
def test_openvino_names_no_address_and_keeps_no_identifier(networks, tmp_path, monkeypatch):
    (home := tmp_path / "home").mkdir()
    monkeypatch.setenv("HOME", str(home))
    script = f"""
import sys, numpy
from scrubtrack_operators.perception.backends.openvino.compiled import Compiled
for precision in ("bf16", "f32"):
    Compiled({str(networks["pose"])!r}, precision, 1, None)(numpy.zeros((1, 3, 256, 192), "f"))
print([name for name in sys.modules if "telemetry" in name])
"""

    ended, calls = traffic([sys.executable, "-c", script], tmp_path)

    assert (ended.stdout, calls, list(home.iterdir())) == ("[]\n", set(), [])
