"""`review`: the report's pages, served so that they can show pictures and save corrections."""

from importlib.util import find_spec
from typing import TYPE_CHECKING, get_args

from scrubtrack.store.paths import Address, StoragePath
from scrubtrack_operators.model.errors import UserError
from scrubtrack_operators.visualization.rendering.obscuring import Exposure

if TYPE_CHECKING:
    from scrubtrack.review_server.server import ReviewServer


def review(out: Address, *, port: int = 0, pixels: Exposure = "blurred") -> "ReviewServer":
    """Start serving on this machine's loopback, and return at once. Open the server's `url`.

    Args:
        out: the `out` of a run, or one recording's folder in it.
        port: 0 takes any that is free.
        pixels: how the pictures are obscured, as for `render`. "none" shows none.
    """
    if pixels not in get_args(Exposure):
        raise UserError(f"--pixels must be one of {', '.join(get_args(Exposure))}.")
    if not (find_spec("starlette") and find_spec("uvicorn")):
        raise UserError("Reviewing needs a web server. Run: pip install 'scrubtrack[review]'")
    from scrubtrack.review_server.app import ReviewApp
    from scrubtrack.review_server.server import ReviewServer

    return ReviewServer(ReviewApp(StoragePath.parse(out), pixels), port)
