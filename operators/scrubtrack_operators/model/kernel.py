"""Compiled functions, and the records that they work on.

Kernels allocate nothing: Python hands them their working memory. Without reference counts they
compile sooner, and a call costs so little that a method can be written as many short functions.
"""

import hashlib
import inspect
import sys
from collections.abc import Callable
from functools import cache
from types import ModuleType
from typing import Any, TypeVar, cast, get_type_hints

import numba
import numpy as np
from numpy.typing import NDArray

F = TypeVar("F", bound=Callable[..., Any])
Records = NDArray[Any]

_OPTIONS: dict[str, Any] = {
    "_nrt": False,
    "error_model": "numpy",
    "fastmath": {"contract"},
    "no_cfunc_wrapper": True,
}


def kernel(function: F) -> F:
    """Compile `function` for other kernels to call. Python can't."""
    options: dict[str, Any] = _OPTIONS | {"no_cpython_wrapper": True}  # not in numba's stubs
    return cast(F, numba.njit(function, **options))


def inline_kernel(function: F) -> F:
    """A `kernel` that is copied into its callers. For inner loops, where passing arrays is dear."""
    options: dict[str, Any] = _OPTIONS | {"no_cpython_wrapper": True, "forceinline": True}
    return cast(F, numba.njit(function, **options))


def entry_kernel(function: F) -> F:
    """Compile `function` for Python to call, and keep the machine code on disk."""
    # Numba checks its cache against the function's own file alone, but files it by name.
    function.__qualname__ += f"_{_fingerprint(sys.modules[function.__module__])}"
    return cast(F, numba.njit(function, cache=True, nogil=True, **_OPTIONS))


def records(layout: type, *shape: int) -> Records:
    """Zeroed records with the fields of `layout`, each `Annotated` with its dtype."""
    return np.zeros(shape, _dtype(layout))


@cache
def _dtype(layout: type) -> np.dtype[Any]:
    hints = get_type_hints(layout, include_extras=True)
    return np.dtype([(name, *hint.__metadata__) for name, hint in hints.items()], align=True)


def _fingerprint(root: ModuleType) -> str:
    """A hash of the source and constants of `root` and of all it imports from its own package."""
    package = root.__name__.partition(".")[0]
    digest = hashlib.sha256()
    modules = [root]
    for module in modules:
        digest.update(inspect.getsource(module).encode())
        for value in vars(module).values():
            home = sys.modules.get(getattr(value, "__module__", ""))
            if isinstance(value, int | float):
                digest.update(repr(value).encode())
            elif home and home not in modules and home.__name__.partition(".")[0] == package:
                modules.append(home)
    return digest.hexdigest()[:12]
