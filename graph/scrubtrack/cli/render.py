"""`scrubtrack render`."""

from enum import StrEnum
from typing import Annotated

import typer

from scrubtrack.cli.display import console, say
from scrubtrack.cli.outcomes import Results


class Pixels(StrEnum):
    BLURRED = "blurred"
    FACES_BLURRED = "faces-blurred"
    CLEAR = "clear"
    NONE = "none"


PIXEL_WARNINGS = {
    Pixels.FACES_BLURRED: "Faces that were not found are clear, as are bodies, badges and screens.",
    Pixels.CLEAR: "It shows everybody's face.",
}


def render(
    out: Results,
    recording: Annotated[
        str | None, typer.Argument(help="Its name, where OUT holds several.")
    ] = None,
    pixels: Annotated[
        Pixels, typer.Option(help="What is shown of the pictures. Blurred hides everybody.")
    ] = Pixels.BLURRED,
    start: Annotated[str | None, typer.Option(metavar="TIME", help="From here.")] = None,
    end: Annotated[str | None, typer.Option(metavar="TIME", help="Up to here.")] = None,
) -> None:
    """Write a video of all views with their boxes, 2D and 3D poses, and of the room in 3D."""
    from scrubtrack.api.render import render as write_video

    errors = console(stderr=True)
    with errors.status("Rendering"):
        made = write_video(out, recording, pixels=pixels.value, start_s=start, end_s=end)
    say(f"Wrote {made.frames:,} frames to {made.file}")
    for note in filter(None, (*made.notes, PIXEL_WARNINGS.get(pixels))):
        errors.print(note, soft_wrap=True)
