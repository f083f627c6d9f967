"""`doctor`: whether every node has what a run needs."""

import math
import os
import platform
import socket
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from importlib.metadata import distributions
from itertools import islice
from pathlib import Path
from typing import Literal

from scrubtrack.executors.ray.connection import Connection
from scrubtrack.planning.models import models_folder
from scrubtrack.store.paths import Address, StoragePath, staging
from scrubtrack.version import VERSION
from scrubtrack_operators.model.errors import UserError
from scrubtrack_operators.perception.devices import gpu_memories_bytes, try_gpu
from scrubtrack_operators.perception.downloads import verify
from scrubtrack_operators.perception.presets import PUBLISHED, default_models

_LIBRARIES = ("ray", "torch", "mmdet", "onnxruntime", "onnxruntime-gpu", "av", "numba", "pyarrow")


@dataclass(frozen=True)
class NodeFinding:
    """One check on one node. A warning matters only to some runs, and a fault to all."""

    node: str
    check: str
    verdict: Literal["ok", "warning", "fault"]
    detail: str


def doctor(
    archive: Address | None = None,
    out: Address | None = None,
    *,
    models: str | os.PathLike[str] | None = None,
    address: str | None = None,
) -> list[NodeFinding]:
    """Check each node's versions, GPU and weights, and that it reads `archive` and writes `out`."""
    readable, writable = (StoragePath.parse(each) if each else None for each in (archive, out))
    with (
        closing(Connection(address)) as connection,
        staging(writable or StoragePath.parse(".")) as marker,
    ):
        if writable:
            _write_marker(marker)
        connection.open()
        from scrubtrack.executors.ray.nodes import live_nodes, on_nodes

        findings = []
        check_node = partial(
            _check_node, _versions(), models_folder(models), readable, marker if writable else None
        )
        nodes = live_nodes()
        calls = {node_id: partial(check_node, node.gpus) for node_id, node in nodes.items()}
        for node_id, answer in on_nodes(calls).items():
            if isinstance(answer, Exception):
                answer = [NodeFinding(node_id[:8], "scrubtrack", "fault", str(answer))]
            findings += answer
        return findings


def _write_marker(marker: StoragePath) -> None:
    """A file by which a node can tell the shared OUT from a folder of its own."""
    try:
        marker.parents[0].make_private_folder()
        marker.write(b"")
    except OSError as error:
        raise UserError(f"{marker.parents[0]} can't be written: {error}") from None


def _check_node(
    drivers: str, models: Path, archive: StoragePath | None, marker: StoragePath | None, gpus: float
) -> list[NodeFinding]:
    checks: dict[str, Callable[[], str]] = {
        "versions": partial(_same_versions, drivers),
        "GPU": partial(_gpus, gpus),
        "weights": partial(_weights, models, default_models(gpu=gpus > 0)),
    }
    if archive:
        checks["ARCHIVE"] = partial(_readable, archive)
    if marker:
        checks["OUT"] = partial(_shared, marker)
    return list(_findings(checks))


def _findings(checks: dict[str, Callable[[], str]]) -> Iterator[NodeFinding]:
    node = socket.gethostname()
    for name, check in checks.items():
        try:
            yield NodeFinding(node, name, "ok", check())
        except (UserError, OSError, ImportError, RuntimeError) as error:
            # A run that names its own models needs no published ones.
            yield NodeFinding(node, name, "warning" if name == "weights" else "fault", str(error))


def _versions() -> str:
    installed = (each for name in _LIBRARIES for each in islice(distributions(name=name), 1))
    libraries = (f"{each.name} {each.version.partition('+')[0]}" for each in installed)
    python = ".".join(platform.python_version_tuple()[:2])
    return ", ".join([f"scrubtrack {VERSION}", f"Python {python}", *libraries])


def _same_versions(drivers: str) -> str:
    if (own := _versions()) != drivers:
        raise UserError(f"It has {own}, but the driver has {drivers}.")
    return own


def _gpus(offered: float) -> str:
    if not offered:
        if gpu_memories_bytes():
            return "the driver has one, but Ray offers none, so networks would run on the CPU"
        return "none, so networks would run on the CPU"
    return ", ".join(try_gpu(f"cuda:{index}") for index in range(math.ceil(offered)))


def _weights(folder: Path, names: Sequence[str]) -> str:
    for name in names:
        verify(PUBLISHED[name], folder / PUBLISHED[name].file_name)
    return f"{' and '.join(names)} are in {folder}"


def _readable(archive: StoragePath) -> str:
    if not archive.is_folder():
        raise UserError(f"{archive} is not there. Mount it at the same path on every node.")
    listing = archive.listing()
    return f"{archive} has {len(listing.folders)} folder(s) and {len(listing.files)} file(s)"


def _shared(marker: StoragePath) -> str:
    out = marker.parents[0]
    if not marker.exists():
        raise UserError(f"{out} is not the driver's. Mount it at the same path on every node.")
    with staging(out) as trial:
        trial.write(b"")
    return f"{out} is shared and can be written"
