"""What an adaptation asks of the machines that it runs on."""

from collections.abc import Callable, Iterator, Sequence
from typing import Protocol, TypeVar

from scrubtrack.stages.fine_tuning import FineTuningTask, OnStep
from scrubtrack.stages.task import WorkerContext

T = TypeVar("T")


class AdaptationExecutor(Protocol):
    def map(self, tasks: Sequence[Callable[[WorkerContext], T]]) -> Iterator[T]:
        """What each task returns, in order."""

    def fine_tune(self, task: FineTuningTask, on_step: OnStep) -> None: ...

    def close(self) -> None: ...
