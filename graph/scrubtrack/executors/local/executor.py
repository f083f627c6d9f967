"""Run a plan on this machine. On a CPU it all happens in this process, one task after another."""

import os
from collections import Counter
from collections.abc import Generator, Sequence
from contextlib import closing

import psutil

from scrubtrack.archive.settings import ClusterSettings, Device
from scrubtrack.errors import ExecutorError, UserError
from scrubtrack.executors.executor import OnEnd
from scrubtrack.executors.local.processes import Share, side_by_side
from scrubtrack.executors.local.steps import TaskStep, in_turn
from scrubtrack.executors.sharing import weight_bytes, workers_per_gpu
from scrubtrack.executors.telemetry import NO_TELEMETRY
from scrubtrack.planning.planner import Job
from scrubtrack.stages.progress import Observer, Progress, RateMeter
from scrubtrack.stages.task import MOST_THREADS, Worker, WorkerContext
from scrubtrack_operators.model.cores import allowed_cores
from scrubtrack_operators.perception import devices


class LocalExecutor:
    """An `Executor` that tries nothing twice."""

    def __init__(self, address: str | None = None) -> None:
        if address:
            raise ExecutorError("--address names a Ray cluster. Leave out it or --executor local.")
        os.environ.update(NO_TELEMETRY)

    def uses_gpus(self, device: Device) -> bool:
        if device == "cpu" or (device == "auto" and not devices.visible_gpus()):
            return False
        try:
            devices.try_gpu()
        except UserError as error:
            never = "--device gpu can never be met: " if device == "gpu" else ""
            raise ExecutorError(f"{never}{error}") from None
        return True

    def execute(
        self,
        jobs: Sequence[Job],
        settings: ClusterSettings,
        *,
        gpu: bool,
        observer: Observer,
        on_end: OnEnd,
    ) -> None:
        frames_left = Counter({job.name: job.frames_left for job in jobs})
        tasks_left = {job.name: len(job.tasks) for job in jobs}
        done, meter = 0, RateMeter()
        with closing(self._steps(jobs, settings, gpu)) as steps:
            for job, step in steps:
                for note in step.notes:
                    observer.note(note)
                done += step.frames
                frames_left[job.name] -= step.frames
                tasks_left[job.name] -= step.is_last
                if step.reason or not tasks_left[job.name]:
                    del tasks_left[job.name], frames_left[job.name]
                    on_end(job, step.reason)
                frames, ended = done + max(0, frames_left.total()), len(jobs) - len(tasks_left)
                rate = meter.read(done, finished=done == frames)
                observer.progress(Progress(done, frames, rate, ended, len(jobs)))

    def close(self) -> None:
        """There is nothing to let go of."""

    def gpu_shares(self, jobs: Sequence[Job], settings: ClusterSettings) -> list[Share]:
        """One for each process that the GPUs are to have."""
        gpus, cores = devices.visible_gpus(), allowed_cores()
        host_bytes = psutil.virtual_memory().available
        each = settings.actors_per_gpu or workers_per_gpu(
            cores / len(gpus), host_bytes / len(gpus), min(gpus.values()), weight_bytes(jobs)
        )
        videos = sum(len(job.cameras) for job in jobs)
        used = (list(gpus) * each)[: min(videos, settings.max_actors or videos)]
        threads = min(max(2, cores // len(used)), MOST_THREADS)
        return [Share("cuda", threads, gpu) for gpu in used]

    def _steps(
        self, jobs: Sequence[Job], settings: ClusterSettings, gpu: bool
    ) -> Generator[tuple[Job, TaskStep], None, None]:
        if gpu and settings.max_actors != 1:
            yield from side_by_side(jobs, self.gpu_shares(jobs, settings))
        else:
            context = WorkerContext("cuda" if gpu else "cpu", min(allowed_cores(), MOST_THREADS))
            yield from in_turn(jobs, Worker(context))
