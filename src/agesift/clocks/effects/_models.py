"""The linear models of a clock on the exposure, age and the covariates: of its level, and of its change."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy.sparse import csr_array, eye_array

from agesift.cohort._sampling import Sampling
from agesift.stats._arrays import Flags, Floats, Indices, column_squares, ratio
from agesift.stats._cr2 import ClusteredContrasts
from agesift.stats._subjects import Subjects

FEWEST_UNITS = 6


@dataclass(frozen=True)
class Fits:
    """Terms x measures. `scores` is terms x units x measures, and their products are the estimates' covariances."""

    effects: Floats
    scores: Floats
    df: Floats
    n_samples: int

    @property
    def errors(self) -> Floats:
        return np.sqrt(column_squares(self.scores))


class Regression:
    """Of `reader` times the samples' values on a design whose first `n_terms` columns are tested.

    `rows` are the samples that its rows belong to. The errors are CR2's, or those of the survey's design.
    """

    def __init__(
        self, design: Floats, n_terms: int, reader: Any, rows: Indices, units: Subjects, sampling: Sampling | None
    ) -> None:
        self._reader, self._n_terms, self._sampling = reader, n_terms, sampling and sampling[rows]
        self.n_samples = len(np.unique(reader.indices[reader.data != 0]))
        self._n_units = len(sampling.strata) if sampling else units.count
        self._codes, self._units = pd.factorize(units.codes[rows])
        self._roots = np.sqrt(self._sampling.weights)[:, None] if self._sampling else np.ones((len(rows), 1))
        self._contrasts = None
        if len(self._units) >= FEWEST_UNITS:
            self._contrasts = ClusteredContrasts(design * self._roots, np.eye(n_terms, design.shape[1]), self._codes)

    def _by_design(self, sampling: Sampling, contrasts: ClusteredContrasts, values: Floats) -> tuple[Floats, Floats]:
        """The scores and the df. An estimate that rests on a few heavy units has fewer df than the design."""
        residuals = contrasts.residuals(values)
        scores = np.array([sampling.scores(row[:, None] * residuals) for row in contrasts.operator.T])
        parts = sampling.totals(np.square(contrasts.operator * self._roots))
        effective = ratio(parts.sum(axis=0) ** 2, column_squares(parts))
        return scores, effective[:, None] * sampling.df / len(np.unique(sampling.units))

    def fit(self, values: Floats) -> Fits:
        """NaN for a term that the design cannot tell from the others."""
        shape = self._n_terms, values.shape[1]
        scores: Floats = np.zeros((self._n_terms, self._n_units, values.shape[1]))
        if (contrasts := self._contrasts) is None:
            return Fits(np.full(shape, np.nan), scores, np.full(shape, np.nan), self.n_samples)
        responses = self._reader @ np.nan_to_num(values) * self._roots
        effects, df = contrasts.fit(responses)[0], contrasts.df[:, None]
        if self._sampling:
            scores, df = self._by_design(self._sampling, contrasts, responses)
        else:
            scores[:, self._units] = own = contrasts.scores(responses)
            df = df * np.array([self._welch(row, part) for row, part in zip(contrasts.operator.T, own, strict=True)])
        return Fits(effects, scores, np.broadcast_to(np.maximum(df, 1.0), shape), self.n_samples)

    def _welch(self, operator: Floats, scores: Floats) -> Floats:
        """The share of the df that is left if the noisier side of a contrast is also the one with fewer units."""
        sizes, is_above = np.bincount(self._codes, operator**2), np.bincount(self._codes, operator) > 0
        sides = np.array([is_above, ~is_above]) * 1.0
        spreads, variances = ratio(sides @ sizes**2, (sides @ sizes) ** 2), sides @ scores**2
        even = ratio(sizes @ sizes, sizes.sum() ** 2)
        return np.minimum(ratio(even * variances.sum(axis=0) ** 2, spreads @ variances**2), 1.0)


@dataclass(frozen=True)
class Layout:
    """With `times`, the exposure is constant within subjects who were followed.

    The level is then that `at_baseline`, and a second model has the change from it. Only that one counts in a `trial`.
    """

    exposure: Floats
    subjects: Subjects
    units: Subjects
    sampling: Sampling | None
    times: Floats | None
    at_baseline: Flags
    trial: bool

    @property
    def kinds(self) -> list[str]:
        return ["level"] if self.times is None else ["change"] if self.trial else ["baseline", "change"]

    def regressions(self, known: Flags, beside: Floats) -> list[Regression]:
        """One for each kind, on the `known` samples. `beside` has the columns of age and of the covariates."""
        count, n_terms = self.exposure.shape
        identity, firsts = csr_array(eye_array(count)), np.flatnonzero(known & self.at_baseline)
        design = np.column_stack([self.exposure, np.ones(count), beside])
        found = []
        if not self.trial:
            found.append(Regression(design[firsts], n_terms, identity[firsts], firsts, self.units, self.sampling))
        if self.times is None:
            return found
        # Replicates at baseline are averaged.
        people = self.subjects.codes
        sizes = np.bincount(people[firsts], minlength=self.subjects.count)
        means = csr_array((1 / sizes[people[firsts]], (people[firsts], firsts)), (self.subjects.count, count))
        later = np.flatnonzero(known & ~self.at_baseline & (sizes[people] > 0))
        baseline = means[people[later]]
        change = identity[later] - baseline
        # What did not change must come out as exactly 0.
        moving = np.column_stack([self.times, np.nan_to_num(beside)])
        changes = change @ moving
        changes[np.abs(changes) < 1e-12 * np.abs(moving[later])] = 0.0
        columns = np.column_stack([baseline @ np.nan_to_num(design), changes])
        return [*found, Regression(columns, n_terms, change, later, self.units, self.sampling)]
