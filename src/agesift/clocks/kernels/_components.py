"""Principal components, through the Gram matrix of the shorter side."""

from dataclasses import dataclass
from functools import reduce

import numpy as np

from agesift.parallel._chunks import Runner
from agesift.stats._arrays import Floats
from agesift.stats._linear import DEPENDENT

BLOCK = 4096


def short_gram(values: Floats, runner: Runner) -> Floats:
    tall = values if values.shape[0] >= values.shape[1] else values.T
    blocks = [tall[start : start + BLOCK] for start in range(0, len(tall), BLOCK)]
    gram: Floats = reduce(np.add, runner.each(lambda block: block.T @ block, blocks))
    return gram


@dataclass(frozen=True)
class Components:
    """Of centred `values`, largest first. `squares` are the scores' sums of squares."""

    values: Floats
    squares: Floats
    vectors: Floats

    @classmethod
    def of(cls, values: Floats, gram: Floats) -> "Components":
        squares, vectors = np.linalg.eigh(gram)
        kept = np.flatnonzero(squares > DEPENDENT * max(squares[-1], 1.0))[::-1]
        return cls(values, squares[kept], vectors[:, kept])

    @property
    def wide(self) -> bool:
        return bool(self.values.shape[0] < self.values.shape[1])

    def leading(self, count: int) -> "Components":
        return Components(self.values, self.squares[:count], self.vectors[:, :count])

    def scores(self) -> Floats:
        return self.vectors * np.sqrt(self.squares) if self.wide else self.values @ self.vectors

    def moments(self, target: Floats) -> Floats:
        """The scores' products with a vector, without forming the scores."""
        return target @ self.scores() if self.wide else (target @ self.values) @ self.vectors

    def weights(self, coefficients: Floats) -> Floats:
        """The columns' weights that give `scores() @ coefficients`."""
        if self.wide:
            return self.values.T @ ((self.vectors / np.sqrt(self.squares)) @ coefficients)
        return self.vectors @ coefficients
