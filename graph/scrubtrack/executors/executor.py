"""What a run asks of whatever carries out its tasks."""

from collections.abc import Callable, Sequence
from typing import Protocol

from scrubtrack.archive.settings import ClusterSettings, Device
from scrubtrack.planning.planner import Job
from scrubtrack.stages.progress import Observer

OnEnd = Callable[[Job, str | None], None]


class Executor(Protocol):
    """Holds on to nothing until it is first asked something, and lets go on `close`."""

    def uses_gpus(self, device: Device) -> bool:
        """Whether networks that can use a GPU will get one."""

    def execute(
        self,
        jobs: Sequence[Job],
        settings: ClusterSettings,
        *,
        gpu: bool,
        observer: Observer,
        on_end: OnEnd,
    ) -> None:
        """Call `on_end` with each job once it is done or, with the reason, has failed."""

    def close(self) -> None: ...
