"""Kernels that Numba compiles."""

from collections.abc import Callable
from typing import Any, cast

from numba import njit


def compiled[Kernel: Callable[..., Any]](*, reordered: bool = False, **settings: Any) -> Callable[[Kernel], Kernel]:
    """Releases the interpreter's lock, and keeps the machine code on disk. `reordered` lets sums be vectorised."""
    settings |= {"nogil": True, "error_model": "numpy", "fastmath": {"reassoc", "contract"} if reordered else False}

    def decorate(kernel: Kernel) -> Kernel:
        try:
            return cast(Kernel, njit(cache=True, **settings)(kernel))
        except RuntimeError:
            # No folder for the cache can be written, as in many containers. Each run then compiles afresh.
            return cast(Kernel, njit(**settings)(kernel))

    return decorate
