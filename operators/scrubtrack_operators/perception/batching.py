"""Batches that shrink until they fit in memory."""

import logging
import math
from collections.abc import Callable
from typing import TypeVar

from scrubtrack_operators.perception.network import Network

T = TypeVar("T")

_log = logging.getLogger(__name__)


class Batcher:
    """Cuts a network's work into the fewest batches, all about as large.

    One that runs out of memory halves the size for good.
    """

    def __init__(self, network: Network, size: int) -> None:
        self._name, self._out_of_memory = network.name, network.imaging.out_of_memory
        self.size = size

    def map(self, work: Callable[[slice], T], count: int) -> list[T]:
        """The results of `work`, which must be safe to repeat, on slices of `count` rows."""
        results: list[T] = []
        start = 0
        while start < count:
            batches = math.ceil((count - start) / self.size)
            stop = start + math.ceil((count - start) / batches)
            try:
                results.append(work(slice(start, stop)))
                start = stop
            except self._out_of_memory as error:
                if stop - start == 1:
                    raise MemoryError(f"{self._name} has no room for a batch of 1") from error
                self.size = (stop - start) // 2
                _log.warning("%s ran out of memory; its batch is now %d", self._name, self.size)
        return results
