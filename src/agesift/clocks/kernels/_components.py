"""Principal components, through the Gram matrix of the shorter side."""

from dataclasses import dataclass
from functools import reduce
from operator import iadd

import numpy as np
from scipy.linalg.lapack import dpocon, dpotrf, dpotrs

from agesift.parallel._chunks import Runner
from agesift.stats._arrays import Design, Floats
from agesift.stats._linear import DEPENDENT

BLOCK = 2048


def short_gram(values: Design, runner: Runner) -> Floats:
    """A wide design must be an array."""
    tall = values if values.shape[0] >= values.shape[1] else np.asarray(values).T

    def of_block(start: int) -> Floats:
        block: Floats = tall[start : start + BLOCK]
        return block.T @ block

    gram: Floats = reduce(iadd, runner.each(of_block, range(0, len(tall), BLOCK)))
    return gram


def _independent(gram: Floats) -> tuple[Floats, Floats]:
    """The eigenvalues that are no rounding error, largest first, and their vectors."""
    squares, vectors = np.linalg.eigh(gram)
    kept = np.flatnonzero(squares > DEPENDENT * max(squares[-1], 1.0))[::-1]
    return squares[kept], vectors[:, kept]


def least_squares(gram: Floats, moments: Floats) -> Floats:
    """The shortest weights that fit. Unless columns are nearly dependent, Cholesky's method is ten times as fast."""
    factor, failed = dpotrf(np.asarray(gram, dtype=np.float64))
    if not failed and dpocon(factor, np.abs(gram).sum(axis=0).max())[0] > DEPENDENT:
        return np.asarray(dpotrs(factor, np.asarray(moments, dtype=np.float64))[0])
    squares, vectors = _independent(gram)
    return vectors @ (moments @ vectors / squares)


@dataclass(frozen=True)
class Components:
    """Of centred `values`, largest first. `squares` are the scores' sums of squares."""

    values: Design
    squares: Floats
    vectors: Floats

    @classmethod
    def of(cls, values: Design, gram: Floats) -> "Components":
        return cls(values, *_independent(gram))

    @property
    def wide(self) -> bool:
        return bool(self.values.shape[0] < self.values.shape[1])

    def leading(self, count: int) -> "Components":
        return Components(self.values, self.squares[:count], self.vectors[:, :count])

    def scores(self) -> Floats:
        return self.vectors * np.sqrt(self.squares) if self.wide else self.values @ self.vectors

    def moments(self, target: Floats) -> Floats:
        """The scores' products with a vector, without forming the scores."""
        moments: Floats = target @ self.scores() if self.wide else (target @ self.values) @ self.vectors
        return moments

    def weights(self, coefficients: Floats) -> Floats:
        """The columns' weights that give `scores() @ coefficients`."""
        if self.wide:
            weights: Floats = np.asarray(self.values).T @ ((self.vectors / np.sqrt(self.squares)) @ coefficients)
            return weights
        return self.vectors @ coefficients
