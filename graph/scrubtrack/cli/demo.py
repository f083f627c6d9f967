"""`scrubtrack demo`."""

from typing import Annotated

import typer

from scrubtrack.cli.display import console, number, say, table
from scrubtrack.cli.options import RayAddress
from scrubtrack.cli.summary import show_run
from scrubtrack.cli.watching import watching


def demo(
    out: Annotated[
        str, typer.Option("--out", metavar="OUT", help="Where the videos and their results go.")
    ] = "scrubtrack-demo",
    address: RayAddress = None,
) -> None:
    """Render two cath labs, track and score them, and compare them. Nothing is downloaded."""
    from scrubtrack.api import demo as api

    with watching() as observer:
        result = api.demo(out, address=address, observer=observer)
    show_run(result.run)
    rows = [
        (each.recording, f"{each.mota:.3f}", f"{each.idf1:.3f}", number(each.error_mm, ".0f"))
        for each in result.scores
    ]
    rows.append(
        ("required", f"≥ {api.LEAST_MOTA}", f"≥ {api.LEAST_IDF1}", f"≤ {api.MOST_ERROR_MM}")
    )
    heads = ("Recording", "MOTA", "IDF1", "Joint error (mm)")
    console().print("", table("Against the truth", heads, rows), "")
    if not result.ok:
        say("The demo has failed. `scrubtrack doctor` checks this machine, or a cluster's nodes.")
        raise typer.Exit(1)
    say(f"The videos are in {result.archive}, laid out as an archive should be.")
    say("For your own, with models trained on real people: scrubtrack run ARCHIVE --out OUT")
    say(f"Open the report: {result.report}")
    if result.study:
        say(f"Open the study of the two rooms: {result.study.page}")
