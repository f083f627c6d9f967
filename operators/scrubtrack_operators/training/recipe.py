"""How a network is trained."""

import math
from typing import Any, Literal

from pydantic import Field

from scrubtrack_operators.model.settings import Section
from scrubtrack_operators.perception.presets import Role

_WARM_UP_SHARE = 0.05
_LAST_RATE_SHARE = 0.02


class Recipe(Section):
    """Everything that decides what training makes of a network and its labels.

    Attributes:
        batch: pictures for a detector, people for a pose model. Raising it takes more memory.
        rate: the highest learning rate. Raising it learns faster and forgets more.
        validation_share: of the recordings. Raising it measures better and trains on less.
        half: compute in bfloat16 and store the weights in 16 bits, which is faster where the
            processor supports it and halves the model's file.
        freeze_batch_norm: keep BatchNorm as it is, for small batches or where it was folded in.
    """

    epochs: int = Field(ge=1)
    batch: int = Field(ge=1)
    optimiser: Literal["sgd", "adam"]
    rate: float = Field(gt=0)
    validation_share: float = Field(0.2, gt=0, lt=1)
    half: bool = False
    freeze_batch_norm: bool = False
    seed: int = Field(0, ge=0, lt=2**31)

    def rate_at(self, progress: float) -> float:
        """The rate when `progress`, from 0 to 1, is made: a short warm-up, then a cosine."""
        decay = _LAST_RATE_SHARE + (1 - _LAST_RATE_SHARE) * (1 + math.cos(math.pi * progress)) / 2
        return self.rate * min(progress / _WARM_UP_SHARE, decay)


def default_recipe(role: Role, *, scratch: bool) -> dict[str, Any]:
    """Section 4.2 of Jiang's thesis. Random weights would hardly move at its rate."""
    thesis = {
        "detector": {"epochs": 20, "batch": 8, "optimiser": "sgd", "rate": 1e-4},
        "pose": {"epochs": 10, "batch": 32, "optimiser": "adam", "rate": 1e-4},
    }[role]
    return thesis | {"optimiser": "adam", "rate": 3e-3} if scratch else thesis
