"""Run a plan in this process, one task after another."""

import logging
import os
from collections.abc import Iterator, Sequence

from scrubtrack.archive.settings import ClusterSettings, Device
from scrubtrack.errors import ExecutorError, UserError
from scrubtrack.executors.executor import OnEnd
from scrubtrack.executors.faults import in_one_line
from scrubtrack.executors.telemetry import NO_TELEMETRY
from scrubtrack.planning.planner import Job
from scrubtrack.stages.progress import Observer, Progress, RateMeter
from scrubtrack.stages.task import MOST_THREADS, Worker, WorkerContext


class LocalExecutor:
    """An `Executor` that tries nothing twice, and logs the traceback of a fault that is ours."""

    def __init__(self, address: str | None = None) -> None:
        if address:
            raise ExecutorError("--address names a Ray cluster. Leave out it or --executor local.")
        os.environ.update(NO_TELEMETRY)

    def uses_gpus(self, device: Device) -> bool:
        if device == "cpu":
            return False
        import torch

        if device == "gpu" and not torch.cuda.is_available():
            raise ExecutorError(
                f"--device gpu can never be met: torch {torch.__version__} has none."
            )
        return torch.cuda.is_available()

    def execute(
        self,
        jobs: Sequence[Job],
        settings: ClusterSettings,
        *,
        gpu: bool,
        observer: Observer,
        on_end: OnEnd,
    ) -> None:
        threads = min(os.cpu_count() or 1, MOST_THREADS)
        worker = Worker(WorkerContext("cuda" if gpu else "cpu", threads))
        frames, done, meter = sum(job.frames_left for job in jobs), 0, RateMeter()
        for ended, job in enumerate(jobs):
            reason, before = None, done
            try:
                for gained in _work_through(job, worker, observer):
                    done += gained
                    rate = meter.read(done, finished=done >= frames)
                    observer.progress(Progress(done, max(done, frames), rate, ended, len(jobs)))
            except (UserError, OSError) as error:
                reason = in_one_line(error)
            except Exception as error:
                logging.getLogger("scrubtrack").exception("A task failed.")
                reason = f"Unexpected {in_one_line(error)}"
            frames += done - before - job.frames_left
            on_end(job, reason)
        observer.progress(Progress(done, done, meter.read(done, True), len(jobs), len(jobs)))

    def close(self) -> None:
        """There is nothing to let go of."""


def _work_through(job: Job, worker: Worker, observer: Observer) -> Iterator[int]:
    """Do the job's tasks, yielding now and then how many more frames are done."""
    for task in job.tasks:
        furthest = task.frames_done
        for progress in worker.complete(task):
            for note in progress.notes:
                observer.note(note)
            yield max(0, progress.frames_done - furthest)
            furthest = max(furthest, progress.frames_done)
