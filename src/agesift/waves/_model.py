"""The designs, sample weights and noise factors that every pass over a cohort shares."""

from dataclasses import dataclass

import numpy as np

from agesift.cohort._cohort import Cohort
from agesift.cohort._design import Values, covariate_design, load
from agesift.parallel._chunks import Progress, Runner
from agesift.stats._arrays import Flags, Floats, Indices, Mask, ratio
from agesift.stats._linear import ROUNDING, Projector, orthonormal
from agesift.stats._splines import natural_spline, spline_knots
from agesift.waves._modules import Modules
from agesift.waves.kernels import _noise as noise
from agesift.waves.kernels._local_slopes import LocalSlopes
from agesift.waves.kernels._robustness import choose_robustness

GRID_POINTS = 41
# A feature needs this many values beyond those that its covariates and straight line use up.
FEWEST_SPARE_VALUES = 6

# Why a feature was not tested. A feature's note is an index into this, 0 if it was.
NOTES = ("", "empty", "constant", "too few values", "determined by the covariates", "a straight line of age")


@dataclass(frozen=True)
class Screened:
    """A chunk of features, weighted, with each feature's ordinary straight-line fit."""

    weighted: Floats
    mask: Mask
    notes: np.ndarray
    slope: Floats
    line_rss: Floats
    rss_without_age: Floats

    @property
    def usable(self) -> Flags:
        usable: Flags = self.notes == 0
        return usable


def local_slopes(cohort: Cohort, weighted_covariates: Floats, scales: Floats, gap_share: float) -> LocalSlopes:
    """The bandwidth is a tenth of the range of the middle 95% of the ages."""
    age = cohort.age
    low, high = np.quantile(age, [0.025, 0.975])
    distinct = np.unique(age)
    if np.count_nonzero((distinct >= low) & (distinct <= high)) < 3:
        low, high = distinct[0], distinct[-1]
    # The kernel must reach across the gaps between a few fixed ages.
    overlapping = (distinct[1:] > low) & (distinct[:-1] < high)
    bandwidth = float(max((high - low) / 10, np.diff(distinct)[overlapping].max() / 3))
    # In a small cohort, the few youngest and oldest may be all that shows the far side of a wave.
    # Gaps or repeated visits leave their noise too uncertain for that.
    trust = 0.0 if cohort.subjects.repeated else max(1 - gap_share / 0.05, 0.0)
    beyond = trust * bandwidth * min(200 / len(age), 1.0)
    centres = np.linspace(max(low - beyond, age[0]), min(high + beyond, age[-1]), GRID_POINTS)
    return LocalSlopes(age, weighted_covariates, scales, centres, bandwidth)


class Model:
    """Noise is learnt from a pilot set of features, so that the cohort itself is read only once.

    `flat` (covariates), `linear` (and age) and `flexible` (and a rich spline) fit weighted values.
    """

    def __init__(self, cohort: Cohort, rng: np.random.Generator) -> None:
        self.cohort = cohort
        age, n = cohort.age, cohort.n_samples
        self.covariates = orthonormal(covariate_design(cohort))
        self.knots = spline_knots(age, 5 if n >= 48 else 3)
        self.spline = natural_spline(age, self.knots)
        rich = natural_spline(age, spline_knots(age, int(np.clip(n // 6, 3, 8)) + min(n // 1000, 6)))
        flexible = np.hstack([self.covariates, orthonormal(rich, against=self.covariates)])
        age_direction = orthonormal(age[:, None] - age.mean(), against=self.covariates)
        self._age_length = float(age_direction[:, 0] @ age)
        self._ordinary = Projector(np.hstack([self.covariates, age_direction]))
        self.probes = noise.probe_samples(cohort.subjects)

        self.scales: Floats = np.ones(n)
        pilot, mask, positions = self._pilot(rng)
        self.scales = noise.sample_scales(pilot, mask, self._ordinary.basis, cohort.subjects, rng)
        self.flat = self.weighted(self.covariates)
        self.linear = self.weighted(self._ordinary.basis)
        self.flexible = self.weighted(flexible)
        self.weighted_spline = self.spline * self.scales[:, None]
        gap_share = 0.0 if mask is None else float(ratio(np.sum(1 - mask), mask.size))
        self.slopes = local_slopes(cohort, self.flat.basis, self.scales, gap_share)

        fit = self.flexible.fit(pilot * self.scales[:, None], mask)
        self.factors = noise.factor_scores(fit, mask, self.flexible, rng)
        tested = orthonormal(self.weighted_spline, against=self.flat.basis)
        self.robustness = choose_robustness(fit, mask, self.flexible, tested, cohort.subjects, rng)
        df = int(np.sum(1 - self.flexible.leverage[self.probes]))
        self.modules = Modules(fit.residuals_of(self.probes), positions, cohort.n_features, df, rng)

    def runner(self, jobs: int, progress: Progress | None = None) -> Runner:
        cells = max(self.cohort.n_samples, self.slopes.cells_per_feature if self.cohort.has_gaps else 0)
        return Runner(self.cohort.n_features, cells, jobs, progress)

    def weighted(self, design: Floats) -> Projector:
        return Projector(orthonormal(design * self.scales[:, None]))

    def _pilot(self, rng: np.random.Generator) -> tuple[Floats, Mask, Indices]:
        """The usable ones among a random set of features, and their positions."""
        size = int(np.clip(500_000 // self.cohort.n_samples, 200, 2000))
        positions = np.sort(rng.permutation(self.cohort.n_features)[:size])
        chunk = self.screen(load(self.cohort, positions))
        usable = chunk.usable
        return chunk.weighted[:, usable], None if chunk.mask is None else chunk.mask[:, usable], positions[usable]

    def screen(self, values: Values) -> Screened:
        """Finds the features that cannot be tested, and weights the values in place."""
        shifted, mask = values.shifted, values.mask
        line = self._ordinary.fit(shifted, mask)
        slope, total = line.coefficients[-1], line.total
        age_spread: Floats
        if mask is None or line.gram is None:
            measured, age_spread = np.full(len(total), float(len(shifted))), np.ones(len(total))
        else:
            measured, age_spread = mask.sum(axis=0), line.gram.last_pivot
        without_age = line.rss + slope**2 * age_spread
        faults = [
            measured == 0,
            (total == 0) & (measured > 1),
            (line.df < FEWEST_SPARE_VALUES) | (age_spread == 0),
            without_age <= ROUNDING * total,
            line.rss == 0,
        ]
        notes = np.select(faults, range(1, len(NOTES)), 0)
        return Screened(self.weigh(values), mask, notes, slope / self._age_length, line.rss, without_age)

    def weigh(self, values: Values) -> Floats:
        """In place."""
        return np.multiply(values.shifted, self.scales[:, None], out=values.shifted)
