"""Two tracks of one body, as when one lingers while the next takes the person over."""

import numpy as np

from scrubtrack_operators.analysis.tracks import Tracks, run_starts
from scrubtrack_operators.model.arrays import Bools, Floats, Ints

# Two people's trunks come no nearer than this for long, even shoulder to shoulder.
_SAME_BODY_M = 0.25
# A track that no camera sees drifts from the body that it was on.
_SAME_BODY_UNSEEN_M = 0.5


def duplicate_rows(tracks: Tracks) -> Bools:
    """(N,) which rows of `tracks`, in order of time, repeat somebody who is there already.

    Two unbroken runs are one body if they coincide for most of the frames that they share. The
    shorter loses those frames. People who only brush past each other are left alone.
    """
    duplicate = np.zeros(len(tracks), bool)
    first, second = _coinciding_rows(tracks)
    if not len(first):
        return duplicate
    order = np.argsort(tracks.person, kind="stable")
    starts = run_starts(tracks.person[order], tracks.frame_index[order], tracks.stretch[order])
    run = np.empty(len(tracks), np.int64)
    run[order] = np.cumsum(starts) - 1
    first_row, length = np.flatnonzero(starts), np.bincount(run)
    first_frame = tracks.frame_index[order[first_row]]

    pairs, counts = np.unique(np.sort([run[first], run[second]], 0), axis=1, return_counts=True)
    for pair, count in zip(pairs.T, counts, strict=True):
        start, stop = first_frame[pair].max(), (first_frame[pair] + length[pair]).min()
        if count > (stop - start) / 2:
            shorter = pair[1] if length[pair[1]] <= length[pair[0]] else pair[0]
            offset = first_row[shorter] - first_frame[shorter]
            duplicate[order[offset + start : offset + stop]] = True
    return duplicate


def _coinciding_rows(tracks: Tracks) -> tuple[Ints, Ints]:
    """The pairs of rows of one frame whose bodies are in one place."""
    x, y = np.ascontiguousarray(tracks.place.T)
    found = [np.empty((2, 0), np.int64)]
    for apart in range(1, np.bincount(tracks.frame_index).max(initial=0)):
        near = (x[apart:] - x[:-apart]) ** 2 + (y[apart:] - y[:-apart]) ** 2
        same_frame = tracks.frame_index[apart:] == tracks.frame_index[:-apart]
        rows = np.flatnonzero(same_frame & (near < _SAME_BODY_UNSEEN_M**2))
        found.append(np.stack([rows, rows + apart]))
    first, second = np.hstack(found)
    limit_m = np.where(tracks.seen[first] & tracks.seen[second], _SAME_BODY_M, _SAME_BODY_UNSEEN_M)
    same = _apart_m(tracks, first, second) < limit_m
    return first[same], second[same]


def _apart_m(tracks: Tracks, first: Ints, second: Ints) -> Floats:
    """The greater of the distances between the places and between the shoulders."""
    place, torso = (
        np.linalg.norm(points[first] - points[second], axis=1)
        for points in (tracks.place, tracks.joint("torso"))
    )
    return np.asarray(np.fmax(place, torso))
