"""Start a private Ray without the services that only a shared cluster needs.

An autoscaler, a dashboard, forwarded logs and the node's two agents are each a Python process, and
together they take seconds to start. `ray.init` has no option that leaves them out, so this reaches
into Ray, whose version is pinned.
"""

import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from subprocess import list2cmdline
from typing import Any
from unittest.mock import DEFAULT, patch

# The raylet insists on a process for each agent, and ends if that does. This one waits on its
# input, which the raylet holds open for as long as it lives. A port of -1 means none.
_WAIT = list2cmdline([sys.executable, "-I", "-S", "-c", "import sys; sys.stdin.read()"])
_NO_DASHBOARD_AGENT = (
    f"--dashboard_agent_command={_WAIT}",
    "--dashboard_agent_listen_port=-1",
    "--metrics_agent_port=-1",
    "--metrics_export_port=-1",
)
_NO_RUNTIME_ENV_AGENT = (f"--runtime_env_agent_command={_WAIT}", "--runtime_env_agent_port=-1")
_NODE_POLL_S, _NODE_POLLS = 0.01, 200


@contextmanager
def lean_start(runtime_envs: bool) -> Iterator[None]:
    """Call `ray.init` within this. Without `runtime_envs`, no task may ask for one."""
    services = import_module("ray._private.services")
    start_process, get_node = services.start_ray_process, services.get_node
    flags = _NO_DASHBOARD_AGENT + (() if runtime_envs else _NO_RUNTIME_ENV_AGENT)

    def without_agents(command: list[str], kind: str, *arguments: Any, **options: Any) -> Any:
        overridden = [*command, *flags] if kind == "raylet" else command  # the last flag counts
        return start_process(overridden, kind, *arguments, **options)

    def as_soon_as_up(gcs_address: str, node_id: str) -> Any:
        """Ray itself asks only once a second."""
        client = import_module("ray._raylet").GcsClient(address=gcs_address)
        for _ in range(_NODE_POLLS):
            if client.get_all_node_info():
                break
            time.sleep(_NODE_POLL_S)
        return get_node(gcs_address, node_id)

    unused = dict.fromkeys(("start_monitor", "start_api_server", "start_log_monitor"), DEFAULT)
    with (
        patch.multiple("ray._private.node.Node", **unused),
        patch("ray._private.utils.get_dashboard_dependency_error", ImportError),  # imports them all
        patch.multiple(services, start_ray_process=without_agents, get_node=as_soon_as_up),
    ):
        yield
