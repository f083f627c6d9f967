"""`scrubtrack run`."""

from typing import Annotated, Literal

import typer

from scrubtrack.cli.display import print_json
from scrubtrack.cli.options import Json, ModelsFolder, RayAddress
from scrubtrack.cli.summary import show_run
from scrubtrack.cli.watching import watching
from scrubtrack_operators.fusion.methods import MethodName
from scrubtrack_operators.perception.presets import PresetName

_MODEL = "A name, an .onnx file or CONFIG.py,CHECKPOINT.pth. Default: OUT's, else the device's."


def run(
    archive: Annotated[str, typer.Argument(help="A folder of recordings, one recording, or s3://")],
    out: Annotated[str, typer.Option("--out", metavar="OUT", help="A folder, or s3://")],
    detector: Annotated[str | None, typer.Option(metavar="M", help=_MODEL)] = None,
    pose: Annotated[
        str | None,
        typer.Option(metavar="M", help="The pose model, likewise, or a parts model's .npz."),
    ] = None,
    preset: Annotated[
        PresetName | None, typer.Option(help="Both models at once. See `scrubtrack models list`.")
    ] = None,
    method: Annotated[MethodName | None, typer.Option(help="How views are fused.")] = None,
    config: Annotated[
        str | None, typer.Option(metavar="FILE", help="Settings that override the archive's.")
    ] = None,
    only: Annotated[
        list[str] | None,
        typer.Option(metavar="PATTERN", help="Only these recordings, as 'lab1/case-04*'."),
    ] = None,
    start: Annotated[
        str | None, typer.Option(metavar="TIME", help="Begin here: 310, 5:10 or a time of day.")
    ] = None,
    end: Annotated[str | None, typer.Option(metavar="TIME", help="Stop here.")] = None,
    fps: Annotated[
        float | None, typer.Option(metavar="N", help="Look at about N pictures a second, not all.")
    ] = None,
    device: Annotated[
        Literal["auto", "gpu", "cpu"] | None, typer.Option(help="Where the networks run.")
    ] = None,
    only_2d: Annotated[
        bool, typer.Option("--only-2d", help="Stop after the networks, to see how they cope.")
    ] = False,
    replace: Annotated[
        bool, typer.Option("--replace", help="Replace results even by ones with less in them.")
    ] = False,
    keep: Annotated[
        bool, typer.Option("--keep", help="Accept the results in OUT, and run only the rest.")
    ] = False,
    forget: Annotated[
        bool, typer.Option("--forget", help="Drop earlier runs' --config, --method and --fps.")
    ] = False,
    models: ModelsFolder = None,
    executor: Annotated[
        Literal["ray", "local"], typer.Option(help="`local` works on this machine, without Ray.")
    ] = "ray",
    address: RayAddress = None,
    as_json: Json = False,
) -> None:
    """Turn an archive of recordings into 3D tracks. A second run redoes only what changed."""
    from scrubtrack.api.run import run as run_archive

    with watching() as observer:
        result = run_archive(
            archive,
            out,
            detector=detector,
            pose=pose,
            preset=preset,
            method=method,
            device=device,
            fps=fps,
            config=config,
            only=only or (),
            start_s=start,
            end_s=end,
            models=models,
            only_2d=only_2d,
            replace=replace,
            keep=keep,
            forget=forget,
            executor=executor,
            address=address,
            observer=observer,
        )
    if as_json:
        print_json(result.recordings)
    else:
        show_run(result)
    raise typer.Exit(0 if result.ok else 1)
