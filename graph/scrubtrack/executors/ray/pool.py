"""A queue of tasks and the actors that work through it."""

import time
from collections import defaultdict, deque
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass, field
from typing import Any, Literal

import ray

from scrubtrack.archive.settings import ClusterSettings
from scrubtrack.executors.faults import in_one_line
from scrubtrack.executors.ray.actors import Actor, ActorHost
from scrubtrack.executors.ray.nodes import cause_of
from scrubtrack.executors.ray.preflight import NodePreflight
from scrubtrack.executors.ray.sizing import ActorResources
from scrubtrack.stages.task import Task, TaskProgress
from scrubtrack_operators.model.errors import UserError

# How long an actor that failed its preflight keeps its place, before a new one checks again.
RECHECK_S = 20.0
# A host with this many faults and no progress since gets no work for a while, if others can.
_MOST_FAULTS, _QUARANTINE_S = 2, 300


@dataclass(eq=False)
class Assignment:
    """A task, and how it has fared.

    Attributes:
        furthest: the most frames that any attempt has reached.
        faults: since it last got a checkpoint further.
        faulted_at: `furthest` at the latest fault.
        not_before: on the monotonic clock. It is when it was queued, or later, so that a passing
            fault has time to pass.
    """

    recording: str
    task: Task
    furthest: int = 0
    faults: int = 0
    faulted_at: int = 0
    not_before: float = field(default_factory=time.monotonic)


@dataclass(frozen=True)
class CallResult:
    """The answer to one call of a task."""

    assignment: Assignment
    host: ActorHost | None
    answer: TaskProgress | Exception


@dataclass(eq=False)
class _ActorHandle:
    """An actor. `since` is when its latest call was made or answered."""

    actor: Any
    state: Literal["unplaced", "preparing", "failed", "ready"] = "unplaced"
    host: ActorHost | None = None
    call: "ray.ObjectRef[Any] | None" = None
    since: float = 0
    assignment: Assignment | None = None
    calls: int = 0

    def await_(self, call: "ray.ObjectRef[Any] | None") -> None:
        self.call, self.since = call, time.monotonic()

    @property
    def waited_s(self) -> float:
        return time.monotonic() - self.since


class Pool:
    """Ray's own restarts and retries stay off: they would lose a tracker's state in silence.

    Attributes:
        start_error: why an actor last failed to start.
    """

    def __init__(
        self,
        kind: type[Actor],
        demand: ActorResources,
        preflight: NodePreflight,
        settings: ClusterSettings,
        note: Callable[[str], None],
    ) -> None:
        self.queue: deque[Assignment] = deque()
        self.demand = demand
        self.start_error: str | None = None
        self._class: Any = ray.remote(
            num_cpus=demand.cpus,
            num_gpus=demand.gpus,
            max_restarts=0,
            max_task_retries=0,
            scheduling_strategy="SPREAD",
        )(kind)
        self._preflight, self._settings, self._note = preflight, settings, note
        self._handles: list[_ActorHandle] = []
        self._faults: dict[ActorHost | None, list[float]] = defaultdict(list)
        self._start_errors_told: set[str] = set()

    @property
    def tasks(self) -> int:
        """How many are waiting or under way."""
        return len(self.queue) + sum(handle.assignment is not None for handle in self._handles)

    @property
    def actors(self) -> int:
        return len(self._handles)

    @property
    def longest_wait_s(self) -> float:
        return max((time.monotonic() - each.not_before for each in self.queue), default=0)

    @property
    def ready(self) -> int:
        return sum(handle.state == "ready" for handle in self._handles)

    @property
    def failed_to_start(self) -> int:
        return sum(handle.state == "failed" for handle in self._handles)

    @property
    def calls(self) -> "list[ray.ObjectRef[Any]]":
        return [handle.call for handle in self._handles if handle.call]

    def scale(self, capacity: int, idle_s: float) -> None:
        """Start up to `capacity` actors, hand out tasks, and stop those idle for `idle_s`."""
        for handle in list(self._handles):
            if handle.state == "failed" and handle.waited_s > RECHECK_S:
                self._stop(handle)
        quarantined = self._quarantined()
        for handle in self._handles:
            idle = handle.state == "ready" and handle.call is None and handle not in quarantined
            if idle and (due := self._next_due()):
                handle.assignment, handle.calls = due, 0
                handle.await_(handle.actor.begin.remote(due.task))
        # Actors that get no work keep their places, or Ray would give those to their successors.
        useful = min(self.tasks, self._settings.max_actors or capacity)
        wanted = min(useful + self.failed_to_start + len(quarantined), capacity) if useful else 0
        while len(self._handles) < wanted:
            self._handles.append(handle := _ActorHandle(self._class.remote()))
            handle.await_(handle.actor.locate.remote())
        for handle in self._handles[::-1]:
            idle = handle.assignment is None and handle.waited_s >= idle_s
            held = useful and (handle.state == "failed" or handle in quarantined)
            if (idle or handle.state == "unplaced") and not held and len(self._handles) > wanted:
                self._stop(handle)

    def collect(self, answered: "Collection[ray.ObjectRef[Any]]") -> Iterator[CallResult]:
        """Take in the calls that were `answered`, and give up on those that have stalled."""
        stall_s = self._settings.stall_s
        for handle in list(self._handles):
            if handle.call in answered:
                answer = _answer(handle.call)
            elif handle.call and handle.state != "unplaced" and handle.waited_s > stall_s:
                answer = TimeoutError(f"an actor was silent for {stall_s:g} s")
            else:
                continue
            if handle.assignment is None:
                self._on_start_answer(handle, answer)
            else:
                outcome = CallResult(handle.assignment, handle.host, answer)
                self._on_task_answer(handle, answer)
                yield outcome

    def cancel(self, recording: str) -> None:
        """Drop the tasks of one recording. Their actors keep their networks and take others."""
        self.queue = deque(each for each in self.queue if each.recording != recording)
        for handle in self._handles:
            if handle.assignment and handle.assignment.recording == recording:
                handle.assignment = handle.call = None

    def close(self) -> None:
        for handle in list(self._handles):
            self._stop(handle)

    def _quarantined(self) -> list[_ActorHandle]:
        """The actors on hosts that keep failing, such as a faulty GPU, unless there is no other."""
        lately = time.monotonic() - _QUARANTINE_S
        ready = [handle for handle in self._handles if handle.state == "ready"]
        suspects = [
            s for s in ready if sum(at > lately for at in self._faults[s.host]) >= _MOST_FAULTS
        ]
        return suspects if len(suspects) < len(ready) else []

    def _next_due(self) -> Assignment | None:
        due = next((each for each in self.queue if each.not_before <= time.monotonic()), None)
        if due:
            self.queue.remove(due)
        return due

    def _on_start_answer(self, handle: _ActorHandle, answer: ActorHost | Exception | None) -> None:
        if isinstance(answer, ActorHost):
            handle.state, handle.host = "preparing", answer
            handle.await_(handle.actor.prepare.remote(self.demand, self._preflight))
            return
        handle.state = "ready" if answer is None else "failed"
        handle.await_(None)
        if answer is not None:
            self.start_error = in_one_line(answer)
            if self.start_error not in self._start_errors_told:
                self._start_errors_told.add(self.start_error)
                self._note(f"An actor could not start. {self.start_error}")

    def _on_task_answer(self, handle: _ActorHandle, answer: TaskProgress | Exception) -> None:
        if isinstance(answer, TaskProgress) and (answer.finished or handle.calls > 1):
            self._faults.pop(handle.host, None)
        if isinstance(answer, TaskProgress) and not answer.finished:
            handle.calls += 1
            handle.await_(handle.actor.advance.remote(handle.calls))
        elif isinstance(answer, TaskProgress | UserError):
            handle.assignment = None
            handle.await_(None)
        else:  # it may be dead or frozen, or its GPU may be in a bad state
            self._faults[handle.host].append(time.monotonic())
            self._stop(handle)

    def _stop(self, handle: _ActorHandle) -> None:
        ray.kill(handle.actor)
        self._handles.remove(handle)


def _answer(call: Any) -> Any:
    try:
        return ray.get(call)
    except ray.exceptions.RayError as error:
        return cause_of(error)
