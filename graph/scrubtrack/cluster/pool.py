"""A queue of tasks and the actors that work through it."""

import time
from collections import deque
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from typing import Any

import ray

from scrubtrack.cluster.actors import Actor
from scrubtrack.cluster.nodes import Sight, cause_of
from scrubtrack.cluster.sizing import Demand
from scrubtrack.settings import ClusterSettings
from scrubtrack.work.task import Report, Task
from scrubtrack_operators.model.errors import UserError


@dataclass(eq=False)
class Assignment:
    """A task, and how it has fared.

    Attributes:
        furthest: the most frames that any attempt has reached.
        faults: since it last got a checkpoint further.
        faulted_at: `furthest` at the latest fault.
        not_before: on the monotonic clock, so that a passing fault has time to pass.
    """

    recording: str
    task: Task
    furthest: int = 0
    faults: int = 0
    faulted_at: int = 0
    not_before: float = 0


@dataclass(frozen=True)
class Outcome:
    """The answer to one call, from the actor at `where`."""

    assignment: Assignment
    where: str
    answer: Report | Exception


@dataclass(eq=False)
class _Seat:
    """An actor. `where` is None until it has started, and `since` is when its call was made."""

    actor: Any
    call: "ray.ObjectRef[Any] | None"
    since: float
    where: str | None = None
    assignment: Assignment | None = None
    calls: int = 0


class Pool:
    """Ray's own restarts and retries stay off: they would lose a tracker's state in silence."""

    def __init__(
        self, kind: type[Actor], demand: Demand, sight: Sight, settings: ClusterSettings
    ) -> None:
        self.queue: deque[Assignment] = deque()
        self.demand = demand
        self._class: Any = ray.remote(
            num_cpus=demand.cpus,
            num_gpus=demand.gpus,
            max_restarts=0,
            max_task_retries=0,
            scheduling_strategy="SPREAD",
        )(kind)
        self._sight = sight
        self._settings = settings
        self._seats: list[_Seat] = []
        self._false_starts = 0

    @property
    def tasks(self) -> int:
        """How many are waiting or under way."""
        return len(self.queue) + sum(seat.assignment is not None for seat in self._seats)

    @property
    def started(self) -> int:
        return sum(seat.where is not None for seat in self._seats)

    @property
    def calls(self) -> "list[ray.ObjectRef[Any]]":
        return [seat.call for seat in self._seats if seat.call]

    def staff(self, room: int, linger_s: float) -> None:
        """Hire up to `room` actors, hand out tasks, and let go of those idle for `linger_s`."""
        now = time.monotonic()
        for seat in self._seats:
            if seat.call is None and (due := self._next_due(now)):
                seat.assignment, seat.calls = due, 0
                self._call(seat, seat.actor.begin.remote(due.task))
        wanted = min(self.tasks, room, self._settings.max_actors or room)
        while len(self._seats) < wanted:
            actor = self._class.remote()
            self._seats.append(_Seat(actor, actor.start.remote(self.demand, self._sight), now))
        for seat in reversed(self._seats):
            spare = seat.where is None or (seat.call is None and now - seat.since >= linger_s)
            if spare and len(self._seats) > wanted:
                self._dismiss(seat)

    def collect(self, answered: "Collection[ray.ObjectRef[Any]]") -> Iterator[Outcome]:
        """Take in the calls that were `answered`, and give up on those that have stalled."""
        for seat in list(self._seats):
            if seat not in self._seats:  # cancelled over an earlier outcome
                continue
            if seat.call in answered:
                answer = _answer(seat.call)
            elif seat.assignment and time.monotonic() - seat.since > self._settings.stall_s:
                answer = TimeoutError(f"an actor was silent for {self._settings.stall_s:g} s")
            else:
                continue
            if seat.assignment is None:
                self._greet(seat, answer)
            else:
                outcome = Outcome(seat.assignment, str(seat.where), answer)
                self._follow_up(seat, answer)
                yield outcome

    def cancel(self, recording: str) -> None:
        """Drop the tasks of one recording. Their actors keep their networks and take others."""
        self.queue = deque(each for each in self.queue if each.recording != recording)
        for seat in self._seats:
            if seat.assignment and seat.assignment.recording == recording:
                seat.assignment = seat.call = None

    def close(self) -> None:
        for seat in list(self._seats):
            self._dismiss(seat)

    def _next_due(self, now: float) -> Assignment | None:
        due = next((each for each in self.queue if each.not_before <= now), None)
        if due:
            self.queue.remove(due)
        return due

    def _call(self, seat: _Seat, call: "ray.ObjectRef[Any] | None") -> None:
        seat.call, seat.since = call, time.monotonic()

    def _greet(self, seat: _Seat, answer: str | Exception) -> None:
        if isinstance(answer, str):
            seat.where, self._false_starts = answer, 0
            self._call(seat, None)
            return
        if isinstance(answer, UserError):
            raise answer
        self._dismiss(seat)
        self._false_starts += 1
        # A node that dies takes all of its starting actors with it.
        if self._false_starts > self._settings.attempts * 8:
            raise UserError(f"Actors keep failing to start. Try `scrubtrack doctor`. {answer}")

    def _follow_up(self, seat: _Seat, answer: Report | Exception) -> None:
        if isinstance(answer, Report) and not answer.finished:
            seat.calls += 1
            self._call(seat, seat.actor.advance.remote(seat.calls))
        elif isinstance(answer, Report | UserError):
            seat.assignment = None
            self._call(seat, None)
        else:  # it may be dead or frozen, or its GPU may be in a bad state
            self._dismiss(seat)

    def _dismiss(self, seat: _Seat) -> None:
        ray.kill(seat.actor)
        self._seats.remove(seat)


def _answer(call: Any) -> Any:
    try:
        return ray.get(call)
    except ray.exceptions.RayError as error:
        return cause_of(error)
