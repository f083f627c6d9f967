"""The orders in which pose models list their points, for files that don't name them."""

import re
from dataclasses import dataclass

import numpy as np

from scrubtrack_operators.model.arrays import Floats, Ints
from scrubtrack_operators.model.errors import UserError
from scrubtrack_operators.model.skeleton import COCO_17

ABSENT = -1


@dataclass(frozen=True)
class Layout:
    """One order of points.

    Attributes:
        coco: where COCO's 17 joints are among them, or `ABSENT`.
        middle: a point that lies halfway between two others, and those two.
    """

    points: int
    coco: tuple[int, ...] = tuple(range(17))
    middle: tuple[int, int, int] | None = None


_FACELESS = (ABSENT,) * 5
# Of those with as many points, the first is the usual one.
LAYOUTS = {
    "coco": Layout(17),
    "human36m": Layout(
        17, (9, *_FACELESS[1:], 11, 14, 12, 15, 13, 16, 4, 1, 5, 2, 6, 3), (0, 1, 4)
    ),
    "openpose_coco": Layout(18, (0, 15, 14, 17, 16, 5, 2, 6, 3, 7, 4, 11, 8, 12, 9, 13, 10)),
    "openpose_mpi": Layout(15, (*_FACELESS, 5, 2, 6, 3, 7, 4, 11, 8, 12, 9, 13, 10)),
    "body_25": Layout(25, (0, 16, 15, 18, 17, 5, 2, 6, 3, 7, 4, 12, 9, 13, 10, 14, 11), (1, 2, 5)),
    "body_25b": Layout(25),
    "body_135": Layout(135),
    "halpe_26": Layout(26),
    "halpe_136": Layout(136),
    "coco_wholebody": Layout(133),
    "blazepose": Layout(33, (0, 2, 5, 7, 8, 11, 12, 13, 14, 15, 16, 23, 24, 25, 26, 27, 28)),
    "mpii": Layout(16, (*_FACELESS, 13, 12, 14, 11, 15, 10, 3, 2, 4, 1, 5, 0)),
    "crowdpose": Layout(14, (*_FACELESS, *range(12))),
    "aic": Layout(14, (*_FACELESS, 3, 0, 4, 1, 5, 2, 9, 6, 10, 7, 11, 8)),
}

# How far apart pairs of joints lie in an adult, in metres.
_ONE_SIDE_M = {
    ("shoulder", "elbow"): 0.30,
    ("elbow", "wrist"): 0.26,
    ("shoulder", "hip"): 0.50,
    ("hip", "knee"): 0.43,
    ("knee", "ankle"): 0.42,
    ("eye", "ear"): 0.09,
}
_APART_M = {
    **{(f"{s}_{a}", f"{s}_{b}"): m for (a, b), m in _ONE_SIDE_M.items() for s in ("left", "right")},
    **{("nose", f"{side}_eye"): 0.05 for side in ("left", "right")},
    **{("nose", f"{side}_shoulder"): 0.28 for side in ("left", "right")},
    ("left_shoulder", "right_shoulder"): 0.30,
    ("left_hip", "right_hip"): 0.20,
}
_ENDS = np.array([COCO_17.index(*pair) for pair in _APART_M]).T
_FEWEST_BONES = 5
# As `misfit` measures them: what sets one layout above another, and what no real people exceed.
_CLEARLY_BETTER, _NOT_HUMAN = 0.04, 0.42
_FEWEST_PEOPLE = 5


def pick(points: Floats, columns: Ints | tuple[int, ...]) -> Floats:
    """(N, len(columns), 3) from (N, P, 3), with NaN for the columns that are `ABSENT`."""
    return np.pad(points, ((0, 0), (0, 1), (0, 0)), constant_values=np.nan)[:, list(columns)]


def layout_named(setting: str) -> str:
    """`human36m` for Human3.6M, and `body_25` for BODY25."""
    for name in LAYOUTS:
        if name.replace("_", "") == re.sub(r"[\W_]", "", setting.lower()):
            return name
    raise UserError(
        f"`layout` in [input] is {setting!r:.60}, and takes one of {', '.join(LAYOUTS)}."
    )


def with_points(count: int, where: object) -> list[str]:
    """The names of the layouts that have so many points."""
    if names := [name for name, layout in LAYOUTS.items() if layout.points == count]:
        return names
    known = ", ".join(map(str, sorted({layout.points for layout in LAYOUTS.values()})))
    raise UserError(
        f"{where} has {count} points a person, and the known models have {known}. Convert it to "
        "keypoints.parquet."
    )


def choose_layout(points: Floats, wanted: str | None, where: object) -> str:
    """The layout in which a sample of (N, P, 3) x, y and score has the shape of people.

    Args:
        wanted: the one that the settings name. It is refused if the people belie it.
    """
    names = with_points(points.shape[1], where)
    if wanted and wanted not in names:
        raise UserError(
            f"{where} has {points.shape[1]} points a person, and the layout {wanted} in [input] "
            f"has {LAYOUTS[wanted].points}. Set {' or '.join(names)}, or take the setting out."
        )
    misfits = {name: misfit(points, LAYOUTS[name]) for name in names}
    expected = wanted or names[0]
    best = min([expected, *names], key=misfits.__getitem__)
    is_clear = misfits[best] < misfits[expected] - _CLEARLY_BETTER
    if len(points) < _FEWEST_PEOPLE:
        return wanted or (best if is_clear else expected)
    if wanted and is_clear:
        raise UserError(
            f"By the shapes of its people, the points in {where} are in the order of {best}, and "
            f"not of {wanted}. Change layout in [input]."
        )
    if not wanted and ((best != expected and not is_clear) or _NOT_HUMAN < misfits[best] < np.inf):
        raise UserError(
            f"The shapes of the people in {where} don't show their points to be in the order of "
            f"{' or '.join(names)}. If you know the order, set layout in [input]. If it is "
            "another, convert them to keypoints.parquet."
        )
    return wanted or best


def misfit(points: Floats, layout: Layout) -> float:
    """How unlike people (N, P, 3) points are in this layout; infinite if too few were found."""
    found = np.where(points[..., 2:] > 0, points, np.nan)
    return _disproportion(pick(found, layout.coco)[..., :2]) + _off_middle(found[..., :2], layout)


def _off_middle(xy: Floats, layout: Layout) -> float:
    """How far the median person's middle point is from its place, in halves of their size."""
    if layout.middle is None:
        return 0
    xy = xy[np.isfinite(xy[:, layout.middle]).all(axis=(1, 2))]
    middle, one, other = xy[:, layout.middle].swapaxes(0, 1)
    size = np.linalg.norm(np.fmax.reduce(xy, axis=1) - np.fmin.reduce(xy, axis=1), axis=1)
    off = np.linalg.norm(2 * middle - one - other, axis=1) / np.maximum(size, 1)
    return float(np.median(off)) if len(off) else 0


def _disproportion(xy: Floats) -> float:
    """The median person's mean error in the logarithm of a bone's length, whatever their size."""
    lengths = np.linalg.norm(xy[:, _ENDS[0]] - xy[:, _ENDS[1]], axis=2)
    logs = np.log(np.maximum(lengths, 1e-3) / list(_APART_M.values()))
    logs = logs[np.isfinite(logs).sum(axis=1) >= _FEWEST_BONES]
    if not len(logs):
        return np.inf
    errors = logs - np.nanmedian(logs, axis=1, keepdims=True)
    # A picture may shorten a bone to nothing, but never lengthens one.
    errors = np.where(errors < 0, np.minimum(-errors, 1) / 2, errors)
    return float(np.median(np.nanmean(errors, axis=1)))
