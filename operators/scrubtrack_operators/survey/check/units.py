"""The calibration's unit of length, from the size of the rig and of the people in it."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
from scipy.spatial.distance import pdist

from scrubtrack_operators.model.arrays import Floats
from scrubtrack_operators.model.camera import Rig
from scrubtrack_operators.survey.cameras.consensus import CameraConsensus
from scrubtrack_operators.survey.cameras.corrections import Correction, in_metres
from scrubtrack_operators.survey.cameras.findings import Finding
from scrubtrack_operators.survey.cameras.size import (
    body_size,
    crowd,
    is_human,
    scale_sigma,
    size_of,
)
from scrubtrack_operators.survey.check.conventions import undo_mistakes
from scrubtrack_operators.survey.check.outliers import MIN_SUPPORT
from scrubtrack_operators.survey.solver.agreement import agreeing
from scrubtrack_operators.survey.solver.matching import MatchedPeople
from scrubtrack_operators.survey.solver.refinement import MATCHING_M

_NAMES = {1.0: "metres", 0.01: "centimetres", 0.001: "millimetres"}
_USUAL_SPACING_M = 4.0
_SPACINGS_M = (0.1, 50.0)
_ADULT_SIZES = (0.8, 1.18)  # 1.38 m to 2.03 m
_LEAST_OF_GIANTS = 1.08  # cameras that hang close together stretch most bones, but not all
_PLAINLY_ADULT = 0.12  # the logarithm of a size that needs no closer look
_TEAM = 3  # one or two small people may be children; so many are staff in the wrong unit
_STATE_IT = "as `unit_m` under [survey] in scrubtrack.toml"


@dataclass(frozen=True)
class Unit:
    """The calibration's unit of length.

    Attributes:
        sigma: its standard error as a share, if it is an estimate from people's size.
        small: the size of people who may be children, or adults in a wrong unit.
    """

    metres: float
    is_stated: bool = False
    sigma: float = 0.0
    small: float | None = None

    def findings(self) -> Iterator[Finding]:
        if self.sigma:
            message = (
                "The calibration is not in metres, centimetres or millimetres. Its scale is an "
                f"estimate from the size of the people: a unit of {self.metres:.3g} m. That, and "
                f"so every length, may be off by {self.sigma:.0%}. If you know the unit, give it "
                f"{_STATE_IT}."
            )
            yield Finding("scale", (), message)
        elif self.metres != 1 and not self.is_stated:
            name = _NAMES[self.metres]
            yield Finding(
                "unit",
                (),
                f"The calibration is inferred to be in {name}. The results are in metres.",
            )
        if self.small:
            message = (
                f"People come out {self.small:.2f} times an adult's size. If they are children, "
                f"confirm the calibration's unit {_STATE_IT}: {self.metres:g}. If not, it is about "
                f"{self.metres / self.small:.2g}."
            )
            yield Finding("scale", (), message, is_doubt=True)


def infer_unit(seen: CameraConsensus, stated_m: float | None) -> Unit:
    """Where the rig's size leaves a choice, the size of the people settles it.

    A stated unit gives way to metres too, or the rig of an earlier result would be scaled twice.
    """
    rig = Rig(tuple(seen.cameras))
    units_m = [stated_m, 1.0] if stated_m else _possible_units_m(rig)
    for unit_m in units_m if len(units_m) > 1 else ():
        if is_human(body_size(undo_mistakes(in_unit(seen, unit_m))[0])):
            return Unit(unit_m, bool(stated_m))
    return Unit(units_m[0], bool(stated_m))


def by_people(consensus: CameraConsensus, inferred: Unit, present: Unit) -> Unit:
    """The `inferred` unit, or an estimate if people are no adults by it.

    `consensus` is in metres by the `present` unit, which stands if too few people are matched.
    """
    if inferred.is_stated or not consensus.pairs:
        return present
    if present is inferred and abs(np.log(body_size(consensus) or np.inf)) < _PLAINLY_ADULT:
        return inferred
    sizes = _sizes(consensus)
    if sizes is None:
        # In a unit that is much too long, such as feet taken for metres, no rays seem to meet.
        factor = _usual_unit_m(Rig(tuple(consensus.cameras)))
        shrunk = _sizes(in_unit(consensus, factor)) if factor < 0.5 else None
        if shrunk is None or not is_human(shrunk[0]):
            return present
        sizes = shrunk / factor
    size, least = (sizes * inferred.metres / present.metres).tolist()
    if size > _ADULT_SIZES[0] and (size < _ADULT_SIZES[1] or least < _LEAST_OF_GIANTS):
        return inferred
    if size < 1 and is_human(size) and crowd(consensus) < _TEAM:
        return Unit(inferred.metres, small=size)
    return Unit(float(f"{inferred.metres / size:.3g}"), sigma=scale_sigma(consensus))


def in_unit(consensus: CameraConsensus, unit_m: float) -> CameraConsensus:
    """With every length `unit_m` times as large, in the calibration and in what was fitted."""

    def scaled(own: Correction) -> Correction:
        calibrated, camera = in_metres(Rig((own.calibrated, own.camera)), unit_m)
        return replace(own, calibrated=calibrated, fitted=own.fitted and camera)

    return (
        consensus
        if unit_m == 1
        else consensus.amend(dict(enumerate(map(scaled, consensus.corrections))))
    )


def _sizes(consensus: CameraConsensus) -> Floats | None:
    """(2,) the people's size by their usual bones and by their shortest, if cameras agree."""
    if consensus.support().share < MIN_SUPPORT or not (cameras := agreeing(consensus)):
        return None
    people = MatchedPeople.by_rays(consensus.keeping(cameras), MATCHING_M)
    bodies = people.joints(), people.weight, consensus.sampler.skeleton
    size, least = size_of(*bodies), size_of(*bodies, shares=(0.1, 0.3))
    return np.array([size, least]) if size and least else None


def _possible_units_m(rig: Rig) -> list[float]:
    """The units that give `rig` the size of a room, the likeliest first. At least one."""
    usual_m = _usual_unit_m(rig)
    first, *others = sorted(_NAMES, key=lambda unit: abs(np.log(unit / usual_m)))
    least_m, most_m = np.multiply(_SPACINGS_M, usual_m / _USUAL_SPACING_M)
    return [first, *(unit for unit in others if least_m < unit < most_m)]


def _usual_unit_m(rig: Rig) -> float:
    """The unit, of any length, by which the cameras stand as far apart as they usually do.

    A lone camera is taken to stand that far from the origin. Its unit moves only the origin.
    """
    points = rig.centres if len(rig) > 1 else np.vstack([rig.centres, np.zeros(3)])
    return _USUAL_SPACING_M / max(float(np.median(pdist(points))), 1e-9)
