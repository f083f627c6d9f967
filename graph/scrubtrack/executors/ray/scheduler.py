"""Drive a run's jobs through the two pools, recording by recording, in spite of faults."""

import time
from collections import Counter
from collections.abc import Sequence

import ray
from ray.util.metrics import Gauge

from scrubtrack.archive.settings import ClusterSettings
from scrubtrack.executors.executor import OnEnd
from scrubtrack.executors.faults import in_one_line
from scrubtrack.executors.ray.actors import CameraActor, FusionActor
from scrubtrack.executors.ray.nodes import live_nodes, with_gpu_memory
from scrubtrack.executors.ray.pool import Assignment, CallResult, Pool
from scrubtrack.executors.ray.preflight import NodePreflight
from scrubtrack.executors.ray.sizing import camera_demand, fusion_capacity, fusion_demand
from scrubtrack.planning.planner import Job
from scrubtrack.stages.progress import Observer, Progress, RateMeter
from scrubtrack.stages.task import Task, TaskProgress
from scrubtrack_operators.model.errors import UserError

_TICK_S = 0.25
_NODES_REFRESH_S = 2
# Starting a fusion actor takes seconds. So another starts only once a task has waited as long,
# and an idle one waits for the next recording.
_ACTOR_START_S = 4
_IDLE_S = 120
_LONG_WAIT_S = 45
# Faults of the machinery rather than of the recording. Torch reports a GPU's as RuntimeError.
_INFRASTRUCTURE = (ray.exceptions.RayError, OSError, MemoryError, RuntimeError)


class Scheduler:
    """Cameras are taken in the order of their recordings, so recordings finish one after another.

    Args:
        elastic: whether the cluster may grow. If so, more actors are asked for than fit, which
            is what makes an autoscaler start nodes.
        on_end: called with each job once it is done or, with the reason, has failed.
        weight_bytes: the size of the models, which limits how many actors a GPU holds.
    """

    def __init__(
        self,
        jobs: Sequence[Job],
        settings: ClusterSettings,
        preflight: NodePreflight,
        *,
        gpu: bool,
        elastic: bool,
        observer: Observer,
        on_end: OnEnd,
        weight_bytes: int = 0,
    ) -> None:
        self._settings, self._elastic = settings, elastic
        self._observer, self._on_end = observer, on_end
        self._nodes, self._nodes_read_at = list(live_nodes().values()), time.monotonic()
        videos = sum(len(job.cameras) for job in jobs)
        sized = with_gpu_memory(live_nodes()) if gpu else self._nodes
        demand = camera_demand(sized, max(videos, 1), gpu, settings, weight_bytes)
        self._cameras = Pool(CameraActor, demand, preflight, settings, observer.note)
        demand = fusion_demand(self._nodes, beside_cameras=videos > 0)
        self._fusion = Pool(FusionActor, demand, preflight, settings, observer.note)
        self._has_video = videos > 0
        self._open = {job.name: job for job in jobs}
        self._cameras_left = Counter({job.name: len(job.cameras) for job in jobs})
        self._recordings = len(jobs)
        self._frames_left = Counter({job.name: job.frames_left for job in jobs})
        self._frames_done = 0
        for job in jobs:
            self._cameras.queue += (_assign(job, task) for task in job.cameras)
            self._fuse_when_ready(job)
        self._rate = RateMeter()
        self._had_actors_at, self._said_waiting = time.monotonic(), False
        self._under_way = False
        self._speed_gauge = Gauge("scrubtrack_frames_per_second", "Over the last minute.")
        self._queue_gauge = Gauge("scrubtrack_queue_depth", "Tasks that wait.", ("stage",))

    def run(self) -> None:
        try:
            while self._open:
                self._scale()
                self._report()
                answered = self._wait()
                for pool in (self._cameras, self._fusion):
                    for outcome in pool.collect(answered):
                        self._on_result(pool, outcome)
            self._report()
        finally:
            self._cameras.close()
            self._fusion.close()

    def _scale(self) -> None:
        now = time.monotonic()
        if now - self._nodes_read_at > _NODES_REFRESH_S:
            self._nodes, self._nodes_read_at = list(live_nodes().values()), now
        cameras, fusion = self._cameras, self._fusion
        capacities = {cameras: self._capacity(cameras), fusion: self._capacity(fusion)}
        if self._has_video:
            capacities[fusion] = fusion_capacity(self._nodes, cameras.ready)
            if fusion.longest_wait_s < _ACTOR_START_S:
                capacities[fusion] = min(capacities[fusion], max(1, fusion.actors))
        cameras.scale(capacities[cameras], idle_s=0)
        fusion.scale(capacities[fusion], _IDLE_S if cameras.tasks else 0)
        if without_actors := [pool for pool in capacities if pool.tasks and not pool.ready]:
            self._keep_waiting(
                without_actors[0], capacities[without_actors[0]], now - self._had_actors_at
            )
        else:
            self._had_actors_at, self._said_waiting = now, False

    def _capacity(self, pool: Pool) -> int:
        fits = max(1, pool.demand.fits(self._nodes))
        return 2 * fits if self._elastic and pool.ready >= fits else fits

    def _keep_waiting(self, pool: Pool, capacity: int, waited_s: float) -> None:
        """Once work is under way, a failure to start may pass. At the start it is final."""
        wanted = "GPU" if pool.demand.gpus else "CPU"
        out_of_time = waited_s > self._settings.wait_s
        if pool.start_error and (
            out_of_time or (pool.failed_to_start >= capacity and not self._under_way)
        ):
            raise UserError(f"No actor can start. {pool.start_error}")
        if out_of_time:
            raise UserError(
                f"The cluster offered no free {wanted} in {waited_s:.0f} s. See `ray status`, or "
                "raise `wait_s` under [cluster]."
            )
        if waited_s > _LONG_WAIT_S and not self._said_waiting:
            self._said_waiting = True
            self._observer.note(f"Waiting for a free {wanted} in the cluster.")

    def _wait(self) -> "set[ray.ObjectRef[object]]":
        calls = self._cameras.calls + self._fusion.calls
        if not calls:
            time.sleep(_TICK_S)
            return set()
        ray.wait(calls, timeout=_TICK_S)
        return set(ray.wait(calls, num_returns=len(calls), timeout=0)[0])

    def _on_result(self, pool: Pool, outcome: CallResult) -> None:
        assignment, answer, self._under_way = outcome.assignment, outcome.answer, True
        job = self._open[assignment.recording]
        if not isinstance(answer, TaskProgress):
            self._retry_or_fail(pool, assignment, answer)
            return
        for note in answer.notes:
            self._observer.note(f"Actor on {outcome.host}: {note}")
        if (gained := answer.frames_done - assignment.furthest) > 0:
            self._frames_done += gained
            self._frames_left[job.name] -= gained
            assignment.furthest = answer.frames_done
        # Progress that was not saved may end at the same fault again, so it earns no new attempts.
        if assignment.furthest - assignment.faulted_at > self._settings.checkpoint_frames:
            assignment.faults = 0
        if answer.finished and pool is self._fusion:
            self._end(job, None)
        elif answer.finished:
            self._cameras_left[job.name] -= 1
            self._fuse_when_ready(job)

    def _retry_or_fail(self, pool: Pool, assignment: Assignment, error: Exception) -> None:
        job = self._open[assignment.recording]
        if isinstance(error, UserError):
            self._end(job, str(error))
            return
        cause = in_one_line(error)
        assignment.faults += 1
        assignment.faulted_at = assignment.furthest
        if not isinstance(error, _INFRASTRUCTURE):
            self._end(job, f"Unexpected {cause}")
        elif assignment.faults >= self._settings.attempts:
            self._end(job, f"Gave up after {assignment.faults} attempts. {cause}")
        else:
            self._observer.note(f"{job.name}: trying again after {cause}")
            assignment.not_before = time.monotonic() + 4 ** (assignment.faults - 1) - 1
            pool.queue.appendleft(assignment)

    def _fuse_when_ready(self, job: Job) -> None:
        if job.fusion and not self._cameras_left[job.name]:
            self._fusion.queue.append(_assign(job, job.fusion))

    def _end(self, job: Job, reason: str | None) -> None:
        self._cameras.cancel(job.name)
        del self._open[job.name], self._frames_left[job.name]
        self._on_end(job, reason)

    def _report(self) -> None:
        frames = self._frames_done + max(0, self._frames_left.total())
        frames_per_s = self._rate.read(self._frames_done, self._frames_done == frames)
        ended = self._recordings - len(self._open)
        progress = Progress(self._frames_done, frames, frames_per_s, ended, self._recordings)
        self._observer.progress(progress)
        # Folder names often hold patient numbers, so metrics carry none.
        self._speed_gauge.set(frames_per_s or 0)
        self._queue_gauge.set(len(self._cameras.queue), {"stage": "camera"})
        self._queue_gauge.set(len(self._fusion.queue), {"stage": "fusion"})


def _assign(job: Job, task: Task) -> Assignment:
    return Assignment(job.name, task, furthest=task.frames_done)
