"""A model on pictures that it never saw: its PCK, and the odds that its scores stand for."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit

from scrubtrack_operators.evaluation.averages import share
from scrubtrack_operators.evaluation.pairing import mean_of_found
from scrubtrack_operators.evaluation.pck import ALPHA, Pck, longer_side, score_pck, tight_boxes
from scrubtrack_operators.model.arrays import Bools, Floats, Ints
from scrubtrack_operators.model.skeleton import Skeleton
from scrubtrack_operators.perception.pictorial.finder import PartsFinder
from scrubtrack_operators.perception.pictorial.model import Odds, PartsModel
from scrubtrack_operators.perception.pictorial.suppression import Candidates
from scrubtrack_operators.training.pictorial.examples import Example

_MOST_PICTURES, _MOST_PEOPLE, _LEAST_SCORE = 60, 30, -2.0
# A pose is somebody's if its joints are off by less than this share of their box, on average.
_PERSON_GATE = 0.3
# A weight in triangulation should tell good joints from fair ones, so this is stricter than PCK.
_JOINT_GATE = ALPHA / 2
_PRIOR_WEIGHT = 0.05
_COUNTS_ABOVE = 0.4
_NOBODY = -1


@dataclass(frozen=True)
class Detection:
    """What a search of some whole `pictures` finds with a score above 0.4.

    Attributes:
        recall: the share of the people who show clearly.
        precision: the share of the poses found that are the best one of somebody.
    """

    pictures: int
    recall: float | None
    precision: float | None


def pck_in_boxes(model: PartsModel, examples: Sequence[Example]) -> Pck:
    """The paper's protocol: the model is given the tight box round each person's labels."""
    finder, truth, found = PartsFinder(model), [], []
    for example in examples:
        if len(xy := example.xy[example.clear]):
            truth.append(xy)
            planes = example.read(model.descriptors)
            found.append(finder.within(*planes, tight_boxes(xy), tight=True).xy)
    return score_pck(np.concatenate(truth), np.concatenate(found), model.skeleton)


def calibrate(model: PartsModel, examples: Sequence[Example]) -> tuple[PartsModel, Detection]:
    """`model` with odds that fit what it finds in some evenly spaced `examples`."""
    examples = examples[:: (len(examples) - 1) // _MOST_PICTURES + 1]
    finder, found, owners, errors, recalled = PartsFinder(model), [], [], [], []
    for example in examples:
        people = finder.search(example.pyramid(model.descriptors), _MOST_PEOPLE, _LEAST_SCORE)
        people, owner, error = _judge(people, example, model.skeleton)
        found.append(people)
        owners.append(owner)
        errors.append(error)
        recalled.append(people.score[np.isin(owner, np.flatnonzero(example.clear))])
    people, real = Candidates.concatenate(found), np.concatenate(owners) != _NOBODY
    odds = _fit_odds(people, real, np.concatenate(errors), model.odds)

    def counts(score: Floats) -> Bools:
        return np.asarray(expit(odds.person[0] + odds.person[1] * score) > _COUNTS_ABOVE)

    recall = share(counts(np.concatenate(recalled)).sum(), sum(e.clear.sum() for e in examples))
    precision = share(counts(people.score[real]).sum(), counts(people.score).sum())
    return replace(model, odds=odds), Detection(len(examples), recall, precision)


def _judge(
    people: Candidates, example: Example, skeleton: Skeleton
) -> tuple[Candidates, Ints, Floats]:
    """The poses that can be judged, whose each is, and its joints' errors over their box's side."""
    span_px = np.fmax(longer_side(tight_boxes(example.xy)), 1)[:, None]
    owner, errors = np.full(len(people), _NOBODY), np.full(people.support.shape, np.nan)
    for row, xy in enumerate(people.xy):
        straight, swapped = (
            np.linalg.norm(example.xy - pose, axis=-1) / span_px
            for pose in (xy, xy[skeleton.mirror])
        )
        apart = np.minimum(mean_of_found(straight), mean_of_found(swapped))
        free = [each for each in np.argsort(apart) if each not in owner]
        if free and apart[free[0]] < _PERSON_GATE:
            owner[row], errors[row] = free[0], straight[free[0]]
    middle, box = people.xy.mean(axis=1)[:, None], example.picture.people.box[~example.clear]
    unsure = ((middle >= box[:, :2]) & (middle <= box[:, 2:])).all(axis=-1).any(axis=1)
    judged = (owner != _NOBODY) | ~unsure
    return people[judged], owner[judged], errors[judged]


def _fit_odds(people: Candidates, real: Bools, errors: Floats, prior: Odds) -> Odds:
    joints = []
    for error, support, expected in zip(errors.T, people.support.T, prior.joints, strict=True):
        known = np.isfinite(error)
        evidence = np.column_stack([people.score, support])[known]
        joints.append(_logistic(evidence, error[known] < _JOINT_GATE, expected))
    return Odds(_logistic(people.score[:, None], real, prior.person), np.array(joints))


def _logistic(evidence: Floats, outcome: Bools, prior: Floats) -> Floats:
    """Weights of 1 and of `evidence`, which stay near `prior` where there is little to go by."""
    design = np.column_stack([np.ones(len(evidence)), evidence])

    def cost(weights: Floats) -> tuple[float, Floats]:
        logits, strayed = design @ weights, weights - prior
        surprise = np.sum(np.logaddexp(0, logits) - outcome * logits)
        slope = design.T @ (expit(logits) - outcome) + 2 * _PRIOR_WEIGHT * strayed
        return float(surprise + _PRIOR_WEIGHT * strayed @ strayed), slope

    rising = [(None, None), *[(0.1, None)] * evidence.shape[1]]
    return np.asarray(minimize(cost, prior, jac=True, bounds=rising).x)
