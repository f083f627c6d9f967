"""Tracking scores: CLEAR MOT, IDF1 and HOTA, with the distance between poses in place of IoU.

IDF1 and HOTA are the `trackers` package's. Its CLEAR MOT gives totals alone, whereas scores by
joint and by person need the pairs, so that one is done here.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from scrubtrack_operators.evaluation.averages import share
from scrubtrack_operators.evaluation.pairing import GATE_M, FrameCosts, assign, partner_rows
from scrubtrack_operators.model.arrays import Bools, Ints


@dataclass(frozen=True)
class TrackingScores:
    """Shares from 0 to 1, though MOTA can be negative.

    Attributes:
        precision: the share of the poses that are somebody's; None if there are none.
        switches: how often a person's track is another than when they were last found.
        det_a, ass_a: the parts of HOTA that measure detection and association.
    """

    precision: float | None
    mota: float
    idf1: float
    hota: float
    det_a: float
    ass_a: float
    switches: int
    misses: int
    false_poses: int


def pair_by_clear_mot(frame_costs: Sequence[FrameCosts], person: Ints, track: Ints) -> Ints:
    """(N,) each true pose's row in the result, or -1, by the rule of CLEAR MOT.

    A person keeps their last track while it is within the gate, even if another is nearer.
    """
    people, person = np.unique(person, return_inverse=True)
    last = np.full(len(people), np.nan)

    def keep_or_choose(costs: FrameCosts) -> tuple[Ints, Ints]:
        own, tracks = person[costs.rows], track[costs.columns]
        kept = (last[own, None] == tracks) & (costs.matrix < GATE_M)
        rows, columns = assign(costs.matrix - kept, GATE_M)
        last[own[rows]] = tracks[columns]
        return rows, columns

    return partner_rows(frame_costs, len(person), keep_or_choose)


def switched(person: Ints, track: Ints) -> Bools:
    """(M,) which of these pairs, in order of time, give their person another track than before."""
    order = np.argsort(person, kind="stable")
    changed = np.zeros(len(person), bool)
    changed[order[1:]] = (np.diff(person[order]) == 0) & (np.diff(track[order]) != 0)
    return changed


def score_tracking(
    frame_costs: Sequence[FrameCosts], person: Ints, track: Ints, partner: Ints
) -> TrackingScores:
    """The scores of the result's `track`s, given the `partner`s that `pair_by_clear_mot` chose."""
    from trackers.eval import compute_hota_metrics, compute_identity_metrics  # takes a second

    found = partner >= 0
    hits = int(found.sum())
    misses, false_poses = len(person) - hits, len(track) - hits
    switches = int(switched(person[found], track[partner[found]]).sum())
    sequence = (
        [person[costs.rows] for costs in frame_costs],
        [track[costs.columns] for costs in frame_costs],
        # The gate lies at a similarity of one half, where these metrics have theirs for boxes.
        [np.maximum(1 - costs.matrix / (2 * GATE_M), 0) for costs in frame_costs],
    )
    hota = compute_hota_metrics(*sequence)
    return TrackingScores(
        precision=share(hits, len(track)),
        mota=1 - (misses + false_poses + switches) / len(person),
        idf1=compute_identity_metrics(*sequence)["IDF1"],
        hota=hota["HOTA"],
        det_a=hota["DetA"],
        ass_a=hota["AssA"],
        switches=switches,
        misses=misses,
        false_poses=false_poses,
    )
