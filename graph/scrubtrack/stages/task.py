"""What a task is, and the worker that steps through one task at a time."""

import time
from collections.abc import Callable, Hashable, Iterator
from dataclasses import dataclass
from itertools import count
from typing import Any, Protocol, TypeVar

T = TypeVar("T")

# Long enough to hide the cost of a call, and short enough for lively progress.
_CALL_S = 1.0
# More threads than this speed one network up by little.
MOST_THREADS = 8


class WorkerContext:
    """What a worker keeps from task to task: its share of a node, and the networks it loaded."""

    def __init__(self, device: str, threads: int) -> None:
        self.device = device
        self.threads = threads
        self.notes: list[str] = []
        self._held: dict[Hashable, Any] = {}

    def note(self, text: str) -> None:
        """Tell the user, with the answer to the call that is under way."""
        self.notes.append(text)

    def hold(self, key: Hashable, load: Callable[[], T]) -> T:
        """What `load` returned for this `key`. Another key first frees what was held."""
        if key not in self._held:
            self._held.clear()
            self._held[key] = load()
        held: T = self._held[key]
        return held


class Task(Protocol):
    """Work that may be cut off at any point and begun again, by any worker, with the same end."""

    @property
    def frames(self) -> int:
        """About how many frames it adds to the run's progress."""

    @property
    def frames_done(self) -> int:
        """How many of those an earlier run has done."""

    def steps(self, context: WorkerContext) -> Iterator[int]:
        """Do the work, yielding now and then how many frames are done."""


@dataclass(frozen=True)
class TaskProgress:
    """How far a task has come."""

    frames_done: int
    finished: bool
    notes: tuple[str, ...]


class OutOfSequenceError(RuntimeError):
    """A call was lost, repeated or made after a fault. Going on would leave a silent hole."""


class Worker:
    """Holds the state of one task between calls."""

    def __init__(self, context: WorkerContext) -> None:
        self._context = context
        self._steps: Iterator[int] = iter(())
        self._frames_done = 0
        self._expected: int | None = None

    def begin(self, task: Task) -> TaskProgress:
        """Drop whatever was under way and make call 0 of `task`."""
        self._steps, self._frames_done, self._expected = task.steps(self._context), 0, 0
        return self.advance(0)

    def complete(self, task: Task) -> Iterator[TaskProgress]:
        """Make every call of `task` in turn."""
        yield (progress := self.begin(task))
        calls = count(1)
        while not progress.finished:
            yield (progress := self.advance(next(calls)))

    def advance(self, call: int) -> TaskProgress:
        """Work for a moment. `call` counts the calls of this task."""
        if call != self._expected:
            raise OutOfSequenceError(f"Got call {call} in place of {self._expected}")
        self._expected = None
        until = time.monotonic() + _CALL_S
        for frames_done in self._steps:
            self._frames_done = frames_done
            if time.monotonic() >= until:
                self._expected = call + 1
                break
        notes, self._context.notes = tuple(self._context.notes), []
        return TaskProgress(self._frames_done, self._expected is None, notes)
