"""Shaded solids, drawn by casting a ray through each pixel, so that lenses distort as they do."""

import math
from dataclasses import dataclass
from itertools import product

import numpy as np

from scrubtrack_operators.model.arrays import Bools, Floats, Ints, Pixels, Rows
from scrubtrack_operators.model.camera import Camera
from scrubtrack_operators.model.kernel import entry_kernel, kernel
from scrubtrack_operators.simulation.shapes import Point

SCENERY = -1

_NEAREST_M = 0.05
_LAMP = (0.36, 0.24, 0.9)
_CORNERS = np.array(list(product((False, True), repeat=3)))


@dataclass(frozen=True, eq=False)
class Solids(Rows):
    """Tubes from `start` to `end` and, where `radius_m` is 0, boxes with those corners.

    Attributes:
        start, end: (N, 3) metres in the room.
        radius_m: (N,).
        bgr: (N, 3) the colour in full light.
        creased: (N,) whether it is cloth.
        owner: (N,) the body that it is part of, or `SCENERY`.
    """

    start: Floats
    end: Floats
    radius_m: Floats
    bgr: Floats
    creased: Bools
    owner: Ints


@dataclass(frozen=True, eq=False)
class Canvas:
    """A picture, and what is nearest at each of its pixels.

    Attributes:
        bgr: (H, W, 3).
        depth_m: (H, W) float32, along the camera's axis; infinite where nothing is drawn.
        owner: (H, W) int8, as in `Solids`.
    """

    bgr: Pixels
    depth_m: Floats
    owner: Ints

    @classmethod
    def blank(cls, size: tuple[int, int]) -> "Canvas":
        shape = size[::-1]
        depth_m = np.full(shape, np.inf, np.float32)
        return cls(np.zeros((*shape, 3), np.uint8), depth_m, np.full(shape, SCENERY, np.int8))

    def copy(self) -> "Canvas":
        return Canvas(self.bgr.copy(), self.depth_m.copy(), self.owner.copy())


class Lens:
    """Draws as `camera` sees."""

    def __init__(self, camera: Camera) -> None:
        self.camera = camera
        width, height = camera.size
        plane = camera.normalise(np.dstack(np.meshgrid(np.arange(width), np.arange(height))))
        # A ray of this length advances one metre along the camera's axis.
        self._rays = (plane @ camera.rotation[:2] + camera.rotation[2]).astype(np.float32)
        self._columns = plane[..., 0].max(axis=0), plane[..., 0].min(axis=0)
        self._rows = plane[..., 1].max(axis=1), plane[..., 1].min(axis=1)

    def draw(self, solids: Solids, canvas: Canvas) -> None:
        """Paint `solids` wherever they are nearer than what `canvas` shows."""
        eye = self.camera.centre
        _draw(
            (solids.start - eye, solids.end - eye, solids.radius_m),
            (solids.bgr, solids.creased, solids.owner),
            self._windows(solids),
            self._rays,
            (canvas.bgr, canvas.depth_m, canvas.owner),
        )

    def _windows(self, solids: Solids) -> Ints:
        """(N, 4) the left, right, top and bottom of the pixels that each solid may cover."""
        low = np.minimum(solids.start, solids.end) - solids.radius_m[:, None]
        high = np.maximum(solids.start, solids.end) + solids.radius_m[:, None]
        corners = np.where(_CORNERS, high[:, None], low[:, None])
        local = corners @ self.camera.rotation.T + self.camera.translation
        ahead = local[..., 2:] > _NEAREST_M
        plane = local[..., :2] / np.maximum(local[..., 2:], _NEAREST_M)
        least = np.where(ahead, plane, -np.inf).min(axis=1)
        most = np.where(ahead, plane, np.inf).max(axis=1)
        edges = [
            np.searchsorted(reach, bound[:, axis])
            for axis, reaches in enumerate((self._columns, self._rows))
            for reach, bound in zip(reaches, (least, most), strict=True)
        ]
        windows: Ints = np.column_stack(edges) * ahead.any(axis=1)
        return windows


@kernel
def _point(row: Floats) -> Point:
    return np.float64(row[0]), np.float64(row[1]), np.float64(row[2])


@kernel
def _dot(a: Point, b: Point) -> float:
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]


@kernel
def _times(a: Point, factor: float) -> Point:
    return a[0] * factor, a[1] * factor, a[2] * factor


@kernel
def _step(a: Point, along: Point, distance: float) -> Point:
    return a[0] + along[0] * distance, a[1] + along[1] * distance, a[2] + along[2] * distance


@kernel
def _hit_ball(ray: Point, centre: Point, radius_m: float) -> float:
    """How many times `ray` leads from the origin to the ball; NaN if it misses."""
    squared, towards = _dot(ray, ray), _dot(ray, centre)
    room = towards**2 - squared * (_dot(centre, centre) - radius_m**2)
    return (towards - math.sqrt(room)) / squared if room >= 0 else math.nan


@kernel
def _hit_tube(
    ray: Point, start: Point, axis: Point, length_m: float, radius_m: float
) -> tuple[float, Point]:
    """The depth and the normal. Seen along its axis a tube is a ball, which tells where to look."""
    ray_along, start_along = _dot(ray, axis), _dot(start, axis)
    depth = _hit_ball(_step(ray, axis, -ray_along), _step(start, axis, -start_along), radius_m)
    if math.isnan(depth):
        return depth, axis
    centre = _step(start, axis, min(max(depth * ray_along - start_along, 0.0), length_m))
    depth = _hit_ball(ray, centre, radius_m)
    return depth, _times(_step(centre, ray, -depth), -1 / radius_m)


@kernel
def _hit_box(ray: Point, low: Point, high: Point) -> tuple[float, Point]:
    """The depth, NaN for a miss, and the normal."""
    enters, leaves, face = -math.inf, math.inf, 0
    for axis in range(3):
        first, second = low[axis] / ray[axis], high[axis] / ray[axis]
        if min(first, second) > enters:
            enters, face = min(first, second), axis
        leaves = min(leaves, max(first, second))
    normal = _times((1.0 * (face == 0), 1.0 * (face == 1), 1.0 * (face == 2)), -ray[face])
    return enters if enters < leaves else math.nan, _times(normal, 1 / abs(ray[face]))


@kernel
def _light(ray: Point, normal: Point) -> float:
    """Lamps in the ceiling, and light from all round that leaves curved edges dark."""
    facing = -_dot(ray, normal) / math.sqrt(_dot(ray, ray))
    return 0.42 + 0.3 * max(_dot(normal, _LAMP), -0.3) + 0.36 * facing


@kernel
def _creases(along_m: float, normal: Point) -> float:
    return 1 + 0.07 * math.sin(45 * along_m + 5 * normal[0]) * math.sin(
        17 * along_m + 6 * normal[1]
    )


@entry_kernel
def _draw(
    shapes: tuple[Floats, Floats, Floats],
    surfaces: tuple[Floats, Bools, Ints],
    windows: Ints,
    rays: Floats,
    canvas: tuple[Pixels, Floats, Ints],
) -> None:
    """The camera is at the origin of `shapes`."""
    starts, ends, radii_m = shapes
    colours, creased, owners = surfaces
    bgr, depth_m, owner = canvas
    for solid in range(len(windows)):
        start, end, radius_m = _point(starts[solid]), _point(ends[solid]), radii_m[solid]
        span = _step(end, start, -1.0)
        length_m = math.sqrt(_dot(span, span))
        axis = _times(span, 1 / (length_m + 1e-9))
        for y in range(windows[solid, 2], windows[solid, 3]):
            for x in range(windows[solid, 0], windows[solid, 1]):
                ray = _point(rays[y, x])
                if radius_m > 0:
                    depth, normal = _hit_tube(ray, start, axis, length_m, radius_m)
                else:
                    depth, normal = _hit_box(ray, start, end)
                if _NEAREST_M < depth < depth_m[y, x]:
                    light = _light(ray, normal)
                    if creased[solid]:
                        light *= _creases(_dot(_step(start, ray, -depth), axis), normal)
                    depth_m[y, x], owner[y, x] = depth, owners[solid]
                    for channel in range(3):
                        bgr[y, x, channel] = min(light * colours[solid, channel], 255)
