"""The odds that the person who starts one track is the person who ended another.

Vectors along the floor are complex numbers, so that a turn is a product.
"""

from dataclasses import dataclass, fields

import numpy as np
from scipy.special import i0

from scrubtrack_operators.fusion.default.offline.tracklets import Complexes, Ends, level
from scrubtrack_operators.model.arrays import Bools, Floats, Ints
from scrubtrack_operators.model.detections import NO_TRACK

# Where tracks begin.
_NEW_TRACK_DENSITY = 1e-4  # per m² and frame: how often a track starts that has no past
_DOORWAY_DENSITY = 0.5  # the same where somebody has just gone out, since others use that door
_ABOUT_TURN_M_S = 0.3  # going out and coming in at this speed is not swaying at the edge
_ABOUT_TURN_S = 1.0  # one person needs about this long for that
_SINGLE_FRAME_DISCOUNT = 0.1  # on a link to a pose that only two detections ever showed

# How people move. Turns are von Mises concentrations: the higher, the smaller the turn.
_PLACE_M, _HEIGHT_M = 0.08, 0.04  # how well two measurements of somebody at rest agree
_RANGE_ERRORS = 1.5  # a track that ends is often half hidden, so its range is worse than it says
_SWAY_M, _SHUFFLE_M = 0.04, 0.3  # how far people stray in a second at rest, and in making room
_REST_S = 8.0  # how long they rest
_STOPPING, _STAYING = 0.05, 0.4  # the chance of a rest for a walker; what standing adds to it
_SHUFFLING = 0.2  # the chance of making room
_RESTING_TURN, _SHUFFLING_TURN = 4.0, 1.0
_WALK_M_S, _HEADING_S = 0.45, 2.2  # the spread of a walker's velocity, and how long it holds
_FORESEEN, _FORESIGHT_S = 0.42, 4.0  # the share of that variance which one known velocity explains
_FACING_AHEAD_S, _FACING_LAG_S = 10.0, 2.0  # a walker faces their way by the first over the second
_WALKING_TURN, _TURNING_S = 3.0, 0.7  # how well they keep their facing, and for how long
_CLEAR_STEP_M = 0.3  # a shorter step leaves its direction in doubt
_WRONG_FACING = 0.1  # the chance that a facing is wrong altogether, as with exchanged sides
_LYING_DOWN = 0.05  # the odds of lying down, or getting up, unseen

# How cameras lose them.
_MISSED = 0.3  # the chance of being missed at all
_HIDDEN_S, _HIDDEN_WALK_S = 0.3, 2.0  # how long every camera loses somebody, and a walker
_UPRIGHT_DECAY, _LYING_DECAY = 2.0, 1.0  # the powers by which longer spells grow rare

# How alike two tracks of one person are.
_NEW_HEIGHT, _SAME_HEIGHT = 0.1, 0.6  # the odds at another height; and above 1 at the very same
_SIZE_SPREAD, _SIZE_ERROR = 0.06, 0.01  # between people; between two long tracks of one person
_WRONG_SIZE = 0.02  # the chance that a size is wrong altogether
# How high the shoulders are carried: between people of one size, between two long tracks of one
# person, and from one second to the next. And the chance that their posture changed meanwhile.
_STATURE_SPREAD_M, _STATURE_ERROR_M, _BOB_M, _NEW_POSTURE = 0.03, 0.004, 0.025, 0.35
_SAME_LABEL_ODDS, _MAX_LABELS = 10.0, 3  # for each camera whose 2D track goes on, up to so many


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
        backing: (L,) how many views bear the whole chain out, beyond one frame's first.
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
    same_posture = np.where(before.is_lying == after.is_lying, 1, _LYING_DOWN)
    turned_about = (before.ends.velocity * after.ends.velocity.conj()).real < -(_ABOUT_TURN_M_S**2)
    is_at_door = before.is_at_edge & after.is_at_edge & ((missed_s > 0) | turned_about)
    odds: Floats = density / (_NEW_TRACK_DENSITY + _DOORWAY_DENSITY * is_at_door)
    odds *= np.where(is_at_door & turned_about, np.minimum(gap_s / _ABOUT_TURN_S, 1) ** 4, 1)
    odds *= _single_frame_discount(before) * _single_frame_discount(after)
    return odds * same_posture * _unseen(missed_s, _UPRIGHT_DECAY) * _likeness(before, after)


def odds_of_lying_on(before: Side, after: Side, gap_s: Floats, missed_s: Floats) -> Floats:
    """The same for somebody who lies: they stay for good, and may be covered up for long."""
    step = level(after.ends.centre - before.ends.centre)
    odds: Floats = _Spread.of(before, after).density(step, _PLACE_M**2) / _NEW_TRACK_DENSITY
    return odds * _unseen(missed_s, _LYING_DECAY) * _likeness(before, after)


@dataclass(frozen=True, eq=False)
class _Spread:
    """(L,) the covariance of a measured step along the floor: its mean variance, and its skew.

    The skew is half the difference of the principal variances, at twice the larger one's angle.
    """

    mean: Floats
    skew: Complexes

    @classmethod
    def of(cls, before: Side, after: Side) -> "_Spread":
        a, b = ((_RANGE_ERRORS * side.ends.range_error) ** 2 / 2 for side in (before, after))
        return cls(_PLACE_M**2 + np.abs(a) + np.abs(b), a + b)

    def density(self, miss: Complexes, variance: Floats | float) -> Floats:
        """Per m², of a Gaussian with this spread and a round `variance` on top."""
        mean = self.mean + variance
        determinant = mean**2 - _square(self.skew)
        square = (mean * _square(miss) - (self.skew.conj() * miss * miss).real) / determinant
        density: Floats = np.exp(-square / 2) / (2 * np.pi * np.sqrt(determinant))
        return density


def _whereabouts(before: Side, after: Side, gap_s: Floats, missed_s: Floats) -> Floats:
    """The density per m² of the new place and facing, for one who rests, makes room or walks."""
    end, start, spread = before.ends, after.ends, _Spread.of(before, after)
    step, turn = level(start.centre - end.centre), end.facing * start.facing.conj()
    stands = np.exp(-(_square(end.velocity) + _square(start.velocity)) / _WALK_M_S**2)
    rests = np.exp(-gap_s / _REST_S) * (_STOPPING + _STAYING * stands)
    resting = spread.density(step, _SWAY_M**2 * gap_s) * _aligned(turn, _RESTING_TURN)
    shuffling = spread.density(step, _SHUFFLE_M**2 * gap_s) * _aligned(turn, _SHUFFLING_TURN)
    moving = (1 - rests) * _walking(before, after, step, spread, gap_s) + _SHUFFLING * shuffling
    density: Floats = rests * resting + moving * np.exp(-missed_s / _HIDDEN_WALK_S)
    return density


def _walking(before: Side, after: Side, step: Complexes, spread: _Spread, gap_s: Floats) -> Floats:
    """A walker's velocity wanders and fades, and they face roughly the way that they go."""
    end, start = before.ends, after.ends
    reach_s = _HEADING_S * np.tanh(gap_s / (2 * _HEADING_S))
    foreseen = _FORESEEN * (before.certainty + after.certainty) / (1 + gap_s / _FORESIGHT_S)
    variance = (1 - foreseen) * (_WALK_M_S * gap_s) ** 2 / (1 + gap_s / (2 * _HEADING_S))
    density = spread.density(step - reach_s * (end.velocity + start.velocity), variance)
    heading = step.conj() / np.maximum(np.abs(step), _CLEAR_STEP_M)
    ahead = _FACING_AHEAD_S / (_FACING_LAG_S + gap_s)
    density *= _aligned(end.facing * heading, ahead) * _aligned(start.facing * heading, ahead)
    kept = _WALKING_TURN * np.exp(-gap_s / _TURNING_S)
    return density * _aligned(end.facing * start.facing.conj(), kept)


def _single_frame_discount(side: Side) -> Floats:
    """Two views in a single frame may be a chance crossing, which needs no past or future."""
    return np.where(side.backing > 1, 1, _SINGLE_FRAME_DISCOUNT)


def _unseen(missed_s: Floats, decay: float) -> Floats:
    """The chance that the cameras would miss somebody for so long."""
    chance: Floats = np.where(missed_s > 0, _MISSED, 1) / (1 + missed_s / _HIDDEN_S) ** decay
    return chance


def _likeness(before: Side, after: Side) -> Floats:
    """The odds from height, size and 2D tracks. None can rule a link out: people sit down."""
    rise_m = after.ends.centre[:, 2] - before.ends.centre[:, 2]
    variance = _HEIGHT_M**2 + before.ends.height_error_m**2 + after.ends.height_error_m**2
    peak = 1 - _NEW_HEIGHT + _SAME_HEIGHT * _HEIGHT_M**2 / variance
    by_height = _NEW_HEIGHT + peak * np.exp(-(rise_m**2) / (2 * variance))
    same = before.size_variance + after.size_variance + 2 * _SIZE_ERROR**2
    by_size = _WRONG_SIZE + _alike(after.size - before.size, same, _SIZE_SPREAD)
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


def _square(vectors: Complexes) -> Floats:
    square: Floats = vectors.real**2 + vectors.imag**2
    return square


def _aligned(turn: Complexes, sureness: Floats | float) -> Floats:
    """The odds of a `turn` that should be small against any turn: von Mises's, with outliers."""
    von_mises = np.exp(sureness * turn.real) / i0(sureness * np.abs(turn))
    odds: Floats = _WRONG_FACING + (1 - _WRONG_FACING) * von_mises
    return odds
