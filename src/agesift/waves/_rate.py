"""The rate curve: the mean squared local slope over features, less what noise alone contributes."""

from dataclasses import dataclass
from functools import reduce
from operator import add

import numpy as np
import pandas as pd

from agesift.cohort._design import load
from agesift.parallel._chunks import Additive, Runner
from agesift.stats._arrays import Flags, Floats, ratio, row_products
from agesift.stats._linear import Fit, Projector, positive_root
from agesift.waves._model import Model, Screened
from agesift.waves.kernels import _noise as noise
from agesift.waves.kernels._local_slopes import GapSlopes
from agesift.waves.kernels._visit_noise import visit_floor_error, within_subject_covariance

GAUSSIAN_DRAWS = 4000
# The curve's covariance is itself an estimate.
BAND_GUARD = 1.05
# Set by simulation. With heavy tails most features' SDs are underestimated, which raises the whole curve.
SCALE_BIAS_PER_KURTOSIS = 10.0
# What the spline misses of a strong curve counts as noise, and so changes the unit by about this share.
MISFIT_ERROR = 0.015
# A feature whose gaps multiply its slope's variance by more than this at some age does not span the ages.
MOST_INFLATION = 25.0


@dataclass(frozen=True)
class RateSums(Additive):
    """Sums over features, of slopes and residuals in units of each feature's residual SD.

    The probes are the few samples on which correlation and tails are judged. `probe_influence` holds their
    squared residuals weighted by each feature's squared slope, whose spread gives the error of the curve's scale.
    """

    features: float
    squared_slopes: Floats
    inflation: Floats
    squared_inflation: Floats
    squared_residuals: Floats
    measured: Floats
    within_subject: Floats
    probe_gram: Floats
    probe_slopes: Floats
    probe_influence: Floats
    probe_fourth_powers: Floats


@dataclass(frozen=True)
class RateCurve:
    """`squared` estimates the squared rate without bias, so it can be negative.

    Its variance grows by about `unit` for each unit of true squared rate. The error of the SDs scales the whole
    curve alike, so `scale_variance` and `scale_bias` widen the band but do not enter the test for crests.
    """

    ages: Floats
    squared: Floats
    covariance: Floats
    unit: Floats
    scale_variance: float
    scale_bias: float
    effective_features: float
    # What a mean squared slope must be divided by to be in the unit of `squared`.
    mean_variance: float

    @property
    def rate(self) -> Floats:
        return np.sqrt(np.maximum(self.squared, 0.0))

    def band(self, level: float, rng: np.random.Generator) -> tuple[Floats, Floats]:
        """Limits that hold at all ages at once."""
        signal = np.maximum(self.squared, 0.0)
        covariance = self.covariance + self.scale_variance * np.outer(signal, signal)
        se = np.sqrt(np.diag(covariance))
        critical = BAND_GUARD * np.quantile(np.abs(gaussian_draws(covariance, rng) / se).max(axis=1), 1 - level)
        # A larger true rate would bring a larger variance, so the upper limit reaches further.
        reach = critical**2 * (self.unit + self.scale_variance * signal)
        low = (self.squared - critical * se) / (1 + self.scale_bias)
        high = signal + reach + np.sqrt(reach**2 + (critical * se) ** 2)
        return np.sqrt(np.maximum(low, 0.0)), np.sqrt(high)

    def table(self, level: float, rng: np.random.Generator) -> pd.DataFrame:
        low, high = self.band(level, rng)
        return pd.DataFrame({"age": self.ages, "rate": self.rate, "low": low, "high": high})


def gaussian_draws(covariance: Floats, rng: np.random.Generator) -> Floats:
    se = np.sqrt(np.diag(covariance))
    root = positive_root(ratio(covariance, np.outer(se, se))) * se
    return rng.standard_normal((GAUSSIAN_DRAWS, len(se))) @ root


def spans_the_ages(chunk: Screened, gaps: GapSlopes | None) -> Flags:
    """The features that enter the curve. They are the same at every age, or their mix could fake a crest."""
    return chunk.usable if gaps is None else chunk.usable & (gaps.inflation.max(axis=0) <= MOST_INFLATION)


@dataclass(frozen=True)
class _SlopeNoise:
    """The covariance of one feature's slopes: unbiased, and from variances that chance cannot have made too small.

    The first one's diagonal is the noise floor, and `floor_error` is the covariance of that estimate.
    """

    covariance: Floats
    cautious: Floats
    floor_error: Floats


class RateEstimator:
    """The plain curve or, given the scores of noise factors, the curve with those factors removed."""

    def __init__(self, model: Model, factors: Floats) -> None:
        self._model = model
        smooth = model.flexible.basis
        rough, triangle = np.linalg.qr(factors - smooth @ (smooth.T @ factors))
        self.projector = Projector(np.hstack([smooth, rough]))
        self._factors = factors @ np.linalg.inv(triangle)
        self._factor_slopes = model.slopes.operator @ self._factors
        self._operator = model.slopes.operator - self._factor_slopes @ rough.T

    def sums(self, fit: Fit, slopes: Floats, gaps: GapSlopes | None, spanning: Flags) -> RateSums:
        """From `projector`'s fit of a chunk, and the chunk's plain local slopes."""
        model, mask = self._model, fit.mask
        used = spanning & (fit.df > 2) & (fit.rss > 0)
        inverse_sd = used * fit.inverse_sd
        on_factors = fit.coefficients[model.flexible.basis.shape[1] :]
        if len(on_factors):
            slopes = slopes - (
                self._factor_slopes @ on_factors
                if mask is None
                else model.slopes.slopes(mask * (self._factors @ on_factors), gaps)
            )
        # One over an estimated variance is too large by df / (df - 2).
        slopes = slopes * (inverse_sd * np.sqrt(ratio(np.maximum(fit.df - 2, 0), fit.df)))
        residuals = fit.residuals()
        residuals *= inverse_sd
        inflation = np.where(used, 1.0 if gaps is None else gaps.inflation, np.zeros_like(slopes))
        probes = residuals[model.probes]
        probe_squares = probes**2
        pairs = model.cohort.subjects.pairs
        return RateSums(
            features=float(used.sum()),
            squared_slopes=row_products(slopes, slopes),
            inflation=inflation.sum(axis=1),
            squared_inflation=row_products(inflation, inflation),
            squared_residuals=row_products(residuals, residuals),
            measured=np.full(len(residuals), float(used.sum())) if mask is None else mask @ used,
            within_subject=np.concatenate([[], *(row_products(residuals[i], residuals[k]) for i, k in pairs)]),
            probe_gram=probes @ probes.T,
            probe_slopes=slopes @ probes.T,
            probe_influence=probe_squares @ np.median(slopes[::8], axis=0) ** 2,
            probe_fourth_powers=row_products(probe_squares, probe_squares),
        )

    def sample_variances(self, sums: RateSums) -> Floats:
        """Each sample's noise variance before weighting."""
        weighted = noise.sample_variances(sums.squared_residuals, sums.measured, sums.features, self.projector)
        return weighted / self._model.scales**2

    def curve(self, sums: RateSums) -> RateCurve:
        model, basis = self._model, self.projector.basis
        df = min(len(basis) - basis.shape[1], model.cohort.subjects.count)
        tau = noise.redundancy(sums.probe_gram, basis[model.probes], int(sums.features))
        variances = noise.sample_variances(sums.squared_residuals, sums.measured, sums.features, self.projector)
        probe_squares = ratio(np.diag(sums.probe_gram) ** 2, sums.measured[model.probes])
        kurtosis = float(ratio(sums.probe_fourth_powers.sum(), probe_squares.sum()))
        excess_kurtosis = max(kurtosis - 3 * df / (df + 2), 0.0)
        slope_noise = self._slope_noise(sums, variances, tau, excess_kurtosis / df)
        floor = np.diag(slope_noise.covariance)

        # How much noise the features share along the direction of their true slopes.
        along_slopes = ratio(sums.probe_slopes, sums.measured[model.probes])
        freedom = np.sum(1 - self.projector.leverage[model.probes])
        root = positive_root(along_slopes @ along_slopes.T / freedom - tau * slope_noise.covariance)
        covariance = (
            4 * slope_noise.cautious * (root @ root)
            + 2 * tau * slope_noise.cautious**2
            + slope_noise.floor_error
            + 4 * np.outer(floor, floor) / df**2
        )

        # The unit is the root of the mean variance over samples, however they were weighted.
        mean_variance = float(np.mean(variances / model.scales**2))
        influence = sums.probe_influence
        return RateCurve(
            ages=model.slopes.positions,
            squared=(sums.squared_slopes / sums.features - floor) / mean_variance,
            covariance=covariance / mean_variance**2,
            unit=2 * tau * np.diag(slope_noise.cautious) / mean_variance,
            scale_variance=max(float(ratio(influence.var(), influence.mean() ** 2)), 2 * tau) / df + MISFIT_ERROR**2,
            scale_bias=SCALE_BIAS_PER_KURTOSIS * excess_kurtosis / df * (1 + 2 * tau**0.5),
            effective_features=1 / tau,
            mean_variance=mean_variance,
        )

    def _slope_noise(self, sums: RateSums, variances: Floats, tau: float, tail_error: float) -> _SlopeNoise:
        operator, subjects = self._operator, self._model.cohort.subjects
        moderated = (variances / tau + noise.PRIOR_FEATURES) / (1 / tau + noise.PRIOR_FEATURES)
        cautious = np.maximum(variances, moderated)
        typical = (sums.inflation / sums.features)[:, None] ** 0.5 * operator
        severe = (sums.squared_inflation / sums.features)[:, None] ** 0.25 * operator
        # Heavy tails and gaps bias each sample's variance a little, and no number of features averages that out.
        gap_share = 1 - np.minimum(sums.measured, sums.measured.mean()) / sums.features
        relative_error = np.sqrt(2 * tau + tail_error**2 + gap_share**2)
        if subjects.repeated:
            visits = within_subject_covariance(sums.within_subject, sums.measured, variances, self.projector, subjects)
            unbiased, between_visits = visits.variances, operator @ visits.times(operator.T)
            floor_error = visit_floor_error(severe * np.sqrt(cautious), relative_error, self.projector, subjects)
        else:
            unmixing = noise.Unmixing(self.projector)
            unbiased, between_visits = unmixing.unbiased(variances), np.zeros((len(operator), len(operator)))
            floor_error = unmixing.covariance(severe**2 * cautious * relative_error)
        return _SlopeNoise(
            covariance=(typical * unbiased) @ typical.T + between_visits,
            cautious=(severe * cautious) @ severe.T + between_visits,
            floor_error=floor_error,
        )


@dataclass(frozen=True)
class Sloped:
    """A chunk's local slopes, and its fit for each curve."""

    slopes: Floats
    gaps: GapSlopes | None
    spanning: Flags
    fits: list[Fit]


class Rates:
    """The plain curve and, if the features share noise factors, the curve without them."""

    def __init__(self, model: Model, *, plain_only: bool = False) -> None:
        self._model = model
        self.estimators = [RateEstimator(model, model.factors[:, :0])]
        if model.factors.size and not plain_only:
            self.estimators.append(RateEstimator(model, model.factors))

    def sloped(self, chunk: Screened) -> Sloped:
        gaps = None if chunk.mask is None else self._model.slopes.with_gaps(chunk.mask)
        richest = self.estimators[-1].projector.fit(chunk.weighted, chunk.mask)
        fits = [*(estimator.projector.refit(richest) for estimator in self.estimators[:-1]), richest]
        return Sloped(self._model.slopes.slopes(chunk.weighted, gaps), gaps, spans_the_ages(chunk, gaps), fits)

    def sums(self, sloped: Sloped) -> tuple[RateSums, ...]:
        pairs = zip(self.estimators, sloped.fits, strict=True)
        return tuple(estimator.sums(fit, sloped.slopes, sloped.gaps, sloped.spanning) for estimator, fit in pairs)

    def curves(self, totals: tuple[RateSums, ...]) -> list[RateCurve]:
        return [estimator.curve(sums) for estimator, sums in zip(self.estimators, totals, strict=True) if sums.features]

    def scan(self, runner: Runner) -> list[RateCurve]:
        """The curves, in a pass of their own."""

        def work(features: slice) -> tuple[RateSums, ...]:
            return self.sums(self.sloped(self._model.screen(load(self._model.cohort, features))))

        return self.curves(
            reduce(lambda total, part: tuple(map(add, total, part)), runner.map("Rates of change", work))
        )
