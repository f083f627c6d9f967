"""Tracks that are not people, told by evidence that only a whole track gives."""

import numpy as np
from scipy.spatial import KDTree

from scrubtrack_operators.fusion.default.coverage import Frames
from scrubtrack_operators.fusion.default.plausibility import MAX_SIZE
from scrubtrack_operators.fusion.default.settings import FusionSettings
from scrubtrack_operators.fusion.default.tracklets import Tallies, Tracklets, spread
from scrubtrack_operators.model.arrays import Bools, Floats, Ints

_PLACE_M = 0.2
_FROZEN = 3.0
_DOUBTFUL = 0.6
_MIN_FRAMES = 5
_MIN_BACKING = 1 / 3
_MIN_SHARE = 0.25


def find_fixtures(tracklets: Tracklets) -> Bools:
    """(T,) the tracks of things like a coat on a hook.

    Those triangulate as well as anybody. But whenever one is found it is upright in the same place
    with its hands just where they were, and the detector is less sure of it than of people.
    """
    tallies = tracklets.tallies
    centre, variance, _ = spread(tallies.centre)
    still = np.flatnonzero((3 * variance < _PLACE_M**2) & ~tallies.is_lying)
    place, places = _places(centre[still], tallies.frames[still])
    there = tallies[still].pooled(place, places)
    _, variance, noise = spread(there.hands)
    is_frozen = variance < _FROZEN * noise * mean_scatter(there.scatter)
    usual = tallies.confidence.sum() / tallies.views.sum()
    is_doubtful = there.confidence / there.chances < _DOUBTFUL * usual
    is_fixture = np.zeros(len(tracklets), bool)
    is_fixture[still] = (is_frozen & is_doubtful & (there.hands[:, 0] >= _MIN_FRAMES))[place]
    return is_fixture


def mean_scatter(scatter: Floats) -> Floats:
    """The mean of `Tallies.scatter`, or 1 where there is nothing to go by."""
    return (scatter[..., 0] + 1) / (scatter[..., 1] + 1)


def are_people(
    tallies: Tallies,
    first: Ints,
    last: Ints,
    frames: Frames,
    usual_m: Floats,
    settings: FusionSettings,
) -> Bools:
    """(P,) which chains of tracks, from slot `first` to slot `last`, are people.

    Cameras must agree on a person in a fair share of the frames in and around their stay. So a
    moment's agreement is not enough in a video, yet is in a frame that has no neighbours.
    """
    before = np.searchsorted(frames.time_s, frames.time_s[first] - settings.min_presence_s)
    after = np.searchsorted(frames.time_s, frames.time_s[last] + settings.min_presence_s, "right")
    watched = frames.watched
    around = watched[first] - watched[before] + watched[after] - watched[last + 1]
    size, _ = tallies.size(usual_m)
    return (
        (tallies.backing > 0.1 * tallies.frames + 0.45 * around)
        & (tallies.views > _MIN_SHARE * tallies.chances)
        & (size > settings.min_size)
        & (size < MAX_SIZE)
    )


def _places(centre: Floats, frames: Floats) -> tuple[Ints, int]:
    """Gather points round those of the longest tracks; each point's place, and their number."""
    place, places = np.full(len(centre), -1), 0
    tree = KDTree(centre)
    for seed in np.argsort(-frames, kind="stable"):
        if place[seed] < 0:
            near = np.array(tree.query_ball_point(centre[seed], _PLACE_M))
            place[near[place[near] < 0]] = places
            places += 1
    return place, places
