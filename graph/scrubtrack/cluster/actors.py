"""The actors: thin shells that give a `Worker` its share of a node."""

import os
import socket

import cv2
import pyarrow as pa
import ray

from scrubtrack.cluster.nodes import Sight, live_nodes
from scrubtrack.cluster.privacy import NO_TELEMETRY
from scrubtrack.cluster.sizing import Demand
from scrubtrack.work.task import Bench, Report, Task, Worker


class Actor:
    def start(self, demand: Demand, sight: Sight) -> str:
        """Get ready for tasks, and say where."""
        os.environ.update(NO_TELEMETRY)
        sight.check()
        threads = demand.threads(live_nodes()[ray.get_runtime_context().get_node_id()])
        cv2.setNumThreads(threads)
        pa.set_cpu_count(threads)
        self._worker = Worker(Bench("cuda" if demand.gpus else "cpu", threads))
        gpus = "".join(f", GPU {gpu}" for gpu in ray.get_gpu_ids())
        return f"{socket.gethostname()} (process {os.getpid()}{gpus})"

    def begin(self, task: Task) -> Report:
        return self._worker.begin(task)

    def advance(self, call: int) -> Report:
        return self._worker.advance(call)


class CameraActor(Actor):
    """Holds the detector, the tracker and the pose model, for one camera at a time."""


class FusionActor(Actor):
    """Matches, triangulates and tracks, for one recording at a time."""
