"""A run's progress: a bar on a terminal, and plain lines in a log."""

import time
from collections.abc import Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.progress import BarColumn, SpinnerColumn, TextColumn
from rich.progress import Progress as Bar

from scrubtrack.cli.display import console, duration
from scrubtrack.stages.progress import Observer, Progress

_LINE_EVERY_S = 10


@contextmanager
def watching() -> Iterator[Observer]:
    """An observer that writes to standard error."""
    screen = console(stderr=True)
    columns = (SpinnerColumn(), BarColumn(20), TextColumn("{task.description}", markup=False))
    try:
        if screen.is_interactive:
            with Bar(*columns, console=screen, transient=True) as bar:
                yield _Terminal(bar)
        else:
            yield _Log(screen)
    except KeyboardInterrupt:
        screen.print("Stopped. The same command carries on from the last checkpoints.")
        raise


class _Log(Observer):
    def __init__(self, screen: Console) -> None:
        self._screen = screen
        self._printed_at = time.monotonic()

    def note(self, text: str) -> None:
        self._screen.print(text, soft_wrap=True)

    def progress(self, progress: Progress) -> None:
        over = progress.recordings_done == progress.recordings
        if over or time.monotonic() - self._printed_at > _LINE_EVERY_S:
            self._printed_at = time.monotonic()
            self.note(_in_words(progress))


class _Terminal(_Log):
    def __init__(self, bar: Bar) -> None:
        super().__init__(bar.console)
        self._bar = bar
        self._task = bar.add_task("Getting ready", total=None)

    def progress(self, progress: Progress) -> None:
        done, total = progress.frames_done, progress.frames + 1  # a full bar would stop spinning
        self._bar.update(self._task, completed=done, total=total, description=_in_words(progress))


def _in_words(progress: Progress) -> str:
    parts = [
        f"{progress.recordings_done}/{progress.recordings} recordings",
        f"{progress.frames_done:,}/{progress.frames:,} frames",
    ]
    if progress.frames_done >= progress.frames and progress.recordings_done < progress.recordings:
        parts.append("finishing")
    elif progress.frames_per_s:
        parts += [f"{progress.frames_per_s:,.1f} frames/s", f"{duration(progress.left_s)} left"]
    return ", ".join(parts)
