"""Several videos at once, each in a process of its own, so that a GPU does not wait for one."""

import signal
from collections import Counter, deque
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing, suppress
from dataclasses import dataclass
from multiprocessing.connection import Connection, wait

from loky.backend import get_context

from scrubtrack.executors.local.steps import TaskStep, steps_of
from scrubtrack.planning.planner import Job
from scrubtrack.stages.task import Task, Worker, WorkerContext


@dataclass(frozen=True)
class Share:
    """A process's part of the machine. `gpu` is its `CUDA_VISIBLE_DEVICES`."""

    device: str
    threads: int
    gpu: str = ""


def side_by_side(jobs: Sequence[Job], shares: Sequence[Share]) -> Iterator[tuple[Job, TaskStep]]:
    """Cameras in the order of their recordings, and beside them one more process for fusion."""
    cameras = deque[tuple[Job, Task]]((job, task) for job in jobs for task in job.cameras)
    fusion = deque[tuple[Job, Task]]((j, j.fusion) for j in jobs if j.fusion and not j.cameras)
    cameras_left, failed = Counter(job.name for job, _ in cameras), set[str]()
    queues = {_Process(share): cameras for share in shares} | {_Process(Share("cpu", 1)): fusion}
    with ExitStack() as stack:
        for process in queues:
            stack.enter_context(closing(process))
        while True:
            for process, queue in queues.items():
                while queue and not process.job:
                    job, task = queue.popleft()
                    if job.name not in failed:
                        process.begin(job, task)
            if not (busy := {each.pipe: (each, each.job) for each in queues if each.job}):
                return
            ready = wait(list(busy))
            for process, job in (busy[pipe] for pipe in busy if pipe in ready):
                step = process.next_step()
                if job.name in failed:
                    continue
                yield job, step
                if step.reason:
                    failed.add(job.name)
                elif step.is_last and queues[process] is cameras:
                    cameras_left[job.name] -= 1
                    if job.fusion and not cameras_left[job.name]:
                        fusion.append((job, job.fusion))


class _Process:
    """Starts with its first task, and keeps its networks for the next. One that fails is ended,
    since its GPU may be in a bad state."""

    pipe: Connection

    def __init__(self, share: Share) -> None:
        self._share, self._stack = share, ExitStack()
        self._is_alive = False
        self.job: Job | None = None

    def begin(self, job: Job, task: Task) -> None:
        if not self._is_alive:
            self._start()
        self.job = job
        with suppress(ConnectionError):  # `next_step` will find it dead
            self.pipe.send(task)

    def next_step(self) -> TaskStep:
        try:
            step: TaskStep = self.pipe.recv()
        except (EOFError, ConnectionError):
            reason = "Its process died, as one does that runs out of memory. Run again to resume."
            step = TaskStep(is_last=True, reason=reason)
        if step.is_last:
            self.job = None
        if step.reason:
            self.close()
        return step

    def close(self) -> None:
        self._is_alive = False
        self._stack.close()

    def _start(self) -> None:
        context = get_context("loky")  # Unlike `spawn`, it does not run the user's script again.
        self.pipe, theirs = context.Pipe()
        environment = {"CUDA_VISIBLE_DEVICES": self._share.gpu, "OPENBLAS_NUM_THREADS": "1"}
        process = context.Process(target=_serve, args=(theirs, self._share), env=environment)
        process.start()
        theirs.close()
        for ending in (self.pipe.close, process.join, process.terminate):
            self._stack.callback(ending)
        self._is_alive = True


def _serve(pipe: Connection, share: Share) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the parent's to act on.
    worker = Worker(WorkerContext(share.device, share.threads))
    with suppress(EOFError, ConnectionError):  # The parent has gone.
        while True:
            for step in steps_of(pipe.recv(), worker):
                pipe.send(step)
