"""`scrubtrack review`."""

import os
import sys
from contextlib import suppress
from typing import Annotated

import typer

from scrubtrack.cli.outcomes import Results
from scrubtrack.cli.render import PIXEL_WARNINGS, Pixels


def review(
    out: Results,
    port: Annotated[
        int, typer.Option(help="On 127.0.0.1. By default, any that is free.", show_default=False)
    ] = 0,
    pixels: Annotated[
        Pixels, typer.Option(help="What is shown of the pictures. Blurred hides everybody.")
    ] = Pixels.BLURRED,
    browser: Annotated[bool, typer.Option(help="Open a browser, if this is a desktop.")] = True,
) -> None:
    """Look at recordings with their pictures in a browser, and correct them there."""
    from scrubtrack.api.review import review as serve

    with serve(out, port=port, pixels=pixels.value) as server, suppress(KeyboardInterrupt):
        tunnel = f"{server.port}:127.0.0.1:{server.port}"
        lines = (
            f"Open {server.url}",
            "Whoever has this address can see and edit the results. Stop with Ctrl+C.",
            f"From another machine, first run there: ssh -N -L {tunnel} THIS_HOST",
            PIXEL_WARNINGS.get(pixels),
        )
        print(*filter(None, lines), sep="\n", flush=True)
        if browser and _is_desktop():
            server.open_browser()
        server.wait()
    if server.edited:
        print("\nYour edits are saved. `scrubtrack report` applies them to every table and page.")


def _is_desktop() -> bool:
    has_screen = sys.platform != "linux" or {"DISPLAY", "WAYLAND_DISPLAY"} & os.environ.keys()
    return bool(has_screen) and "SSH_CONNECTION" not in os.environ and sys.stdout.isatty()
