"""Cycle-consistent matching of one frame's detections across all its views (Eq. 3.5 and 3.6).

P[i, j] says that detections i and j are one person. If a is b and b is c, then a must be c, which
holds exactly when P is a block of ones for each person: a matrix of low rank. The thesis relaxes
the rank to the nuclear norm and the entries to [0, 1], and the problem becomes convex.
"""

import numpy as np
from scipy.cluster.hierarchy import fcluster, linkage
from scipy.spatial.distance import squareform

from scrubtrack_operators.model.arrays import Bools, Floats, Ints

RANK_WEIGHT = 50.0  # λ
PENALTY = 0.5  # μ; it sets the pace of the solver and not its answer
TOLERANCE = 1e-2
MAX_ROUNDS = 500


def match(affinity: Floats, camera: Ints, min_affinity: float) -> Ints:
    """(M,) labels from 0, equal for the detections of one person, who has at most one in a view.

    The problem falls apart into the connected groups of pairs that gain from a match, and a group
    in which all pairs gain is its own optimum. So only the others go to the solver.
    """
    if not len(camera):
        return np.empty(0, np.int64)
    gains = (affinity > min_affinity) | np.eye(len(camera), dtype=np.bool_)
    connected = _closure(gains)
    label = connected.argmax(axis=1)
    disputed = np.flatnonzero(connected @ (connected != gains).any(axis=1))
    if len(disputed):
        cost = min_affinity - affinity[np.ix_(disputed, disputed)]
        relaxed = solve_relaxation(cost, camera[disputed])
        label[disputed] = len(label) + round_to_people(relaxed, camera[disputed])
    return np.unique_inverse(label).inverse_indices


def solve_relaxation(cost: Floats, camera: Ints, tolerance: float = TOLERANCE) -> Floats:
    """Eq. 3.6 by ADMM: the (M, M) matrix P that minimises <cost, P> + λ‖P‖*.

    One copy of P is kept symmetric and pays for its nuclear norm. The other pays the cost and gives
    each detection at most one match in each view. The dual variable draws the two together.
    `camera` (M,) is sorted.
    """
    constraints = _OneMatchPerView(camera)
    feasible = constraints.project((cost < 0).astype(np.float64))
    # λI is the nuclear norm's gradient at a positive definite matrix, and close to the final dual.
    dual = RANK_WEIGHT * np.eye(len(camera))
    for _ in range(MAX_ROUNDS):
        low_rank = shrink_singular_values(feasible + dual / PENALTY, RANK_WEIGHT / PENALTY)
        previous, feasible = feasible, constraints.project(low_rank - (cost + dual) / PENALTY)
        disagreement = feasible - low_rank
        dual += PENALTY * disagreement
        if max(np.abs(disagreement).max(), PENALTY * np.abs(feasible - previous).max()) < tolerance:
            break
    return (feasible + feasible.T) / 2


def shrink_singular_values(matrix: Floats, by: float) -> Floats:
    """The nuclear norm's proximal step among symmetric matrices."""
    values, vectors = np.linalg.eigh((matrix + matrix.T) / 2)
    shrunk: Floats = (vectors * (values - values.clip(-by, by))) @ vectors.T
    return shrunk


def round_to_people(relaxed: Floats, camera: Ints) -> Ints:
    """(M,) labels: join groups, best first, while the mean of P between them is a half or more."""
    together = relaxed >= 0.5 - TOLERANCE
    if np.array_equal(together, together @ together):  # consistent as it stands, as is usual
        first: Ints = together.argmax(axis=1)
        return first
    distance = 1 - relaxed
    distance[camera[:, None] == camera] = len(camera) ** 2  # too far to be averaged away
    tree = linkage(squareform(distance.clip(0), checks=False), "average")
    label: Ints = fcluster(tree, 0.5 + TOLERANCE, "distance")
    return label


class _OneMatchPerView:
    """The matrices with entries from 0 to 1 and a unit diagonal, whose rows sum to at most 1 within
    each view. Symmetry, which the solver's other half keeps, makes the same true of the columns.
    """

    def __init__(self, camera: Ints) -> None:
        _, first, self._view = np.unique(camera, return_index=True, return_inverse=True)
        self._place = np.arange(len(camera)) - first[self._view]
        self._count = np.arange(1, self._place.max() + 2)
        self._by_view = np.zeros((len(camera), len(first), len(self._count)))
        self._across_views = camera[:, None] != camera
        self._identity = np.eye(len(camera))

    def project(self, matrix: Floats) -> Floats:
        """The nearest such matrix: lower each row's share of each view until it sums to 1."""
        self._by_view[:, self._view, self._place] = matrix
        largest_sums = np.sort(self._by_view)[..., ::-1].cumsum(axis=2)
        excess = ((largest_sums - 1) / self._count).max(axis=2, initial=0)
        lowered = np.maximum(matrix - excess[:, self._view], 0)
        return np.where(self._across_views, lowered, self._identity)


def _closure(linked: Bools) -> Bools:
    """(M, M) which pairs a chain of links joins. Each thing is `linked` to itself."""
    while not np.array_equal(linked, further := linked @ linked):
        linked = further
    return linked
