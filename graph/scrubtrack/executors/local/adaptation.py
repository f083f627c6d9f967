"""An adaptation in this process, on one device."""

from collections.abc import Callable, Iterator, Sequence
from typing import TypeVar

from scrubtrack.stages.fine_tuning import FineTuningTask, OnStep
from scrubtrack.stages.task import WorkerContext
from scrubtrack_operators.training.adaptation.fine_tuning import Replica
from scrubtrack_operators.training.hardware import Hardware

T = TypeVar("T")


class LocalAdaptation:
    """An `AdaptationExecutor`."""

    def __init__(self, hardware: Hardware) -> None:
        self._hardware = hardware

    def map(self, tasks: Sequence[Callable[[WorkerContext], T]]) -> Iterator[T]:
        context = WorkerContext(self._hardware.device, self._hardware.threads)
        return (task(context) for task in tasks)

    def fine_tune(self, task: FineTuningTask, on_step: OnStep) -> None:
        task.run(self._hardware, Replica(), on_step)

    def close(self) -> None:
        pass
