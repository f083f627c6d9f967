"""A plan of a rig: where the cameras hang, and how many of them see each part of the floor."""

import io

import numpy as np
from matplotlib.colors import ListedColormap
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from scrubtrack_operators.model.arrays import Bools, Floats
from scrubtrack_operators.model.camera import Camera, Rig
from scrubtrack_operators.model.scene import Floor

_CELLS = 160
_MARGIN = 0.15  # of the rig's size
_SHADES = {
    "no camera": "#ffffff",
    "one camera": "#f3e3c3",
    "two": "#a6d3c6",
    "three or more": "#5bab9b",
}
_INK = "#22303c"


def floor_coverage(rig: Rig, points: Floats) -> Floats:
    """(...) how many cameras see each of (..., 3) `points`. Obstacles are not known."""
    return np.asarray(np.sum([_sees(camera, points) for camera in rig], axis=0))


def rig_picture(rig: Rig, floor: Floor) -> bytes:
    """A PNG, seen from above, in metres along the floor's axes."""
    centres = floor.to_floor(rig.centres)
    ahead = np.array([camera.rotation[2] for camera in rig]) @ floor.axes.T
    size_m = max(float(np.ptp(centres, axis=0).max()), 1.0)
    # Cameras may all hang on one wall, so the plan takes in where they look as well.
    reach_m = np.minimum(np.abs(centres[:, 2] / np.minimum(ahead[:, 2], -1e-3)), 2 * size_m)
    shown = np.vstack([centres, centres + ahead * np.minimum(reach_m, size_m)[:, None]])[:, :2]
    low, high = shown.min(axis=0) - _MARGIN * size_m, shown.max(axis=0) + _MARGIN * size_m
    x, y = np.meshgrid(*np.linspace(low, high, _CELLS).T)
    count = floor_coverage(rig, floor.to_world(np.dstack([x, y, np.zeros_like(x)])))

    figure = Figure(figsize=(8, 6.4), dpi=110, layout="constrained")
    axes = figure.add_subplot(aspect="equal", xlabel="x (m)", ylabel="y (m)")
    axes.pcolormesh(x, y, count, cmap=ListedColormap(list(_SHADES.values())), vmin=-0.5, vmax=3.5)
    axes.quiver(
        *centres.T[:2],
        *ahead.T[:2],
        color=_INK,
        angles="xy",
        scale_units="xy",
        scale=8 / size_m,
        width=0.004,
    )
    axes.scatter(*centres.T[:2], color=_INK, zorder=3)
    for camera, centre, way in zip(rig, centres, ahead, strict=True):
        axes.annotate(
            f"{camera.name}\n{centre[2]:.2f} m high",
            (centre[0], centre[1]),
            xytext=(0, -18 if way[1] > 0 else 18),
            textcoords="offset points",
            ha="center",
            va="center",
            fontsize=9,
            parse_math=False,
        )
    axes.set_title("How many cameras see the floor, where nothing is in the way")
    shades = [Patch(facecolor=shade, edgecolor=_INK, label=name) for name, shade in _SHADES.items()]
    figure.legend(handles=shades, loc="outside lower center", ncols=len(shades), frameon=False)
    figure.savefig(png := io.BytesIO(), format="png")
    return png.getvalue()


def _sees(camera: Camera, points: Floats) -> Bools:
    pixels = camera.project(points)
    is_inside = ((pixels >= 0) & (pixels < camera.size)).all(axis=-1, keepdims=True)
    # A lens's polynomial may fold points from far outside its view back into the picture.
    rays, arms = camera.rays(np.where(is_inside, pixels, np.nan)), points - camera.centre
    return np.asarray((rays * arms).sum(axis=-1) > 0.999 * np.linalg.norm(arms, axis=-1))
