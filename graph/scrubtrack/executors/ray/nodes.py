"""The cluster's nodes: what they have, and how to ask each something."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any, TypeVar

import ray
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

from scrubtrack.executors.ray.sizing import NodeResources
from scrubtrack_operators.model.errors import UserError
from scrubtrack_operators.perception.devices import gpu_memories_bytes

T = TypeVar("T")

_ANSWER_S = 300


def live_nodes() -> dict[str, NodeResources]:
    """By Ray's id."""
    nodes: list[dict[str, Any]] = ray.nodes()
    return {
        node["NodeID"]: NodeResources(
            *(node["Resources"].get(key, 0) for key in ("CPU", "GPU", "memory"))
        )
        for node in nodes
        if node["Alive"]
    }


def with_gpu_memory(nodes: Mapping[str, NodeResources]) -> list[NodeResources]:
    """Ray counts GPUs, but does not say how large they are."""
    answers = on_nodes({key: gpu_memories_bytes for key, node in nodes.items() if node.gpus})
    sizes = {key: min(each) for key, each in answers.items() if isinstance(each, list) and each}
    return [replace(node, gpu_bytes=sizes.get(key, 0)) for key, node in nodes.items()]


def offers_gpus(embedded: bool) -> bool | None:
    """Whether the cluster has a GPU or can start one; None if it won't say."""
    return any(node.gpus for node in live_nodes().values()) or (not embedded and _can_start("GPU"))


def require_cpus() -> None:
    if not any(node.cpus for node in live_nodes().values()) and _can_start("CPU") is False:
        raise UserError("No node of the cluster offers a CPU, and none can be started. Add one.")


def _can_start(resource: str) -> bool | None:
    from scrubtrack.executors.ray.autoscaler import can_start  # slow, and no actor needs it

    return can_start(resource)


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
