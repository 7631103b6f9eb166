"""The one way that kernels are compiled."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar, cast

import numba
import numpy as np

from kingpost.kernels.cache import KernelCache
from kingpost.runtime.arrays import Array

F = TypeVar("F", bound=Callable[..., Any])

# Reordering sums lets them vectorise. NaN and infinity keep their meaning.
_FAST_MATH = {"reassoc", "contract", "arcp", "nsz", "afn"}


def kernel(function: F) -> F:
    """Compile on first use, cache on disk, and release the GIL while running."""
    return _cached(function)


def routine(function: F) -> F:
    """A kernel that allocates nothing, and so need not count references to its arrays.

    That counting is atomic, and would cost more than the arithmetic of a short routine.
    """
    return _cached(function, _nrt=False)


def part(function: F) -> F:
    """A piece of a routine, compiled into its callers and not callable from Python."""
    unwrapped = {"no_cpython_wrapper": True, "no_cfunc_wrapper": True}
    return _compiled(function, forceinline=True, _nrt=False, **unwrapped)


def fixed(array: Array, kind: type) -> Array:
    """Cast to a contiguous read-only array, so that Numba compiles each kernel only once."""
    view: Array = np.ascontiguousarray(array, kind).view()
    view.flags.writeable = False
    return view


def _cached(function: F, **options: Any) -> F:
    compiled: Any = _compiled(function, nogil=True, no_cfunc_wrapper=True, **options)
    with suppress(RuntimeError, OSError):  # No folder can be written to.
        compiled._cache = KernelCache(function)
    return cast(F, compiled)


def _compiled(function: F, **options: Any) -> F:
    return cast(F, numba.njit(fastmath=_FAST_MATH, error_model="numpy", **options)(function))
