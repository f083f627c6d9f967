"""The diagram of a study's flow, from all recordings to its groups."""

from collections.abc import Mapping

from matplotlib.figure import Figure

from scrubtrack_operators.analysis.study.flow import Flow
from scrubtrack_operators.visualization.study.comparison import wrap
from scrubtrack_operators.visualization.study.style import INK, WIDTH_IN

_LINE_IN = 0.16
_PADDING_IN = 0.1


def flow_figure(flow: Flow, by: str | None) -> Figure:
    left_out = [f"{reason.capitalize()} (n = {count})" for reason, count in flow.left_out.items()]
    groups = [f"{wrap(group, 90)[:36]} (n = {count})" for group, count in flow.groups.items()]
    boxes = [
        (False, f"Recordings (n = {len(flow.decisions)})", []),
        (True, f"Left out (n = {sum(flow.left_out.values())})", left_out),
        (False, f"Cases in the study (n = {len(flow.cases)})", groups if by else []),
    ]
    heights = [(1 + len(lines)) * _LINE_IN + 2 * _PADDING_IN for _, _, lines in boxes]
    gap, margin, width = 0.12, 0.05, 0.62 * WIDTH_IN
    box_width, stem = 0.6 * width, margin + 0.25 * width
    figure = Figure((width, sum(heights) + 2 * gap + 2 * margin))
    axes = figure.add_axes((0, 0, 1, 1), xlim=(0, width), ylim=(figure.get_figheight(), 0))
    axes.set_axis_off()

    tops = [margin + sum(heights[:index]) + index * gap for index in range(len(boxes))]
    aside = width - margin - box_width
    for (is_aside, title, lines), top, height in zip(boxes, tops, heights, strict=True):
        left = aside if is_aside else margin
        axes.bar(left, height, box_width, top, align="edge", fill=False, edgecolor=INK, lw=0.7)
        for row, line in enumerate([title, *lines]):
            y = top + _PADDING_IN + (row + 0.5) * _LINE_IN
            axes.text(left + _PADDING_IN, y, line, va="center", weight="normal" if row else "bold")
    arrow: Mapping[str, object] = {
        "arrowstyle": "-|>",
        "color": INK,
        "lw": 0.7,
        "shrinkA": 0,
        "shrinkB": 0,
    }
    branch = tops[1] + heights[1] / 2
    axes.annotate("", (stem, tops[2]), (stem, tops[0] + heights[0]), arrowprops=dict(arrow))
    axes.annotate("", (aside, branch), (stem, branch), arrowprops=dict(arrow))
    return figure
