"""`scrubtrack adapt`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from scrubtrack.cli.display import console, number, print_json, say, table
from scrubtrack.cli.options import Json, ModelsFolder, RayAddress
from scrubtrack.cli.train import progress_display

if TYPE_CHECKING:
    from scrubtrack.api.adapt import Adaptation

_START = "to start from, if not OUT's own: a published model or CONFIG.py,CHECKPOINT.pth."


def adapt(
    results: Annotated[str, typer.Argument(metavar="OUT", help="The --out of a run on video.")],
    out: Annotated[
        str, typer.Option(metavar="MODELS", help="A new folder, or an adaptation to carry on.")
    ],
    rounds: Annotated[int, typer.Option(help="The most. It stops when one brings no gain.")] = 3,
    steps: Annotated[int, typer.Option(help="The most batches for a network in a round.")] = 2000,
    detector: Annotated[str | None, typer.Option(metavar="M", help=f"The one {_START}")] = None,
    pose: Annotated[str | None, typer.Option(metavar="M", help=f"The one {_START}")] = None,
    labels: Annotated[
        list[Path] | None,
        typer.Option(metavar="COCO", help="Labels that you corrected. They count three times."),
    ] = None,
    only: Annotated[
        list[str] | None, typer.Option(metavar="PATTERN", help="Use only these recordings.")
    ] = None,
    device: Annotated[
        Literal["auto", "gpu", "cpu"], typer.Option(help="Where the networks run.")
    ] = "auto",
    executor: Annotated[
        Literal["ray", "local"] | None,
        typer.Option(help="Default: ray in a Ray job or with several GPUs, else local."),
    ] = None,
    address: RayAddress = None,
    replicas: Annotated[
        int | None, typer.Option(help="Ray workers that train together. Default: one a GPU.")
    ] = None,
    models: ModelsFolder = None,
    as_json: Json = False,
) -> None:
    """Teach the networks your hospital's gowns from a run's own results, with no labelling."""
    from scrubtrack.api.adapt import adapt as adapt_models

    with progress_display("The same command carries on from the last checkpoint.") as observer:
        adaptation = adapt_models(
            results,
            out,
            rounds=rounds,
            steps=steps,
            detector=detector,
            pose=pose,
            labels=labels or (),
            only=only or (),
            device=device,
            executor=executor,
            address=address,
            replicas=replicas,
            models=models,
            observer=observer,
        )
    if as_json:
        print_json(adaptation)
    else:
        _show_measures(adaptation)
        _show_outcome(adaptation)


def _show_measures(adaptation: "Adaptation") -> None:
    heads = ("Models", "Confirmed joints", "People", "Matched")
    rows = []
    for each in adaptation.rounds:
        old, new = each.comparison.old, each.comparison.new
        changes = [
            f"{number(getattr(old, measure), form, scale)} → "
            f"{number(getattr(new, measure), form, scale)}"
            for measure, form, scale in (
                ("confirmed_joints", ".1f", 1),
                ("people", ".2f", 1),
                ("matched_share", ".0%", 1),
                ("left_out_m", ".1f", 1000),
                ("bone_spread_m", ".1f", 1000),
            )
        ]
        rows.append((f"round {each.number}", *changes, "no" if each.objections else "yes"))
    title = f"From the old models to the new, on {len(adaptation.judged_on)} held-out recording(s)"
    console().print(table(title, (*heads, "Left-out camera, mm", "Bones, mm", "Kept"), rows))


def _show_outcome(adaptation: "Adaptation") -> None:
    last = adaptation.rounds[-1]
    say(f"\nBefore and after, in obscured pictures: {adaptation.sheet}")
    if not adaptation.improved:
        say(f"The new models are not better: {'; '.join(last.objections)}. Keep the old ones.")
        return
    if last.objections:
        say(f"Round {last.number} was not kept: {'; '.join(last.objections)}.")
    say(
        f"The new models are better. They learned from {adaptation.labels} of your patients and "
        "staff, so guard them as you do the videos. To use them:"
    )
    for command in adaptation.commands:
        say(f"  {command}")
