"""Which samples share a subject."""

from functools import cached_property

import numpy as np

from agesift.stats._arrays import Floats, Indices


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

    @cached_property
    def pairs(self) -> list[tuple[Indices, Indices]]:
        """Every pair of samples from one subject, in batches within which no sample repeats on a side."""
        ordered = self.codes[self._order]
        batches: list[tuple[Indices, Indices]] = []
        for lag in range(1, self.sizes.max()):
            same = np.flatnonzero(ordered[lag:] == ordered[:-lag])
            batches.append((self._order[same], self._order[same + lag]))
        return batches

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

    def totals(self, values: Floats) -> Floats:
        """Rows added up within each subject."""
        totals = values[self.first_samples]
        for visit in range(1, self.sizes.max()):
            present = np.flatnonzero(self.sizes > visit)
            totals[present] += values[self._order[self._starts[present] + visit]]
        return totals
