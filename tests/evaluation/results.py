"""Result folders with known faults, made from truth."""

import numpy as np
import pyarrow.parquet as pq

from scrubtrack_operators.model.poses import Poses
from scrubtrack_operators.model.tables import matches_table, poses_table


def write_result(folder, recording, poses):
    """The files of a run on the simulated `recording` that found `poses`, beside the truth's."""
    recording.write(folder)
    poses, skeleton = poses.with_spine(recording.skeleton), recording.skeleton.with_spine
    pq.write_table(poses_table(poses, folder.name, skeleton), folder / "poses3d.parquet")
    pq.write_table(matches_table(poses, recording.rig.names), folder / "matches.parquet")
    return folder


def spoil(truth, seed):
    """`truth` with noise, lost joints, misses, new identities and ghosts close to people."""
    rng = np.random.default_rng(seed)
    poses = Poses.concatenate([truth, truth[rng.random(len(truth)) < 0.15]])
    poses.person[:] += 100 * np.searchsorted([8, 20, 31], poses.frame + poses.person).astype("i4")
    poses.person[len(truth) :] += 1000
    poses.xyz[:] += rng.normal(0, 0.03, poses.xyz.shape) + rng.normal(0, 0.1, (len(poses), 1, 3))
    poses.xyz[rng.random(poses.xyz.shape[:2]) < 0.15] = np.nan
    poses = poses[rng.random(len(poses)) < 0.9]
    return poses[np.lexsort((poses.person, poses.frame))]
