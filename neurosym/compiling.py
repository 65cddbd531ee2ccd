"""Numba's compilation, with its cache."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba

Function = TypeVar("Function", bound=Callable[..., Any])


def compiling(**options: object) -> Callable[[Function], Function]:
    """For loops that allocate nothing, where counting references to their arrays would cost more than their work."""
    # _nrt is private, so pyproject.toml admits only the releases of Numba that are known to have it.
    options = {"nogil": True, "_nrt": False, **options}

    def compiled(function: Function) -> Function:
        try:
            return cast(Function, numba.njit(function, cache=True, **options))
        except RuntimeError:  # Numba can write its cache nowhere, so each process compiles anew
            return cast(Function, numba.njit(function, **options))

    return compiled
