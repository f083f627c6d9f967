"""The moments at which a track may have passed from one person to another."""

from dataclasses import dataclass

import numpy as np

from scrubtrack_operators.fusion.identity.body import Complexes
from scrubtrack_operators.fusion.identity.minute import Minute, pair_numbers, pairs_within
from scrubtrack_operators.model.arrays import Bools, Floats, Ints, Rows

_LOST_S = 0.9  # a track that no camera saw for longer may have found somebody else
_ENCOUNTER_M = 0.6  # two tracks that pass closer may have exchanged their people
_ENCOUNTER_S = 10.0  # two who stay together are cut this often at most
_TURN_S, _TURN_M, _TURN_RAD = 1.2, 0.3, 1.0  # the legs of a corner, and the turn between them
_EARLIER = -1


@dataclass(frozen=True, eq=False)
class _Paths(Rows):
    """A minute's sample, after the end of the one before. `row` is the minute's, or `_EARLIER`."""

    row: Ints
    time_s: Floats
    track: Ints
    place: Complexes


class CutFinder:
    """Looks through consecutive minutes."""

    def __init__(self) -> None:
        self._earlier: list[_Paths] = []
        self._seen_s: dict[int, float] = {}

    def step(self, minute: Minute) -> Bools:
        """(N,) the poses that begin a track, or may be of somebody else than the pose before."""
        poses, rows = minute.poses, minute.sample
        own = _Paths(rows, poses.time_s[rows], poses.person[rows], minute.place[rows])
        paths, span = _Paths.concatenate([*self._earlier, own]), round(_TURN_S / minute.sample_s)
        tail = own[own.time_s >= np.unique(own.time_s)[-2 * max(span, 1) :][0]]
        self._earlier = [_Paths(np.full(len(tail), _EARLIER), *tail.columns()[1:])]

        is_cut = np.zeros(len(poses), bool)
        is_cut[self._found_again(minute)] = is_cut[_encounters(paths)] = True
        turns = paths[_corners(paths, max(span, 1))]
        is_cut[turns.row[turns.row != _EARLIER]] = True
        for track in turns.track[turns.row == _EARLIER]:  # too late to cut there
            is_cut[np.flatnonzero(poses.person == track)[:1]] = True
        return is_cut

    def _found_again(self, minute: Minute) -> Ints:
        """The rows at which a track is seen for the first time, or after a while unseen."""
        seen = minute.seen_by_track
        track, time_s = minute.poses.person[seen], minute.poses.time_s[seen]
        is_first, before_s = np.diff(track, prepend=-1) != 0, np.roll(time_s, 1)
        before_s[is_first] = [self._seen_s.get(own, -np.inf) for own in track[is_first]]
        is_last = np.roll(is_first, -1)
        self._seen_s = dict(zip(track[is_last], time_s[is_last], strict=True))
        return seen[time_s - before_s > max(_LOST_S, 1.5 * minute.sample_s)]


def _encounters(paths: _Paths) -> Ints:
    """The minute's rows just after two tracks passed closest.

    With offsets d and e between two tracks at consecutive samples, exchanging them lengthens their
    squared steps by 2 d·e, which is negative where they crossed.
    """
    first, second = pairs_within(paths.time_s)
    pair = pair_numbers(paths.track[first], paths.track[second])
    order = np.argsort(pair, kind="stable")
    first, second, pair = first[order], second[order], pair[order]
    offset = paths.place[first] - paths.place[second]
    cost = (offset[1:] * offset[:-1].conj()).real
    is_close = (np.diff(pair) == 0) & (cost < _ENCOUNTER_M**2) & (paths.row[first[1:]] != _EARLIER)
    close = 1 + np.flatnonzero(is_close)[np.argsort(cost[is_close], kind="stable")]
    when_and_who = paths.time_s[first[close]] // _ENCOUNTER_S + 1j * pair[close]
    closest = close[np.unique(when_and_who, return_index=True)[1]]
    return paths.row[np.r_[first[closest], second[closest]]]


def _corners(paths: _Paths, span: int) -> Ints:
    """Where in `paths` a walker turns sharply, as if one came in where another went out."""
    order = np.argsort(paths.track, kind="stable")
    place, track = paths.place[order], paths.track[order]
    step = np.where(track[span:] == track[:-span], place[span:] - place[:-span], 0)
    before, after = step[:-span], step[span:]
    walks = np.minimum(np.abs(before), np.abs(after)) > _TURN_M
    turn = np.pad(np.abs(np.angle(after * before.conj())) * walks, 1)
    is_sharpest = (turn[1:-1] > turn[:-2]) & (turn[1:-1] >= turn[2:])
    corners: Ints = order[span:-span][is_sharpest & (turn[1:-1] > _TURN_RAD)]
    return corners
