"""Which samples share a subject."""

from functools import cached_property

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import connected_components

from agesift.stats._arrays import Floats, Indices


def numbered(labels: Indices) -> Indices:
    """From 0, in order of first appearance."""
    _, first, codes = np.unique(labels, return_index=True, return_inverse=True)
    return np.argsort(np.argsort(first))[codes]


class Subjects:
    """`codes` numbers each sample's subject from 0, with none skipped."""

    def __init__(self, codes: Indices) -> None:
        self.codes = codes
        self.sizes = np.bincount(codes)
        self.count = len(self.sizes)
        self.repeated = self.count < len(codes)
        self._order: Indices = np.argsort(codes, kind="stable")
        self._starts: Indices = np.cumsum(self.sizes) - self.sizes

    @cached_property
    def first_samples(self) -> Indices:
        return self._order[self._starts]

    @cached_property
    def last_samples(self) -> Indices:
        return self._order[self._starts + self.sizes - 1]

    def joined(self, codes: Indices) -> "Subjects":
        """Wider groups, in which samples are together if a chain of subjects and codes links them. -1 links nothing."""
        known = codes >= 0
        size = self.count + int(codes.max()) + 1
        links = csr_array((np.ones(known.sum()), (self.codes[known], self.count + codes[known])), (size, size))
        return Subjects(numbered(connected_components(links, directed=False)[1][self.codes]))

    def shuffled(self, rng: np.random.Generator) -> Indices:
        """Rows in which subjects with equally many samples have traded places, sample for sample."""
        partners = np.empty(self.count, dtype=np.intp)
        partners[np.argsort(self.sizes, kind="stable")] = np.lexsort((rng.random(self.count), self.sizes))
        rows = np.empty(len(self.codes), dtype=np.intp)
        rows[self._order] = self._rows_of(partners)
        return rows

    def bootstrapped(self, rng: np.random.Generator) -> Indices:
        """The sorted rows of subjects drawn with replacement."""
        return np.sort(self._rows_of(rng.integers(self.count, size=self.count)))

    def _rows_of(self, subjects: Indices) -> Indices:
        sizes = self.sizes[subjects]
        shifts = np.repeat(self._starts[subjects] - (np.cumsum(sizes) - sizes), sizes)
        rows: Indices = self._order[np.arange(sizes.sum()) + shifts]
        return rows

    @cached_property
    def _members(self) -> "csr_array[np.float64, tuple[int, int]]":
        return csr_array((np.ones(len(self.codes)), self._order, np.append(self._starts, len(self.codes))))

    def totals(self, values: Floats) -> Floats:
        """Rows added up within each subject."""
        totals: Floats = self._members @ values
        return totals
