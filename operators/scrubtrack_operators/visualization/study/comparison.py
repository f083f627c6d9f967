"""Groups side by side: every case as a dot, over its group's quartiles, median and interval."""

import math
import textwrap
import unicodedata
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from string import ascii_lowercase
from typing import Any

import numpy as np
import pyarrow.compute as pc
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from scrubtrack_operators.analysis.study.cohort import CohortTables
from scrubtrack_operators.visualization.study.style import COLOURS, GAP, INK, WIDTH_IN

# More boxes than this need the whole width.
_BOXES_IN_HALF = 15
_MANY_CASES = 30
_PAGE_HEIGHT_IN = 9.4


@dataclass(frozen=True)
class Panel:
    measure: str
    title: str
    unit: str


@dataclass(frozen=True)
class Category:
    """One place along the horizontal axis."""

    label: str
    role: str
    phase: str
    phase_inferred: bool = False


def comparison_figure(
    tables: CohortTables,
    groups: Mapping[str, int],
    by: str | None,
    panels: Sequence[Panel],
    categories: Sequence[Category],
) -> Figure:
    """`groups` has the number of cases of each, and is no longer than `COLOURS`."""
    columns = 2 if len(panels) > 1 and len(categories) * len(groups) <= _BOXES_IN_HALF else 1
    rows = math.ceil(len(panels) / columns)
    figure = Figure((WIDTH_IN, min(0.5 + 2.1 * rows, _PAGE_HEIGHT_IN)), layout="constrained")
    width_in_letters = int(112 / columns / len(categories))
    for index, panel in enumerate(panels):
        axes = figure.add_subplot(rows, columns, index + 1)
        letter = ascii_lowercase[index] + GAP if len(panels) > 1 else ""
        axes.set_title(letter + textwrap.shorten(panel.title, 100 // columns, placeholder="…"))
        _draw(axes, tables, list(groups), panel.measure, categories)
        labels = [wrap(each.label, width_in_letters) for each in categories]
        axes.set_xticks(range(len(categories)), labels)
        axes.set(xlim=(-0.55, len(categories) - 0.45), ylabel=panel.unit)
        top = max(axes.get_ylim()[1], 0.1)
        axes.set_ylim(-0.02 * top, top)
        axes.tick_params("x", length=0)
        axes.grid(axis="y", color="#e6e6e6", linewidth=0.5)
        axes.spines[["top", "right"]].set_visible(False)
    figure.align_ylabels()
    figure.legend(
        [
            Line2D([], [], marker="o", markersize=4.5, ls="", color=c)
            for c in COLOURS[: len(groups)]
        ],
        [f"{wrap(group, 28)} (n = {cases})" for group, cases in groups.items()],
        title=by and wrap(by, 60),
        loc="outside lower center",
        ncols=min(len(groups), 4),
        handletextpad=0.1,
    )
    return figure


def wrap(text: str, letters: int) -> str:
    """In at most three lines, and without the control characters that SVG can't hold."""
    legible = "".join(c for c in text if unicodedata.category(c) != "Cc" or c.isspace())
    return textwrap.fill(legible, max(letters, 12), max_lines=3, placeholder="…")


def _draw(
    axes: Axes,
    tables: CohortTables,
    groups: Sequence[str],
    measure: str,
    categories: Sequence[Category],
) -> None:
    def cell(row: Mapping[str, Any]) -> tuple[str, str, str, bool]:
        return row["group"], row["role"], row["phase"], row["phase_inferred"]

    summaries = tables.summary.filter(pc.field("measure") == measure).to_pylist()
    summary = {cell(row): row for row in summaries}
    values = defaultdict(list)
    measured = tables.by_case.select(["group", "role", "phase", "phase_inferred", measure])
    for row in measured.drop_null().to_pylist():
        values[cell(row)].append(row[measure])

    step = min(0.8 / len(groups), 0.1 * len(categories) + 0.1)
    half, jitter = 0.4 * step, np.random.default_rng(0)
    for index, (group, colour) in enumerate(zip(groups, COLOURS, strict=False)):
        keys = [(group, each.role, each.phase, each.phase_inferred) for each in categories]
        places = [place for place, key in enumerate(keys) if key in summary]
        if not places:
            continue
        x = np.array(places) + (index - (len(groups) - 1) / 2) * step
        cases, median, q1, q3, low, high = (
            np.array([summary[keys[place]][name] for place in places], float)
            for name in ("cases", "median", "q1", "q3", "ci_low", "ci_high")
        )
        boxes = np.transpose([[x - half, x + half, x + half, x - half], [q1, q1, q3, q3]])
        axes.add_collection(PolyCollection(list(boxes), color=colour, alpha=0.22, linewidth=0))
        dots_x = np.repeat(x, cases.astype(int))
        size, alpha = (3, 0.85) if cases.max() < _MANY_CASES else (1.6, 0.5)
        axes.plot(
            dots_x + jitter.uniform(-0.7, 0.7, len(dots_x)) * half,
            np.concatenate([values[keys[place]] for place in places]),
            "o",
            markersize=size,
            markeredgewidth=0,
            color=colour,
            alpha=alpha,
        )
        axes.hlines(median, x - half, x + half, INK, linewidth=1.1)
        whiskers = np.ravel([low, high, low * np.nan], "F")
        axes.plot(np.repeat(x, 3), whiskers, "_-", color=INK, linewidth=0.7, ms=3, mew=0.7)
