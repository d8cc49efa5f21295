"""New cohorts with a real one's ages, covariates, gaps, straight lines and noise, and nothing nonlinear."""

import numpy as np

from agesift.cohort._choices import ACCEPTABLE
from agesift.cohort._cohort import Cohort
from agesift.cohort._design import covariate_design, load_pair
from agesift.stats._arrays import Floats, Indices, Mask, ratio
from agesift.stats._linear import Projector, orthonormal
from agesift.waves._model import FLAT, LINES, RICH, Model
from agesift.waves._study import Study
from agesift.waves.kernels._weights import factor_loadings


class Lookalike:
    """Flipping each subject's residuals keeps the features' correlation and each sample's variance."""

    def __init__(self, cohort: Cohort, rng: np.random.Generator, *, with_lines: bool = True) -> None:
        self._cohort = cohort
        model, (values, mask) = Model(Study.of(cohort)), load_pair(cohort, slice(None))
        scales = model.scales[model.rows, None]
        designs = [
            np.hstack([covariate_design(cohort), *(block[model.rows] for block in model.blocks[FLAT + 1 : level + 1])])
            for level in (FLAT, LINES, RICH)
        ]
        level_only, linear, flexible = (Projector(orthonormal(design * scales)) for design in designs)
        # Residuals from a spline, so that the cohort's own curves do not count as noise.
        weighted = values * scales
        smooth = flexible.fit(weighted, mask)
        residuals = smooth.residuals() / scales
        unshrunk = residuals * np.sqrt(ratio(1.0, 1 - flexible.leverage - 1e-9))[:, None]
        counts = len(values) if mask is None else mask.sum(axis=0)
        self.sds: Floats = np.sqrt(ratio(np.square(unshrunk).sum(axis=0), counts)) * (smooth.rss > 0)
        self._gaps = None if mask is None else mask == 0
        probes = model.study.samples[model.probes]
        loadings, _ = factor_loadings(unshrunk * ratio(1.0, self.sds), smooth.basis.shape[1], cohort.subjects, probes)
        self._set_noise(unshrunk * ratio(1.0, self.sds), mask, loadings)
        # The spline took some noise with it, from all features alike. Unless that is made up for, neighbouring
        # samples are correlated across features, which costs power.
        flips = rng.choice([-1.0, 1.0], cohort.subjects.count)[cohort.subjects.codes, None]
        spare = self._further_noise(np.arange(len(values)), rng) * flips * scales
        spare = spare if mask is None else spare * mask
        taken = (spare - flexible.fit(spare, mask).residuals()) / scales
        self._set_noise(residuals * ratio(1.0, self.sds) + taken, mask, loadings)

        flat, line = level_only.fit(weighted, mask), linear.fit(weighted, mask)
        level = flat.basis @ flat.coefficients
        # Fitted slopes hold noise, and every draw adds its own. They are shrunk to the true slopes' spread.
        mean_f = float(np.mean(((flat.rss - line.rss) * smooth.inverse_sd**2)[smooth.rss > 0]))
        kept = with_lines * np.sqrt(1 - 1 / max(mean_f, 1.0))
        self._means = (level + kept * (line.basis @ line.coefficients - level)) / scales

    def _set_noise(self, noise: Floats, mask: Mask, loadings: Floats) -> None:
        self._noise, self._shared = noise, np.zeros_like(noise)
        if loadings.size:
            self._shared = (
                loadings @ Projector(loadings).fit(noise.T, None if mask is None else mask.T).coefficients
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
            # Sizes are in true SDs, from which a real cohort's estimates stray as a resample's do from these.
            resampled = np.square(self._noise[rng.integers(cohort.n_samples, size=len(rows))]).mean(axis=0)
            noise += np.outer(shape[rows], sizes * np.sqrt(ratio(np.square(self._noise).mean(axis=0), resampled)))
        values = self._means[rows] + noise * self.sds
        if self._gaps is not None:
            values[self._gaps[rows]] = np.nan
        return Cohort(values, cohort.age[rows], cohort.covariates.iloc[rows], subject, accept=ACCEPTABLE)
