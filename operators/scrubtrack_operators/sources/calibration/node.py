"""A value in a parsed file that knows where it is, so that every fault names its file and key."""

import reprlib
from dataclasses import dataclass

import numpy as np
from pydantic import TypeAdapter, ValidationError
from scipy.spatial.transform import Rotation

from scrubtrack_operators.model.arrays import Floats
from scrubtrack_operators.model.errors import UserError

# Ten kilometres in millimetres.
_LARGEST = 1e7
# Admits a rotation matrix that was typed to three decimals.
_ROUNDING = 3e-3
_FLAG = TypeAdapter(bool)


@dataclass(frozen=True)
class Node:
    """Any value of TOML, JSON, YAML or XML. Asking it for what it isn't raises `UserError`."""

    value: object
    file: str
    key: str = ""

    def __str__(self) -> str:
        return f"{self.file}: `{self.key}`" if self.key else self.file

    def __contains__(self, key: str) -> bool:
        return isinstance(self.value, dict) and key in self.value

    def __getitem__(self, key: str) -> "Node":
        if key not in self:
            raise self.get(key).fault("is missing. Add it, or check its spelling")
        return self.get(key)

    def get(self, key: str, default: object = None) -> "Node":
        value = self.value.get(key, default) if isinstance(self.value, dict) else default
        return Node(value, self.file, f"{self.key}.{key}" if self.key else key)

    def first(self, *keys: str) -> "Node":
        """The value of the first of `keys` that is present."""
        return self[next((key for key in keys if key in self), keys[0])]

    def unwrapped(self, key: str) -> "Node":
        """The value of `key`, or this value itself where it has no such key."""
        return Node(self.get(key, self.value).value, self.file, self.key)

    def has_any(self, *keys: str) -> bool:
        return any(key in self for key in keys)

    def entries(self) -> dict[str, "Node"]:
        """A table's values by key; nothing if this is no table."""
        return {key: self[key] for key in self.value} if isinstance(self.value, dict) else {}

    def elements(self) -> list["Node"]:
        """A list's values. XML can't tell one value from a list of one, so neither does this."""
        if not isinstance(self.value, list):
            return [self]
        return [Node(each, self.file, f"{self.key}[{i}]") for i, each in enumerate(self.value)]

    def text(self) -> str:
        if type(self.value) not in (str, int):
            raise self._is_not("text in quotes")
        return str(self.value).strip()

    def flag(self) -> bool:
        try:
            return _FLAG.validate_python(self.value)
        except ValidationError:
            raise self._is_not("true or false") from None

    def number(self) -> float:
        return float(self.array(1)[0])

    def vector(self) -> Floats:
        """(N,) numbers, from a row or a column."""
        numbers = self._numbers()
        if numbers.ndim > 1:
            raise self._misshapen(numbers, "one row of them")
        if "rows" in self and numbers.size != self["rows"].number() * self["cols"].number():
            raise self._misshapen(numbers, "as many as its `rows` and `cols` say")
        return numbers

    def array(self, *shape: int) -> Floats:
        """Numbers in `shape`, from nested lists or from a flat one, row by row."""
        numbers = self._numbers()
        if numbers.shape not in (shape, (np.prod(shape),)):
            raise self._misshapen(numbers, _spelled(shape))
        return numbers.reshape(shape)

    def rotation(self) -> Floats:
        """(3, 3) from a Rodrigues vector or a matrix."""
        numbers = self._numbers()
        if numbers.shape in ((3, 3), (9,)):
            return self._nearest_rotation(numbers.reshape(3, 3))
        if numbers.shape != (3,):
            raise self._misshapen(numbers, "a Rodrigues vector of 3 or a 3×3 matrix")
        if np.linalg.norm(numbers) > 2 * np.pi:
            raise self.fault("is over a full turn. Give a Rodrigues vector in radians, not degrees")
        return np.asarray(Rotation.from_rotvec(numbers).as_matrix())

    def transform(self, rows: int) -> tuple[Floats, Floats]:
        """The (3, 3) rotation and (3,) translation in [R | t], which has 3 or 4 `rows`."""
        matrix = self.array(rows, 4)
        if rows == 4 and not np.allclose(matrix[3], (0, 0, 0, 1)):
            raise self.fault("must end in 0, 0, 0, 1. Write it row by row")
        return self._nearest_rotation(matrix[:3, :3]), matrix[:3, 3]

    def fault(self, cause: str) -> UserError:
        return UserError(f"{self} {cause}.")

    def _numbers(self) -> Floats:
        """Finite numbers, with no axis of length one unless it is the only axis."""
        # OpenCV wraps a matrix in a table, and in XML its numbers are one string.
        cells = self.unwrapped("data").value
        cells = cells.split() if isinstance(cells, str) else cells
        try:
            grid = np.array(cells, object)
            if not all(type(cell) in (int, float, str) for cell in grid.ravel()):
                raise ValueError
            numbers = grid.astype(np.float64)
        except (ValueError, OverflowError):
            raise self._is_not("numbers such as -1.5, in rows of equal length") from None
        for absurd in numbers[~(np.abs(numbers) <= _LARGEST)]:
            raise self.fault(f"holds {absurd:g}, which describes no camera. Calibrate it again")
        return np.atleast_1d(numbers.squeeze())

    def _nearest_rotation(self, matrix: Floats) -> Floats:
        left, stretches, right = np.linalg.svd(matrix)
        if np.abs(stretches - 1).max() > _ROUNDING:
            raise self.fault(
                "is not a rotation: its rows must be perpendicular and of length 1. Look for a "
                "mistyped number, and give at least three decimals"
            )
        if np.linalg.det(matrix) < 0:
            raise self.fault("is a reflection, not a rotation. Calibrate in right-handed axes")
        return np.asarray(left @ right)

    def _is_not(self, wanted: str) -> UserError:
        return self.fault(f"is {reprlib.repr(self.value)}, but must be {wanted}")

    def _misshapen(self, numbers: Floats, wanted: str) -> UserError:
        return self.fault(f"has {_spelled(numbers.shape)} numbers, but must have {wanted}")


def _spelled(shape: tuple[int, ...]) -> str:
    return "×".join(map(str, shape))
