"""What a training has done so far."""

from dataclasses import dataclass

from scrubtrack_operators.training.precision import Precision


@dataclass(frozen=True)
class Epoch:
    """An epoch's number from 1, its mean training loss, and the precision that it left."""

    number: int
    loss: float
    precision: Precision


@dataclass(frozen=True)
class History:
    """`before` is the precision of the starting point, with its head already resized."""

    before: Precision
    epochs: tuple[Epoch, ...] = ()

    @property
    def best(self) -> Epoch:
        """The epoch whose model is kept: the latest of those with the highest AP."""
        return max(reversed(self.epochs), key=lambda epoch: epoch.precision.ap)
