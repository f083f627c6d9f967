"""`scrubtrack train`."""

import shlex
import signal
import time
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer
from rich.progress import BarColumn, Progress, TextColumn, TimeRemainingColumn

from scrubtrack.cli.display import console, number, print_json, say, table
from scrubtrack.cli.options import Json, ModelsFolder
from scrubtrack.cli.train_parts import show_folds, show_trained
from scrubtrack.stages.progress import TrainingObserver
from scrubtrack_operators.model.errors import UserError

if TYPE_CHECKING:
    from scrubtrack.api.train import TrainedModel

_LINE_EVERY_S = 60
_NETWORKS_ONLY = (
    *("start", "scratch", "models"),
    *("batch", "optimiser", "rate", "half", "device", "workers"),
)
_PARTS_ONLY = ("descriptors", "joints", "types", "cross_validate", "folds")


def train(
    context: typer.Context,
    role: Annotated[
        Literal["detector", "pose", "parts"],
        typer.Argument(help="One of the two networks, or a mixture of parts in place of both."),
    ],
    data: Annotated[list[Path], typer.Argument(help="COCO label files, or folders with them.")],
    out: Annotated[
        str | None,
        typer.Option(
            metavar="PATH",
            help="For a network, a new folder or a training to carry on. For parts, a new .npz.",
        ),
    ] = None,
    epochs: Annotated[
        int | None, typer.Option(help="Default: 20 (detector), 10 (pose), 5 (parts).")
    ] = None,
    validation: Annotated[
        float | None, typer.Option(metavar="SHARE", help="Of the recordings. Default: 0.2.")
    ] = None,
    seed: Annotated[int, typer.Option(help="Of new weights, the order and augmentation.")] = 0,
    start: Annotated[
        str | None,
        typer.Option(
            "--from",
            metavar="M",
            help="A network's start: a published model, such as rtmdet-tiny or rtmpose-m, or "
            "CONFIG.py,CHECKPOINT.pth.",
        ),
    ] = None,
    scratch: Annotated[
        bool, typer.Option("--scratch", help="Random weights. M may then be a CONFIG.py alone.")
    ] = False,
    batch: Annotated[int | None, typer.Option(help="Default: 8 pictures, or 32 people.")] = None,
    optimiser: Annotated[
        Literal["sgd", "adam"] | None,
        typer.Option(help="Default: sgd to fine-tune a detector, else adam."),
    ] = None,
    rate: Annotated[float | None, typer.Option(help="Default: 1e-4; from scratch, 3e-3.")] = None,
    half: Annotated[bool, typer.Option("--half", help="Compute and store in 16 bits.")] = False,
    device: Annotated[Literal["auto", "gpu", "cpu"], typer.Option(help="Where to train.")] = "auto",
    workers: Annotated[
        int | None,
        typer.Option(min=0, help="Processes that prepare batches. Default: up to 8 for a GPU."),
    ] = None,
    models: ModelsFolder = None,
    descriptors: Annotated[
        str | None,
        typer.Option(
            metavar="A,B",
            help="Parts: any of ihog (colour), dhog, honv and hdd (depth). Default: ihog where "
            "the pictures have colour, and hdd where they have depth.",
        ),
    ] = None,
    joints: Annotated[
        str | None,
        typer.Option(metavar="A,B", help="Parts: which. Default: the nine of the upper body."),
    ] = None,
    types: Annotated[int | None, typer.Option(help="Parts: of each part. Default: 10.")] = None,
    cross_validate: Annotated[
        bool,
        typer.Option(
            "--cross-validate", help="Parts: leave out each recording in turn, and write no model."
        ),
    ] = False,
    folds: Annotated[
        int | None, typer.Option(help="Parts: cross-validate on this many groups of recordings.")
    ] = None,
    as_json: Json = False,
) -> None:
    """Train on labelled pictures. For a network, the same command resumes."""
    if role != "parts":
        _refuse(context, _PARTS_ONLY, f"`train {role}`")
        start, out = _required(start, "--from", role), _required(out, "--out", role)
        from scrubtrack.api.train import train as train_network

        with progress_display("The same command carries on from the last whole epoch.") as observer:
            trained = train_network(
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
        return print_json(trained) if as_json else _show(trained, role)

    _refuse(context, _NETWORKS_ONLY, "`train parts`")
    from scrubtrack.api.train_parts import cross_validate_parts, train_parts

    recipe: dict[str, Any] = {"types": types, "epochs": epochs, "seed": seed}
    recipe |= {"descriptors": _names(descriptors), "joints": _names(joints)}
    if cross_validate or folds is not None:
        _refuse(context, ("out", "validation"), "cross-validation, which writes no model")
        with progress_display() as observer:
            scores = cross_validate_parts(data, folds=folds, observer=observer, **recipe)
        return print_json(scores) if as_json else show_folds(scores)
    out = _required(out, "--out", role)
    with progress_display() as observer:
        parts = train_parts(data, out, validation_share=validation, observer=observer, **recipe)
    return print_json(parts) if as_json else show_trained(parts)


def _refuse(context: typer.Context, names: Collection[str], purpose: str) -> None:
    for option in context.command.params:
        if option.name in names and context.params[option.name] != option.default:
            raise UserError(f"{option.opts[0]} has no part in {purpose}. Leave it out.")


def _required(value: str | None, flag: str, role: str) -> str:
    if value is None:
        raise UserError(f"`train {role}` needs {flag}. See `scrubtrack train --help`.")
    return value


def _names(text: str | None) -> list[str] | None:
    return None if text is None else [name.strip().lower() for name in text.split(",")]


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
def progress_display(if_stopped: str = "") -> Iterator[TrainingObserver]:
    """Schedulers stop a job with SIGTERM. It acts as Ctrl-C here, so that pictures are deleted."""
    screen = console(stderr=True)
    columns = (BarColumn(20), TextColumn("{task.description}"), TimeRemainingColumn())
    handler = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        with Progress(
            *columns, console=screen, transient=True, disable=not screen.is_interactive
        ) as bar:
            yield _Screen(bar)
    except KeyboardInterrupt:
        screen.print(f"Stopped. {if_stopped}".strip())
        raise
    finally:
        signal.signal(signal.SIGTERM, handler)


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
