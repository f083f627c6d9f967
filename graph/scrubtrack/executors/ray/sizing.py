"""How many actors fit a cluster, and what each asks of Ray.

A camera actor asks for 0.01 less than its cores, and while cameras work, a fusion actor asks
for that 0.01. So a node takes exactly as many camera actors as it has cores for, yet fusion
always finds room: on two cores neither stage can starve the other.

No actor asks for memory: an autoscaler starts no node for it unless the node's type declares some,
and many don't. Where memory is scarce, each actor takes more cores instead.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from scrubtrack.archive.settings import ClusterSettings
from scrubtrack.executors.sharing import workers_per_gpu
from scrubtrack.stages.task import MOST_THREADS

_FUSION_CPUS = 0.01
_ACTOR_BYTES = 2**30
_CAMERAS_PER_FUSION_ACTOR = 4


@dataclass(frozen=True)
class NodeResources:
    cpus: float
    gpus: float
    memory_bytes: float
    gpu_bytes: float = 0  # of its smallest GPU; 0 if unknown


@dataclass(frozen=True)
class ActorResources:
    """What one actor asks of Ray."""

    cpus: float
    gpus: float = 0

    def fits(self, nodes: Sequence[NodeResources]) -> int:
        """How many such actors the nodes hold."""
        return sum(self._fits(node) for node in nodes)

    def threads(self, node: NodeResources) -> int:
        """An actor's share of its node's cores. Beside a GPU, it goes with the share of GPUs."""
        cores = node.cpus * self.gpus / node.gpus if self.gpus else self.cpus
        return min(max(1, int(cores + 2 * _FUSION_CPUS)), MOST_THREADS)

    def _fits(self, node: NodeResources) -> int:
        counts = [node.cpus // self.cpus]
        if self.gpus:
            counts.append(node.gpus * int(1 / self.gpus))
        return int(min(counts))


def camera_demand(
    nodes: Sequence[NodeResources],
    tasks: int,
    gpu: bool,
    settings: ClusterSettings,
    weight_bytes: int = 0,
) -> ActorResources:
    """Spread few tasks widely, and pack many closely."""
    tasks = min(tasks, settings.max_actors or tasks)
    if not gpu:
        cores = [node.cpus for node in nodes if node.cpus]
        threads = min(sum(cores) // tasks, MOST_THREADS, *cores) if cores else 1
        return ActorResources(max(_fewest_cores(nodes), int(threads)) - _FUSION_CPUS)
    hosts = [node for node in nodes if node.gpus and node.cpus]
    gpus = sum(node.gpus for node in hosts)
    most = settings.actors_per_gpu or min(
        workers_per_gpu(
            node.cpus / node.gpus, node.memory_bytes / node.gpus, node.gpu_bytes, weight_bytes
        )
        for node in hosts or [NodeResources(1, 1, 0)]
    )
    sharing = min(most, math.ceil(tasks / max(gpus, 1)))
    cores = [1.0, *(node.cpus / (node.gpus * sharing) for node in hosts)]
    cpus = _in_rays_units(min(cores) * (1 - _FUSION_CPUS))
    return ActorResources(cpus, _in_rays_units(1 / sharing))


def fusion_demand(nodes: Sequence[NodeResources], *, beside_cameras: bool) -> ActorResources:
    return ActorResources(_FUSION_CPUS if beside_cameras else _fewest_cores(nodes) - _FUSION_CPUS)


def fusion_capacity(nodes: Sequence[NodeResources], camera_actors: int) -> int:
    """How many fusion actors may run beside this many camera actors."""
    idle_cores = ActorResources(_fewest_cores(nodes)).fits(nodes) - camera_actors
    return max(1, camera_actors // _CAMERAS_PER_FUSION_ACTOR, idle_cores)


def _fewest_cores(nodes: Sequence[NodeResources]) -> int:
    """The cores that come with an actor's memory on every node, or else all of the smallest."""
    hosts = [node for node in nodes if node.cpus and node.memory_bytes]
    needed = (math.ceil(node.cpus * _ACTOR_BYTES / node.memory_bytes) for node in hosts)
    smallest = min((node.cpus for node in nodes if node.cpus), default=1)
    return max(1, min(max(needed, default=1), int(smallest)))


def _in_rays_units(amount: float) -> float:
    return math.floor(amount * 10_000 + 1e-6) / 10_000
