"""The rate curve: the mean squared local slope over features, less what noise alone contributes."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from typing import Self

import numpy as np
import pandas as pd
from scipy.special import ndtri, stdtrit

from agesift._level import CRITICAL_Z, LEVEL
from agesift.parallel._chunks import Additive
from agesift.stats._arrays import Flags, Floats, column_squares, ratio, row_products
from agesift.stats._linear import positive_root
from agesift.waves import _tuning as tuning
from agesift.waves._designs import FLAT, GRID_POINTS, RICH, TREND
from agesift.waves._model import CELLS, Model
from agesift.waves.kernels import _weights as weights
from agesift.waves.kernels._covariance import RIDGE
from agesift.waves.kernels._gap_floor import OWN_LEVERAGES_BELOW, GapFloor, GapSums
from agesift.waves.kernels._local_slopes import adjusted
from agesift.waves.kernels._nested import Nested, NestedFit

GAUSSIAN_DRAWS = 4000
NEGLIGIBLE = 1e-7
# A slope over an SD with no more df than this has a square of infinite variance.
TOO_FEW_DF = 4


@dataclass(frozen=True)
class RateSums(Additive):
    """Sums over features, in units of each one's residual SD. `shapes` has the products of their coefficients."""

    features: float
    second_moments: Floats
    shapes: Floats
    inflation: Floats
    squared_inflation: Floats
    seen: Floats
    measured: Floats
    along_slopes: Floats
    probe_gram: Floats
    probe_influence: Floats
    probe_squares_gram: Floats
    # One, if the study has gaps.
    gaps: tuple[GapSums, ...]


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

    def band(self, level: float) -> tuple[Floats, Floats]:
        """Limits that hold at all ages at once."""
        signal = np.maximum(self.squared, 0.0)
        covariance = self.covariance + self.scale_variance * np.outer(signal, signal)
        se = np.sqrt(np.diag(covariance))
        critical = np.quantile(np.abs(ratio(gaussian_draws(covariance), se[:, None])).max(axis=0), 1 - level)
        # A larger true rate would bring a larger variance, so the upper limit reaches further.
        reach = critical**2 * (self.unit + self.scale_variance * signal)
        low = (self.squared - critical * se) / (1 + self.scale_bias)
        high = (
            self.squared
            + reach
            + np.sqrt(np.maximum(reach**2 + (critical * se) ** 2 + 2 * reach * np.minimum(self.squared, 0), 0))
        )
        return np.sqrt(np.maximum(low, 0.0)), np.sqrt(np.maximum(high, signal))


def rate_table(curves: Sequence[RateCurve]) -> pd.DataFrame:
    """The first curve with its band; empty if there is none."""
    if not curves:
        return pd.DataFrame(columns=["age", "rate", "low", "high"], dtype=float)
    low, high = curves[0].band(LEVEL)
    return pd.DataFrame({"age": curves[0].ages, "rate": curves[0].rate, "low": low, "high": high})


@cache
def _standard_draws() -> Floats:
    return np.random.default_rng(0).standard_normal((GRID_POINTS, GAUSSIAN_DRAWS))


def gaussian_draws(covariance: Floats) -> Floats:
    """Ages x draws. Fixed draws stand in for an integral, so that a result is a function of the data alone."""
    se = np.sqrt(np.diag(covariance))
    root = positive_root(ratio(covariance, np.outer(se, se))) * se
    return root.T @ _standard_draws()[: len(se)]


@dataclass(frozen=True)
class Slopes:
    """A chunk's local slopes in the estimator's few coordinates, its coefficients and its residuals, in residual SDs.

    `inflation` is each slope's variance over that of a feature without gaps. Features that are not `used` hold zeros.
    """

    coordinates: Floats
    smooth: Floats
    residuals: Floats
    used: Flags
    inflation: Floats | None


class RateEstimator:
    """The mean square over features of each row of `operator` times the weighted values. `ages` label the rows."""

    def __init__(self, model: Model, models: Nested, ages: Floats, operator: Floats) -> None:
        self._model, self.models, self.ages, self.operator = model, models, ages, operator
        # The slopes at all ages are mixtures of a few coordinates.
        self._variances = row_products(operator, operator)
        lengths = np.sqrt(self._variances)[:, None]
        squares, vectors = np.linalg.eigh(operator @ operator.T / (lengths * lengths.T))
        kept = squares > NEGLIGIBLE * squares.max(initial=0)
        self.mixing = lengths * vectors[:, kept]
        self._reader = (vectors[:, kept] / lengths).T @ operator
        self._on_basis = self._reader @ models.basis
        self._gap_floor = GapFloor(model.kernel, operator, models, RICH) if model.study.has_gaps else None

    @classmethod
    def of(cls, model: Model, operator: Floats) -> Self:
        return cls(model, model.models, np.arange(float(len(operator))), operator)

    @classmethod
    def local(cls, model: Model, *, without_factors: bool = False) -> Self:
        """Of the local slopes, with or without the noise factors as further covariates."""
        intercept, covariates, line, own_lines, _, curvature = (block * model.scales[:, None] for block in model.blocks)
        models, nuisance = model.models, np.hstack([covariates, own_lines])
        if without_factors:
            models = model.weighted(
                [model.blocks[0], np.hstack([model.blocks[FLAT], model.factors]), *model.blocks[TREND:]]
            )
            nuisance = np.hstack([nuisance, model.factors * model.scales[:, None]])
        ages, plain = model.kernel.slopes(model.scales)
        return cls(model, models, ages, adjusted(plain, np.hstack([intercept, line]), nuisance, curvature))

    def slopes(self, fit: NestedFit, usable: Flags) -> Slopes:
        df = fit.df(RICH)
        used, inflation = usable & (df > TOO_FEW_DF) & (fit.rss(RICH) > 0), None
        if fit.factor is not None:
            spread = fit.factor.whiten(np.repeat(self._on_basis.T[:, :, None], len(df), axis=2))
            mixed = self.mixing @ spread
            added = np.einsum("kij,kij->ij", mixed, mixed) - column_squares((self.mixing @ self._on_basis).T)[:, None]
            inflation = 1 + added / self._variances[:, None]
            # The features are the same at every age, or their mix could fake a crest.
            used &= ~fit.factor.dependent[self.models.widths[FLAT] :].any(axis=0)
            used &= inflation.max(axis=0, initial=0) <= tuning.MOST_INFLATION
            if len(fit.values) < OWN_LEVERAGES_BELOW:
                used &= ~fit.has_lone_value(RICH)
            inflation *= used
        inverse_sd = used * fit.inverse_sd(RICH)
        residuals = fit.residuals(RICH) * inverse_sd
        # A gap takes the value of the feature's own spline. One over a variance that is independent of the spline is
        # too large by df / (df - 2).
        smooth = fit.coefficients(RICH) * inverse_sd * np.sqrt(ratio(np.maximum(df - 2, 0), df))
        return Slopes(self._on_basis @ smooth + self._reader @ residuals, smooth, residuals, used, inflation)

    def sums(self, fit: NestedFit, slopes: Slopes) -> RateSums:
        residuals, coordinates, count = slopes.residuals, slopes.coordinates, float(slopes.used.sum())
        probes = residuals[self._model.probes]
        squares = probes**2
        inflation = np.outer(np.ones(len(self.ages)), slopes.used) if slopes.inflation is None else slopes.inflation
        return RateSums(
            features=count,
            second_moments=coordinates @ coordinates.T,
            shapes=slopes.smooth @ slopes.smooth.T,
            inflation=inflation.sum(axis=1),
            squared_inflation=row_products(inflation, inflation),
            seen=self._model.pattern.read(residuals),
            measured=np.full(len(residuals), count) if fit.mask is None else fit.mask @ slopes.used,
            along_slopes=residuals @ coordinates.T,
            probe_gram=probes @ probes.T,
            probe_influence=squares @ np.square(self._typical @ coordinates),
            probe_squares_gram=squares @ squares.T,
            gaps=() if self._gap_floor is None else (self._gap_floor.sums(fit, residuals, inflation),),
        )

    @property
    def _typical(self) -> Floats:
        """The precision-weighted mean of the slopes at all ages."""
        precisions = 1 / self._variances
        typical: Floats = precisions @ self.mixing / precisions.sum()
        return typical

    def sample_variances(self, sums: RateSums) -> Floats:
        """Each sample's noise variance, after weighting."""
        expected = weights.expected_squares(self.models.freedom(RICH), sums.measured, sums.features)
        squares = sums.seen[: len(expected)]
        return np.where(expected > 0, ratio(squares, expected) * ratio(expected.sum(), squares.sum()), 1.0)

    def noise(self, sums: RateSums) -> tuple[Floats, Floats]:
        """Omega of (3), and what the residuals show of it."""
        pattern, p = self._model.pattern, sums.features
        seen = ratio(sums.seen, p * pattern.both_measured(sums.measured / p))
        seen[: pattern.n] = self.sample_variances(sums) * self.models.freedom(RICH)
        return pattern.unmixed(seen, self.models.basis), seen

    def mean_squares(self, sums: RateSums) -> Floats:
        """Of the local slopes, noise included."""
        return row_products(self.mixing @ sums.second_moments, self.mixing) / sums.features

    def products(self, sums: RateSums) -> Floats:
        """The mean over features of the product of their true slopes at each pair of ages."""
        floor = self.operator @ self._model.pattern.times(self.noise(sums)[0], self.operator.T)
        inflation = np.sqrt(sums.inflation / sums.features)
        seen = self.mixing @ sums.second_moments @ self.mixing.T / sums.features
        products: Floats = seen - floor * np.outer(inflation, inflation)
        return products

    def tau(self, sums: RateSums) -> float:
        """One over the effective number of features."""
        return weights.redundancy(sums.probe_gram, self.models.basis[self._model.probes], sums.features)

    def _unevenness(self, sums: RateSums, df: int) -> Floats:
        """At each age, the mean square of the features' noise variances over their squared mean."""
        gram, near = sums.probe_gram, self.operator[:, self._model.probes] ** 2
        if_even = (np.outer(np.diag(gram), np.diag(gram)) + 2 * gram**2) / sums.features * df / (df + 2)
        actual, usual = (
            row_products(near @ (pairs - np.diag(np.diag(pairs))), near) for pairs in (sums.probe_squares_gram, if_even)
        )
        unevenness: Floats = np.maximum(ratio(actual, usual), 1.0) * sums.squared_inflation / sums.features
        return unevenness

    def _along_slopes(self, sums: RateSums, omega: Floats, seen: Floats, chance: Floats) -> Floats:
        """A of (13): the noise that the features share along their true slopes, from the units' totals.

        Without any slope, its diagonal would be about `chance`.
        """
        pattern, units, basis = self._model.pattern, self._model.study.units, self.models.basis
        scales = self._model.scales[:, None]
        induced = pattern.times(omega, self._reader.T)
        products = ratio(sums.along_slopes, sums.measured[:, None]) - induced + basis @ (basis.T @ induced)
        directions = scales / np.sqrt(units.totals(scales**2))[units.codes]
        totals = units.totals(products * directions) @ self.mixing.T
        shared = totals.T @ totals / np.vdot(directions, pattern.times(seen, directions))
        kept = np.sqrt(np.maximum(1 - ratio(chance, np.diag(shared)), 0.0))
        along: Floats = shared * np.outer(kept, kept)
        return along

    def curve(self, sums: RateSums) -> RateCurve:
        model, basis, operator, p = self._model, self.models.basis, self.operator, sums.features
        pattern, units, (n, width) = model.pattern, model.study.units, self.models.basis.shape
        variances, tau, df = self.sample_variances(sums), self.tau(sums), min(n - width, units.count)
        omega, seen = self.noise(sums)
        own = omega[:n] if units.repeated else variances
        # (12)
        from_gaps = (sums.inflation / p - 1) * (operator**2 @ variances)
        floor = row_products(operator, pattern.times(omega, operator.T).T) + from_gaps
        with_gaps = floor * sum(part.excess for part in sums.gaps)
        squared = self.mean_squares(sums) - floor - with_gaps

        # N of (13), from variances that chance cannot have made too small.
        widened = operator.T * self._unevenness(sums, df) ** 0.25
        if units.repeated and model.study.zoom > 1:
            # Raising single variances would swamp the small changes between close visits.
            widened *= stdtrit(model.unit_df(operator), LEVEL**2) / ndtri(LEVEL**2)
            spread = pattern.times(omega, widened)
        else:
            moderated = (variances / tau + tuning.PRIOR_RESIDUALS) / (1 / tau + tuning.PRIOR_RESIDUALS)
            spread = pattern.times(np.concatenate([np.maximum(own, moderated), omega[n:]]), widened)
        noise = positive_part(widened.T @ spread)

        # F of (13), and the excess kurtosis per df.
        scales, rough = model.scales[:, None], widened - basis @ (basis.T @ widened)
        unit_basis = units.totals(basis * scales) / np.sqrt(units.totals(scales**2))
        floor_error = _error_of_sums(units.totals(widened * spread - rough**2), unit_basis)
        probe_squares = ratio(np.diag(sums.probe_gram) ** 2, sums.measured[model.probes]).sum()
        tails = max(float(ratio(np.trace(sums.probe_squares_gram), probe_squares)) - 3 * df / (df + 2), 0.0) / df
        gap_share = 1 - sums.measured.mean() / p

        covariance = 4 * noise * self._along_slopes(sums, omega, seen, tau * np.diag(noise))
        covariance += 2 * tau * noise**2 * (df - 1) / max(df - TOO_FEW_DF, 1)
        covariance += floor_error * (2 * tau + (2 * tails) ** 2 + gap_share**2)
        gap_errors = tuning.GAP_FLOOR_ERROR * ratio(with_gaps, np.diag(noise))
        covariance += np.outer(gap_errors, gap_errors) * noise**2

        # The unit is the root of the mean variance over samples, however they were weighted.
        mean_variance = float(np.mean(own / model.scales**2))
        influence = ratio(sums.probe_influence, (self.models.freedom(RICH) * sums.measured)[model.probes])
        scale_variance = max(float(ratio(influence.var(), influence.mean() ** 2)), 2 * tau) / df
        return RateCurve(
            ages=self.ages,
            squared=squared / mean_variance,
            covariance=covariance / mean_variance**2,
            unit=2 * tau * np.diag(noise) / mean_variance,
            scale_variance=scale_variance,
            scale_bias=tuning.SCALE_BIAS_PER_KURTOSIS * tails * (1 + CRITICAL_Z * tau**0.5),
            effective_features=1 / tau,
            mean_variance=mean_variance,
        )


def _error_of_sums(weights: Floats, basis: Floats) -> Floats:
    """The covariance of weighted sums of unmixed variances, if each squared residual had a relative variance of 1."""
    freedom = 1 - row_products(basis, basis)
    mixed = np.argsort(freedom.round(9), kind="stable")[:CELLS]
    solved = weights / (freedom**2 + RIDGE)[:, None]
    mixing = (np.eye(len(mixed)) - basis[mixed] @ basis[mixed].T) ** 2
    solved[mixed] = np.linalg.solve(mixing + RIDGE * np.eye(len(mixed)), weights[mixed])
    return weights.T @ solved


def positive_part(symmetric: Floats) -> Floats:
    lengths = np.sqrt(np.abs(np.diag(symmetric)))
    root = positive_root(ratio(symmetric, np.outer(lengths, lengths))) * lengths
    return root.T @ root
