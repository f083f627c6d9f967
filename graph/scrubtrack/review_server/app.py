"""The web application: the report's pages at the paths that they have in OUT, and their edits."""

import time
from collections import defaultdict
from threading import Lock
from urllib.parse import quote

from pydantic import BaseModel, Field, ValidationError
from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.middleware import Middleware
from starlette.requests import Request
from starlette.responses import HTMLResponse, JSONResponse, RedirectResponse, Response
from starlette.routing import Route

from scrubtrack.results.analysis import Analysis, Analyzer
from scrubtrack.results.finding import finished_folders
from scrubtrack.results.page_content import index_entries, index_link
from scrubtrack.results.result import Result
from scrubtrack.review_server.case import Case
from scrubtrack.review_server.files import Scope
from scrubtrack.review_server.guard import Guard
from scrubtrack.review_server.history import UndoHistory
from scrubtrack.store.layout import REPORT
from scrubtrack.store.out import Store
from scrubtrack.store.paths import StoragePath
from scrubtrack_operators.model.errors import UserError
from scrubtrack_operators.review.edits import Edit
from scrubtrack_operators.visualization.rendering.obscuring import Exposure
from scrubtrack_operators.visualization.report.index import error_page, index_page

# Each holds its poses, which are some hundred megabytes for 90 minutes.
_OPEN_CASES = 2
# The index analyses what is out of date for so long, and marks the rest.
_INDEX_PATIENCE_S = 5.0


class _EditRequest(BaseModel):
    """`result` is the identity of the one that the page shows."""

    result: str
    scope: Scope = "room"
    edit: Edit


class _PictureRequest(BaseModel):
    """`size` is that of the longer side, in pixels."""

    camera: str
    time_s: float = Field(allow_inf_nan=False)
    size: int = Field(640, ge=16, le=1920)


class ReviewApp:
    """One OUT, or one recording's folder. Pages and edits take turns; pictures need not wait."""

    def __init__(self, out: StoragePath, exposure: Exposure) -> None:
        self._store, self._exposure = Store(out), exposure
        self._folders = finished_folders(out)
        self._cases: dict[str, Case] = {}
        self._histories: dict[str, UndoHistory] = defaultdict(UndoHistory)
        self._lock = Lock()

    @property
    def edited(self) -> list[str]:
        return [name for name, own in self._histories.items() if own.done or own.undone]

    def behind(self, token: str) -> Starlette:
        return Starlette(
            routes=[
                Route("/{token}/", self._index),
                Route(f"/{{token}}/{REPORT}", self._index),
                Route(f"/{{token}}/{{name:path}}/{REPORT}", self._page),
                Route("/{token}/{name:path}/picture", self._picture),
                Route("/{token}/{name:path}/edits", self._edit, methods=["POST"]),
            ],
            middleware=[Middleware(Guard, token=token)],
            exception_handlers=dict.fromkeys((UserError, OSError, ValidationError), _refusal),
        )

    def _index(self, request: Request) -> Response:
        if not self._store.exists():
            return RedirectResponse(f"./{quote(next(iter(self._folders)))}/{REPORT}")
        deadline = time.monotonic() + _INDEX_PATIENCE_S

        def look_up(analyzer: Analyzer) -> tuple[Analysis | None, bool]:
            if (stored := analyzer.stored) or time.monotonic() > deadline:
                return stored, True
            with self._lock:
                return analyzer.update(), True

        entries = index_entries(self._store, look_up, {})
        return HTMLResponse(index_page(self._store.root.name, entries))

    def _page(self, request: Request) -> Response:
        with self._lock:
            return HTMLResponse(self._open(request.path_params["name"]).page())

    def _picture(self, request: Request) -> Response:
        name, wanted = request.path_params["name"], _PictureRequest(**request.query_params)
        if (case := self._cases.get(name)) is None:
            with self._lock:
                case = self._open(name)
        if case.views is None:
            raise UserError(f"{name} has no pictures to show.")
        picture = case.views.picture(**dict(wanted), workflow=case.content.workflow)
        return Response(picture, media_type="image/jpeg")

    async def _edit(self, request: Request) -> Response:
        wanted = _EditRequest.model_validate_json(await request.body())
        return await run_in_threadpool(self._save, request.path_params["name"], wanted)

    def _save(self, name: str, wanted: _EditRequest) -> Response:
        with self._lock:
            case = self._open(name)
            if case.result.identity != wanted.result:
                raise UserError("A run has replaced this result. Reload the page.")
            page, message = case.edit(wanted.edit, wanted.scope)
        return JSONResponse(vars(page) | {"message": message})

    def _open(self, name: str) -> Case:
        """Only the names of recordings are ever turned into paths."""
        if name not in self._folders:
            self._folders = finished_folders(self._store.root)
        if name not in self._folders:
            raise UserError(f"{self._store.root} has no finished recording {name}.")
        result, case = Result.open(self._folders[name]), self._cases.get(name)
        if case is None or case.result.manifest != result.manifest:
            case = Case(result, self._exposure, self._histories[name])
        others = [each for each in self._cases.items() if each[0] != name]
        self._cases = dict([*others, (name, case)][-_OPEN_CASES:])
        return case


def _refusal(request: Request, error: Exception) -> Response:
    message = str(error)
    if isinstance(error, ValidationError):
        fault = error.errors()[-1]
        message = f"{fault['msg'].removeprefix('Value error, ').capitalize()}."
    if not request.scope["path"].endswith(("/", REPORT)):
        return JSONResponse({"error": message}, 400)
    name = request.path_params.get("name", "")
    return HTMLResponse(error_page(name, message, index_link(name) if name else REPORT), 400)
