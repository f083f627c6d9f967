"""Reach a Ray cluster, or start a private one, and only once there is work for it."""

import logging
import os
import socket
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from importlib import import_module
from typing import Any
from unittest.mock import patch
from urllib.parse import urlsplit

from scrubtrack.archive.settings import Device
from scrubtrack.errors import ExecutorError
from scrubtrack.executors.ray.lean_start import lean_start
from scrubtrack.executors.ray.privacy import loopback_environment
from scrubtrack.executors.ray.session_folder import session_folder
from scrubtrack.executors.telemetry import NO_TELEMETRY

_QUIET: dict[str, Any] = {"logging_level": logging.ERROR, "log_to_driver": False}
# Under `uv run`, Ray would upload the working directory and install the project anew.
_UV_SWITCH = "ray._private.ray_constants.RAY_ENABLE_UV_RUN_RUNTIME_ENV"
# Only small messages cross Ray, so it need not reserve its usual third of the memory.
_OBJECT_STORE_BYTES = 100 * 2**20
_NO_DASHBOARD_DATA = {"enable_metrics_collection": False, "task_events_report_interval_ms": 0}


def in_ray_job() -> bool:
    return "RAY_JOB_CONFIG_JSON_ENV_VAR" in os.environ


class Connection:
    """To the Ray that this process already uses, or `address`, or the job's, or an embedded one.

    Attributes:
        embedded: whether the cluster is ours alone, on this machine.
        uses_runtime_envs: whether its work gives Ray a `runtime_env`.
    """

    uses_runtime_envs = False

    def __init__(self, address: str | None) -> None:
        if address and "://" in address:
            raise ExecutorError(
                f"--address takes the head's HOST:PORT or `auto`, on a node of the cluster. From "
                f"outside it, use `ray job submit --address {address} -- scrubtrack run ...`."
            )
        self._address = address or ("auto" if in_ray_job() else None)
        self._open = "ray" in sys.modules and bool(sys.modules["ray"].is_initialized())
        self.embedded = not self._open and self._address in (None, "local")
        self._stack = ExitStack()

    def close(self) -> None:
        self._stack.close()

    def open(self) -> None:
        if not self._open:
            self._stack.enter_context(
                _embedded(self.uses_runtime_envs) if self.embedded else _joined(str(self._address))
            )
            self._open = True

    def uses_gpus(self, device: Device) -> bool:
        """Whether networks that can use a GPU will get one."""
        if device == "cpu":
            return False
        self.open()
        from scrubtrack.executors.ray.nodes import offers_gpus

        coming = offers_gpus(self.embedded)
        if coming is None and device == "auto":
            raise ExecutorError(
                "The cluster has no GPU now, and its autoscaler does not say whether it can start "
                "one. Pass --device gpu to wait for one, or --device cpu."
            )
        if coming is False and device == "gpu":
            raise ExecutorError("--device gpu can never be met: Ray has no GPU and can start none.")
        return coming is not False


def _forget_token() -> None:
    """Ray reads its token once in the life of a process, which may use several clusters in turn."""
    import_module("ray._raylet").AuthenticationTokenLoader.instance().reset_cache()


@contextmanager
def _embedded(runtime_envs: bool) -> Iterator[None]:
    import ray

    runtime_envs = runtime_envs or in_ray_job() or "RAY_RUNTIME_ENV_HOOK" in os.environ
    with ExitStack() as stack:
        # Ray reads its switches on import, which a user's program may have done long ago.
        stack.enter_context(patch("ray._private.ray_constants.ENABLE_RAY_CLUSTER", False))
        home = stack.enter_context(session_folder())
        stack.callback(ray.shutdown)
        with (
            patch.dict(os.environ, loopback_environment(home)),
            patch(_UV_SWITCH, False),
            lean_start(runtime_envs),
        ):
            _forget_token()
            ray.init(
                address="local",
                _temp_dir=str(home),
                include_dashboard=False,
                object_store_memory=_OBJECT_STORE_BYTES,
                _system_config=_NO_DASHBOARD_DATA,
                **_QUIET,
            )
        yield


@contextmanager
def _joined(address: str) -> Iterator[None]:
    with patch.dict(os.environ, NO_TELEMETRY), patch(_UV_SWITCH, False):
        import ray

        _forget_token()
        try:
            if address != "auto":
                _require_listener(address)
            ray.init(address=address, **_QUIET)
        except (OSError, ValueError, ray.exceptions.RayError) as error:
            raise ExecutorError(f"Can't join the Ray cluster at {address}: {error}") from None
    try:
        yield
    finally:
        ray.shutdown()


def _require_listener(address: str) -> None:
    """Fail at once where nothing listens. Ray would try for minutes."""
    parts = urlsplit(f"//{address}")
    if parts.port is None:
        raise ValueError("give it as HOST:PORT")
    socket.create_connection((parts.hostname, parts.port), timeout=10).close()
