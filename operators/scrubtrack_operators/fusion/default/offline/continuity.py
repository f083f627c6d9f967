"""The odds that the person who starts one track is the person who ended another.

Vectors along the floor are complex numbers, so that a turn is a product.
"""

from dataclasses import dataclass, fields

import numpy as np
from scipy.special import i0

from scrubtrack_operators.fusion.default.offline.tracklets import Complexes, Ends, level
from scrubtrack_operators.model.arrays import Bools, Floats, Ints
from scrubtrack_operators.model.detections import NO_TRACK

_NEW_TRACK_DENSITY = 1e-4  # per m² and frame: how often a track starts that has no past
_PLACE_M, _HEIGHT_M = 0.08, 0.04  # how well two sightings of somebody at rest agree
_SWAY_M, _SHUFFLE_M = 0.04, 0.3  # how far people stray in a second at rest, and in making room
_REST_S = 8.0  # how long they rest
_WALK_M_S, _HEADING_S = 0.52, 2.2  # the spread of a walker's velocity, and how long it holds
_HIDDEN_S, _HIDDEN_WALK_S = 0.3, 2.0  # how long every camera loses somebody, and a walker
_SIZE_SPREAD, _SIZE_ERROR = 0.06, 0.01  # between people; between two long looks at one person
# How high the shoulders are carried: between people of one size, between two long looks at one
# person, and from one second to the next. And the chance that their posture changed meanwhile.
_STATURE_SPREAD_M, _STATURE_ERROR_M, _BOB_M, _NEW_POSTURE = 0.03, 0.006, 0.025, 0.2
_DOORWAY = (
    0.5  # `_NEW_TRACK_DENSITY` where somebody has just gone out, since others use the same door
)
_SINGLE_FRAME_DISCOUNT = (
    0.1  # the discount on a link to a pose that only two detections ever bore out
)
_SAME_LABEL_ODDS, _MAX_LABELS = 10.0, 3


@dataclass(frozen=True, eq=False)
class Side:
    """What is known on one side of L candidate links.

    Attributes:
        ends: with `velocity` as well as the links so far tell it.
        certainty: (L,) from 0 to 1, how well that is.
        size, size_variance: (L,) of the whole chain of tracks on this side.
        stature_m, seen_s: (L,) that chain's mean height, and the time over which it was taken.
        is_at_edge: (L,) whether it walks out of, or in from, where nobody is ever seen.
        is_lying: (L,).
        backing: (L,) the whole chain's `Tallies.backing`.
    """

    ends: Ends
    certainty: Floats
    size: Floats
    size_variance: Floats
    stature_m: Floats
    seen_s: Floats
    is_at_edge: Bools
    is_lying: Bools
    backing: Floats

    def __getitem__(self, rows: Ints) -> "Side":
        return Side(*(getattr(self, field.name)[rows] for field in fields(self)))


def odds_of_going_on(before: Side, after: Side, gap_s: Floats, missed_s: Floats) -> Floats:
    """(L,) against a stranger, `gap_s` later, of which cameras watched `missed_s` in vain."""
    density = _whereabouts(before, after, gap_s, missed_s)
    same_posture = np.where(before.is_lying == after.is_lying, 1, 0.05)
    new_track_density = _NEW_TRACK_DENSITY + _DOORWAY * (
        before.is_at_edge & after.is_at_edge & (missed_s > 0)
    )
    odds: Floats = density / new_track_density * same_posture * _unseen(missed_s, 2.0)
    return (
        odds
        * _likeness(before, after)
        * _single_frame_discount(before)
        * _single_frame_discount(after)
    )


def odds_of_lying_on(before: Side, after: Side, gap_s: Floats, missed_s: Floats) -> Floats:
    """The same for somebody who lies: they stay for good, and may be covered up for long."""
    density = _normal(level(after.ends.centre - before.ends.centre), 2 * _PLACE_M**2)
    odds: Floats = density / _NEW_TRACK_DENSITY * _unseen(missed_s, 1.0)
    return odds * _likeness(before, after)


def _whereabouts(before: Side, after: Side, gap_s: Floats, missed_s: Floats) -> Floats:
    """The density per m² of the new place and facing, for one who rests, makes room or walks."""
    end, start = before.ends, after.ends
    step, turn = level(start.centre - end.centre), end.facing * start.facing.conj()
    speeds = np.abs(end.velocity) ** 2 + np.abs(start.velocity) ** 2
    rests = np.exp(-gap_s / _REST_S) * (0.05 + 0.6 * np.exp(-speeds / _WALK_M_S**2))
    resting = _normal(step, _PLACE_M**2 + _SWAY_M**2 * gap_s) * _aligned(turn, 6.0)
    shuffling = _normal(step, _PLACE_M**2 + _SHUFFLE_M**2 * gap_s) * _aligned(turn, 1.0)
    moving = (1 - rests) * _walking(before, after, step, gap_s) + 0.2 * shuffling
    density: Floats = rests * resting + moving * np.exp(-missed_s / _HIDDEN_WALK_S)
    return density


def _walking(before: Side, after: Side, step: Complexes, gap_s: Floats) -> Floats:
    """A walker's velocity wanders and fades, and they face roughly the way that they go."""
    end, start = before.ends, after.ends
    reach_s = _HEADING_S * np.tanh(gap_s / (2 * _HEADING_S))
    unforeseen = 1 - 0.35 * (before.certainty + after.certainty) / (1 + gap_s / 4)
    variance = unforeseen * (_WALK_M_S * gap_s) ** 2 / (1 + gap_s / (2 * _HEADING_S))
    density = _normal(step - reach_s * (end.velocity + start.velocity), _PLACE_M**2 + variance)
    heading, sureness = step.conj() / np.maximum(np.abs(step), 0.3), 7.5 / (2 + gap_s)
    density *= _aligned(end.facing * heading, sureness) * _aligned(start.facing * heading, sureness)
    return density * _aligned(end.facing * start.facing.conj(), 3 * np.exp(-gap_s / 0.7))


def _single_frame_discount(side: Side) -> Floats:
    """Two views in a single frame may be a chance crossing, which needs no past or future."""
    return np.where(side.backing > 1, 1, _SINGLE_FRAME_DISCOUNT)


def _unseen(missed_s: Floats, decay: float) -> Floats:
    """The chance that the cameras would miss somebody for so long."""
    chance: Floats = np.where(missed_s > 0, 0.3, 1) / (1 + missed_s / _HIDDEN_S) ** decay
    return chance


def _likeness(before: Side, after: Side) -> Floats:
    """The odds from height, size and 2D tracks. None can rule a link out: people sit down."""
    rise_m = after.ends.centre[:, 2] - before.ends.centre[:, 2]
    by_height = 0.1 + 1.5 * np.exp(-((rise_m / _HEIGHT_M) ** 2) / 2)
    same = before.size_variance + after.size_variance + 2 * _SIZE_ERROR**2
    by_size = 0.02 + _alike(after.size - before.size, same, _SIZE_SPREAD)
    same = _BOB_M**2 * (1 / before.seen_s + 1 / after.seen_s) + 2 * _STATURE_ERROR_M**2
    by_stature = _alike(after.stature_m - before.stature_m, same, _STATURE_SPREAD_M)
    by_stature = _NEW_POSTURE + (1 - _NEW_POSTURE) * by_stature
    shared = (before.ends.label == after.ends.label) & (before.ends.label != NO_TRACK)
    by_labels = _SAME_LABEL_ODDS ** np.minimum(shared.sum(axis=1), _MAX_LABELS)
    odds: Floats = by_height * by_size * by_stature * by_labels
    return odds


def _alike(difference: Floats, same: Floats, spread: float) -> Floats:
    """The odds of a `difference` in one person, with variance `same`, against two who `spread`."""
    other = same + 2 * spread**2
    odds: Floats = np.sqrt(other / same) * np.exp(difference**2 / 2 * (1 / other - 1 / same))
    return odds


def _normal(miss: Complexes, variance: Floats | float) -> Floats:
    """The density per m² of a round Gaussian along the floor."""
    density: Floats = np.exp(-(np.abs(miss) ** 2) / (2 * variance)) / (2 * np.pi * variance)
    return density


def _aligned(turn: Complexes, sureness: Floats | float) -> Floats:
    """The odds of a `turn` that should be small against any turn: von Mises's, with outliers."""
    odds: Floats = 0.1 + 0.9 * np.exp(sureness * turn.real) / i0(sureness * np.abs(turn))
    return odds
