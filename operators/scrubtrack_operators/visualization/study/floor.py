"""Heat maps of a room's floor, one for each role."""

import math
from collections.abc import Callable, Sequence

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Polygon
from scipy.ndimage import gaussian_filter

from scrubtrack_operators.analysis.roles import OTHER_STAFF
from scrubtrack_operators.analysis.settings import StudySettings
from scrubtrack_operators.analysis.study.case import ALL_STAFF
from scrubtrack_operators.analysis.study.occupancy import CELL_M, FloorMap
from scrubtrack_operators.visualization.study.comparison import wrap
from scrubtrack_operators.visualization.study.style import COLOURS, GAP, INK, WIDTH_IN

BLUR_M = 0.12
# A path that is walked now and then still shows beside a place where somebody stands all day.
_BANDS, _STEPS = 7, (1, 3)


def floor_figure(
    floor: FloorMap, roles: Sequence[str], label: Callable[[str], str]
) -> Figure | None:
    """None if nobody of these `roles` was in the room. `label` gives a zone's or door's name."""
    low, high = floor.bounds()
    densities = floor.densities(low, high)
    # Where no case has roles, everybody is other staff.
    keys = {role: role for role in roles} if len(roles) > 1 else {ALL_STAFF: OTHER_STAFF}
    maps = {
        role: gaussian_filter(densities[key], BLUR_M / CELL_M)
        for role, key in keys.items()
        if key in densities
    }
    if not (most := max((each.max() for each in maps.values()), default=0)):
        return None

    columns = 1 if len(maps) == 1 else 2 if len(maps) in (2, 4) else 3
    rows, width_in = math.ceil(len(maps) / columns), WIDTH_IN * (0.62 if columns == 1 else 1)
    shape = np.clip((high - low)[1] / (high - low)[0], 0.3, 1.6)
    height_in = rows * ((width_in - 1.2) / columns * shape + 0.35) + 0.6
    figure = Figure((width_in, height_in), layout="compressed")
    top = math.ceil(2 * math.log10(most))
    levels = [_STEPS[step % 2] * 10.0 ** (step // 2) for step in range(top - _BANDS, top + 1)]
    colours = colormaps["YlGnBu"](np.linspace(0.1, 0.95, _BANDS))
    extent = (low[0], high[0], low[1], high[1])
    for index, (role, density) in enumerate(maps.items()):
        axes = figure.add_subplot(rows, columns, index + 1, aspect="equal")
        bands = axes.contourf(
            np.minimum(density, levels[-1]), levels, colors=colours, origin="lower", extent=extent
        )
        _draw_room(axes, floor.settings)
        axes.set_title(f"{wrap(role, 24)} (n = {floor.cases_by_role[keys[role]]})")
        axes.set(xlim=extent[:2], ylim=extent[2:])
        axes.set(
            xlabel="x (m)" * (index >= len(maps) - columns), ylabel="y (m)" * (index % columns == 0)
        )
    size = {"shrink": 0.9 / rows**0.5, "aspect": 25, "pad": 0.02}
    bar = figure.colorbar(bands, ax=figure.axes, format="%g", **size)
    bar.set_label("Minutes per watched hour and m²")
    figure.supxlabel(wrap(_key(floor.settings, label), int(18 * width_in)), size=7)
    return figure


def _draw_room(axes: Axes, settings: StudySettings) -> None:
    """Each thing bears its number in the key, since names would overlap."""
    tags = []
    for corners in settings.zones.values():
        axes.add_patch(Polygon(corners, fill=False, color=INK, lw=0.5, linestyle=(0, (3, 2))))
        tags.append((max(corners, key=lambda at: at[1] - at[0]), (3, -4)))
    for door in settings.doors.values():
        axes.plot(*np.transpose(door.posts), color=COLOURS[1], linewidth=2, solid_capstyle="butt")
        tags.append((max(door.posts, key=lambda at: at[1]), (0, 4)))
    for x, y, _ in settings.points.values():
        axes.plot(x, y, "+", color=COLOURS[1], markersize=5)
        tags.append(((x, y), (4, 4)))
    for number, (at, offset_pt) in enumerate(tags, 1):
        tag = axes.annotate(str(number), at, offset_pt, textcoords="offset points", size=6)
        tag.set(ha="center", va="center", in_layout=False)


def _key(settings: StudySettings, label: Callable[[str], str]) -> str:
    names = (*settings.zones, *settings.doors, *settings.points)
    return f"{GAP} ".join(f"{n}\N{NO-BREAK SPACE}{label(name)}" for n, name in enumerate(names, 1))
