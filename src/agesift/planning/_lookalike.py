"""New cohorts with a real one's ages, covariates, gaps, straight lines and noise, and nothing nonlinear."""

import numpy as np
import pandas as pd
from scipy.special import polygamma

from agesift.cohort._choices import ACCEPTABLE
from agesift.cohort._cohort import Cohort
from agesift.cohort._design import columns_of, load_pair
from agesift.cohort._requirements import DETERMINED, ConfoundedError
from agesift.planning._limits import Limits
from agesift.stats._arrays import Floats, Indices, Mask, ratio
from agesift.stats._linear import Projector, in_general_position, orthonormal
from agesift.stats._subjects import Subjects
from agesift.waves._assessment import Assessment
from agesift.waves._designs import FLAT, LINES, RICH
from agesift.waves._model import Model
from agesift.waves._study import Study
from agesift.waves._tuning import TINY_STUDY
from agesift.waves.kernels._weights import effective_features, factor_loadings, shared_freedom
from agesift.waves.rivals._catalogue import RIVALS

# Mixtures are made of up to about so many samples.
MOST_MIXED = 2000
# The kinds of unused columns that a lookalike keeps. Each has a rival of its name.
NUISANCES = ("technical", "composition")


def _adjusted(cohort: Cohort) -> Study:
    """With the batches and the cages that the verdict would allow for."""
    study = Study.of(cohort)
    for name in (*NUISANCES, "related"):
        challenge = RIVALS[name].challenge(cohort, Assessment(study, asked=()))
        if challenge.age_share > DETERMINED:
            raise ConfoundedError(f"No effect of any size can be shown. {challenge.note}")
        study = challenge.study or study
    return study


def _true_spread(sds: Floats, df: Floats) -> Floats:
    """Their logarithms are drawn together, to scatter as the true ones do."""
    logs, chance = np.log(sds[sds > 0]), float(np.mean(polygamma(1, np.maximum(df, 1) / 2))) / 4
    shrunk = np.zeros(len(sds))
    shrunk[sds > 0] = np.exp(logs.mean() + (logs - logs.mean()) * np.sqrt(1 - chance / max(logs.var(), chance)))
    return shrunk


def _traces(basis: Floats, units: Subjects) -> tuple[float, float, float]:
    """With M the residual maker and Z the units' indicators: those of M, of Z'MZ, and of its square."""
    sums = units.totals(basis)
    lengths, inner = np.square(sums).sum(axis=1), sums.T @ sums
    squared = units.sizes @ (units.sizes - 2 * lengths) + np.vdot(inner, inner)
    return len(basis) - basis.shape[1], float(len(basis) - lengths.sum()), float(squared)


def _share_in_units(residuals: Floats, basis: Floats, units: Subjects) -> float:
    """The share of the noise that a unit's samples have in common, by the method of moments."""
    (own, mixed, between), totals = _traces(basis, units), units.totals(residuals)
    seen = [np.vdot(residuals, residuals), np.vdot(totals, totals)]
    alone, shared = np.maximum(np.linalg.lstsq([[own, mixed], [mixed, between]], seen)[0], 0.0)
    return float(ratio(shared, alone + shared))


class Lookalike:
    """Flipping each unit's residuals keeps the features' correlation and each sample's variance."""

    def __init__(self, cohort: Cohort, rng: np.random.Generator, *, with_lines: bool = True) -> None:
        self._cohort, study = cohort, _adjusted(cohort)
        self._units = units = study.units
        # A few residuals say little of a feature's SD, and nothing of its distribution.
        self.is_gaussian = units.count < TINY_STUDY
        model, (values, mask) = Model(study), load_pair(cohort, slice(None))
        scales = model.scales[model.rows, None]
        designs = [
            np.hstack([study.flat, *(block[model.rows] for block in model.blocks[FLAT + 1 : level + 1])])
            for level in (FLAT, LINES, RICH)
        ]
        level_only, linear, flexible = (
            Projector(in_general_position(orthonormal(design * scales))) for design in designs
        )
        self.limits = Limits.of(values, mask)
        values = self.limits.lifted(values, mask, designs[1], rng)
        # Residuals from a spline, so that the cohort's own curves do not count as noise.
        weighted = values * scales
        smooth = flexible.fit(weighted, mask)
        residuals = smooth.residuals() / scales
        self._in_units, freedom = 1.0, 1 - flexible.leverage
        if units.repeated:
            self._in_units = _share_in_units(residuals * scales * smooth.inverse_sd, smooth.basis, units)
            freedom += self._in_units * (shared_freedom(smooth.basis, units) - freedom)
        unshrunk = residuals * np.sqrt(ratio(1.0, freedom - 1e-9))[:, None]
        counts = len(values) if mask is None else mask.sum(axis=0)
        self.sds: Floats = np.sqrt(ratio(np.square(unshrunk).sum(axis=0), counts)) * (smooth.rss > 0)
        self._gaps = None if mask is None else mask == 0
        probes = model.study.samples[model.probes]
        loadings, _ = factor_loadings(unshrunk * ratio(1.0, self.sds), smooth.basis.shape[1], units, probes)
        self._set_noise(unshrunk * ratio(1.0, self.sds), mask, loadings)
        scores = orthonormal(self._shared @ loadings, against=smooth.basis) if loadings.size else smooth.basis[:, :0]
        self._set_mixture(residuals * ratio(1.0, self.sds), np.hstack([smooth.basis, scores]), scales, probes)
        # The spline took some noise with it, from all features alike. Unless that is made up for, neighbouring
        # samples are correlated across features, which costs power.
        flips = rng.choice([-1.0, 1.0], units.count)[units.codes, None]
        spare = self._further_noise(np.arange(len(values)), rng) * flips * scales
        spare = spare if mask is None else spare * mask
        taken = (spare - flexible.fit(spare, mask).residuals()) / scales
        self._set_noise(residuals * ratio(1.0, self.sds) + taken, mask, loadings)

        flat, line = level_only.fit(weighted, mask), linear.fit(weighted, mask)
        level = flat.basis @ flat.coefficients
        # Fitted slopes hold noise, and every draw adds its own. They are shrunk to the true slopes' spread.
        mean_f = float(np.mean(((flat.rss - line.rss) * smooth.inverse_sd**2)[smooth.rss > 0]))
        chance = float(self.limits.inflation[smooth.rss > 0].mean())
        kept = with_lines * np.sqrt(1 - chance / max(mean_f, chance))
        self._means = (level + kept * (line.basis @ line.coefficients - level)) / scales
        if self.is_gaussian:
            self.sds = _true_spread(self.sds, self._df_of_variances(smooth.df, smooth.basis))

    def _df_of_variances(self, df: Floats, basis: Floats) -> Floats:
        """Fewer than the residuals', by as much as the units share their noise (Satterthwaite)."""
        if not self._units.repeated:
            return df
        shared, (own, mixed, between) = self._in_units, _traces(basis, self._units)
        mean, rest = (1 - shared) * own + shared * mixed, 1 - shared
        scaled: Floats = df / own * mean**2 / (rest**2 * own + 2 * rest * shared * mixed + shared**2 * between)
        return scaled

    def _set_noise(self, noise: Floats, mask: Mask, loadings: Floats) -> None:
        self._noise, self._shared = noise, np.zeros_like(noise)
        if loadings.size:
            self._shared = (
                loadings @ Projector(loadings).fit(noise.T, None if mask is None else mask.T).coefficients
            ).T

    def _set_mixture(self, residuals: Floats, taken: Floats, scales: Floats, probes: Indices) -> None:
        """Factors that are too weak to be seen singly still correlate the features, and cost power.

        Mixtures of the samples have the features' sample covariance, which overstates that. They get the share of the
        noise at which the mean squared correlation is the true one.
        """
        rest = residuals * scales
        rest -= taken @ (taken.T @ rest)
        if self._units.repeated:
            # A unit's samples are alike in every feature, however independent the features are.
            roots = np.sqrt(self._units.sizes)[:, None]
            rest, taken = self._units.totals(rest) / roots, orthonormal(self._units.totals(taken) / roots)
            rest, probes = rest - taken @ (taken.T @ rest), np.unique(self._units.codes[probes])
        count, df = max(int(np.count_nonzero(self.sds)), 1), max(self._units.count - taken.shape[1], 1)
        excess = max(1 / effective_features(rest[probes], taken[probes]) - 1 / count, 0.0)
        self._mixed_share = float(np.sqrt(excess / (excess + 1 / df)))
        rest = rest[:: max(len(rest) // MOST_MIXED, 1)]
        self._mixed = rest * ratio(1.0, np.sqrt(np.square(rest).sum() / count))

    def _normals(self, rows: Indices, width: int, rng: np.random.Generator) -> Floats:
        """As alike within the units as the real noise is."""
        shared = rng.standard_normal((self._units.count, width))[self._units.codes[rows]]
        if not self._units.repeated:
            return shared
        own = rng.standard_normal(shared.shape)
        mixed: Floats = np.sqrt(self._in_units) * shared + np.sqrt(1 - self._in_units) * own
        return mixed

    def _further_noise(self, rows: Indices, rng: np.random.Generator) -> Floats:
        """For subjects that are used again. A mere copy would look like correlation between the features.

        Each keeps its share of the common factors. The rest is in part its own with fresh signs, and in part a mixture.
        """
        units, rest = self._units, self._noise[rows] - self._shared[rows]
        sds, codes = np.sqrt(np.square(rest).mean(axis=1, keepdims=True)), units.codes[rows]
        if self.is_gaussian:
            rest = sds * self._normals(rows, rest.shape[1], rng)
        else:
            rest *= 2 * rng.integers(0, 2, (units.count, rest.shape[1]), dtype=np.int8)[codes] - 1
            if (limited := self.limits.limited).any():
                rest[:, limited] = sds * self._normals(rows, int(limited.sum()), rng)
        mixtures = sds * (self._normals(rows, len(self._mixed), rng) @ self._mixed)
        noise: Floats = (
            self._shared[rows] + np.sqrt(1 - self._mixed_share) * rest + np.sqrt(self._mixed_share) * mixtures
        )
        return noise

    def draw(
        self,
        rng: np.random.Generator,
        n_subjects: int | None = None,
        shape: Floats | None = None,
        sizes: Floats | None = None,
        *,
        anew: bool = False,
    ) -> Cohort:
        """`shape` has an entry for each sample, and is added to each feature times its entry of `sizes`, in SDs.

        `anew` keeps even a small one from having the cohort's own noise.
        """
        cohort, units, subjects = self._cohort, self._units, self._cohort.subjects
        whole, part = divmod(round((n_subjects or subjects.count) * units.count / subjects.count), units.count)
        # Units are in the order of their ages, so even steps keep the design.
        chosen = ((np.arange(part) + rng.random()) * units.count / max(part, 1)).astype(np.intp)
        copies = [np.arange(cohort.n_samples)] * whole + [np.flatnonzero(np.isin(units.codes, chosen))] * bool(part)
        # A mixture would be like the very samples that it is made of.
        is_new = len(copies) > 1 or self.is_gaussian or anew
        noise = np.vstack([self._further_noise(rows, rng) if is_new else self._noise[rows] for rows in copies])
        rows, copy = np.concatenate(copies), np.repeat(np.arange(len(copies)), [len(rows) for rows in copies])
        subject, unit = (own.codes[rows] + own.count * copy for own in (subjects, units))
        noise *= rng.choice([-1.0, 1.0], unit.max() + 1)[unit, None]
        if shape is not None and sizes is not None:
            if not self.is_gaussian:
                # Sizes are in true SDs, from which a real cohort's estimates stray as a resample's do from these.
                resampled = np.square(self._noise[rng.integers(cohort.n_samples, size=len(rows))]).mean(axis=0)
                sizes = sizes * np.sqrt(ratio(np.square(self._noise).mean(axis=0), resampled))
            noise += np.outer(shape[rows], sizes)
        values = self.limits.applied(self._means[rows] + noise * self.sds)
        if self._gaps is not None:
            values[self._gaps[rows]] = np.nan
        kept = pd.DataFrame(
            {name: own for kind in NUISANCES for name, own in columns_of(cohort, kind).items()},
            cohort.annotations.index,
        )
        return Cohort(
            pd.DataFrame(values, columns=cohort.features, copy=False),
            cohort.age[rows],
            cohort.covariates.iloc[rows].reset_index(drop=True),
            subject,
            related=unit if units.count < subjects.count else None,
            annotations=kept.iloc[rows].reset_index(drop=True),
            accept=ACCEPTABLE,
        )
