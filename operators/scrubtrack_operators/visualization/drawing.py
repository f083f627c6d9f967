"""How people are drawn, alike in the report and in videos."""

from itertools import pairwise

from scrubtrack_operators.model.skeleton import Skeleton

# Bright enough for a dark ground, and the first eight differ for most colour-blind eyes too.
_COLOURS = (
    *("#4cc9f0", "#ffb347", "#3ddc97", "#ff7aa8", "#b79cff", "#f4e45c", "#ff7f5c", "#6c9bff"),
    *("#a8e06c", "#e58cf0", "#7fe3d6", "#d9b38c"),
)
_CHAINS = (
    ("head", "torso", "stomach"),
    ("left_wrist", "left_elbow", "left_shoulder", "right_shoulder", "right_elbow", "right_wrist"),
    ("left_ankle", "left_knee", "left_hip", "right_hip", "right_knee", "right_ankle"),
)


def colour(person: int) -> str:
    return _COLOURS[person % len(_COLOURS)]


def bones(skeleton: Skeleton) -> list[tuple[int, int]]:
    """The pairs of its joints that are joined by a line."""
    pairs = (pair for chain in _CHAINS for pair in pairwise(chain))
    return [
        (skeleton.joints.index(first), skeleton.joints.index(second))
        for first, second in pairs
        if first in skeleton and second in skeleton
    ]
