"""`scrubtrack train`."""

import shlex
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer
from rich.progress import BarColumn, Progress, TextColumn, TimeRemainingColumn

from scrubtrack.cli.display import console, number, print_json, say, table
from scrubtrack.cli.options import Json, ModelsFolder
from scrubtrack.progress import TrainingObserver

if TYPE_CHECKING:
    from scrubtrack.api.train import TrainedModel

_LINE_EVERY_S = 60


def train(
    role: Annotated[Literal["detector", "pose"], typer.Argument(help="Which network to train.")],
    data: Annotated[list[Path], typer.Argument(help="COCO label files, or folders with them.")],
    start: Annotated[
        str,
        typer.Option(
            "--from",
            metavar="M",
            help="A preset or CONFIG.py,CHECKPOINT.pth. The thesis's are yolox-x and hrnet-w48.",
        ),
    ],
    out: Annotated[str, typer.Option(metavar="FOLDER", help="New, or a training to carry on.")],
    scratch: Annotated[
        bool, typer.Option("--scratch", help="Random weights. M may then be a CONFIG.py alone.")
    ] = False,
    epochs: Annotated[int | None, typer.Option(help="Default: 20 (detector), 10 (pose).")] = None,
    batch: Annotated[int | None, typer.Option(help="Default: 8 pictures, or 32 people.")] = None,
    optimiser: Annotated[
        Literal["sgd", "adam"] | None,
        typer.Option(help="Default: sgd to fine-tune a detector, else adam."),
    ] = None,
    rate: Annotated[float | None, typer.Option(help="Default: 1e-4; from scratch, 3e-3.")] = None,
    validation: Annotated[
        float | None, typer.Option(metavar="SHARE", help="Of the recordings. Default: 0.2.")
    ] = None,
    half: Annotated[bool, typer.Option("--half", help="Compute and store in 16 bits.")] = False,
    seed: Annotated[int, typer.Option(help="Of new weights, the order and augmentation.")] = 0,
    device: Annotated[Literal["auto", "gpu", "cpu"], typer.Option(help="Where to train.")] = "auto",
    workers: Annotated[
        int | None,
        typer.Option(min=0, help="Processes that prepare batches. Default: 8 for a GPU."),
    ] = None,
    models: ModelsFolder = None,
    as_json: Json = False,
) -> None:
    """Fine-tune a detector or a pose model on labelled pictures. The same command resumes."""
    from scrubtrack.api.train import train as train_model

    with _watching() as observer:
        trained = train_model(
            role,
            data,
            out,
            start=start,
            scratch=scratch,
            epochs=epochs,
            batch=batch,
            optimiser=optimiser,
            rate=rate,
            validation_share=validation,
            half=half,
            seed=seed,
            device=device,
            workers=workers,
            models=models,
            observer=observer,
        )
    if as_json:
        print_json(trained)
    else:
        _show(trained, role)


def _show(trained: "TrainedModel", role: str) -> None:
    stages = {"Before": trained.before, f"After epoch {trained.kept_epoch}": trained.after}
    rows = (
        (stage, *(number(value, ".3f") for value in (each.ap, each.ap50, each.ap75)))
        for stage, each in stages.items()
    )
    console().print(table(None, ("", "AP .50:.95", "AP .50", "AP .75"), rows), "")
    if trained.after.ap <= trained.before.ap:
        say("No epoch did better than the starting point. Check the labels, and the rate.")
    say(f"Loss and AP by epoch are in {trained.curves}")
    say(f"To use it: scrubtrack run ARCHIVE --out OUT --{role} {shlex.quote(trained.model)}")


@contextmanager
def _watching() -> Iterator[TrainingObserver]:
    screen = console(stderr=True)
    columns = (BarColumn(20), TextColumn("{task.description}"), TimeRemainingColumn())
    try:
        with Progress(
            *columns, console=screen, transient=True, disable=not screen.is_interactive
        ) as bar:
            yield _Screen(bar)
    except KeyboardInterrupt:
        screen.print("Stopped. The same command carries on from the last whole epoch.")
        raise


class _Screen(TrainingObserver):
    """A bar on a terminal, and a line now and then in a log."""

    def __init__(self, bar: Progress) -> None:
        self._bar = bar
        self._task = bar.add_task("Getting ready", total=None)
        self._printed_at = time.monotonic()

    def note(self, text: str) -> None:
        self._printed_at = time.monotonic()
        self._bar.console.print(text, soft_wrap=True)

    def step(self, done: int, steps: int, loss: float) -> None:
        words = f"{done:,}/{steps:,} steps, loss {loss:.4g}"
        self._bar.update(self._task, completed=done, total=steps, description=words)
        if self._bar.disable and time.monotonic() - self._printed_at > _LINE_EVERY_S:
            self.note(words)
