"""Put a levelled camera among the others, by laying its people's paths over theirs on the floor.

That takes a turn about the vertical, a shift and a clock. Every two people, one from each side,
vote for those that would make them the same person. The likeliest few are then fitted closely.
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy.spatial.transform import Rotation

from scrubtrack_operators.model.arrays import Bools, Floats, Ints, Rows
from scrubtrack_operators.survey.cameras.consensus import CameraConsensus, Pair
from scrubtrack_operators.survey.cameras.corrections import NO_LAG, Correction, Lag
from scrubtrack_operators.survey.cameras.epipolar import PairMatches
from scrubtrack_operators.survey.cameras.retiming import nearest_frame, usual_step_s
from scrubtrack_operators.survey.cameras.samples import is_best, pair_up, pair_within, thinned
from scrubtrack_operators.survey.cameras.similarity import Similarity
from scrubtrack_operators.survey.solver.lag_table import LagTable
from scrubtrack_operators.survey.solver.upright import Places, stand

_TOLERANCE_M = 0.4  # about what one camera alone misplaces a person by
_PROBES, _FEWEST_PROBES, _MAX_PAIRS = 250, 120, 2e6
_TURNS = np.exp(2j * np.pi * np.arange(24) / 24)
_CELL_M, _CELL_S = 0.4, 0.5
_MARGIN_M = 1.5  # the middle of a camera's people may lie so far outside the others' paths
_MAX_CELLS = 40  # along each side of the floor
_CANDIDATES = 4
_FITS = 5
_SCALES = (0.85, 1.18)  # two cameras may see people of different heights
_CHANCE = 0.15  # the similarity that a person often has to the nearest stranger


@dataclass(frozen=True, eq=False)
class FloorPaths(Rows):
    """Where people stood, in order of time. Columns are as in `Standing` and `SampledPeople`."""

    time_s: Floats
    place: Places
    facing: Places
    weight: Floats

    @classmethod
    def of(cls, consensus: CameraConsensus, camera: int) -> "FloorPaths":
        """The upright people of a camera, in whose world the floor is z = 0."""
        paths, is_upright = _all_people(consensus, camera)
        return paths[is_upright]

    def on(self, time_s: Floats) -> "FloorPaths":
        """Each at the nearest of these times, without those that are near none."""
        nearest = nearest_frame(time_s, self.time_s, 0.6 * usual_step_s(time_s))
        return replace(self[nearest >= 0], time_s=time_s[nearest[nearest >= 0]])

    def with_new(self, other: "FloorPaths") -> "FloorPaths":
        """These, and those of `other` that are not among them already."""
        left, right = pair_within(other.time_s, self.time_s, 1e-6)
        is_known = np.abs(other.place[left] - self.place[right]) < _TOLERANCE_M
        both = FloorPaths.concatenate(
            [self, other[np.setdiff1d(np.arange(len(other)), left[is_known])]]
        )
        return both[np.argsort(both.time_s, kind="stable")]


@dataclass(frozen=True)
class FloorTransform:
    """Takes a place p to `turn * p + shift`. The length of `turn` is a scale.

    Attributes:
        score: the share of the camera's people that this lays on somebody, beyond chance.
    """

    turn: complex
    shift: complex
    lag: Lag
    score: float = 0.0

    def paths(self, own: FloorPaths) -> FloorPaths:
        place, facing = self.turn * own.place + self.shift, self.turn / abs(self.turn) * own.facing
        return FloorPaths(self.lag.true_s(own.time_s), place, facing, own.weight)

    def correction(self, own: Correction) -> Correction:
        rotation = Rotation.from_euler("z", np.angle(self.turn)).as_matrix()
        move = Similarity(rotation, np.array([self.shift.real, self.shift.imag, 0]), abs(self.turn))
        return replace(move.correction(own), lag=own.lag.after(self.lag))


def place(own: FloorPaths, others: FloorPaths, reach_s: float, rate: float = 1.0) -> FloorTransform:
    """The best way to lay `own` over `others`, with clocks up to `reach_s` apart.

    The votes take the others' clock to run `rate` times as fast. The fit then finds the true rate.
    """
    count = (
        int(np.clip(_MAX_PAIRS / max(len(others), 1), _FEWEST_PROBES, _PROBES))
        if reach_s
        else _PROBES
    )
    rows, weight = thinned(own.weight, count)
    probes = replace(own[rows], weight=weight)
    if not len(probes) or not len(others):
        return FloorTransform(1, 0, NO_LAG)
    fits = []
    for guess in _votes(probes, others, reach_s, rate):
        guess = _fitted(probes, others, guess)
        if reach_s:
            guess = _fitted(probes, others, _timed(probes, others, guess, reach_s))
        fits.append(guess)
    return max(fits, key=lambda each: each.score, default=FloorTransform(1, 0, NO_LAG))


def match_on_floor(consensus: CameraConsensus) -> dict[Pair, PairMatches]:
    """Who is who by where they stand, which holds even where rays miss each other by far."""
    people = {camera: _all_people(consensus, camera) for camera in consensus.active}
    matches = {}
    for pair in consensus.pairs:
        bundles = [consensus.bundle(camera) for camera in pair]
        left, right = pair_up(*(each.people.moment for each in bundles))
        (one, is_upright), (other, is_other_upright) = (people[camera] for camera in pair)
        similarity = (
            np.sqrt(_similarity(one, other, left, right))
            * is_upright[left]
            * is_other_upright[right]
        )
        matches[pair] = PairMatches(bundles[0], bundles[1], (left, right), similarity)
    return matches


def _all_people(consensus: CameraConsensus, camera: int) -> tuple[FloorPaths, Bools]:
    own = consensus.bundle(camera)
    standing = stand(own.rays, own.centre, consensus.sampler.skeleton)
    time_s = consensus.time_s[own.people.moment]
    return FloorPaths(
        time_s, standing.place, standing.facing, own.people.weight
    ), standing.is_upright


def _similarity(one: FloorPaths, other: FloorPaths, left: Ints, right: Ints) -> Floats:
    """From 0 to 1, of pairs of people: by how near they stand and whether they face alike."""
    apart = np.abs(one.place[left] - other.place[right]) / _TOLERANCE_M
    alike = _facing_alike((one.facing[left] * other.facing[right].conj()).real)
    return np.asarray(np.exp(-0.5 * apart**2) * alike)


def _facing_alike(product: Floats) -> Floats:
    return np.asarray(np.clip(0.5 + 0.75 * product, 0, 1))


def _votes(
    probes: FloorPaths, others: FloorPaths, reach_s: float, rate: float
) -> list[FloorTransform]:
    """The turns that get more votes than their neighbours, each with its best shift and lag."""
    left, right = pair_within(rate * probes.time_s, others.time_s, max(reach_s, 1e-6))
    if not len(left):
        return []
    lag = np.rint((others.time_s[right] - rate * probes.time_s[left]) / _CELL_S).astype(np.int32)
    first_lag, middle = int(lag.min()), complex(np.average(probes.place, weights=probes.weight))
    spans = np.percentile([others.place.real, others.place.imag], [1, 99], axis=1)
    low, high = spans[0] - _MARGIN_M, spans[1] + _MARGIN_M
    cell_m = max(_CELL_M, float(np.max(high - low)) / _MAX_CELLS)
    shape = (int(lag.max()) - first_lag + 1, *np.ceil((high - low) / cell_m + 1).astype(int))
    arm = ((probes.place - middle) / cell_m).astype(np.complex64)[left]
    target = ((others.place - complex(*low)) / cell_m).astype(np.complex64)[right]
    facings = (probes.facing[left] * others.facing[right].conj()).astype(np.complex64)
    weight, lag = probes.weight[left], lag - first_lag
    found = []
    for turn in _TURNS.tolist():
        product = (turn * facings).real
        rows = np.flatnonzero(product > 0.6 * np.abs(facings) - 0.1)
        shift = target[rows] - turn * arm[rows]
        cells = np.ravel_multi_index(
            (lag[rows], shift.real.astype(int), shift.imag.astype(int)), shape, "clip"
        )
        votes = np.bincount(cells, weight[rows] * _facing_alike(product[rows]), np.prod(shape))
        votes = votes.reshape(shape)[:, 1:-1, 1:-1]
        votes = votes[:, 1:] + votes[:, :-1]
        votes = votes[..., 1:] + votes[..., :-1]
        when, x, y = np.unravel_index(votes.argmax(), votes.shape)
        where = complex(*low) + cell_m * complex(x + 2, y + 2) - turn * middle
        clock = Lag(float((when + first_lag) * _CELL_S / rate), 1 - 1 / rate)
        found.append(FloorTransform(turn, where, clock, float(votes.max())))
    score = np.array([each.score for each in found])
    is_peak = (score >= np.roll(score, 1)) & (score >= np.roll(score, -1))
    return [
        found[index] for index in np.argsort(-score * is_peak)[: min(_CANDIDATES, is_peak.sum())]
    ]


def _fitted(probes: FloorPaths, others: FloorPaths, guess: FloorTransform) -> FloorTransform:
    """Pair each probe with its nearest at that time, fit the pairs, and do so again."""
    step_s = usual_step_s(np.unique(others.time_s))
    left, right = pair_within(
        guess.lag.true_s(probes.time_s), others.time_s, min(0.5 * step_s, 0.5)
    )
    source, target = probes.place[left], others.place[right]
    for _ in range(_FITS):
        similarity = _similarity(guess.paths(probes), others, left, right)
        best = is_best(left, similarity)
        trust = best * probes.weight[left] * similarity + 1e-12
        if not len(trust):
            return replace(guess, score=0.0)
        from_, to = np.average(source, weights=trust), np.average(target, weights=trust)
        cross = trust @ ((target - to) * (source - from_).conj()) + 1e-12
        spreads = [trust @ np.abs(each) ** 2 + 1e-12 for each in (target - to, source - from_)]
        turn = cross / abs(cross) * np.clip(np.sqrt(spreads[0] / spreads[1]), *_SCALES)
        score = (probes.weight[left] * best) @ (similarity - _CHANCE) / probes.weight.sum()
        guess = FloorTransform(complex(turn), complex(to - turn * from_), guess.lag, float(score))
    return guess


def _timed(
    probes: FloorPaths, others: FloorPaths, guess: FloorTransform, reach_s: float
) -> FloorTransform:
    """`guess` with the clock that suits its turn and shift best."""
    other_s, column = np.unique(others.time_s, return_inverse=True)
    left, right = pair_within(guess.lag.true_s(probes.time_s), others.time_s, reach_s)
    similarity = _similarity(guess.paths(probes), others, left, right)
    table = LagTable.of(probes.time_s, probes.weight, other_s, (left, column[right]), similarity)
    return replace(guess, lag=table.best(reach_s))
