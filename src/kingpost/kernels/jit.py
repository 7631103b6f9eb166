"""The one way that kernels are compiled."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
import numba.extending

F = TypeVar("F", bound=Callable[..., Any])

# Reordering sums lets them vectorise. NaN and infinity keep their meaning.
_FAST_MATH = {"reassoc", "contract", "arcp", "nsz", "afn"}


def kernel(function: F) -> F:
    """Compile on first use, cache on disk, and release the GIL while running."""
    compile_ = numba.njit(cache=True, nogil=True, fastmath=_FAST_MATH, error_model="numpy")
    return cast(F, compile_(function))


def routine(function: F) -> F:
    """A kernel that allocates nothing, and so need not count references to its arrays.

    That counting is atomic, and would cost more than the arithmetic of a short routine.
    """
    compile_ = numba.njit(
        cache=True, nogil=True, fastmath=_FAST_MATH, error_model="numpy", _nrt=False
    )
    return cast(F, compile_(function))


def intrinsic(function: Callable[..., Any]) -> Callable[..., Any]:
    """An operation whose LLVM code the function writes, for what Numba cannot express."""
    return cast(Callable[..., Any], numba.extending.intrinsic(function))


def part(function: F) -> F:
    """A piece of a routine, compiled into its callers and not callable from Python."""
    compile_ = numba.njit(
        fastmath=_FAST_MATH,
        error_model="numpy",
        forceinline=True,
        no_cpython_wrapper=True,
        no_cfunc_wrapper=True,
        _nrt=False,
    )
    return cast(F, compile_(function))
