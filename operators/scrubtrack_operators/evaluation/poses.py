"""3D poses against 3D truth: who was found, how exactly, and under which identity."""

from dataclasses import dataclass

import numpy as np

from scrubtrack_operators.evaluation.averages import mean, share
from scrubtrack_operators.evaluation.labels import Labels
from scrubtrack_operators.evaluation.pairing import (
    FEWEST_JOINTS,
    GATE_M,
    assign,
    costs_by_frame,
    distance,
    mean_of_found,
    partner_rows,
)
from scrubtrack_operators.evaluation.pcp import Pcp, score_pcp
from scrubtrack_operators.evaluation.tracking import (
    TrackingScores,
    pair_by_clear_mot,
    score_tracking,
    switched,
)
from scrubtrack_operators.model.arrays import Bools, Floats, Ints
from scrubtrack_operators.model.skeleton import Skeleton

# What can be seen of gowned staff at a table, and what every set of truth labels.
_UPPER_BODY = tuple(
    f"{side}_{part}" for part in ("shoulder", "elbow", "wrist", "hip") for side in ("left", "right")
)
_ROWS_AT_ONCE = 2**15


@dataclass(frozen=True)
class JointScore:
    """`located` is the share of the joint's labels for which the result has a position."""

    joint: str
    error_mm: float | None
    located: float | None


@dataclass(frozen=True)
class PersonScore:
    """One true person. `tracks`, the identities that they were given, needs complete truth."""

    person: str
    frames: int
    recall: float
    mpjpe_mm: float | None
    tracks: int | None
    switches: int | None


@dataclass(frozen=True)
class PoseScores:
    """Errors are means over the poses that were found, so read them beside `recall`.

    Attributes:
        joints: those by which poses are paired, and over which `mpjpe_mm` and `joints_located`
            run: shoulders, elbows, wrists and hips where the skeletons allow.
        mpjpe_all_mm: over every joint of the truth that the result has.
        tracking: None unless the truth is complete.
    """

    true_poses: int
    poses_reported: int
    people: int
    identities: int
    recall: float
    joints: tuple[str, ...]
    mpjpe_mm: float | None
    mpjpe_all_mm: float | None
    joints_located: float | None
    pcp: Pcp | None
    tracking: TrackingScores | None
    by_joint: tuple[JointScore, ...]
    by_person: tuple[PersonScore, ...]


def score_poses(truth: Labels, poses: Labels, *, complete: bool) -> PoseScores:
    """Score `poses` against `truth`, which must have rows and share a joint with them.

    Args:
        complete: whether the truth has everybody at every frame, under lasting identities. Only
            then is a pose without a label false, and only then is tracking scored.
    """
    shared = Skeleton(truth.shared_joints(poses))
    joints = tuple(joint for joint in _UPPER_BODY if joint in shared)
    if len(joints) < FEWEST_JOINTS:
        joints = shared.joints
    partner, tracking = _pair(truth, poses, joints, complete)
    error_mm, labelled = _errors(truth, poses, partner, shared)
    located, core = np.isfinite(error_mm), shared.index(*joints)
    as_labelled = np.isin(shared.joints, truth.skeleton.joints)
    return PoseScores(
        true_poses=len(truth),
        poses_reported=len(poses),
        people=len(np.unique(truth.person)),
        identities=len(np.unique(poses.person)),
        recall=float(np.mean(partner >= 0)),
        joints=joints,
        mpjpe_mm=mean(error_mm[:, core]),
        mpjpe_all_mm=mean(error_mm[:, as_labelled]),
        joints_located=share(located[:, core].sum(), labelled[:, core].sum()),
        pcp=score_pcp(truth, poses),
        tracking=tracking,
        by_joint=tuple(
            JointScore(
                joint, mean(error_mm[:, j]), share(located[:, j].sum(), labelled[:, j].sum())
            )
            for j, joint in enumerate(shared.joints)
            if labelled[:, j].any()
        ),
        by_person=_by_person(truth, poses, partner, error_mm[:, core], complete),
    )


def _pair(
    truth: Labels, poses: Labels, joints: tuple[str, ...], complete: bool
) -> tuple[Ints, TrackingScores | None]:
    """Each true pose's row in `poses`, or -1, and the tracking scores if there can be any."""

    def cost(rows: Ints, columns: Ints) -> Floats:
        return mean_of_found(distance(truth.at(joints, rows), poses.at(joints, columns)))

    frame_costs = list(costs_by_frame(truth.frame, poses.frame, cost))
    if not complete:
        return partner_rows(
            frame_costs, len(truth), lambda costs: assign(costs.matrix, GATE_M)
        ), None
    partner = pair_by_clear_mot(frame_costs, truth.person, poses.person)
    return partner, score_tracking(frame_costs, truth.person, poses.person, partner)


def _errors(truth: Labels, poses: Labels, partner: Ints, shared: Skeleton) -> tuple[Floats, Bools]:
    """(N, J) the error in millimetres of each true joint, and whether it is labelled at all."""
    error_mm = np.full((len(truth), len(shared)), np.nan, np.float32)
    labelled = np.empty(error_mm.shape, bool)
    for rows in np.array_split(np.arange(len(truth)), 1 + len(truth) // _ROWS_AT_ONCE):
        wanted, found = truth.at(shared.joints, rows), partner[rows] >= 0
        labelled[rows] = np.isfinite(wanted[..., 0])
        given = poses.at(shared.joints, partner[rows[found]])
        error_mm[rows[found]] = 1000 * distance(wanted[found], given)
    return error_mm, labelled


def _by_person(
    truth: Labels, poses: Labels, partner: Ints, error_mm: Floats, complete: bool
) -> tuple[PersonScore, ...]:
    scores = []
    for person in np.unique(truth.person):
        rows = np.flatnonzero(truth.person == person)
        found = rows[partner[rows] >= 0]
        track = poses.person[partner[found]]
        scores.append(
            PersonScore(
                person=truth.name(person),
                frames=len(rows),
                recall=len(found) / len(rows),
                mpjpe_mm=mean(error_mm[rows]),
                tracks=len(np.unique(track)) if complete else None,
                switches=int(switched(truth.person[found], track).sum()) if complete else None,
            )
        )
    return tuple(scores)
