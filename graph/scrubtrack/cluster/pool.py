"""A queue of tasks and the actors that work through it."""

import time
from collections import defaultdict, deque
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass
from typing import Any, Literal

import ray

from scrubtrack.cluster.actors import Actor, Site
from scrubtrack.cluster.nodes import cause_of
from scrubtrack.cluster.sight import Sight
from scrubtrack.cluster.sizing import Demand
from scrubtrack.settings import ClusterSettings
from scrubtrack.work.task import Report, Task
from scrubtrack_operators.model.errors import UserError

# How long an actor that found its node unfit holds its place, before a new one looks again.
BARRED_S = 20.0
# A site with this many faults and no progress since gets no work for a while, if others can.
_STRIKES, _REST_S = 2, 300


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
    """The answer to one call of a task."""

    assignment: Assignment
    site: Site | None
    answer: Report | Exception


@dataclass(eq=False)
class _Seat:
    """An actor. `since` is when its latest call was made or answered."""

    actor: Any
    state: Literal["unplaced", "preparing", "barred", "ready"] = "unplaced"
    site: Site | None = None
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
        obstacle: why the latest actor that could not get ready could not.
    """

    def __init__(
        self,
        kind: type[Actor],
        demand: Demand,
        sight: Sight,
        settings: ClusterSettings,
        note: Callable[[str], None],
    ) -> None:
        self.queue: deque[Assignment] = deque()
        self.demand = demand
        self.obstacle: str | None = None
        self._class: Any = ray.remote(
            num_cpus=demand.cpus,
            num_gpus=demand.gpus,
            max_restarts=0,
            max_task_retries=0,
            scheduling_strategy="SPREAD",
        )(kind)
        self._sight, self._settings, self._note = sight, settings, note
        self._seats: list[_Seat] = []
        self._faults: dict[Site | None, list[float]] = defaultdict(list)
        self._obstacles_told: set[str] = set()

    @property
    def tasks(self) -> int:
        """How many are waiting or under way."""
        return len(self.queue) + sum(seat.assignment is not None for seat in self._seats)

    @property
    def ready(self) -> int:
        return sum(seat.state == "ready" for seat in self._seats)

    @property
    def barred(self) -> int:
        return sum(seat.state == "barred" for seat in self._seats)

    @property
    def calls(self) -> "list[ray.ObjectRef[Any]]":
        return [seat.call for seat in self._seats if seat.call]

    def staff(self, room: int, linger_s: float) -> None:
        """Hire up to `room` actors, hand out tasks, and let go of those idle for `linger_s`."""
        for seat in list(self._seats):
            if seat.state == "barred" and seat.waited_s > BARRED_S:
                self._dismiss(seat)
        resting = self._resting()
        for seat in self._seats:
            idle = seat.state == "ready" and seat.call is None and seat not in resting
            if idle and (due := self._next_due()):
                seat.assignment, seat.calls = due, 0
                seat.await_(seat.actor.begin.remote(due.task))
        # Actors that get no work keep their places, or Ray would give those to their successors.
        useful = min(self.tasks, self._settings.max_actors or room)
        wanted = min(useful + self.barred + len(resting), room) if useful else 0
        while len(self._seats) < wanted:
            self._seats.append(seat := _Seat(self._class.remote()))
            seat.await_(seat.actor.locate.remote())
        for seat in self._seats[::-1]:
            idle = seat.assignment is None and seat.waited_s >= linger_s
            held = useful and (seat.state == "barred" or seat in resting)
            if (idle or seat.state == "unplaced") and not held and len(self._seats) > wanted:
                self._dismiss(seat)

    def collect(self, answered: "Collection[ray.ObjectRef[Any]]") -> Iterator[Outcome]:
        """Take in the calls that were `answered`, and give up on those that have stalled."""
        stall_s = self._settings.stall_s
        for seat in list(self._seats):
            if seat.call in answered:
                answer = _answer(seat.call)
            elif seat.call and seat.state != "unplaced" and seat.waited_s > stall_s:
                answer = TimeoutError(f"an actor was silent for {stall_s:g} s")
            else:
                continue
            if seat.assignment is None:
                self._bring_on(seat, answer)
            else:
                outcome = Outcome(seat.assignment, seat.site, answer)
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

    def _resting(self) -> list[_Seat]:
        """The actors on sites that keep failing, such as a faulty GPU, unless there is no other."""
        lately = time.monotonic() - _REST_S
        ready = [seat for seat in self._seats if seat.state == "ready"]
        suspects = [s for s in ready if sum(at > lately for at in self._faults[s.site]) >= _STRIKES]
        return suspects if len(suspects) < len(ready) else []

    def _next_due(self) -> Assignment | None:
        due = next((each for each in self.queue if each.not_before <= time.monotonic()), None)
        if due:
            self.queue.remove(due)
        return due

    def _bring_on(self, seat: _Seat, answer: Site | Exception | None) -> None:
        if isinstance(answer, Site):
            seat.state, seat.site = "preparing", answer
            seat.await_(seat.actor.prepare.remote(self.demand, self._sight))
            return
        seat.state = "ready" if answer is None else "barred"
        seat.await_(None)
        if answer is not None:
            self.obstacle = str(answer) if isinstance(answer, UserError) else in_one_line(answer)
            if self.obstacle not in self._obstacles_told:
                self._obstacles_told.add(self.obstacle)
                self._note(f"An actor could not start. {self.obstacle}")

    def _follow_up(self, seat: _Seat, answer: Report | Exception) -> None:
        if isinstance(answer, Report) and (answer.finished or seat.calls > 1):
            self._faults.pop(seat.site, None)
        if isinstance(answer, Report) and not answer.finished:
            seat.calls += 1
            seat.await_(seat.actor.advance.remote(seat.calls))
        elif isinstance(answer, Report | UserError):
            seat.assignment = None
            seat.await_(None)
        else:  # it may be dead or frozen, or its GPU may be in a bad state
            self._faults[seat.site].append(time.monotonic())
            self._dismiss(seat)

    def _dismiss(self, seat: _Seat) -> None:
        ray.kill(seat.actor)
        self._seats.remove(seat)


def in_one_line(error: Exception) -> str:
    first_line = str(error).strip().partition("\n")[0]
    return f"{type(error).__name__}: {first_line}"


def _answer(call: Any) -> Any:
    try:
        return ray.get(call)
    except ray.exceptions.RayError as error:
        return cause_of(error)
