"""Three-dimensional algebra on tuples, which kernels keep in registers."""

import math

from scrubtrack_operators.model.arrays import Floats
from scrubtrack_operators.model.kernel import kernel

Vec = tuple[float, float, float]
Sym = tuple[float, float, float, float, float, float]  # a symmetric matrix: xx, yy, zz, xy, xz, yz

ZERO: Vec = (0.0, 0.0, 0.0)
NOTHING: Sym = (0.0, 0.0, 0.0, 0.0, 0.0, 0.0)


@kernel
def vec(row: Floats) -> Vec:
    return row[0], row[1], row[2]


@kernel
def sym(row: Floats) -> Sym:
    return row[0], row[1], row[2], row[3], row[4], row[5]


@kernel
def put(row: Floats, v: Vec) -> None:
    row[0], row[1], row[2] = v


@kernel
def put_sym(row: Floats, m: Sym) -> None:
    row[0], row[1], row[2], row[3], row[4], row[5] = m


@kernel
def scaled(a: Vec, b: Vec) -> Vec:
    """Axis by axis."""
    return a[0] * b[0], a[1] * b[1], a[2] * b[2]


@kernel
def sub(a: Vec, b: Vec) -> Vec:
    return a[0] - b[0], a[1] - b[1], a[2] - b[2]


@kernel
def moved(a: Vec, b: Vec, times: float) -> Vec:
    """a + times b."""
    return a[0] + times * b[0], a[1] + times * b[1], a[2] + times * b[2]


@kernel
def dot(a: Vec, b: Vec) -> float:
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]


@kernel
def cross(a: Vec, b: Vec) -> Vec:
    return a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]


@kernel
def norm(a: Vec) -> float:
    return math.sqrt(dot(a, a))


@kernel
def plus(m: Sym, n: Sym, times: float) -> Sym:
    """m + times n."""
    return moved(m[:3], n[:3], times) + moved(m[3:], n[3:], times)


@kernel
def plus_identity(m: Sym, times: float) -> Sym:
    return m[0] + times, m[1] + times, m[2] + times, m[3], m[4], m[5]


@kernel
def plus_outer(m: Sym, v: Vec, times: float) -> Sym:
    """m + times v vᵀ."""
    x, y, z = times * v[0], times * v[1], times * v[2]
    return (
        m[0] + x * v[0],
        m[1] + y * v[1],
        m[2] + z * v[2],
        m[3] + x * v[1],
        m[4] + x * v[2],
        m[5] + y * v[2],
    )


@kernel
def mean_diagonal(m: Sym) -> float:
    return (m[0] + m[1] + m[2]) / 3


@kernel
def apply(m: Sym, v: Vec) -> Vec:
    xx, yy, zz, xy, xz, yz = m
    return dot((xx, xy, xz), v), dot((xy, yy, yz), v), dot((xz, yz, zz), v)


@kernel
def inverse(m: Sym) -> Sym:
    xx, yy, zz, xy, xz, yz = m
    a, b, c = yy * zz - yz * yz, xz * yz - xy * zz, xy * yz - xz * yy
    k = 1 / (xx * a + xy * b + xz * c)
    d, e, f = xx * zz - xz * xz, xx * yy - xy * xy, xy * xz - xx * yz
    return k * a, k * d, k * e, k * b, k * c, k * f


@kernel
def determinant(m: Sym) -> float:
    xx, yy, zz, xy, xz, yz = m
    return xx * (yy * zz - yz * yz) + xy * (xz * yz - xy * zz) + xz * (xy * yz - xz * yy)
