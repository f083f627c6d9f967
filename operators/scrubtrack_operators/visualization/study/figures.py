"""Which figures a study gets, and their captions."""

from collections.abc import Callable, Iterator, Sequence

from scrubtrack_operators.analysis.study.case import ALL_PHASES, ALL_STAFF
from scrubtrack_operators.analysis.study.cohort import CohortTables
from scrubtrack_operators.analysis.study.flow import Flow
from scrubtrack_operators.analysis.study.summary import FEWEST_FOR_AN_INTERVAL
from scrubtrack_operators.visualization.study.comparison import Category, Panel, comparison_figure
from scrubtrack_operators.visualization.study.floor import BLUR_M, floor_figure
from scrubtrack_operators.visualization.study.flow import flow_figure
from scrubtrack_operators.visualization.study.style import COLOURS, PrintFigure, print_style

# Past these a figure can't be read. Its caption says so, and the tables have everything.
_MOST_ROLES, _MOST_PHASES, _MOST_PANELS, _MOST_ROOMS = 9, 10, 6, 6

_MARKS = (
    "Dots are cases, boxes quartiles and bars medians. Whiskers are 95% bootstrap intervals of the "
    f"median, where there are at least {FEWEST_FOR_AN_INTERVAL} cases."
)


def workflow_panels(tables: CohortTables) -> list[Panel]:
    panels = [
        Panel("mean_count", "Presence", "Mean number in the room"),
        Panel("walked_m_per_h", "Walking", "Metres per watched hour"),
        Panel("passages_per_h", "Door passages", "Passages per watched hour"),
    ]
    return _measured(tables, panels)


def place_panels(tables: CohortTables) -> list[Panel]:
    kinds = {"zone": "In", "near": "Near"}
    panels = []
    for column in tables.by_case.column_names:
        kind, _, name = column.removesuffix("_mean_count").partition("_")
        if kind in kinds and column.endswith("_mean_count"):
            panels.append(Panel(column, f"{kinds[kind]} “{name}”", "Mean number"))
    return _measured(tables, panels)


def exposure_panels(tables: CohortTables) -> list[Panel]:
    panels = [
        Panel("beam_distance_m", "Distance while the beam was on", "Metres"),
        Panel("exposure_index", "Relative exposure index", "Σ DAP / r² (Gy·cm²/m²)"),
    ]
    return _measured(tables, panels)


def study_figures(
    tables: CohortTables, flow: Flow, by: str | None, label: Callable[[str], str]
) -> list[PrintFigure]:
    """`label` gives a zone's, door's or point's name as it may be shown."""
    with print_style():
        caption = "From the recordings to the cases of the study."
        return [
            PrintFigure.of(flow_figure(flow, by), "flow", caption),
            *_comparisons(tables, flow, by),
            *_floors(tables, label),
        ]


def _comparisons(tables: CohortTables, flow: Flow, by: str | None) -> Iterator[PrintFigure]:
    largest = sorted(flow.groups, key=flow.groups.__getitem__, reverse=True)[: len(COLOURS)]
    groups = {group: cases for group, cases in flow.groups.items() if group in largest}
    roles = [Category(role, role, ALL_PHASES) for role in tables.roles]
    phases = [
        Category(phase + " (inferred)" * inferred, ALL_STAFF, phase, inferred)
        for phase, inferred in (*tables.phases, (ALL_PHASES, False))
    ]
    head_count = [Panel("mean_count", "Staff in the room, by phase", "Mean number of staff")]
    for name, subject, panels, categories, most in (
        ("groups", "Each role over the whole case.", workflow_panels(tables), roles, _MOST_ROLES),
        ("head-count", "The staff's head count in each phase.", head_count, phases, _MOST_PHASES),
        (
            "places",
            "Who was in each zone and near each point.",
            place_panels(tables),
            roles,
            _MOST_ROLES,
        ),
        (
            "exposure",
            "Where each role was during irradiation. The index ignores beam angle and shielding.",
            exposure_panels(tables),
            roles,
            _MOST_ROLES,
        ),
    ):
        if panels:
            shown = groups, by, panels[:_MOST_PANELS], categories[:most]
            cuts = (
                _cut("groups", len(groups), len(flow.groups))
                + _cut("panels", _MOST_PANELS, len(panels))
                + _cut("roles" if categories is roles else "phases", most, len(categories))
            )
            yield PrintFigure.of(
                comparison_figure(tables, *shown), name, f"{subject} {_MARKS}{cuts}"
            )


def _floors(tables: CohortTables, label: Callable[[str], str]) -> Iterator[PrintFigure]:
    floors, roles = tables.floor_maps[:_MOST_ROOMS], tables.roles[:_MOST_ROLES]
    drawn = ((floor, figure) for floor in floors if (figure := floor_figure(floor, roles, label)))
    for number, (floor, figure) in enumerate(drawn, 1):
        room = floor.room or f"room {number}"
        caption = (
            f"Where each role was in {room}, as a mean over its cases, on a logarithmic scale "
            f"and smoothed over {BLUR_M:g} m. Dashed outlines are zones, orange lines doors and "
            f"crosses points.{_cut('rooms', _MOST_ROOMS, len(tables.floor_maps))}"
        )
        yield PrintFigure.of(figure, f"floor-{number}", caption)


def _measured(tables: CohortTables, panels: Sequence[Panel]) -> list[Panel]:
    known = set(tables.summary["measure"].unique().to_pylist())
    return [panel for panel in panels if panel.measure in known]


def _cut(things: str, shown: int, count: int) -> str:
    return f" Only {shown} of {count} {things} are shown." if count > shown else ""
