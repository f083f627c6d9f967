"""Serve the application on loopback, from a thread of its own."""

import html
import secrets
import socket
import time
import webbrowser
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import Thread
from typing import Self

import uvicorn

from scrubtrack.review_server.app import ReviewApp
from scrubtrack_operators.model.errors import UserError

_HOST = "127.0.0.1"


class ReviewServer:
    """A server that is running. Close it, or use it in a `with` block.

    Attributes:
        url: holds the token, and so is the key to everything in OUT until the server closes.
    """

    def __init__(self, app: ReviewApp, port: int) -> None:
        self._app, self._resources, token = app, ExitStack(), secrets.token_urlsafe(24)
        try:
            listener = self._resources.enter_context(socket.create_server((_HOST, port)))
        except (OSError, OverflowError) as error:
            raise UserError(f"Port {port} can't be used: {error}. Choose another --port.") from None
        self.port: int = listener.getsockname()[1]
        self.url = f"http://{_HOST}:{self.port}/{token}/"
        config = uvicorn.Config(
            app.behind(token),
            access_log=False,  # it would hold the token and the recordings' names
            log_config=None,
            lifespan="off",
            ws="none",
            proxy_headers=False,
            timeout_graceful_shutdown=10,
        )
        self._server = uvicorn.Server(config)
        self._thread = Thread(target=self._server.run, args=([listener],), daemon=True)
        self._thread.start()

    @property
    def edited(self) -> list[str]:
        """The recordings on whose pages something was saved."""
        return self._app.edited

    def open_browser(self) -> None:
        """Through a file that only this user can read, since any user can list a command line."""
        page = Path(self._resources.enter_context(TemporaryDirectory())) / "scrubtrack-review.html"
        page.write_text(f'<meta http-equiv="refresh" content="0; url={html.escape(self.url)}">')
        Thread(target=webbrowser.open, args=(page.as_uri(),), daemon=True).start()

    def wait(self) -> None:
        """Return only once the server is closed."""
        while self._thread.is_alive():
            time.sleep(0.2)  # an interrupted join can leave a live thread marked as ended

    def close(self) -> None:
        """Stop, once any edit that is under way is saved."""
        self._server.should_exit = True
        self._thread.join()
        self._resources.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()
