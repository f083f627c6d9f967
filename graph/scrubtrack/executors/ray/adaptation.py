"""An adaptation on Ray: a task for each excerpt, and Ray Train over the GPUs."""

import json
import os
import signal
import socket
import threading
import uuid
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
from typing import Any, TypeVar

from scrubtrack.archive.settings import Device
from scrubtrack.errors import ExecutorError
from scrubtrack.executors.ray.connection import Connection
from scrubtrack.executors.telemetry import NO_TELEMETRY
from scrubtrack.stages.fine_tuning import FineTuningTask, OnStep
from scrubtrack.stages.task import MOST_THREADS, WorkerContext
from scrubtrack.store.adapted import PURPOSE, AdaptationFolder
from scrubtrack.store.paths import StoragePath
from scrubtrack_operators.model.errors import UserError
from scrubtrack_operators.training.adaptation.fine_tuning import Replica
from scrubtrack_operators.training.hardware import Hardware

T = TypeVar("T")

# With more, the few steps that a round has would each take too large a batch.
_MOST_REPLICAS = 8
_ATTEMPTS = 3
_POLL_S = 1.0
_STEPS_A_REPORT = 10
_LOOPBACK = {"GLOO_SOCKET_IFNAME": "lo", "NCCL_SOCKET_IFNAME": "lo"}


class RayAdaptation(Connection):
    """An `AdaptationExecutor`. Every node must see `folder`.

    Args:
        replicas: how many workers train together. By default one for each GPU, or else one.
    """

    uses_runtime_envs = True  # Ray Train does

    def __init__(
        self, address: str | None, device: Device, folder: AdaptationFolder, replicas: int | None
    ) -> None:
        super().__init__(address)
        self._device, self._folder, self._replicas = device, folder, replicas

    def map(self, tasks: Sequence[Callable[[WorkerContext], T]]) -> Iterator[T]:
        """A task that is cut off begins again, so Ray's own retries are safe here."""
        if not tasks:
            return
        gpus, threads = self._resources(len(tasks))
        import ray

        from scrubtrack.executors.ray.nodes import cause_of

        remote: Any = ray.remote(_call).options(
            num_cpus=threads, num_gpus=min(gpus, 1), max_retries=_ATTEMPTS - 1
        )
        context = WorkerContext("cuda" if gpus else "cpu", threads)
        calls = [remote.remote(task, context, self._folder) for task in tasks]
        try:
            for call in calls:
                yield ray.get(call)
        except ray.exceptions.RayError as error:
            cause = cause_of(error)
            raise cause if isinstance(cause, UserError) else _failure(cause) from None
        finally:
            if ray.is_initialized():  # once Ray is shut down, a call would start one
                # They would go on writing pictures. Cancelling one that has just answered, though,
                # can abort this process.
                for call in ray.wait(calls, num_returns=len(calls), timeout=0)[1]:
                    ray.cancel(call, force=True)

    def fine_tune(self, task: FineTuningTask, on_step: OnStep) -> None:
        gpus, _ = self._resources(1)
        replicas = self._replicas or min(max(gpus, 1), _MOST_REPLICAS)
        threads = self._resources(replicas)[1]
        from ray.train.v2.api.config import FailureConfig, RunConfig, ScalingConfig
        from ray.train.v2.api.exceptions import TrainingFailedError
        from ray.train.v2.torch.torch_trainer import TorchTrainer

        name = uuid.uuid4().hex
        report = StoragePath.parse(self._folder.scratch / f"{name}.json")
        trainer = TorchTrainer(
            partial(_train, task, self._folder, report, threads, on_gpu=gpus > 0),
            scaling_config=ScalingConfig(
                num_workers=replicas, use_gpu=gpus > 0, resources_per_worker={"CPU": threads}
            ),
            run_config=RunConfig(
                name=name,
                storage_path=str(self._folder.scratch),
                failure_config=FailureConfig(max_failures=_ATTEMPTS - 1),
                worker_runtime_env={"env_vars": _LOOPBACK if self.embedded else {}},
            ),
        )
        try:
            with _reporting(report, on_step), _interruptible():
                trainer.fit()
        except TrainingFailedError as error:
            raise _failure(error) from None

    def _resources(self, workers: int) -> tuple[int, int]:
        """How many GPUs there are to use, and the threads that each of `workers` can have."""
        self.open()
        from scrubtrack.executors.ray.nodes import live_nodes, require_cpus

        require_cpus()
        on_gpu = self.uses_gpus(self._device)
        nodes = [node for node in live_nodes().values() if (node.gpus if on_gpu else node.cpus)]
        if on_gpu:
            cpus = min((node.cpus / node.gpus for node in nodes), default=1)
        else:
            cpus = min((node.cpus for node in nodes), default=1) * min(len(nodes) / workers, 1)
        gpus = max(int(sum(node.gpus for node in nodes)), 1) if on_gpu else 0
        return gpus, max(1, min(int(cpus), MOST_THREADS))


def _prepare(folder: AdaptationFolder) -> None:
    os.environ.update(NO_TELEMETRY)
    if not (folder.root / PURPOSE).exists():
        raise UserError(
            f"The node {socket.gethostname()} does not see {folder.root}. Give an --out on "
            "storage that all nodes have at the same path."
        )


def _call(
    task: Callable[[WorkerContext], T], context: WorkerContext, folder: AdaptationFolder
) -> T:
    _prepare(folder)
    return task(context)


def _train(
    task: FineTuningTask, folder: AdaptationFolder, report: StoragePath, threads: int, on_gpu: bool
) -> None:
    import ray.train.torch

    def on_step(done: int, steps: int, loss: float) -> None:
        if done % _STEPS_A_REPORT == 0 or done == steps:
            report.write(json.dumps([done, steps, loss]).encode())

    _prepare(folder)
    context = ray.train.get_context()
    device = str(ray.train.torch.get_device())
    hardware = Hardware(device, 1, threads - 1) if on_gpu else Hardware(device, threads, 0)
    task.run(hardware, Replica(context.get_world_rank(), context.get_world_size()), on_step)


@contextmanager
def _interruptible() -> Iterator[None]:
    """On Ctrl-C, Ray Train exits as if all were well, and it leaves its handler in place."""
    handler = signal.getsignal(signal.SIGINT)
    try:
        yield
    except SystemExit:
        raise KeyboardInterrupt from None
    finally:
        if signal.getsignal(signal.SIGINT) is not handler:
            signal.signal(signal.SIGINT, handler)


@contextmanager
def _reporting(report: StoragePath, on_step: OnStep) -> Iterator[None]:
    """Ray Train tells the driver nothing until it ends, so the first worker writes `report`."""
    ended = threading.Event()

    def relay() -> None:
        is_last = False
        while not is_last:
            is_last = ended.wait(_POLL_S)
            if report.exists():
                on_step(*json.loads(report.read()))

    with ThreadPoolExecutor(1) as pool:
        relayed = pool.submit(relay)
        try:
            yield
        finally:
            ended.set()
        relayed.result()


def _failure(cause: Exception) -> ExecutorError:
    return ExecutorError(f"A worker failed: {cause}\nThe same command carries on from there.")
