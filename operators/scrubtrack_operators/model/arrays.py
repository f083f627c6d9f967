"""Array types, and the base of the dataclasses that hold one row per thing."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

Bools = NDArray[np.bool_]
Ints = NDArray[np.integer[Any]]
Floats = NDArray[np.floating[Any]]
Pixels = NDArray[np.uint8]

# The default of a column that `__post_init__` fills in to suit the others.
OMITTED: Any = None


@dataclass(frozen=True, eq=False)
class Rows:
    """Arrays that share their first axis, and so can be sliced and joined like a table."""

    def columns(self) -> list[NDArray[Any]]:
        """The arrays, in the order of the fields."""
        return [getattr(self, field.name) for field in fields(self)]

    def __len__(self) -> int:
        return len(self.columns()[0])

    def __getitem__(self, rows: slice | Ints | Bools) -> Self:
        return type(self)(*(column[rows] for column in self.columns()))

    @classmethod
    def concatenate(cls, parts: Sequence[Self]) -> Self:
        """The rows of one or more `parts`, in order."""
        return cls(*map(np.concatenate, zip(*(part.columns() for part in parts), strict=True)))
