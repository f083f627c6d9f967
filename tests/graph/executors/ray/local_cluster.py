"""A real Ray cluster of several nodes, all on loopback."""

import json
import os
import signal
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import psutil

from scrubtrack.executors.ray.privacy import loopback_environment
from tests.graph.command import BIN

ROOT = Path(__file__).resolve().parents[4]


def free_port():
    with socket.socket() as listener:
        listener.bind(("127.0.0.1", 0))
        return listener.getsockname()[1]


def wait_until(condition, timeout_s=240):
    deadline = time.monotonic() + timeout_s
    while not (answer := condition()):
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(0.05)
    return answer


class LocalCluster:
    """Nodes are child processes, which are ended by their ids."""

    def __init__(self, *head_options, **environment):
        # Not pytest's folder, because the paths of Ray's sockets must be short.
        self._folder = tempfile.TemporaryDirectory(prefix="ray-", ignore_cleanup_errors=True)
        self.folder = Path(self._folder.name)
        self.address = f"127.0.0.1:{free_port()}"
        self.environment = (
            os.environ
            | loopback_environment(self.folder)
            | {"PYTHONPATH": f"{ROOT}:{ROOT}/graph:{ROOT}/operators"}
            | {"PATH": f"{BIN}:{os.environ['PATH']}"}
            # Ray's own pace would take a minute to notice a dead node.
            | {"RAY_health_check_initial_delay_ms": "0", "RAY_health_check_period_ms": "500"}
            | {"RAY_prestart_worker_first_driver": "0", "RAY_enable_worker_prestart": "0"}
            | environment
        )
        self._nodes = []
        self._head = [
            *(BIN / "ray", "start", "--head", "--block", "--disable-usage-stats", "--num-cpus=0"),
            *("--object-store-memory=80000000", "--min-worker-port=0", "--max-worker-port=0"),
            f"--port={self.address.partition(':')[2]}",
            f"--temp-dir={self.folder}",
            f"--ray-client-server-port={free_port()}",
            f"--dashboard-agent-listen-port={free_port()}",
            *head_options,
        ]

    def __enter__(self):
        try:
            self._start(*self._head)
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_):
        for node in reversed(self._nodes):
            self.kill(node)
        self._folder.cleanup()

    def add_worker(self, **options):
        script = Path(__file__).with_name("worker_node.py")
        return self._start(sys.executable, script, self.address, json.dumps(options))

    def kill(self, node):
        """As a power cut would: the node and all that it runs, at once."""
        if node.poll() is None:
            for process in [*psutil.Process(node.pid).children(recursive=True), node]:
                with suppress(psutil.NoSuchProcess):
                    process.send_signal(signal.SIGKILL)
            node.wait()

    def actors(self, kind, node=None):
        """The processes of the actors of one class, or of those in a call of `Class.method`."""
        found = []
        for each in [node] if node else self._nodes:
            if each.poll() is None:
                for process in psutil.Process(each.pid).children(recursive=True):
                    with suppress(psutil.Error):
                        if " ".join(process.cmdline()).startswith(f"ray::{kind}"):
                            found.append(process)
        return found

    def _start(self, *command):
        log = self.folder / f"node-{len(self._nodes)}.log"
        with log.open("w") as output:
            environment = self.environment | {"PYTHONUNBUFFERED": "1"}
            # In a group of its own, because a node that fails ends its whole group.
            node = subprocess.Popen(
                command, env=environment, stdout=output, stderr=output, process_group=0
            )
        self._nodes.append(node)
        wait_until(lambda: "Ray runtime started" in log.read_text() or node.poll() is not None)
        assert node.poll() is None, log.read_text()
        return node
