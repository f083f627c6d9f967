"""Who hears how a training goes."""

from typing import Protocol


class StepObserver(Protocol):
    def note(self, text: str) -> None: ...

    def step(self, done: int, steps: int, loss: float) -> None:
        """Called after each batch."""
