"""Array types, and the division that every kernel needs."""

from typing import Any, Protocol

import numpy as np
from numpy.typing import ArrayLike, NDArray

Floats = NDArray[np.floating[Any]]
Indices = NDArray[np.integer[Any]]
Flags = NDArray[np.bool_]

# 1.0 where a value was measured and 0.0 at a gap, or None if there are no gaps. The values that go with
# a mask are 0 at its gaps, which takes them out of every sum.
Mask = Floats | None
TOP_ROWS = 32


class Design(Protocol):
    """A matrix, or what makes its rows as they are needed."""

    @property
    def shape(self) -> tuple[int, ...]: ...
    def __len__(self) -> int: ...
    def __getitem__(self, rows: slice, /) -> Any: ...
    def __matmul__(self, weights: Floats, /) -> Any: ...
    def __rmatmul__(self, target: Floats, /) -> Any: ...


def ratio(numerator: ArrayLike, denominator: ArrayLike) -> Floats:
    """The quotient, or 0 where the denominator is not positive."""
    quotient: Floats = np.divide(numerator, np.where(np.greater(denominator, 0), denominator, np.inf))
    return quotient


def column_squares(values: Floats) -> Floats:
    """The sum of squares down each column."""
    squares: Floats = np.einsum("...ij,...ij->...j", values, values)
    return squares


def column_sums(values: Floats) -> Floats:
    """Several times faster than `sum`, if the columns are few and long."""
    return np.ones(values.shape[-2]) @ values


def first_true(flags: Flags | Floats) -> Indices:
    """The first such row of each column, or 0. `argmax` would turn the whole array, though the top rows mostly do."""
    top = flags[:TOP_ROWS]
    first: Indices = (top if top.any(axis=0).all() else flags).argmax(axis=0)
    return first


def row_products(left: Floats, right: Floats) -> Floats:
    """The inner product of each row of `left` with the same row of `right`."""
    products: Floats = np.vecdot(left, right)
    return products


def product(left: Floats, right: Floats) -> Floats:
    """`left @ right`, which NumPy is slow at if `left` is a single column."""
    return left * right if left.shape[-1] == 1 else left @ right
