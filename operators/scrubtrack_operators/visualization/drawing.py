"""How people are drawn, alike in the report and in videos."""

import colorsys
from itertools import pairwise

from scrubtrack_operators.model.skeleton import Skeleton

# Of middling lightness, to show on white and on black, and under black figures.
_COLOURS = (
    *("#3ba7e8", "#f29d2e", "#2fbf8f", "#f0679b", "#9f86f2", "#c9b42a"),
    *("#f2704f", "#35c8d6", "#8dbb45", "#d985e6", "#b8906a", "#8797ad"),
)
# Hues this share of the circle apart never repeat, and neighbours differ most.
_GOLDEN_SHARE = 0.381966
_CHAINS = (
    ("head", "torso", "stomach"),
    ("left_wrist", "left_elbow", "left_shoulder", "right_shoulder", "right_elbow", "right_wrist"),
    ("left_ankle", "left_knee", "left_hip", "right_hip", "right_knee", "right_ankle"),
)


def colour(person: int) -> str:
    """A colour of their own, as #rrggbb."""
    if person < len(_COLOURS):
        return _COLOURS[person]
    lightness, saturation = 0.58 + 0.05 * (person % 3), 0.42 + 0.22 * (person // 3 % 2)
    rgb = colorsys.hls_to_rgb(person * _GOLDEN_SHARE % 1, lightness, saturation)
    return "#" + bytes(round(255 * channel) for channel in rgb).hex()


def bones(skeleton: Skeleton) -> list[tuple[int, int]]:
    """The pairs of its joints that are joined by a line."""
    pairs = (pair for chain in _CHAINS for pair in pairwise(chain))
    return [
        (skeleton.joints.index(first), skeleton.joints.index(second))
        for first, second in pairs
        if first in skeleton and second in skeleton
    ]
