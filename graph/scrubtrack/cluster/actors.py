"""The actors: thin shells that give a `Worker` its share of a node."""

import os
import socket
from dataclasses import dataclass

import cv2
import pyarrow as pa
import ray

from scrubtrack.cluster.nodes import live_nodes
from scrubtrack.cluster.privacy import NO_TELEMETRY
from scrubtrack.cluster.sight import Sight
from scrubtrack.cluster.sizing import Demand
from scrubtrack.work.task import Bench, Report, Task, Worker


@dataclass(frozen=True)
class Site:
    """The hardware under an actor, which its replacement may well get too."""

    node_id: str
    host: str
    gpus: tuple[str, ...]

    def __str__(self) -> str:
        return self.host + "".join(f", GPU {gpu}" for gpu in self.gpus)


class Actor:
    def locate(self) -> Site:
        """Answers as soon as Ray has placed the actor."""
        node_id = ray.get_runtime_context().get_node_id()
        return Site(node_id, socket.gethostname(), tuple(map(str, ray.get_gpu_ids())))

    def prepare(self, demand: Demand, sight: Sight) -> None:
        """Get ready for tasks, or raise `UserError` if this node can't do them."""
        os.environ.update(NO_TELEMETRY)
        sight.check(gpu=demand.gpus > 0)
        threads = demand.threads(live_nodes()[self.locate().node_id])
        cv2.setNumThreads(threads)
        pa.set_cpu_count(threads)
        self._worker = Worker(Bench("cuda" if demand.gpus else "cpu", threads))

    def begin(self, task: Task) -> Report:
        return self._worker.begin(task)

    def advance(self, call: int) -> Report:
        return self._worker.advance(call)


class CameraActor(Actor):
    """Holds the detector, the tracker and the pose model, for one camera at a time."""


class FusionActor(Actor):
    """Matches, triangulates and tracks, for one recording at a time."""
