"""Fill in the templates in `assets`. Jinja escapes whatever comes from users."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from functools import cache
from importlib.resources import files

import jinja2
from markupsafe import Markup
from plotly.offline import get_plotlyjs

from scrubtrack_operators.analysis.phases import Phase
from scrubtrack_operators.analysis.tables import analysis_tables
from scrubtrack_operators.analysis.workflow import Workflow
from scrubtrack_operators.model.camera import Rig
from scrubtrack_operators.model.scene import Floor
from scrubtrack_operators.visualization.drawing import colour
from scrubtrack_operators.visualization.report.figures import CameraScore, figures
from scrubtrack_operators.visualization.report.motion import pack


@dataclass(frozen=True)
class Entry:
    """A recording's row in the index. `link` is None where it has no page."""

    recording: str
    link: str | None
    state: str
    duration_s: float | None
    people: int | None
    coverage: float | None
    worst_camera: str | None
    worst_error_m: float | None
    remarks: tuple[str, ...]


def recording_page(
    name: str,
    workflow: Workflow,
    rig: Rig,
    floor: Floor,
    *,
    scores: Sequence[CameraScore],
    phases: Sequence[Phase],
    notes: Sequence[str],
    index_link: str,
) -> str:
    data = figures(workflow, rig, floor, scores, phases)
    tables = analysis_tables(workflow)
    events = (event for person in workflow.staff for event in person.events)
    return _render(
        "recording.html",
        name=name,
        index_link=index_link,
        notes=notes,
        data=data,
        chunks=pack(workflow.people, workflow.watched),
        watched_s=workflow.watched.span_s.sum(),
        walked_m=workflow.walked_m,
        crossings=Counter(event.direction for event in events),
        people=tables["people"].to_pylist(),
        phases=tables["phases"].to_pylist(),
        plotly=Markup(get_plotlyjs()),
    )


def index_page(name: str, entries: Sequence[Entry]) -> str:
    return _render("index.html", name=name, entries=entries, written=datetime.now(UTC))


def _render(template: str, **values: object) -> str:
    return _templates().get_template(template).render(values)


@cache
def _templates() -> jinja2.Environment:
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__, "assets"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "allow_nan": False}
    templates.globals["asset"] = _asset
    templates.filters |= {"clock": _clock, "number": _number, "colour": colour}
    return templates


def _asset(name: str) -> Markup:
    return Markup(files(__package__).joinpath("assets", name).read_text(encoding="utf-8"))


def _clock(seconds: float | None) -> str:
    return "–" if seconds is None else str(timedelta(seconds=round(seconds)))


def _number(value: float | None, form: str = ",.0f", scale: float = 1) -> str:
    return "–" if value is None else format(value * scale, form)
