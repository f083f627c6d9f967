"""How far somebody walks, and how fast, without their jitter."""

import numpy as np
from scipy.ndimage import maximum_filter1d, median_filter, minimum_filter1d

from scrubtrack_operators.analysis.hysteresis import runs
from scrubtrack_operators.analysis.tracks import Tracks
from scrubtrack_operators.model.arrays import Floats

_SPIKE_S = 0.5
_UNDER_WAY_M_PER_S = 0.05
# A pose from one camera wanders along its ray by up to this many of its standard errors.
_WALK_SIGMAS = 4


def filtered_path(run: Tracks) -> Floats:
    """(N, 2) an unbroken path without its brief spikes. A running median keeps straight walks."""
    size = _rows_within(run.time_s, _SPIKE_S)
    return np.column_stack([median_filter(axis, size, mode="nearest") for axis in _hips(run).T])


def speed_m_per_s(time_s: Floats, place: Floats) -> Floats:
    """(N,) along an unbroken path, each over the second around it."""
    before, after = (
        np.column_stack([np.interp(time_s + shift_s, time_s, axis) for axis in place.T])
        for shift_s in (-0.5, 0.5)
    )
    return np.asarray(np.linalg.norm(after - before, axis=1))


def steps_m(run: Tracks, path: Floats, speed_m_per_s: Floats, min_walk_m: float) -> Floats:
    """(N,) the distance that an unbroken run adds at each place of its filtered `path`.

    Summing every move would have a person who stands still walk for miles. So only bouts of
    movement count, and only those that lead at least `min_walk_m` from where they began, and
    further than the hips' error explains. A bout ends once it stays on one spot, or a walk would
    take in all the swaying that follows it.
    """
    size = _rows_within(run.time_s, min_walk_m / _UNDER_WAY_M_PER_S / 2)
    box_m = maximum_filter1d(path, size, axis=0) - minimum_filter1d(path, size, axis=0)
    least_m = np.fmax(min_walk_m, _WALK_SIGMAS * run.joint_sigma_m("stomach"))
    leaves_spot = np.linalg.norm(box_m, axis=1) >= least_m
    steps = np.zeros(len(path))
    for bout in runs(leaves_spot & (speed_m_per_s > _UNDER_WAY_M_PER_S)):
        walk = path[bout]
        if np.linalg.norm(walk - walk[0], axis=1).max() >= least_m[bout].mean():
            steps[bout][1:] = np.linalg.norm(np.diff(walk, axis=0), axis=1)
    return steps


def _hips(run: Tracks) -> Floats:
    """(N, 2) below the hips. While they are lost, they move along with the rest of the body.

    `Tracks.place` jumps to the shoulders then, which is a step for somebody who leans.
    """
    has_hips = np.isfinite(run.joint("stomach")[:, 0])
    if has_hips.all() or np.isnan(run.xyz[..., 0]).all(axis=1).any():
        return run.place
    path = np.nanmean(run.xyz[..., :2], axis=1, dtype=np.float64)
    for name in ("torso", "stomach"):
        offset = run.joint(name)[:, :2] - path
        if (known := np.isfinite(offset[:, 0])).any():
            along = [np.interp(run.time_s, run.time_s[known], axis) for axis in offset[known].T]
            path += np.column_stack(along)
    return np.asarray(path)


def _rows_within(time_s: Floats, reach_s: float) -> int:
    """The size of a filter that reaches this far to either side."""
    step_s = (time_s[-1] - time_s[0]) / (len(time_s) - 1) if len(time_s) > 1 else np.inf
    return 2 * int(reach_s / step_s) + 1
