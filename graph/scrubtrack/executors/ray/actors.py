"""The actors: thin shells that give a `Worker` its share of a node."""

import gc
import os
import socket
from dataclasses import dataclass
from typing import TYPE_CHECKING

import ray

from scrubtrack.executors.telemetry import NO_TELEMETRY
from scrubtrack.stages.task import Task, TaskProgress, Worker, WorkerContext

if TYPE_CHECKING:  # an actor loads its libraries only once it is made
    from scrubtrack.executors.ray.preflight import NodePreflight
    from scrubtrack.executors.ray.sizing import ActorResources

# At Python's 10, loading the libraries sets off several full garbage collections that free nothing.
_YOUNG_COLLECTIONS_PER_FULL = 100


@dataclass(frozen=True)
class ActorHost:
    """The hardware under an actor, which its replacement may well get too."""

    node_id: str
    host: str
    gpus: tuple[str, ...]

    def __str__(self) -> str:
        return self.host + "".join(f", GPU {gpu}" for gpu in self.gpus)


class Actor:
    def __init__(self) -> None:
        os.environ.update(NO_TELEMETRY)
        gc.set_threshold(*gc.get_threshold()[:2], _YOUNG_COLLECTIONS_PER_FULL)

    def locate(self) -> ActorHost:
        """Answers as soon as Ray has placed the actor."""
        node_id = ray.get_runtime_context().get_node_id()
        return ActorHost(node_id, socket.gethostname(), tuple(map(str, ray.get_gpu_ids())))

    def prepare(self, demand: "ActorResources", preflight: "NodePreflight") -> None:
        """Get ready for tasks, or raise `UserError` if this node can't do them."""
        import cv2
        import pyarrow as pa

        from scrubtrack.executors.ray.nodes import live_nodes

        preflight.check(gpu=demand.gpus > 0)
        threads = demand.threads(live_nodes()[self.locate().node_id])
        cv2.setNumThreads(threads)
        pa.set_cpu_count(threads)
        self._worker = Worker(WorkerContext("cuda" if demand.gpus else "cpu", threads))

    def begin(self, task: Task) -> TaskProgress:
        return self._worker.begin(task)

    def advance(self, call: int) -> TaskProgress:
        return self._worker.advance(call)


class CameraActor(Actor):
    """Holds the detector, the tracker and the pose model, for one camera at a time."""


class FusionActor(Actor):
    """Matches, triangulates and tracks, for one recording at a time."""
