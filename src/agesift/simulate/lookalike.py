"""New cohorts with a real one's ages, covariates, gaps, straight lines and noise, and nothing nonlinear."""

import numpy as np

from agesift.cohort import Cohort
from agesift.design import load_pair
from agesift.stats.arrays import Floats, Indices, ratio
from agesift.stats.linear import Projector
from agesift.stats.noise import factor_loadings
from agesift.waves.model import Model


class Lookalike:
    """Flipping each subject's residuals keeps the features' correlation and each sample's variance."""

    def __init__(self, cohort: Cohort, rng: np.random.Generator, *, with_lines: bool = True) -> None:
        self._cohort = cohort
        model, (values, mask) = Model(cohort, rng), load_pair(cohort, slice(None))
        scales = model.scales[:, None]
        # Residuals from a spline, so that the cohort's own curves do not count as noise.
        smooth = model.flexible.fit(values * scales, mask)
        residuals = smooth.residuals() / scales * np.sqrt(ratio(1.0, 1 - model.flexible.leverage - 1e-9))[:, None]
        counts = len(values) if mask is None else mask.sum(axis=0)
        self.sds: Floats = np.sqrt(ratio(np.square(residuals).sum(axis=0), counts)) * (smooth.rss > 0)
        self._noise = residuals * ratio(1.0, self.sds)
        kept = model.linear if with_lines else model.flat
        self._means = kept.basis @ kept.fit(values * scales, mask).coefficients / scales
        self._gaps = None if mask is None else mask == 0

        loadings = factor_loadings(self._noise, len(values) - model.flexible.basis.shape[1], rng)
        self._shared: Floats = np.zeros_like(values)
        if loadings.size:
            self._shared = (
                loadings @ Projector(loadings).fit(self._noise.T, None if mask is None else mask.T).coefficients
            ).T

    def _further_noise(self, rows: Indices, rng: np.random.Generator) -> Floats:
        """For subjects that are used again. A mere copy would look like correlation between the features.

        Each keeps its share of the common factors, and gets fresh signs on the rest.
        """
        subjects = self._cohort.subjects
        signs = rng.integers(0, 2, (subjects.count, self._noise.shape[1]), dtype=np.int8)[subjects.codes[rows]]
        noise: Floats = self._shared[rows] + (self._noise[rows] - self._shared[rows]) * (2 * signs - 1)
        return noise

    def draw(
        self,
        rng: np.random.Generator,
        n_subjects: int | None = None,
        shape: Floats | None = None,
        sizes: Floats | None = None,
    ) -> Cohort:
        """`shape` has an entry for each sample, and is added to each feature times its entry of `sizes`, in SDs."""
        cohort, subjects = self._cohort, self._cohort.subjects
        whole, part = divmod(n_subjects or subjects.count, subjects.count)
        some = np.flatnonzero(np.isin(subjects.codes, rng.permutation(subjects.count)[:part]))
        copies = [np.arange(cohort.n_samples)] * whole + [some] * bool(part)
        noise = np.vstack([self._further_noise(rows, rng) if k else self._noise[rows] for k, rows in enumerate(copies)])
        rows = np.concatenate(copies)
        subject = subjects.codes[rows] + subjects.count * np.repeat(
            np.arange(len(copies)), [len(rows) for rows in copies]
        )
        noise *= rng.choice([-1.0, 1.0], subject.max() + 1)[subject, None]
        if shape is not None and sizes is not None:
            noise += np.outer(shape[rows], sizes)
        values = self._means[rows] + noise * self.sds
        if self._gaps is not None:
            values[self._gaps[rows]] = np.nan
        return Cohort(values, cohort.age[rows], cohort.covariates.iloc[rows], subject)
