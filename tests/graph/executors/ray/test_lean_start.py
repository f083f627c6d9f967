import json
import os
import sys
from subprocess import PIPE, Popen

import psutil
import pytest

from tests.graph.executors.ray.local_cluster import wait_until

RUNTIME_ENV = {"env_vars": {"ROOM": "lab1"}}
PROGRAM = f"""
import os, sys
import ray
from scrubtrack.executors.ray.connection import Connection

def hook(_):
    return {RUNTIME_ENV}

connection = Connection("local")
connection.uses_runtime_envs = "asks" in sys.argv
connection.open()
task = ray.remote(lambda: os.environ.get("ROOM"))
if connection.uses_runtime_envs:
    task = task.options(runtime_env={RUNTIME_ENV})
print(ray.get(task.remote(), timeout=120), flush=True)
sys.stdin.read()
connection.close()
"""


def driver(*arguments, **environment):
    command = [sys.executable, "-c", PROGRAM, *arguments]
    return Popen(command, stdin=PIPE, stdout=PIPE, text=True, env=os.environ | environment)


def is_alive(process):
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def test_no_agent_starts_and_nothing_outlives_a_killed_driver():
    with driver() as running:
        answer = running.stdout.readline()
        started = psutil.Process(running.pid).children(recursive=True)
        titles = [" ".join(each.cmdline()[:3]) for each in started]
        running.kill()

    assert answer == "None\n"
    assert any("raylet" in title for title in titles)
    assert not any("agent" in title.lower() for title in titles)
    wait_until(lambda: not any(map(is_alive, started)))


@pytest.mark.parametrize(
    ("arguments", "environment"),
    [
        (["asks"], {}),
        ([], {"RAY_RUNTIME_ENV_HOOK": "__main__.hook"}),
        ([], {"RAY_JOB_CONFIG_JSON_ENV_VAR": json.dumps({"runtime_env": RUNTIME_ENV})}),
    ],
    ids=["task", "hook", "job"],
)
def test_a_runtime_env_is_served_wherever_it_comes_from(arguments, environment):
    with driver(*arguments, **environment) as running:
        assert running.communicate()[0] == "lab1\n"
