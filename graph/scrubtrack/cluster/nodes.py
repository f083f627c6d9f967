"""The cluster's nodes: what they have, and whether they see what a run needs."""

import socket
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

import ray
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

from scrubtrack.cluster.autoscaler import can_start
from scrubtrack.cluster.sizing import Node
from scrubtrack.output.store import Store
from scrubtrack.plan import Job
from scrubtrack.storage import Place
from scrubtrack_operators.model.errors import UserError
from scrubtrack_operators.perception.catalogue import NAMED_MODELS

T = TypeVar("T")

_ANSWER_S = 300


def live_nodes() -> dict[str, Node]:
    """By Ray's id."""
    nodes: list[dict[str, Any]] = ray.nodes()
    return {
        node["NodeID"]: Node(*(node["Resources"].get(key, 0) for key in ("CPU", "GPU", "memory")))
        for node in nodes
        if node["Alive"]
    }


def offers_gpus(embedded: bool) -> bool | None:
    """Whether the cluster has a GPU or can start one; None if it won't say."""
    return any(node.gpus for node in live_nodes().values()) or (not embedded and can_start("GPU"))


def require_cpus() -> None:
    if not any(node.cpus for node in live_nodes().values()) and can_start("CPU") is False:
        raise UserError("No node of the cluster offers a CPU, and none can be started. Add one.")


def on_nodes(functions: Mapping[str, Callable[[], T]]) -> dict[str, T | Exception]:
    """What each function returns or raises on the node of its id, however busy that is."""
    task: Any = ray.remote(num_cpus=0, max_retries=0, max_calls=1)(lambda function: function())
    calls = {
        node_id: task.options(
            scheduling_strategy=NodeAffinitySchedulingStrategy(node_id, soft=False)
        ).remote(function)
        for node_id, function in functions.items()
    }
    answers: dict[str, T | Exception] = {}
    for node_id, call in calls.items():
        try:
            answers[node_id] = ray.get(call, timeout=_ANSWER_S)
        except ray.exceptions.RayError as error:
            answers[node_id] = cause_of(error)
    return answers


def cause_of(error: Exception) -> Exception:
    """What a worker raised, without Ray's wrapping."""
    cause = error.cause if isinstance(error, ray.exceptions.RayTaskError) else error
    return cause if isinstance(cause, Exception) else error


@dataclass(frozen=True)
class Sight:
    """What a worker must see as the driver does.

    Attributes:
        identity: of `store`, so that a folder of the same name on the worker's own disk won't do.
    """

    store: Store
    identity: str
    inputs: tuple[Place, ...]

    @classmethod
    def of(cls, store: Store, jobs: Sequence[Job]) -> "Sight":
        """One recording of each room, and all models but those that a node gets by name."""
        rooms = {job.fusion.folder.path.parent: job.fusion.folder for job in jobs if job.fusion}
        tasks = [task for job in jobs for task in job.cameras]
        models = {each for task in tasks for each in (task.detector, task.pose)}
        own = [each for each in models if each.name not in NAMED_MODELS]
        weights = [Place.parse(path) for each in own for path in each.paths]
        return cls(store, store.memory().identity, (*rooms.values(), *weights))

    def check(self) -> None:
        """Run on the worker."""
        try:
            unseen = [each for each in self.inputs if not each.exists()]
            if self.store.memory().identity != self.identity:
                unseen.append(self.store.root)
        except OSError as error:
            raise UserError(
                f"The node {socket.gethostname()} can't reach storage: {error}"
            ) from None
        if unseen:
            raise UserError(
                f"The node {socket.gethostname()} can't see {unseen[0]}. ARCHIVE, OUT and model "
                "files must have the same path on every node: use a shared folder, or S3."
            )

    def check_everywhere(self) -> None:
        """Run on the driver. Nodes that join later are checked as their actors start."""
        working = {node_id: self.check for node_id, node in live_nodes().items() if node.cpus}
        for answer in on_nodes(working).values():
            if isinstance(answer, UserError):
                raise answer
            if isinstance(answer, ImportError | ray.exceptions.RaySystemError):
                raise UserError(f"Install this version of scrubtrack on every node: {answer}")
