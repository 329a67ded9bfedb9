"""How every kernel is compiled: cached on disk and free of the GIL.

No kernel uses `parallel=True`: on some machines it aborts the process when several threads, such
as a server's visitors, call it at once.
"""

from collections.abc import Callable
from functools import partial
from typing import Any, TypeVar, cast

import numba

_Function = TypeVar("_Function", bound=Callable[..., Any])
_REORDERED = {"reassoc", "contract", "nsz"}


def _compile(function: _Function, **options: Any) -> _Function:
    compiler = partial(numba.njit, nogil=True, error_model="numpy", **options)
    try:
        return cast(_Function, compiler(cache=True)(function))
    except RuntimeError:
        # Neither the package's folder nor the user's cache can be written: compile in each process.
        return cast(_Function, compiler()(function))


def kernel(function: _Function) -> _Function:
    """Compile with exact floating-point semantics."""
    return _compile(function)


def inlined_kernel(function: _Function) -> _Function:
    """Compile into each caller, for small helpers of an inner loop."""
    return _compile(function, inline="always")


def vector_kernel(function: _Function) -> _Function:
    """Compile with sums free to be reordered, which lets their loops use vector instructions."""
    return _compile(function, fastmath=_REORDERED)


def round_kernel(function: _Function) -> _Function:
    """Compile a step that runs for millions of rounds. It must not allocate or return an array.

    This turns off numba's reference counting, which would take as long as the step itself.
    """
    return _compile(function, _nrt=False, forceinline=True)


def block_kernel(function: _Function) -> _Function:
    """Compile a short vector loop as both a `vector_kernel` and a `round_kernel`."""
    return _compile(function, fastmath=_REORDERED, _nrt=False, forceinline=True)
