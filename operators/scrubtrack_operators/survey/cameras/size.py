"""How large the people are, which is all that tells the scale of a rig."""

import numpy as np

from scrubtrack_operators.model.anatomy import rigid_bones_of
from scrubtrack_operators.model.arrays import Floats
from scrubtrack_operators.model.skeleton import Skeleton
from scrubtrack_operators.survey.cameras.consensus import CameraConsensus

_HUMAN_SIZES = (0.55, 1.6)
_MIN_BONES = 10
# Of the logarithm of size: between adults, and between networks in where they put the joints.
_ADULT_SPREAD, _NETWORK_SPREAD = 0.055, 0.03


def is_human(size: float | None) -> bool:
    """Whether a size is one that people have, children too. None is no evidence against."""
    return size is None or _HUMAN_SIZES[0] < size < _HUMAN_SIZES[1]


def size_of(
    joints: Floats, weight: Floats, skeleton: Skeleton, shares: tuple[float, float] = (0.3, 0.7)
) -> float | None:
    """How large (N, J, 3) people are, as a share of an average adult; None with too few.

    It is the mean of their bones between two quantiles, the `shares`. Long bones count most, since
    a keypoint's error is the same on any.
    """
    bones = rigid_bones_of(skeleton)
    size = np.linalg.norm(joints[:, bones["a"]] - joints[:, bones["b"]], axis=2) / bones["length_m"]
    trust = weight[:, None] * bones["length_m"] ** 2
    found = np.isfinite(size) & (trust > 0)
    if found.sum() < _MIN_BONES:
        return None
    between = np.linspace(*shares, 9)
    sizes = np.quantile(size[found], between, weights=trust[found], method="inverted_cdf")
    return float(sizes.mean())


def body_size(consensus: CameraConsensus) -> float | None:
    """`size_of` the people whom two cameras match best. That holds in any unit of length."""
    skeleton = consensus.sampler.skeleton
    joints: list[Floats] = [np.empty((0, len(skeleton), 3))]
    weights = [np.empty(0)]
    for matches in map(consensus.matches, consensus.pairs):
        best = matches.is_mutual
        joints.append(matches.crossings(best))
        weights.append(matches.weight[best] * matches.similarity[best].astype(np.float64) ** 4)
    return size_of(np.concatenate(joints), np.concatenate(weights), skeleton)


def crowd(consensus: CameraConsensus) -> int:
    """How many people are often in view at once: the fewest that there can be in all."""
    counts = [np.bincount(consensus.bundle(each).people.moment) for each in consensus.active]
    return max((int(np.quantile(each[each > 0], 0.75)) for each in counts), default=0)


def scale_sigma(consensus: CameraConsensus) -> float:
    """The standard error of a scale that takes these people for average adults, as a share."""
    return float(np.hypot(_NETWORK_SPREAD, _ADULT_SPREAD / np.sqrt(max(crowd(consensus), 1))))
