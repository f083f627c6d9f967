"""Real footage of boards in ../shared, and how far one rig is from another."""

import numpy as np
from scipy.spatial.transform import Rotation

import scrubtrack
from scrubtrack_operators.sources.calibration.native import read_calibration
from scrubtrack_operators.survey.cameras.similarity import Similarity
from tests.shared import shared

CHARUCO = {"charuco": (4, 5), "square_m": 0.054, "marker_m": 0.0405}
CHESSBOARD = {"chessboard": (4, 7), "square_m": 0.06}
CASES = [
    *((name, given) for given in (True, False) for name in ("front", "front_and_back")),
    ("lenses", False),
]


def pose_errors(rig, truth):
    """The worst camera's degrees and centimetres, after a turn and a shift but no scaling."""
    turn = Similarity.between(rig.cameras, truth.cameras).rotation
    apart = rig.centres @ turn.T - truth.centres
    turns = [true.rotation @ turn @ own.rotation.T for own, true in zip(rig, truth, strict=True)]
    return {
        "deg": np.degrees(Rotation.from_matrix(turns).magnitude()).max(),
        "cm": 100 * np.linalg.norm(apart - apart.mean(axis=0), axis=1).max(),
    }


def focal_error(rig, truth):
    pairs = zip(rig, truth, strict=True)
    return {"focal_percent": max(100 * abs(a.matrix[0, 0] / b.matrix[0, 0] - 1) for a, b in pairs)}


def errors_on(name, has_lenses, scratch):
    reference = shared(f"data/boards/{name}/reference.toml")
    done = scrubtrack.calibrate_from_board(
        reference.parent,
        scratch,
        lenses=reference if has_lenses else None,
        **CHESSBOARD if name == "lenses" else CHARUCO,
    )
    with reference.open("rb") as file:
        truth = read_calibration(file, name)
    return focal_error(done.rig, truth) | (pose_errors(done.rig, truth) if done.cameras else {})
