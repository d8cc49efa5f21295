"""Standardised markers that are made a block at a time, so that a biobank is in memory only once."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from agesift.clocks._rule import Scaling
from agesift.parallel._chunks import CHUNK_CELLS, Runner, in_threads
from agesift.stats._arrays import Floats, Indices, column_squares
from agesift.stats._linear import ROUNDING

# Up to this many values, the whole is made once and kept.
MOST_KEPT = 20_000_000


def medians(values: Floats) -> Floats:
    """Of each column's measured values, or 0 if it has none."""
    ascending = np.array(values.T, order="C")
    gaps = np.isnan(ascending)
    # NumPy sorts several times faster without NaN.
    np.putmask(ascending, gaps, np.inf)
    ascending.sort()
    counts = len(values) - np.count_nonzero(gaps, axis=1)
    middles = ascending[np.arange(len(counts)), [(counts - 1) // 2, counts // 2]].mean(axis=0)
    return np.where(counts > 0, middles, 0.0)


@dataclass(frozen=True)
class Standardised:
    """Some `rows` and `markers` of the values, with mean 0 and SD 1. It stands for that matrix in products."""

    values: Floats
    rows: Indices
    markers: Indices
    scaling: Scaling
    jobs: int

    # Makes NumPy leave `vector @ this` to this class.
    __array_ufunc__ = None

    @classmethod
    def of(cls, values: Floats, rows: Indices, jobs: int, *, with_medians: bool) -> Self:
        def moments(columns: slice) -> Floats:
            own = values[rows, columns]
            middles = medians(own) if with_medians else np.zeros(own.shape[1])
            if with_medians:
                np.copyto(own, middles, where=np.isnan(own))
            means = own.mean(axis=0)
            own -= means
            return np.array([middles, means, column_squares(own) / (len(own) - 1)])

        runner = Runner(values.shape[1], len(rows), jobs)
        middles, means, variances = np.hstack(list(runner.each(moments, runner.chunks())))
        sds = np.sqrt(variances * (variances > (ROUNDING * means) ** 2))
        return cls(values, rows, np.arange(len(sds)), Scaling(means, sds, middles if with_medians else None), jobs)

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.rows), len(self.markers)

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, rows: slice) -> Floats:
        """A fresh array."""
        block = self.scaling.standardised(self.values[self.rows[rows]])
        return block if len(self.markers) == block.shape[1] else block.take(self.markers, axis=1)

    def columns(self, markers: slice) -> Floats:
        """Of all the values' markers."""
        return self.scaling[markers].standardised(self.values[self.rows, markers])

    @cached_property
    def whole(self) -> Floats:
        whole = np.empty(self.shape)
        for rows in self._blocks():
            whole[rows] = self[rows]
        return whole

    def among(self, markers: Indices) -> "Floats | Standardised":
        """Ascending markers, as an array unless they are large and tall."""
        n, p = self.shape
        if n * p <= MOST_KEPT or n < p:
            return self.whole if len(markers) == p else self.whole.take(markers, axis=1)
        some = replace(self, markers=markers)
        return some if n * len(markers) > MOST_KEPT else some.whole

    def _blocks(self) -> list[slice]:
        height = max(CHUNK_CELLS // self.values.shape[1], 1)
        return [slice(start, start + height) for start in range(0, len(self), height)]

    def __matmul__(self, weights: Floats) -> Floats:
        found = np.empty((len(self), *weights.shape[1:]))
        list(in_threads(lambda rows: np.matmul(self[rows], weights, out=found[rows]), self._blocks(), self.jobs))
        return found

    def __rmatmul__(self, target: Floats) -> Floats:
        parts = in_threads(lambda rows: target[rows] @ self[rows], self._blocks(), self.jobs)
        return sum(parts, np.zeros(self.shape[1]))
