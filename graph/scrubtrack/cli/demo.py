"""`scrubtrack demo`."""

from typing import Annotated

import typer

from scrubtrack.cli.display import say
from scrubtrack.cli.options import RayAddress
from scrubtrack.cli.summary import show_run
from scrubtrack.cli.watching import watching


def demo(
    out: Annotated[
        str, typer.Option("--out", metavar="OUT", help="Where the room and its results go.")
    ] = "scrubtrack-demo",
    address: RayAddress = None,
) -> None:
    """Track a simulated cath lab and score the result. Nothing is downloaded."""
    from scrubtrack.api.demo import demo as run_demo

    with watching() as observer:
        result = run_demo(out, address=address, observer=observer)
    show_run(result.run)
    poses = result.scores and result.scores.poses
    if not (poses and poses.tracking):
        raise typer.Exit(1)
    say(
        f"Against the truth: MOTA {poses.tracking.mota:.3f}, IDF1 {poses.tracking.idf1:.3f}, "
        f"joint error {poses.mpjpe_mm:.0f} mm."
    )
    say("\nFor your own recordings: scrubtrack run ARCHIVE --out OUT")
