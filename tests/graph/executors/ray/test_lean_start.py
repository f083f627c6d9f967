import sys
from subprocess import PIPE, Popen

import psutil
import pytest

from tests.graph.executors.ray.local_cluster import wait_until

PROGRAM = """
import os, sys
from scrubtrack.executors.ray.connection import Connection

connection = Connection(None)
connection.uses_runtime_envs = {runtime_envs}
connection.open()
import ray

options = {{"runtime_env": {{"env_vars": {{"ROOM": "lab1"}}}}}} if {runtime_envs} else {{}}
print(ray.get(ray.remote(lambda: os.environ.get("ROOM")).options(**options).remote()), flush=True)
sys.stdin.read()
connection.close()
"""


def is_alive(process):
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


@pytest.mark.parametrize(
    ("runtime_envs", "answer", "killed"), [(False, "None", True), (True, "lab1", False)]
)
def test_only_the_agents_in_use_start_and_nothing_outlives_the_driver(runtime_envs, answer, killed):
    command = [sys.executable, "-c", PROGRAM.format(runtime_envs=runtime_envs)]
    with Popen(command, stdin=PIPE, stdout=PIPE, text=True) as driver:
        answered = driver.stdout.readline().strip()
        started = psutil.Process(driver.pid).children(recursive=True)
        titles = [" ".join(each.cmdline()[:3]) for each in started]
        if killed:
            driver.kill()

    assert answered == answer
    assert sum("agent" in title.lower() for title in titles) == runtime_envs
    wait_until(lambda: not any(map(is_alive, started)))
