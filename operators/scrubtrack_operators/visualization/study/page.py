"""The one page of a study. Jinja escapes whatever comes from users."""

import base64
from collections.abc import Sequence

import jinja2
import numpy as np
import pyarrow.compute as pc

from scrubtrack_operators.analysis.study.case import ALL_PHASES
from scrubtrack_operators.analysis.study.cohort import CohortTables
from scrubtrack_operators.analysis.study.flow import Flow
from scrubtrack_operators.visualization.study.figures import (
    exposure_panels,
    place_panels,
    workflow_panels,
)
from scrubtrack_operators.visualization.study.style import PrintFigure


def study_page(
    tables: CohortTables, flow: Flow, by: str | None, figures: Sequence[PrintFigure], methods: str
) -> str:
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__, "assets"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters |= {"figure": three_figures, "base64": lambda b: base64.b64encode(b).decode()}
    whole = tables.summary.filter(pc.field("phase") == ALL_PHASES).to_pylist()
    return templates.get_template("study.html").render(
        flow=flow,
        by=by,
        roles=tables.roles,
        panels=[*workflow_panels(tables), *place_panels(tables), *exposure_panels(tables)],
        summary={(row["measure"], row["role"], row["group"]): row for row in whole},
        figures=figures,
        methods=methods,
    )


def three_figures(value: float) -> str:
    """As a paper's table has it: 1,250 and 12.5 and 0.13."""
    return f"{value:,.{int(np.digitize(abs(value), [99.95, 9.995]))}f}"
