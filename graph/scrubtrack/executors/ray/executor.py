"""Run a plan on Ray. Ray itself is imported only once there is work for it."""

from collections.abc import Sequence

from scrubtrack.archive.settings import ClusterSettings
from scrubtrack.executors.executor import OnEnd
from scrubtrack.executors.ray.connection import Connection
from scrubtrack.executors.sharing import weight_bytes
from scrubtrack.planning.planner import Job
from scrubtrack.stages.progress import Observer


class RayExecutor(Connection):
    """An `Executor` with a pool of actors for each stage."""

    def execute(
        self,
        jobs: Sequence[Job],
        settings: ClusterSettings,
        *,
        gpu: bool,
        observer: Observer,
        on_end: OnEnd,
    ) -> None:
        self.open()
        from scrubtrack.executors.ray.nodes import require_cpus
        from scrubtrack.executors.ray.preflight import NodePreflight
        from scrubtrack.executors.ray.scheduler import Scheduler

        preflight, elastic = NodePreflight.of(jobs), not self.embedded
        if elastic:
            require_cpus()
            preflight.check_everywhere()
        Scheduler(
            jobs,
            settings,
            preflight,
            gpu=gpu,
            elastic=elastic,
            observer=observer,
            on_end=on_end,
            weight_bytes=weight_bytes(jobs),
        ).run()
