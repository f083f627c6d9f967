"""How far two ways of measuring agree."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.stats import binomtest

_Z_95 = 1.96


@dataclass(frozen=True)
class LimitsOfAgreement:
    """Bland and Altman's, of `pairs` differences: scrubtrack's value less the observer's.

    Attributes:
        bias: their mean.
        lower, upper: 1.96 standard deviations to either side of it.
    """

    pairs: int
    bias: float
    lower: float
    upper: float

    @classmethod
    def of(cls, differences: Sequence[float]) -> "LimitsOfAgreement | None":
        if len(differences) < 2:
            return None
        bias, spread = float(np.mean(differences)), _Z_95 * float(np.std(differences, ddof=1))
        return cls(len(differences), bias, bias - spread, bias + spread)


@dataclass(frozen=True)
class Proportion:
    """A share, with Wilson's 95% interval."""

    share: float
    lower: float
    upper: float

    @classmethod
    def of(cls, part: int, whole: int) -> "Proportion | None":
        if not whole:
            return None
        lower, upper = binomtest(part, whole).proportion_ci(method="wilson")
        return cls(part / whole, float(lower), float(upper))
