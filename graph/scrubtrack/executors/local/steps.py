"""What the local executor hears of its tasks, and how it does them in its own process."""

import logging
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from scrubtrack.errors import UserError
from scrubtrack.executors.faults import in_one_line
from scrubtrack.planning.planner import Job
from scrubtrack.stages.task import Task, Worker


@dataclass(frozen=True)
class TaskStep:
    """How many more frames a task has done. Its last step may have the `reason` why it failed."""

    frames: int = 0
    notes: tuple[str, ...] = ()
    is_last: bool = False
    reason: str | None = None


def steps_of(task: Task, worker: Worker) -> Iterator[TaskStep]:
    """Do `task`. The traceback of a fault that is ours goes to the log."""
    furthest = task.frames_done
    try:
        for progress in worker.complete(task):
            gained = max(0, progress.frames_done - furthest)
            furthest += gained
            yield TaskStep(gained, progress.notes, progress.finished)
    except (UserError, OSError) as error:
        yield TaskStep(is_last=True, reason=in_one_line(error))
    except Exception as error:
        logging.getLogger("scrubtrack").exception("A task failed.")
        yield TaskStep(is_last=True, reason=f"Unexpected {in_one_line(error)}")


def in_turn(jobs: Sequence[Job], worker: Worker) -> Iterator[tuple[Job, TaskStep]]:
    """One task after another. A job ends at its first failure."""
    for job in jobs:
        for step in (step for task in job.tasks for step in steps_of(task, worker)):
            yield job, step
            if step.reason:
                break
